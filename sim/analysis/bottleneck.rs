//! Finds what holds an entrant back: the thing that would help most if it were taken away.

use super::{
    Entrant,
    account::{WORTHWHILE, cost_uses},
};
use crate::{
    cost::CostKind,
    engine::{CoreUse, Resource},
    results::{Metric, Relief},
    settings::Objective,
};

/// A resource is exhausted if this much of it is in use while jobs are queued.
pub(super) const EXHAUSTED: f64 = 0.85;
/// Another setting changes many things at once, costs among them. So a cost is named in its place
/// if that alone gives this part of the setting's gain.
const COST_EXPLAINS: f64 = 0.8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Bottleneck {
    Cost(CostKind),
    Resource(Resource),
    Imbalance,
    Draining,
    Fragmentation,
    /// The jobs come too slowly, or are too few, to keep the machine busy.
    Arrivals,
    /// The objective counts only some classes, which the account cannot tell from the others.
    Unknown,
}

/// The objective with a relief and without it, as means over the seeds that were run again.
#[derive(Clone, Copy)]
pub(super) struct Gain {
    pub(super) relief: Relief,
    pub(super) with: f64,
    pub(super) without: f64,
}

pub(super) struct Finding {
    pub(super) bottleneck: Bottleneck,
    /// Of the rerun that shows it.
    pub(super) gain: Option<Gain>,
    /// With no costs at all.
    pub(super) all_free: Option<Gain>,
    /// Reruns might have shown otherwise, and were not made.
    pub(super) is_estimate: bool,
}

impl Bottleneck {
    /// As `limited_by` gives it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Bottleneck::Cost(kind) => kind.name(),
            Bottleneck::Resource(resource) => resource.name(),
            Bottleneck::Imbalance => "imbalance",
            Bottleneck::Draining => "draining",
            Bottleneck::Fragmentation => "fragmentation",
            Bottleneck::Arrivals => "arrivals",
            Bottleneck::Unknown => "unknown",
        }
    }
}

impl Gain {
    pub(super) fn factor(self, objective: Objective) -> f64 {
        objective.gain(self.with, self.without)
    }

    /// In the objective's unit. It is negative for a loss.
    fn amount(self, objective: Objective) -> f64 {
        match objective.is_higher_better() {
            true => self.with - self.without,
            false => self.without - self.with,
        }
    }
}

pub(super) fn find(entrant: &Entrant) -> Finding {
    let (objective, gain) = (entrant.objective, |relief| mean_gain(entrant, relief));
    let is_worthwhile = |gain: &Gain| gain.factor(objective) > WORTHWHILE;
    let all_free = gain(Relief::AllFree).filter(is_worthwhile);
    // Two slow stages hide each other, so the largest cost counts if all of them together do.
    let costs = CostKind::ALL.iter().filter(|_| all_free.is_some());
    let costs = costs.map(|&kind| (Bottleneck::Cost(kind), Relief::Free(kind), 1.0));
    let costs =
        costs.filter_map(|(bottleneck, relief, weight)| Some((bottleneck, gain(relief)?, weight)));
    let remedies = [
        (Bottleneck::Fragmentation, Relief::Backfill),
        (Bottleneck::Imbalance, Relief::Pull),
        (Bottleneck::Draining, Relief::Flat),
    ];
    let remedies = remedies.into_iter().filter_map(|(bottleneck, relief)| {
        Some((
            bottleneck,
            gain(relief).filter(is_worthwhile)?,
            COST_EXPLAINS,
        ))
    });
    let amount = |&(_, gain, weight): &(Bottleneck, Gain, f64)| weight * gain.amount(objective);
    let measured = costs
        .chain(remedies)
        .max_by(|a, b| amount(a).total_cmp(&amount(b)));
    let is_estimate = entrant.can_gain() && entrant.runs.iter().all(|run| run.reruns.is_none());
    let by_account = || {
        if entrant.is_limited() {
            return Bottleneck::Unknown;
        }
        let cost = largest_cost(entrant).filter(|_| is_estimate);
        cost.map_or_else(|| apart_from_costs(entrant), Bottleneck::Cost)
    };
    Finding {
        bottleneck: measured.map_or_else(by_account, |(bottleneck, ..)| bottleneck),
        gain: measured.map(|(_, gain, _)| gain),
        all_free,
        is_estimate,
    }
}

fn mean_gain(entrant: &Entrant, relief: Relief) -> Option<Gain> {
    let (mut with, mut without, mut count, mut is_tried) = (0.0, 0.0, 0.0, false);
    for run in &entrant.runs {
        let Some((reruns, own)) = run.reruns.as_ref().zip(entrant.objective.value(&run.row)) else {
            continue;
        };
        // Where it was not worth trying, it gains nothing.
        let rerun = reruns.iter().find(|rerun| rerun.relief == relief);
        with += rerun.map_or(own, |rerun| rerun.value);
        (without, count, is_tried) = (without + own, count + 1.0, is_tried || rerun.is_some());
    }
    is_tried.then(|| Gain {
        relief,
        with: with / count,
        without: without / count,
    })
}

/// The losses of a schedule, which no cost explains.
const SCHEDULE_LOSSES: [(Bottleneck, CoreUse); 3] = [
    (Bottleneck::Draining, CoreUse::Draining),
    (Bottleneck::Imbalance, CoreUse::Imbalance),
    (Bottleneck::Fragmentation, CoreUse::Fragmentation),
];

fn largest<T>(shares: impl Iterator<Item = (T, f64)>) -> Option<(T, f64)> {
    shares.max_by(|a, b| a.1.total_cmp(&b.1))
}

/// The one with most core time, if the costs have more of it than the losses of the schedule.
fn largest_cost(entrant: &Entrant) -> Option<CostKind> {
    let shares = || cost_uses().map(|(kind, part)| (kind, entrant.share(part)));
    let all: f64 = shares().map(|(_, share)| share).sum();
    let mut others = SCHEDULE_LOSSES.iter().map(|&(_, part)| entrant.share(part));
    let matters = entrant.may_be_held_by_costs()
        && all > (WORTHWHILE - 1.0) * entrant.share(CoreUse::Useful)
        && others.all(|share| share < all);
    largest(shares()).filter(|_| matters).map(|(kind, _)| kind)
}

pub(super) fn utilization(entrant: &Entrant, resource: Resource) -> f64 {
    entrant.count(match resource {
        Resource::Cores => Metric::Utilization,
        Resource::Gpus => Metric::GpuUtilization,
        Resource::Memory => Metric::MemoryUtilization,
        Resource::Pool => Metric::PoolUtilization,
    })
}

fn apart_from_costs(entrant: &Entrant) -> Bottleneck {
    if !entrant.can_gain() {
        let bound = entrant.runs[0].row.text(Metric::LowerBoundBy).parse().ok();
        // Results of the first release do not say what sets their bound.
        let is_full = entrant.count(Metric::Utilization) > EXHAUSTED;
        let resource = bound.or(is_full.then_some(Resource::Cores));
        let resource = resource.filter(|_| entrant.objective == Objective::Makespan);
        return resource.map_or(Bottleneck::Arrivals, Bottleneck::Resource);
    }
    let losses = SCHEDULE_LOSSES.map(|(bottleneck, part)| (bottleneck, entrant.share(part)));
    let wanted = entrant.share(CoreUse::Useful) + losses.iter().map(|loss| loss.1).sum::<f64>();
    let (loss, lost) = largest(losses.into_iter()).unwrap_or(losses[0]);
    // An overdrawn pool is one that the matcher ignores.
    let heeds_pools = entrant.count(Metric::PeakPoolLoad) <= 1.0;
    let resources = [
        Resource::Pool,
        Resource::Memory,
        Resource::Gpus,
        Resource::Cores,
    ];
    let resources = resources
        .into_iter()
        .filter(|&each| each != Resource::Pool || heeds_pools);
    let busiest = largest(resources.map(|resource| (resource, utilization(entrant, resource))));
    let (resource, busy) = busiest.unwrap_or((Resource::Cores, 0.0));
    // Time without a queue lengthens a makespan, but no wait.
    let is_starved = !entrant.objective.is_of_waits() && entrant.share(CoreUse::Idle) > lost;
    match is_starved && busy < EXHAUSTED {
        true => Bottleneck::Arrivals,
        false if busy >= EXHAUSTED * wanted => Bottleneck::Resource(resource),
        false => loss,
    }
}
