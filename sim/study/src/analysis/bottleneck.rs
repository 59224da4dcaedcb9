//! Finds what holds a configuration back: the thing that would help most if it were taken away.

use hiersim_engine::{
    cost::CostKind,
    settings::Objective,
    simulator::{Bound, CoreUse, Resource},
};

use super::{
    Configuration,
    core_time::{WORTHWHILE, cost_uses},
};
use crate::results::{Metric, WhatIf};

/// A resource is exhausted if this much of it is in use while jobs are queued.
pub(super) const EXHAUSTED: f64 = 0.85;
/// Jobs of unequal sizes begin to wait for a resource well before that, under any policy. So this is
/// enough to explain waits that no rerun has shortened.
const CROWDED: f64 = 0.75;
/// With this much in use, another setting can do little but change the order of the jobs.
const FULL: f64 = 0.95;
/// A broad change takes several limits away at once. So a narrower one is named in its place if it
/// gives this part of the gain. A cost is narrower than a policy, and that than a flat tree.
const EXPLAINS: f64 = 0.8;
/// A wide job also idles the children that it does not drain. So draining is the cause of a tree's
/// other losses if it is this part of them.
const DRAINING_EXPLAINS: f64 = 0.1;
/// Without reruns, the costs or the losses of the schedule must be this part of all that could be
/// gained, and the one that is named this part of that.
const ESTIMATE_EXPLAINS: f64 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Bottleneck {
    Cost(CostKind),
    Resource(Resource),
    Imbalance,
    Draining,
    Fragmentation,
    Failures,
    /// The jobs come too slowly, are too few or wait for each other, and so leave the machine idle.
    Arrivals,
    /// Nothing in the account explains the loss, or the objective counts only some classes, which the
    /// account cannot tell from the others.
    Unknown,
}

/// The objective with a change and without it, as means over the seeds that were run again.
#[derive(Clone, Copy)]
pub(super) struct Gain {
    pub(super) what_if: WhatIf,
    pub(super) with: f64,
    pub(super) without: f64,
}

pub(super) struct Finding {
    pub(super) bottleneck: Bottleneck,
    /// Of the rerun that shows it.
    pub(super) gain: Option<Gain>,
    /// Of a rerun that shows something else, and is worth telling too.
    pub(super) other_gain: Option<Gain>,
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
            // Failures are a lack of cores.
            Bottleneck::Failures => Resource::Cores.name(),
            Bottleneck::Arrivals => "arrivals",
            Bottleneck::Unknown => "unknown",
        }
    }

    /// The uses of core time that it accounts for.
    pub(super) fn uses(self) -> Vec<CoreUse> {
        match self {
            Bottleneck::Cost(kind) => {
                let own = cost_uses().filter(|&(each, _)| each == kind);
                own.map(|(_, part)| part).collect()
            }
            Bottleneck::Resource(_) => vec![CoreUse::Useful],
            Bottleneck::Imbalance => vec![CoreUse::Imbalance],
            Bottleneck::Draining => vec![CoreUse::Draining],
            Bottleneck::Fragmentation => vec![CoreUse::Fragmentation],
            Bottleneck::Failures => vec![CoreUse::Down, CoreUse::Lost],
            Bottleneck::Arrivals => vec![CoreUse::Idle],
            Bottleneck::Unknown => Vec::new(),
        }
    }

    /// Of all of a configuration's core time.
    pub(super) fn share(self, configuration: &Configuration) -> f64 {
        self.uses()
            .iter()
            .map(|&part| configuration.share(part))
            .sum()
    }
}

impl Gain {
    pub(super) fn is_worthwhile(self, objective: Objective) -> bool {
        objective.gain(self.with, self.without) > WORTHWHILE
    }

    /// In the objective's unit. It is negative for a loss.
    fn amount(self, objective: Objective) -> f64 {
        if objective.is_higher_better() {
            self.with - self.without
        } else {
            self.without - self.with
        }
    }
}

pub(super) fn find(configuration: &Configuration) -> Finding {
    let objective = configuration.objective;
    let is_estimate =
        configuration.can_gain() && configuration.runs.iter().all(|run| run.reruns.is_none());
    let all_free = worthwhile_gain(configuration, WhatIf::AllFree);
    let (bottleneck, gain, other_gain) =
        match (by_reruns(configuration, all_free), scarcest(configuration)) {
            (Some((_, gain)), Some((resource, busy)))
                if busy >= FULL && only_reorders(configuration, gain) =>
            {
                (Bottleneck::Resource(resource), None, Some(gain))
            }
            // Many small costs, and no stage that holds the jobs up.
            (Some((_, gain)), Some((resource, _)))
                if !gain.is_worthwhile(objective)
                    && utilization(configuration, resource) >= EXHAUSTED =>
            {
                (Bottleneck::Resource(resource), None, all_free)
            }
            (Some((bottleneck, gain)), _) => {
                let is_far_more = |all: &Gain| all.amount(objective) > 2.0 * gain.amount(objective);
                (bottleneck, Some(gain), all_free.filter(is_far_more))
            }
            (None, _) => (by_core_time(configuration, is_estimate), None, None),
        };
    Finding {
        bottleneck,
        gain,
        other_gain,
        is_estimate,
    }
}

/// Whether it comes from another policy or shape, and leaves most of the waiting that a larger
/// machine would take away.
fn only_reorders(configuration: &Configuration, gain: Gain) -> bool {
    matches!(
        gain.what_if,
        WhatIf::Backfill | WhatIf::DeeperQueue | WhatIf::Pull | WhatIf::Flat
    ) && configuration.objective != Objective::Makespan
        && 2.0 * gain.amount(configuration.objective) < (gain.without - configuration.ideal()).abs()
}

fn by_reruns(configuration: &Configuration, all_free: Option<Gain>) -> Option<(Bottleneck, Gain)> {
    let amount = |gain: Gain| gain.amount(configuration.objective);
    let cost = all_free.and_then(|_| measured_cost(configuration));
    let cost = cost.map(|(kind, gain)| ((Bottleneck::Cost(kind), gain), amount(gain)));
    let tree_loss = tree_loss(configuration);
    let others = [
        (Bottleneck::Failures, WhatIf::NoFailures, 1.0),
        (Bottleneck::Fragmentation, WhatIf::Backfill, EXPLAINS),
        (Bottleneck::Fragmentation, WhatIf::DeeperQueue, EXPLAINS),
        (Bottleneck::Imbalance, WhatIf::Pull, EXPLAINS),
        (tree_loss, WhatIf::Flat, EXPLAINS * EXPLAINS),
    ];
    let others = others
        .into_iter()
        .filter_map(|(bottleneck, what_if, weight)| {
            let gain = worthwhile_gain(configuration, what_if)?;
            // A flat instance is also rid of the tree's costs, which may be all that it gains.
            let is_of_costs = what_if == WhatIf::Flat
                && tree_loss != Bottleneck::Draining
                && all_free.is_some_and(|all| amount(all) >= EXPLAINS * amount(gain));
            (!is_of_costs).then(|| ((bottleneck, gain), weight * amount(gain)))
        });
    largest(others.chain(cost)).map(|(found, _)| found)
}

/// The cost that gains most by being free. Two slow stages hide each other, so that neither gains:
/// then it is the cost that does most harm alone.
fn measured_cost(configuration: &Configuration) -> Option<(CostKind, Gain)> {
    let most = |what_if: fn(CostKind) -> WhatIf, sign: f64| {
        let amount =
            |kind| Some(mean_gain(configuration, what_if(kind))?.amount(configuration.objective));
        // A tie goes to the cost that a job meets first.
        let kinds = CostKind::ALL.iter().rev();
        largest(kinds.filter_map(|&kind| Some((kind, sign * amount(kind)?))))
    };
    let with_gain = |(kind, _)| Some((kind, mean_gain(configuration, WhatIf::Free(kind))?));
    let freed = most(WhatIf::Free, 1.0).and_then(with_gain)?;
    if freed.1.is_worthwhile(configuration.objective) {
        Some(freed)
    } else {
        most(WhatIf::Only, -1.0).and_then(with_gain).or(Some(freed))
    }
}

/// What a flat instance would be rid of.
fn tree_loss(configuration: &Configuration) -> Bottleneck {
    let weighted = [
        (Bottleneck::Fragmentation, 1.0),
        (Bottleneck::Imbalance, 1.0),
        (Bottleneck::Draining, 1.0 / DRAINING_EXPLAINS),
    ];
    let shares = weighted.map(|(loss, weight)| (loss, weight * loss.share(configuration)));
    largest(shares.into_iter()).map_or(Bottleneck::Draining, |(loss, _)| loss)
}

fn worthwhile_gain(configuration: &Configuration, what_if: WhatIf) -> Option<Gain> {
    mean_gain(configuration, what_if).filter(|gain| gain.is_worthwhile(configuration.objective))
}

fn mean_gain(configuration: &Configuration, what_if: WhatIf) -> Option<Gain> {
    let (mut with, mut without, mut count, mut is_tried) = (0.0, 0.0, 0.0, false);
    for run in &configuration.runs {
        let Some((reruns, own)) = run.reruns.as_ref().zip(run.score(configuration.objective))
        else {
            continue;
        };
        let rerun = reruns.iter().find(|rerun| rerun.what_if == what_if);
        // Where it was not worth trying, it gains nothing.
        with += rerun.map_or(own, |rerun| rerun.value);
        (without, count, is_tried) = (without + own, count + 1.0, is_tried || rerun.is_some());
    }
    is_tried.then(|| Gain {
        what_if,
        with: with / count,
        without: without / count,
    })
}

/// The last of equals.
fn largest<T>(shares: impl Iterator<Item = (T, f64)>) -> Option<(T, f64)> {
    shares.max_by(|a, b| a.1.total_cmp(&b.1))
}

/// Over the whole makespan.
pub(super) fn utilization(configuration: &Configuration, resource: Resource) -> f64 {
    configuration.count(match resource {
        Resource::Cores => Metric::Utilization,
        Resource::Gpus => Metric::GpuUtilization,
        Resource::Memory => Metric::MemoryUtilization,
        Resource::Pool => Metric::PoolUtilization,
    })
}

/// The resource that is busiest while jobs are queued, and how much of what jobs may have of it is
/// then in use. `None` if no job was ever queued.
pub(super) fn scarcest(configuration: &Configuration) -> Option<(Resource, f64)> {
    let resource = configuration
        .runs
        .iter()
        .find_map(|run| run.summary.scarcest)?;
    let mut usable = 1.0 - configuration.share(CoreUse::Down);
    if resource == Resource::Cores {
        usable -= configuration.share(CoreUse::Reserved);
    }
    let busy = configuration.mean(Metric::ScarcestUse)? / usable.max(f64::MIN_POSITIVE);
    Some((resource, busy.min(1.0)))
}

/// The losses of a schedule, which no cost explains.
const SCHEDULE_LOSSES: [Bottleneck; 3] = [
    Bottleneck::Draining,
    Bottleneck::Imbalance,
    Bottleneck::Fragmentation,
];

/// Where reruns were made, they have ruled out the costs and the failures.
fn by_core_time(configuration: &Configuration, is_estimate: bool) -> Bottleneck {
    if configuration.is_limited() {
        return Bottleneck::Unknown;
    } else if !configuration.can_gain() {
        return at_the_bound(configuration);
    }
    let with_share = |loss: Bottleneck| (loss, loss.share(configuration));
    let losses = SCHEDULE_LOSSES.map(with_share);
    let (loss, lost) = largest(losses.into_iter()).unwrap_or(losses[0]);
    let useful = configuration.share(CoreUse::Useful);
    if is_estimate {
        let costs = (CostKind::ALL.iter()).map(|&kind| with_share(Bottleneck::Cost(kind)));
        let all: f64 = costs.clone().map(|(_, share)| share).sum();
        let cost = largest(costs).filter(|_| configuration.may_be_held_by_costs());
        let suspects = cost.map(|(cost, _)| (cost, all)).into_iter();
        if let Some((suspect, share)) = largest(suspects.chain([with_share(Bottleneck::Failures)]))
            && share > lost.max((WORTHWHILE - 1.0) * useful)
        {
            let is_busy = |&(resource, _): &_| utilization(configuration, resource) >= EXHAUSTED;
            return match scarcest(configuration).filter(is_busy) {
                _ if explains(configuration, suspect) => suspect,
                Some((resource, _)) => Bottleneck::Resource(resource),
                None => Bottleneck::Unknown,
            };
        }
    }
    let idle = configuration.share(CoreUse::Idle);
    let queued = configuration.count(Metric::Queued) / configuration.count(Metric::Makespan);
    let (resource, busy) = scarcest(configuration).unwrap_or((Resource::Cores, 0.0));
    let is_exhausted = if configuration.objective.is_of_waits() && !is_estimate {
        busy >= CROWDED
    } else {
        busy >= EXHAUSTED
    };
    // Time without a queue lengthens a makespan, but no wait.
    let is_starved = match configuration.objective {
        Objective::Makespan => idle > queued || bounding_resource(configuration).is_none(),
        Objective::Completed => idle > queued,
        _ => false,
    };
    let is_starved = is_starved
        && utilization(configuration, resource) < EXHAUSTED
        && (is_exhausted || idle > lost);
    let found = if is_starved || configuration.completes_nothing() {
        Bottleneck::Arrivals
    } else if is_exhausted {
        Bottleneck::Resource(resource)
    } else if lost > (WORTHWHILE - 1.0) * queued {
        loss
    } else {
        // Queued jobs lack nothing, so what jobs wait for is each other.
        Bottleneck::Arrivals
    };
    if is_estimate && !explains(configuration, found) {
        return Bottleneck::Unknown;
    }
    found
}

/// Whether a share of core time is too near the largest for an estimate to choose between them.
pub(super) fn is_close(share: f64, largest: f64) -> bool {
    share >= EXPLAINS * largest
}

/// Whether the account gives it enough core time to be named with no rerun to show it.
fn explains(configuration: &Configuration, suspect: Bottleneck) -> bool {
    let objective = configuration.objective;
    let unused =
        1.0 - configuration.share(CoreUse::Useful) - configuration.share(CoreUse::Reserved);
    let least = if objective.is_of_waits() {
        // No job waits while there is no queue.
        ESTIMATE_EXPLAINS * (unused - configuration.share(CoreUse::Idle))
    } else {
        let to_gain = 1.0 - 1.0 / objective.gain(configuration.ideal(), configuration.score());
        (ESTIMATE_EXPLAINS * to_gain.min(unused)).max(1.0 - 1.0 / WORTHWHILE)
    };
    let own = suspect.share(configuration);
    let with_its_kind: f64 = match suspect {
        // Jobs may wait as long for one stage as for another, and only one be the cause.
        Bottleneck::Cost(kind)
            if CostKind::ALL.iter().any(|&other| {
                other != kind && is_close(Bottleneck::Cost(other).share(configuration), own)
            }) =>
        {
            return false;
        }
        Bottleneck::Cost(_) => cost_uses().map(|(_, part)| configuration.share(part)).sum(),
        Bottleneck::Draining | Bottleneck::Imbalance | Bottleneck::Fragmentation => SCHEDULE_LOSSES
            .iter()
            .map(|loss| loss.share(configuration))
            .sum(),
        Bottleneck::Arrivals if configuration.completes_nothing() => return true,
        Bottleneck::Failures | Bottleneck::Arrivals => own,
        // It is named only if it is seen to be exhausted.
        Bottleneck::Resource(_) | Bottleneck::Unknown => return true,
    };
    with_its_kind >= least && own >= ESTIMATE_EXPLAINS * least
}

/// `None` if the times of submission, or a chain of jobs, set the lower bound.
pub(super) fn bounding_resource(configuration: &Configuration) -> Option<Resource> {
    match configuration.runs[0].summary.lower_bound_by {
        Bound::Arrivals | Bound::Chain => None,
        Bound::Resource(resource) => Some(resource),
    }
}

fn at_the_bound(configuration: &Configuration) -> Bottleneck {
    let is_full = configuration.count(Metric::Utilization) > EXHAUSTED;
    let resource = bounding_resource(configuration).or(is_full.then_some(Resource::Cores));
    let resource = resource.filter(|_| configuration.objective == Objective::Makespan);
    resource.map_or(Bottleneck::Arrivals, Bottleneck::Resource)
}
