//! Puts an entrant's bottleneck into words.

use super::{
    Entrant,
    account::WORTHWHILE,
    bottleneck::{Bottleneck, EXHAUSTED, Gain, find, utilization},
};
use crate::{
    cost::CostKind,
    engine::{CoreUse, Resource},
    results::{Metric, Relief},
    settings::Objective,
};

/// As in `scheduling` or `the GPUs`.
pub(crate) fn bottleneck_name(entrant: &Entrant) -> &'static str {
    noun(find(entrant).bottleneck)
}

fn noun(bottleneck: Bottleneck) -> &'static str {
    match bottleneck {
        Bottleneck::Cost(kind) => cost_nouns(kind).0,
        Bottleneck::Resource(Resource::Cores) => "the cores",
        Bottleneck::Resource(Resource::Gpus) => "the GPUs",
        Bottleneck::Resource(Resource::Memory) => "memory",
        Bottleneck::Resource(Resource::Pool) => "a shared pool",
        Bottleneck::Arrivals => "the workload",
        other => other.name(),
    }
}

/// The work, and what is had without its cost.
fn cost_nouns(kind: CostKind) -> (&'static str, &'static str) {
    match kind {
        CostKind::Client => ("the client", "an instant client"),
        CostKind::Ingest => ("ingest", "free ingest"),
        CostKind::Schedule => ("scheduling", "free scheduling"),
        CostKind::Launch => ("launching", "free launches"),
        CostKind::Release => ("releasing", "free releases"),
        CostKind::Startup => ("starting instances", "instant starts"),
        CostKind::Link => ("the links between instances", "free links"),
    }
}

/// A few sentences: what it is, and the evidence.
pub(crate) fn bottleneck(entrant: &Entrant) -> String {
    if entrant.count(Metric::Makespan) == 0.0 {
        return "The run took no time, so it has no bottleneck.".to_owned();
    }
    let (finding, objective) = (find(entrant), entrant.objective);
    if finding.bottleneck == Bottleneck::Unknown {
        return without_account(entrant, finding.is_estimate);
    }
    let mut text = format!("The bottleneck is {}", noun(finding.bottleneck));
    match finding.gain {
        Some(gain) => text += &format!(". {}", comparison(gain, objective)),
        None => text += &format!(": {}.", evidence(entrant, finding.bottleneck)),
    }
    let is_masked = finding
        .gain
        .is_some_and(|gain| gain.factor(objective) <= WORTHWHILE);
    if let Some(all_free) = finding.all_free.filter(|_| is_masked) {
        text += &format!(
            " Other costs are close behind it. {}",
            comparison(all_free, objective)
        );
    }
    if finding.is_estimate {
        text += " That is an estimate from the account of core time; --reruns all measures it.";
    }
    let failed = entrant.share(CoreUse::Down) + entrant.share(CoreUse::Lost);
    if failed > WORTHWHILE - 1.0 {
        text += &format!(" Failed nodes take {:.0}% of core time.", 100.0 * failed);
    }
    if entrant.count(Metric::PeakPoolLoad) > 1.0 {
        text += " Its jobs overdraw a shared pool, and are not slowed for it.";
    }
    text
}

/// For an objective that counts only some classes, where no rerun shows a gain.
fn without_account(entrant: &Entrant, lacks_reruns: bool) -> String {
    let figure = format!("the {}{}", entrant.objective.noun(), entrant.scope());
    let percent = 100.0 * (WORTHWHILE - 1.0);
    if !entrant.can_gain() {
        format!("No scheduler could better {figure} by over {percent:.0}%.")
    } else if lacks_reruns {
        "The account of core time covers all classes, so it cannot name the bottleneck of some; \
         --reruns all looks for it."
            .to_owned()
    } else {
        format!(
            "Neither free costs, nor backfilling, nor pull would better {figure} by over {percent:.0}%."
        )
    }
}

fn comparison(gain: Gain, objective: Objective) -> String {
    let change = match gain.relief {
        Relief::Free(kind) => cost_nouns(kind).1,
        Relief::AllFree => "no costs at all",
        Relief::Backfill => "--queue-policy easy",
        Relief::Pull => "--routing pull",
        Relief::Flat => "one flat instance",
    };
    let (with, without) = (objective.show(gain.with), objective.show(gain.without));
    format!("With {change}: {}, not {without}.", objective.phrase(&with))
}

fn evidence(entrant: &Entrant, bottleneck: Bottleneck) -> String {
    let spent = |part: CoreUse| {
        format!(
            "{:.0}% of core time is spent {}",
            100.0 * entrant.share(part),
            part.meaning()
        )
    };
    let seen = match bottleneck {
        Bottleneck::Resource(resource) => {
            format!("{:.0}% in use", 100.0 * utilization(entrant, resource))
        }
        Bottleneck::Arrivals => spent(CoreUse::Idle),
        // The others have uses of core time of their own names.
        other => spent(other.name().parse().unwrap_or(CoreUse::Idle)),
    };
    match (entrant.can_gain(), bottleneck) {
        (false, _) => format!(
            "{seen}, and no scheduler could better the {} by over {:.0}%",
            entrant.objective.noun(),
            100.0 * (WORTHWHILE - 1.0),
        ),
        (true, Bottleneck::Resource(resource)) if utilization(entrant, resource) < EXHAUSTED => {
            format!("{seen} on average, with little to spare while jobs wait")
        }
        _ => seen,
    }
}
