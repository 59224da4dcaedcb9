//! Puts a configuration's bottleneck into words.

use hiersim_base::time::readable_time;
use hiersim_engine::{
    cost::CostKind,
    settings::{Objective, Setting},
    simulator::{Bound, CoreUse, Resource},
};

use super::{
    Configuration,
    bottleneck::{
        Bottleneck, EXHAUSTED, Finding, Gain, bounding_resource, find, is_close, scarcest,
        utilization,
    },
    core_time::WORTHWHILE,
    rerun::deeper_queue,
};
use crate::results::{Metric, WhatIf};

/// As in `scheduling` or `the GPUs`.
pub fn bottleneck_name(configuration: &Configuration) -> &'static str {
    noun(configuration, find(configuration).bottleneck)
}

fn noun(configuration: &Configuration, bottleneck: Bottleneck) -> &'static str {
    match bottleneck {
        Bottleneck::Cost(kind) => cost_nouns(configuration, kind).0,
        Bottleneck::Resource(Resource::Cores) => "the cores",
        Bottleneck::Resource(Resource::Gpus) => "the GPUs",
        Bottleneck::Resource(Resource::Memory) => "memory",
        Bottleneck::Resource(Resource::Pool) => "a shared pool",
        Bottleneck::Draining if configuration.is_elastic() => "making room for wide jobs",
        Bottleneck::Failures => failure_nouns(configuration).0,
        Bottleneck::Arrivals => "the workload",
        other => other.name(),
    }
}

/// The bottleneck, and its cause at the start of a sentence.
fn failure_nouns(configuration: &Configuration) -> (&'static str, &'static str) {
    let is_set = |setting: Setting| configuration.runs[0].number(setting) > Some(0.0);
    if !is_set(Setting::FailRate) && !is_set(Setting::Retries) {
        ("the loss of cores to failed nodes", "Failed nodes")
    } else if configuration.share(CoreUse::Down) > 0.0 {
        ("the loss of cores to failures", "Failures")
    } else {
        ("the loss of cores to failed attempts", "Failed attempts")
    }
}

/// The work, and what is had without its cost.
fn cost_nouns(configuration: &Configuration, kind: CostKind) -> (&'static str, &'static str) {
    let (starts, resizes) = (
        configuration.share(CoreUse::Startup),
        configuration.share(CoreUse::Resize),
    );
    match kind {
        CostKind::Client => ("the client", "an instant client"),
        CostKind::Ingest => ("ingest", "free ingest"),
        CostKind::Schedule => ("scheduling", "free scheduling"),
        CostKind::Launch => ("launching", "free launches"),
        CostKind::Release => ("releasing", "free releases"),
        CostKind::Startup if resizes == 0.0 => ("starting instances", "instant starts"),
        CostKind::Startup if resizes > starts => ("resizing", "instant starts and resizes"),
        CostKind::Startup => ("starting instances", "instant starts and resizes"),
        CostKind::Link => ("the links between instances", "free links"),
    }
}

/// A few sentences: what it is, and the evidence.
pub fn bottleneck(configuration: &Configuration) -> String {
    if configuration.count(Metric::Makespan) == 0.0 {
        return "The run took no time, so it has no bottleneck.".to_owned();
    }
    let finding = find(configuration);
    if finding.bottleneck == Bottleneck::Unknown {
        let reason = if configuration.is_limited() {
            without_gain(configuration, finding.is_estimate)
        } else {
            unexplained(configuration)
        };
        return [vec![reason], caveats(configuration, &finding)]
            .concat()
            .join(" ");
    }
    let opening = format!(
        "The bottleneck is {}",
        noun(configuration, finding.bottleneck)
    );
    let mut sentences = vec![match finding.gain {
        Some(gain) if gain.is_worthwhile(configuration.objective) => {
            format!("{opening}. {}", comparison(configuration, gain))
        }
        Some(_) => {
            format!("{opening}, but other costs are so close behind that it gains little alone.")
        }
        None => format!(
            "{opening}: {}.",
            evidence(configuration, finding.bottleneck)
        ),
    }];
    sentences.extend(
        finding
            .other_gain
            .map(|gain| comparison(configuration, gain)),
    );
    sentences.extend(caveats(configuration, &finding));
    sentences.join(" ")
}

/// What a reader must know as well, so as not to be misled.
fn caveats(configuration: &Configuration, finding: &Finding) -> Vec<String> {
    let mut caveats = Vec::new();
    if finding.is_estimate && finding.bottleneck != Bottleneck::Unknown {
        let text = "That is an estimate from where the core time went; --reruns all measures it.";
        caveats.push(text.to_owned());
    }
    if let Some((resource, _)) = scarcest(configuration).filter(|_| finding.gain.is_some())
        && utilization(configuration, resource) >= EXHAUSTED
    {
        caveats.push(format!(
            "Jobs already use {} of {}.",
            percent(utilization(configuration, resource)),
            noun(configuration, Bottleneck::Resource(resource))
        ));
    }
    let failed = Bottleneck::Failures.share(configuration);
    if failed > WORTHWHILE - 1.0 && finding.bottleneck != Bottleneck::Failures {
        let cause = failure_nouns(configuration).1;
        caveats.push(format!("{cause} take {} of core time.", percent(failed)));
    }
    if configuration.breaks_a_cap() {
        let text = "Its jobs overdraw a shared pool, and are not slowed for it; \
                    --match-subsystems says which pools the matcher heeds.";
        caveats.push(text.to_owned());
    }
    if is_cut_off(configuration) {
        let effect = match configuration.objective {
            Objective::Makespan => "so it sets the makespan",
            _ => "and those that had not started are in no wait or slowdown",
        };
        let unfinished = configuration.count(Metric::Unfinished).ceil();
        caveats.push(format!(
            "The deadline leaves {unfinished} of the jobs unfinished, {effect}."
        ));
    }
    caveats
}

/// Whether a deadline ended it with jobs left over, which its objective does not show.
fn is_cut_off(configuration: &Configuration) -> bool {
    configuration.objective != Objective::Completed && configuration.is_cut_short()
}

/// For an estimate that finds nothing large enough to name.
fn unexplained(configuration: &Configuration) -> String {
    let mut losses = Vec::from(CoreUse::ALL.map(|part| (part, configuration.share(part))));
    losses.retain(|&(part, _)| part != CoreUse::Useful);
    losses.sort_by(|a, b| b.1.total_cmp(&a.1));
    let largest = losses
        .iter()
        .take(2)
        .filter(|loss| is_close(loss.1, losses[0].1));
    let spent =
        largest.map(|&(part, share)| format!("{} is spent {}", percent(share), part.meaning()));
    format!(
        "No bottleneck is named, as no use of core time stands out: {}. --reruns all looks for it.",
        Vec::from_iter(spent).join(", and ")
    )
}

/// For an objective that counts only some classes, where no rerun shows a gain.
fn without_gain(configuration: &Configuration, lacks_reruns: bool) -> String {
    let figure = format!(
        "the {}{}",
        configuration.objective.noun(),
        configuration.scope()
    );
    let percent = 100.0 * (WORTHWHILE - 1.0);
    if configuration.objective == Objective::Makespan && !configuration.is_done() {
        "No bottleneck is named; --objective completed looks for one.".to_owned()
    } else if !configuration.can_gain() {
        format!("No scheduler could better {figure} by over {percent:.0}%.")
    } else if lacks_reruns {
        "Core time is counted over all classes, so it cannot name the bottleneck of some; \
         --reruns all looks for it."
            .to_owned()
    } else {
        format!(
            "Neither free costs, nor backfilling, nor pull would better {figure} by over {percent:.0}%."
        )
    }
}

fn comparison(configuration: &Configuration, gain: Gain) -> String {
    let change = match gain.what_if {
        WhatIf::Free(kind) => cost_nouns(configuration, kind).1,
        WhatIf::Only(kind) => &format!("no cost but {}", cost_nouns(configuration, kind).0),
        WhatIf::AllFree => "no costs at all",
        WhatIf::Backfill => "--queue-policy easy",
        WhatIf::DeeperQueue => {
            let depth = deeper_queue(configuration.runs[0]).unwrap_or_default();
            &format!("--queue-depth {depth}")
        }
        WhatIf::Pull => "--routing pull",
        WhatIf::Flat => "one flat instance",
        WhatIf::NoFailures => "no failures",
    };
    let objective = configuration.objective;
    let (with, without) = (objective.show(gain.with), objective.show(gain.without));
    format!(
        "With {change}: {}, not {without}.",
        objective.phrase(&with) + &configuration.scope()
    )
}

fn percent(part: f64) -> String {
    if part > 0.0 && part < 0.005 {
        "under 1%".to_owned()
    } else {
        format!("{:.0}%", 100.0 * part)
    }
}

fn evidence(configuration: &Configuration, bottleneck: Bottleneck) -> String {
    let spent = || {
        let uses = bottleneck.uses().into_iter();
        let meanings = uses
            .filter(|&part| configuration.share(part) > 0.0)
            .map(CoreUse::meaning);
        match Vec::from_iter(meanings).join(" or ") {
            meaning if meaning.is_empty() => "no job waits for resources".to_owned(),
            meaning => format!(
                "{} of core time is spent {meaning}",
                percent(bottleneck.share(configuration))
            ),
        }
    };
    let (objective, limit) = (configuration.objective, percent(WORTHWHILE - 1.0));
    let seen = match (bottleneck, scarcest(configuration)) {
        (Bottleneck::Resource(resource), scarcest) => {
            let overall = utilization(configuration, resource);
            match scarcest.filter(|&(which, _)| which == resource && overall < EXHAUSTED) {
                Some((_, busy)) => format!(
                    "{} in use while jobs are queued, and {} over the whole run",
                    percent(busy),
                    percent(overall)
                ),
                None => format!("{} in use", percent(overall)),
            }
        }
        (Bottleneck::Fragmentation, Some((resource, busy))) => {
            let scarce = noun(configuration, Bottleneck::Resource(resource));
            format!(
                "{}. While jobs are queued, others hold {} of {scarce}",
                spent(),
                percent(busy)
            )
        }
        (Bottleneck::Arrivals, _) => of_workload(configuration, spent()),
        _ => spent(),
    };
    match objective {
        _ if configuration.can_gain() || is_cut_off(configuration) => seen,
        Objective::Completed => {
            format!("{seen}, and no scheduler could complete over {limit} more")
        }
        _ => format!(
            "{seen}, and no scheduler could better the {} by over {limit}",
            objective.noun()
        ),
    }
}

fn of_workload(configuration: &Configuration, idleness: String) -> String {
    let count = |metric| configuration.count(metric).round();
    let run = configuration.runs[0];
    match configuration.objective {
        _ if configuration.completes_nothing() && configuration.count(Metric::Unfinished) > 0.0 => {
            "the deadline comes before any job can end".to_owned()
        }
        Objective::Completed if !configuration.can_gain() => {
            format!(
                "{} of its {} jobs complete",
                count(Metric::Completed),
                count(Metric::Jobs)
            )
        }
        Objective::Makespan if run.summary.lower_bound_by == Bound::Chain => format!(
            "{idleness}, as its longest chain of jobs takes {}",
            readable_time(configuration.count(Metric::LowerBound))
        ),
        _ if !configuration.can_gain() => idleness,
        _ if run.number(Setting::Bundle) > Some(1.0) => {
            format!("{idleness}, as when bundles are too large to keep every core busy")
        }
        // The lower bound leaves barriers out.
        Objective::Makespan if 2.0 * configuration.ideal() < configuration.score() => {
            format!("{idleness}, as when jobs wait for each other")
        }
        Objective::Makespan if bounding_resource(configuration).is_none() => format!(
            "{idleness}, and it would take {} even if no job waited",
            readable_time(configuration.count(Metric::LowerBound))
        ),
        Objective::Makespan | Objective::Completed => idleness,
        _ => "jobs wait while resources are free, as for the jobs that they depend on".to_owned(),
    }
}
