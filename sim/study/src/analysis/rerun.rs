//! Runs a simulation again without each thing that may hold it back, to measure what that costs.

use std::time::Duration;

use hiersim_base::{
    input::{InputError, named_enum},
    telemetry,
};
use hiersim_engine::{
    cost::CostKind,
    hierarchy::Shape,
    settings::{CostChange, Setting, Simulation},
    simulator::{CoreUse, Detail, Recorder},
};
use rayon::prelude::*;

use super::{Configuration, core_time::WORTHWHILE};
use crate::results::{Metric, Rerun, RunResult, RunSettings, WhatIf};

/// A run of more work than this takes about half a second, and there may be ten reruns or more.
const MOST_WORK: f64 = 1.5e6;
/// A queue is tried this many times as deep. With no limit at all, a rerun could take hours.
const DEPTH_FACTOR: u32 = 4;

/// Which runs are run again.
#[derive(Clone, Copy, PartialEq)]
pub enum Reruns {
    /// Bottlenecks are then estimated from the uses of core time.
    None,
    /// Those that are quick, and in a large sweep only the leaders and the baselines.
    Auto,
    /// However long they take.
    All,
}
named_enum!(Reruns, "choice of reruns", { None => "none", Auto => "auto", All => "all" });

impl Reruns {
    /// `None` if the run is left out, or `goes_on` stops it.
    #[doc(hidden)]
    pub fn measure(
        self,
        simulation: &Simulation,
        run: &RunResult,
        goes_on: &(dyn Fn() -> bool + Sync),
    ) -> Option<Vec<Rerun>> {
        let configuration = Configuration::of([run]);
        let what_ifs = what_ifs(&configuration);
        let is_left_out =
            self == Reruns::None || (self == Reruns::Auto && work(&configuration) > MOST_WORK);
        if is_left_out && !what_ifs.is_empty() {
            return None;
        }
        let measure_each = |what_ifs: Vec<WhatIf>| -> Vec<Rerun> {
            let rerun = |what_if| {
                let eased = changed(simulation, run, what_if).ok()?;
                let again = run_quietly(&eased, &run.settings, goes_on).ok()?;
                let value = again.score(configuration.objective)?;
                // A setting that gains by shedding jobs is no remedy.
                let sheds = again.summary.rejected > run.summary.rejected;
                // Nor is one that gains by breaking a cap.
                let breaks_a_cap = |run: &RunResult| run.summary.peak_pool_load > Some(1.0);
                let is_of_costs =
                    matches!(what_if, WhatIf::AllFree | WhatIf::Free(_) | WhatIf::Only(_));
                let overdraws = !is_of_costs && breaks_a_cap(&again) && !breaks_a_cap(run);
                (!sheds && !overdraws).then_some(Rerun { what_if, value })
            };
            what_ifs.into_par_iter().filter_map(rerun).collect()
        };
        let mut reruns = measure_each(what_ifs);
        let any_gains = |reruns: &[Rerun], is_wanted: fn(WhatIf) -> bool| {
            let mut wanted = reruns.iter().filter(|rerun| is_wanted(rerun.what_if));
            wanted.any(|rerun| {
                configuration
                    .objective
                    .gain(rerun.value, configuration.score())
                    > WORTHWHILE
            })
        };
        if any_gains(&reruns, |what_if| what_if == WhatIf::AllFree) {
            let kinds = CostKind::ALL.iter().copied();
            let kinds = kinds.filter(|&kind| is_charged(simulation, kind));
            reruns.extend(measure_each(kinds.clone().map(WhatIf::Free).collect()));
            if !any_gains(&reruns, |what_if| matches!(what_if, WhatIf::Free(_))) {
                reruns.extend(measure_each(kinds.map(WhatIf::Only).collect()));
            }
        }
        goes_on().then_some(reruns)
    }
}

/// In events, with the other work at about its cost beside one. Wall time would not repeat.
fn work(configuration: &Configuration) -> f64 {
    configuration.count(Metric::EventsHandled)
        + configuration.count(Metric::VerticesVisited) / 8.0
        + configuration.count(Metric::MachineCores) / 2.0
        + configuration.count(Metric::Instances) * 10.0
}

/// Those that are worth a run. A remedy that is on already is not among them.
fn what_ifs(configuration: &Configuration) -> Vec<WhatIf> {
    let setting = |setting: Setting| configuration.runs[0].settings.get(setting);
    let is_tree = configuration.count(Metric::Instances) > 1.0;
    let lacks_backfilling = setting(Setting::QueuePolicy)
        .split(':')
        .any(|name| name.trim() == "fcfs");
    let lacks_pull = is_tree && setting(Setting::Routing) != "pull";
    // Nearly every tree loses a little as its last jobs end, which is not worth a run.
    let is_large = |loss| {
        configuration.share(loss) > (WORTHWHILE - 1.0) * configuration.share(CoreUse::Useful)
    };
    let tree_may_lose = configuration.may_be_held_by(CoreUse::Draining)
        || is_large(CoreUse::Imbalance)
        || is_large(CoreUse::Fragmentation);
    let failures_may_matter =
        configuration.may_be_held_by(CoreUse::Down) || configuration.may_be_held_by(CoreUse::Lost);
    let worth = [
        (WhatIf::AllFree, configuration.may_be_held_by_costs()),
        (
            WhatIf::Backfill,
            lacks_backfilling && configuration.may_be_held_by(CoreUse::Fragmentation),
        ),
        (
            WhatIf::DeeperQueue,
            !lacks_backfilling
                && deeper_queue(configuration.runs[0]).is_some()
                && configuration.may_be_held_by(CoreUse::Fragmentation),
        ),
        (
            WhatIf::Pull,
            lacks_pull && configuration.may_be_held_by(CoreUse::Imbalance),
        ),
        (WhatIf::Flat, is_tree && tree_may_lose),
        (WhatIf::NoFailures, failures_may_matter),
    ];
    let worth = worth
        .into_iter()
        .filter(|&(_, is_worth)| is_worth && configuration.can_gain());
    worth.map(|(what_if, _)| what_if).collect()
}

/// The groups of a hierarchy file may have profiles of their own.
fn is_charged(simulation: &Simulation, kind: CostKind) -> bool {
    let mut profiles = simulation.levels.cost.values().iter();
    simulation.shape.source().is_some() || profiles.any(|profile| profile.charges(kind))
}

/// A value of `--queue-depth` that looks further than the run's. `None` if that sees every job.
pub(super) fn deeper_queue(run: &RunResult) -> Option<String> {
    let levels = run.settings.get(Setting::QueueDepth).split(':');
    let depths = Vec::from_iter(levels.map(|depth| depth.trim().parse::<u32>().ok()));
    let jobs = run.summary.jobs;
    let hides_jobs = depths
        .iter()
        .flatten()
        .any(|&depth| u64::from(depth) < jobs);
    let deeper = depths.iter().map(|depth| match depth {
        Some(depth) => depth.saturating_mul(DEPTH_FACTOR).to_string(),
        None => "all".to_owned(),
    });
    hides_jobs.then(|| Vec::from_iter(deeper).join(":"))
}

fn changed(
    simulation: &Simulation,
    run: &RunResult,
    what_if: WhatIf,
) -> Result<Simulation, InputError> {
    let mut eased = simulation.clone();
    let levels = &mut eased.levels;
    match what_if {
        WhatIf::Free(kind) => levels.change_costs(CostChange::Free(kind)),
        WhatIf::Only(_) | WhatIf::AllFree => (CostKind::ALL.iter())
            .filter(|&&kind| what_if != WhatIf::Only(kind))
            .for_each(|&kind| levels.change_costs(CostChange::Free(kind))),
        WhatIf::Backfill => levels.set(Setting::QueuePolicy.key(), "easy")?,
        WhatIf::DeeperQueue => levels.set(
            Setting::QueueDepth.key(),
            &deeper_queue(run).unwrap_or_default(),
        )?,
        WhatIf::Pull => levels.set(Setting::Routing.key(), "pull")?,
        WhatIf::Flat => eased.shape = Shape::default(),
        WhatIf::NoFailures => {
            eased.failures.keep_nodes_up();
            eased.fail_rate = 0.0;
        }
    }
    Ok(eased)
}

/// Keeps no records and writes no log. If `goes_on` stops it, its figures mean nothing.
pub(crate) fn run_quietly(
    simulation: &Simulation,
    settings: &RunSettings,
    goes_on: &dyn Fn() -> bool,
) -> Result<RunResult, InputError> {
    struct Watch<'a>(&'a dyn Fn() -> bool);

    impl Recorder for Watch<'_> {
        fn detail(&self) -> Detail {
            Detail::Summary
        }

        fn progress(&mut self, _ended: u64, _total: Option<u64>) -> bool {
            (self.0)()
        }
    }

    let outcome = telemetry::muted(|| simulation.run_with(&mut Watch(goes_on)))?;
    Ok(RunResult::new(0, settings, Duration::ZERO, &outcome))
}
