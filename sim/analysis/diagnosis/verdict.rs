//! Reads the lost-time account, and names the bottleneck in a sentence.

use crate::{analysis::Entrant, engine::CoreUse, results::Metric};

/// A makespan within this factor of the lower bound leaves a scheduler nothing to gain.
const NEAR_BOUND: f64 = 1.05;
/// Idle cores are blamed only if no other loss is this part of their time, as that loss can be mended.
const WORTH_BLAMING: f64 = 0.1;

/// Each use, with its core-seconds and its part of all core time.
pub(crate) fn account(entrant: &Entrant) -> [(CoreUse, f64, f64); CoreUse::COUNT] {
    let seconds = CoreUse::ALL.map(|part| entrant.mean(part).unwrap_or(0.0));
    let total = seconds.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    CoreUse::ALL.map(|part| (part, seconds[part as usize], seconds[part as usize] / total))
}

/// The use of core time that is to blame, with its part of all core time.
fn culprit(entrant: &Entrant) -> (CoreUse, f64) {
    let account = account(entrant);
    let share = |part: CoreUse| account[part as usize].2;
    let losses = CoreUse::ALL
        .into_iter()
        .filter(|part| !matches!(part, CoreUse::Useful | CoreUse::Idle));
    let largest = losses.max_by(|&a, &b| share(a).total_cmp(&share(b)));
    let part = match largest.filter(|&part| share(part) > WORTH_BLAMING * share(CoreUse::Idle)) {
        _ if share(CoreUse::Useful) * NEAR_BOUND >= 1.0 => CoreUse::Useful,
        Some(part) if !is_near_bound(entrant) => part,
        _ => CoreUse::Idle,
    };
    (part, share(part))
}

/// As in `scheduling` or `the machine`.
pub(crate) fn bottleneck_name(entrant: &Entrant) -> &'static str {
    name_and_remedy(culprit(entrant).0).0
}

fn name_and_remedy(part: CoreUse) -> (&'static str, &'static str) {
    match part {
        CoreUse::Useful => ("the machine", "only more cores would help"),
        CoreUse::Startup => (
            "starting instances",
            "fewer instances or levels would start sooner",
        ),
        CoreUse::Link => (
            "the links between instances",
            "fewer levels or larger messages would help",
        ),
        CoreUse::Ingest => ("ingest", "more leaves would take in jobs side by side"),
        CoreUse::Schedule => (
            "scheduling",
            "more leaves would match side by side, on smaller graphs",
        ),
        CoreUse::Launch => (
            "launching",
            "longer jobs would hide it, and more leaves help if launches queue",
        ),
        CoreUse::Release => (
            "releasing",
            "longer jobs would hide it, and more leaves help if releases queue",
        ),
        CoreUse::Draining => (
            "draining",
            "leaves that can hold the widest job would avoid it",
        ),
        CoreUse::Fragmentation => (
            "fragmentation",
            "backfilling or larger leaves would fill the gaps",
        ),
        CoreUse::Imbalance => (
            "imbalance",
            "`--routing pull` or `steal`, or fewer leaves, would even it out",
        ),
        CoreUse::Idle => (
            "the workload",
            "it has too few jobs at a time to fill the machine",
        ),
        CoreUse::Reserved => ("reserved cores", "fewer instances would reserve fewer"),
        CoreUse::Down => ("failed nodes", "quicker repairs would help"),
        CoreUse::Lost => ("failed nodes", "shorter or narrower jobs would lose less"),
    }
}

pub(crate) fn bottleneck(entrant: &Entrant) -> String {
    if entrant.mean(Metric::Makespan).unwrap_or(0.0) == 0.0 {
        return "The run took no time, so it has no bottleneck.".to_owned();
    }
    let account = account(entrant);
    let percent = |part: CoreUse| 100.0 * account[part as usize].2;
    let (part, share) = culprit(entrant);
    let (name, remedy) = name_and_remedy(part);
    let mut verdict = match part {
        CoreUse::Idle if is_near_bound(entrant) => format!(
            "The bottleneck is {name}: only {:.0}% of core time is spent running jobs, but no scheduler could gain over {:.0}%.",
            percent(CoreUse::Useful),
            100.0 * (NEAR_BOUND - 1.0),
        ),
        _ => format!(
            "The bottleneck is {name}: {:.0}% of core time is spent {}; {remedy}.",
            100.0 * share,
            part.meaning(),
        ),
    };
    if percent(CoreUse::Idle) > percent(part) {
        verdict += &format!(
            " Another {:.0}% is idle with no work.",
            percent(CoreUse::Idle)
        );
    }
    if entrant
        .mean(Metric::PeakPoolLoad)
        .is_some_and(|load| load > 1.0)
    {
        verdict += " Its jobs overdraw a shared pool, and are not slowed for it.";
    }
    verdict
}

fn is_near_bound(entrant: &Entrant) -> bool {
    entrant.mean(Metric::Makespan)
        <= entrant
            .mean(Metric::LowerBound)
            .map(|bound| NEAR_BOUND * bound)
}
