//! Drops the runs of a sweep that differ from an earlier one only in what cannot matter to them.

use std::{collections::hash_map::Entry, path::Path};

use hiersim_base::input::InputError;
use hiersim_engine::settings::{Key, Role, Setting, Simulation};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Layout, Plan, identity, plan::ANY};
use crate::results::{Manifest, Shard, unfinished};

/// Bounds the memory of a sweep that has many kinds of run.
const MOST_KINDS_KEPT: usize = 1024;

/// Whether a key may decide that another cannot matter. Most sweeps of many runs vary the rest.
fn may_decide(key: &Key, seed_is_open: bool) -> bool {
    match key {
        Key::Setting(setting) => !setting.changes_jobs() && key.role() != Role::Sample,
        // Its value may be a distribution.
        Key::Tuned(_) => seed_is_open,
        Key::Case => true,
    }
}

/// What a value such as `easy:fcfs` gives to each of so many levels.
fn by_level(value: &str, levels: usize) -> Vec<&str> {
    let stated = Vec::from_iter(value.split(':').map(str::trim));
    Vec::from_iter((0..levels).map(|level| stated[level.min(stated.len() - 1)]))
}

impl Plan {
    /// The run that is kept has an empty cell for a setting that it does not heed at all.
    pub(super) fn drop_repeats(&mut self) -> Result<(), InputError> {
        let has_log = (self.workloads.iter()).any(|workload| workload.row_counts().is_some());
        let is_open = |&at: &usize| match &self.axes[at] {
            (_, axis) if axis.values.len() == 1 => false,
            (Key::Setting(Setting::Seed), _) => has_log,
            (Key::Setting(Setting::Nodes) | Key::Tuned(_), _) => true,
            (Key::Setting(setting), _) => !setting.is_loaded(),
            (Key::Case, _) => false,
        };
        let open = Vec::from_iter((0..self.axes.len()).filter(is_open));
        if open.is_empty() {
            return Ok(());
        }
        let seed_is_open = open.contains(&self.position(Setting::Seed));
        let kind_of = self.projection(move |key| may_decide(key, seed_is_open));
        let mut simulations = FxHashMap::default();
        let (mut seen, mut kept) = (FxHashSet::default(), Vec::new());
        let all = std::mem::take(&mut self.runs);
        for mut run in all {
            if simulations.len() > MOST_KINDS_KEPT {
                simulations.clear();
            }
            let simulation = match simulations.entry(kind_of(&run)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(self.resolve(&run)?.simulation),
            };
            for &position in &open {
                run[position] = self.first_alike(&run, position, simulation);
            }
            if seen.insert(run.clone()) {
                kept.push(run);
            } else {
                self.repeats += 1;
            }
        }
        for &position in open
            .iter()
            .filter(|&&at| kept.iter().all(|run| run[at] == ANY))
        {
            let key = &self.axes[position].0;
            (self.notes).push(format!(
                "`{key}` cannot matter to any run of this sweep, so its values make no further runs"
            ));
        }
        self.runs = kept;
        Ok(())
    }

    /// The first value of an axis that gives the same as the run's own, or [`ANY`].
    fn first_alike(&self, run: &[u32], position: usize, simulation: &Simulation) -> u32 {
        let ((key, axis), own) = (&self.axes[position], run[position]);
        match *key {
            _ if self.own_axis(run, key).is_some() => 0,
            _ if !simulation.heeds(key) => ANY,
            // Each cost has a ranking of its own, which must keep its run.
            Key::Setting(setting) if setting.is_by_level() && key.role() == Role::Choice => {
                let levels = simulation.levels_heeding(setting);
                let wanted = by_level(&axis.values[own as usize], levels);
                let first = axis
                    .values
                    .iter()
                    .position(|it| by_level(it, levels) == wanted);
                first.map_or(own, |index| index as u32)
            }
            _ => own,
        }
    }

    /// The plan with which to resume the sweep in `folder`. One that was begun with all its repeats
    /// goes on with them, so that its runs keep their numbers.
    #[doc(hidden)]
    pub fn as_begun_in(mut self, folder: &Path) -> Result<Plan, InputError> {
        let repeats = std::mem::take(&mut self.repeats);
        if repeats > 0 {
            let with_repeats = identity::manifest(&self, Layout::Sweep, Shard::WHOLE)?.fingerprint;
            let has_it =
                |at: &Path| Manifest::read(at).is_ok_and(|it| it.fingerprint == with_repeats);
            if has_it(folder) || has_it(&unfinished(folder, &with_repeats)) {
                return Plan::new(self.study);
            }
        }
        self.repeats = repeats;
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use hiersim_base::random::random_stream;
    use rand::{RngExt, seq::IndexedRandom};

    use super::*;
    use crate::sweep::Settings;

    const AXES: [(&str, &str); 15] = [
        ("routing", "round-robin,pull,pull:random,steal"),
        ("pull_depth", "0,3"),
        ("wide_jobs", "drain,shrink,reject"),
        ("resize", "never,on-demand"),
        ("resize_idle", "1s,100s"),
        ("clients", "per-leaf,one"),
        ("queue_policy", "fcfs,easy,easy:hybrid,conservative"),
        ("reservation_depth", "1,4"),
        ("reservations", "pinned,floating"),
        ("node_repair", "10s,1h"),
        ("on_failure", "kill,requeue"),
        ("tune.link.latency", "0,2s"),
        ("tune.client.batch_cpu", "0,2s"),
        ("tune.resize.delay", "0,9s"),
        ("shape", "1,1x2,1x2x2"),
    ];

    #[test]
    fn a_sweep_that_was_begun_with_its_repeats_goes_on_with_them() {
        let pairs = [
            ("njobs", "2"),
            ("shape", "1,1x2"),
            ("routing", "pull,steal"),
        ];
        let (settings, folder) = (Settings::new(pairs).unwrap(), tempfile::tempdir().unwrap());
        let resumed = || Plan::for_sweep(&settings)?.as_begun_in(folder.path());
        assert_eq!(resumed().unwrap().len(), 3);
        let with_repeats = Plan::new(settings.load_study().unwrap()).unwrap();
        let results = crate::sweep::sweep(&with_repeats, &Default::default()).unwrap();
        results.save(folder.path()).unwrap();
        assert_eq!(resumed().unwrap().len(), 4);
    }

    #[test]
    fn a_log_gets_further_seeds_just_where_they_change_something() {
        let folder = tempfile::tempdir().unwrap();
        let file = |name: &str, text: &str| {
            std::fs::write(folder.path().join(name), text).unwrap();
            folder.path().join(name).display().to_string()
        };
        let rows = (1..40).map(|job| format!("{job},{job},{},1\n", 500 + job * 37 % 400));
        let log = file(
            "log.csv",
            &format!("job_id,submit,runtime,cores\n{}", String::from_iter(rows)),
        );
        let drawn = file(
            "drawn.toml",
            "[schedule]\ncpu = { distribution = \"exponential\", mean = 1 }\n",
        );
        for (flag, runs) in [
            (("routing", "round-robin"), 1),
            (("routing", "least-loaded"), 1),
            (("routing", "pull"), 1),
            (("routing", "steal"), 1),
            (("routing", "random"), 3),
            (("node_mtbf", "1h"), 3),
            (("fail_rate", "0.3"), 3),
            (("cost", &*drawn), 3),
        ] {
            let shared = [
                ("machine", "node:4/core:2"),
                ("shape", "1x4"),
                ("seed", "1..3"),
            ];
            let settings =
                Settings::new(shared.into_iter().chain([("workload", &*log), flag])).unwrap();
            assert_eq!(Plan::for_sweep(&settings).unwrap().len(), runs, "{flag:?}");
            let all = Plan::new(settings.load_study().unwrap()).unwrap();
            let [one, other] = [0, 1].map(|run| all.run(run).unwrap().simulation.run().unwrap());
            assert_eq!(one == other, runs == 1, "{flag:?}");
        }
    }

    #[test]
    fn every_dropped_run_gives_what_a_kept_one_does() {
        let (mut random, mut dropped) = (random_stream(1, "repeats", 0), 0);
        for (round, axis) in AXES.iter().cycle().take(2 * AXES.len()).enumerate() {
            let mut pairs = vec![
                ("machine", "node:4/core:4"),
                ("workload", "mixed"),
                ("njobs", "25"),
                ("client", "bulk"),
                ("node_mtbf", "3h"),
            ];
            pairs.truncate(4 + round % 2);
            for (key, values) in AXES {
                let values = Vec::from_iter(values.split(','));
                pairs.extend(
                    (random.random_bool(0.5)).then(|| (key, *values.choose(&mut random).unwrap())),
                );
            }
            pairs.extend([*axis, AXES[AXES.len() - 1]]);
            let settings = Settings::new(pairs.iter().copied()).unwrap();
            let results = |plan: Plan| {
                let each = (0..plan.len()).map(|run| plan.run(run).unwrap().simulation.run());
                Vec::from_iter(each.map(Result::unwrap))
            };
            let kept = results(Plan::for_sweep(&settings).unwrap());
            let all = results(Plan::new(settings.load_study().unwrap()).unwrap());
            assert!(all.iter().all(|run| kept.contains(run)), "{pairs:?}");
            dropped += all.len() - kept.len();
        }
        assert!(dropped > 30, "{dropped}");
    }
}
