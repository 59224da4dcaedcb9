//! Names what held a run back, from the records of its own jobs and instances.

use std::collections::BTreeMap;

use crate::{
    engine::{
        DecisionRecord, Detail, InstanceRecord, JobRecord, Recorder, Simulation, Stage, Summary,
    },
    time::{Delay, Time},
};

/// A cause that takes up less of the makespan than this does not explain it.
const TELLING_SHARE: f64 = 0.5;
/// Draining stops the whole queue behind a wide job, so a smaller share of it already tells.
const TELLING_DRAIN_SHARE: f64 = 0.2;
/// With the cores this busy, no scheduler could have ended much sooner.
const FULL_MACHINE: f64 = 0.75;
/// With jobs still arriving this late, the scheduler has kept up.
const KEEPING_UP: f64 = 0.9;
const STAGES: [(Stage, &str); 4] = [
    (Stage::Ingest, "ingest"),
    (Stage::Schedule, "schedule"),
    (Stage::Launch, "launch"),
    (Stage::Release, "release"),
];

/// Times are in seconds.
pub(super) struct Probe<'a> {
    simulation: &'a Simulation,
    /// The first and the last.
    submissions: Option<(Time, Time)>,
    /// By job: the first and the last attempt to place it.
    attempts: BTreeMap<String, (Time, Time)>,
    /// Of each job: the depth of its instance, and its start and end.
    runs: Vec<(usize, (Time, Time))>,
    /// From the root down.
    levels: Vec<Level>,
    pub(super) scheduler_total: f64,
    leaves: f64,
    leaves_idle: f64,
}

/// Each time is the longest of any instance of the level.
#[derive(Clone, Default)]
struct Level {
    /// For each of [`STAGES`], per thread.
    busy: [f64; 4],
    scheduling: f64,
    starting: f64,
    draining: f64,
}

/// The part of the makespan that each possible cause took up.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Shares {
    pub(super) cores: f64,
    pub(super) arrivals: f64,
    /// Of the busiest stage of any instance.
    pub(super) stage: f64,
    stage_name: &'static str,
    stage_level: usize,
    /// Summed over the levels, since a child starts only after its parent.
    pub(super) starting: f64,
    pub(super) draining: f64,
    /// With a job running above the leaves, on the shares of children that it has stopped.
    pub(super) wide: f64,
    /// With a job waiting that has been tried and did not fit.
    pub(super) blocked: f64,
    /// The mean over the leaves.
    pub(super) idle: f64,
}

impl Recorder for Probe<'_> {
    fn detail(&self) -> Detail {
        Detail::Decisions
    }

    fn decision(&mut self, decision: &DecisionRecord) {
        let (job, time) = (decision.job.to_string(), decision.time);
        self.attempts.entry(job).or_insert((time, time)).1 = time;
    }

    fn job(&mut self, job: &JobRecord) {
        let (first, last) = self.submissions.unwrap_or((job.submit, job.submit));
        self.submissions = Some((first.min(job.submit), last.max(job.submit)));
        (self.runs).extend(
            job.start
                .map(|start| (depth_of(job.instance), (start, job.end))),
        );
    }

    fn instance(&mut self, instance: &InstanceRecord) {
        let depth = depth_of(instance.name);
        if depth >= self.levels.len() {
            self.levels.resize(depth + 1, Level::default());
        }
        let level = &mut self.levels[depth];
        let time = |stage: Stage| instance.stage_times[stage as usize].as_secs_f64();
        let costs = &self.simulation.levels.cost.at(depth).costs;
        let stages = [
            &costs.ingest,
            &costs.schedule,
            &costs.launch,
            &costs.release,
        ];
        for ((busy, (stage, _)), cost) in level.busy.iter_mut().zip(STAGES).zip(stages) {
            let threads = cost.threads().min(instance.cores).max(1);
            *busy = busy.max(time(stage) / f64::from(threads));
        }
        level.scheduling = level.scheduling.max(time(Stage::Schedule));
        level.starting = level.starting.max(time(Stage::Start));
        level.draining = level.draining.max(instance.draining.as_secs_f64());
        self.scheduler_total += time(Stage::Schedule);
        if instance.children == 0 {
            self.leaves += 1.0;
            self.leaves_idle += instance.idle.as_secs_f64();
        }
    }
}

impl Probe<'_> {
    pub(super) fn new(simulation: &Simulation) -> Probe<'_> {
        Probe {
            simulation,
            submissions: None,
            attempts: BTreeMap::new(),
            runs: Vec::new(),
            levels: Vec::new(),
            scheduler_total: 0.0,
            leaves: 0.0,
            leaves_idle: 0.0,
        }
    }

    /// The time in the schedule stage of the instance that spent most there.
    pub(super) fn scheduler_busiest(&self) -> f64 {
        let times = self.levels.iter().map(|level| level.scheduling);
        times.fold(0.0, f64::max)
    }

    pub(super) fn shares(&self, summary: &Summary) -> Shares {
        let share = |seconds: f64| (seconds / summary.makespan_s).min(1.0);
        let arriving = (self.submissions).map_or(Delay::ZERO, |(first, last)| last - first);
        let draining = self.levels.iter().map(|level| level.draining);
        let below_root = self.levels.iter().skip(1);
        let above_leaves = self
            .runs
            .iter()
            .filter(|(depth, _)| depth + 1 < self.levels.len());
        let mut shares = Shares {
            wide: share(covered(above_leaves.map(|&(_, run)| run))),
            blocked: share(covered(self.attempts.values().copied())),
            cores: summary.utilization,
            arrivals: share(arriving.as_secs_f64()),
            starting: share(below_root.fold(0.0, |sum, level| sum + level.starting)),
            draining: share(draining.fold(0.0, f64::max)),
            idle: share(self.leaves_idle / self.leaves),
            ..Shares::default()
        };
        for (depth, level) in self.levels.iter().enumerate() {
            for (busy, (_, name)) in level.busy.into_iter().zip(STAGES) {
                if share(busy) > shares.stage {
                    (shares.stage, shares.stage_name) = (share(busy), name);
                    shares.stage_level = depth;
                }
            }
        }
        shares
    }
}

fn depth_of(instance: &str) -> usize {
    instance.matches('.').count()
}

/// The seconds that lie in at least one of the intervals.
fn covered(intervals: impl Iterator<Item = (Time, Time)>) -> f64 {
    let mut intervals: Vec<_> = intervals.collect();
    intervals.sort_unstable();
    let (mut total, mut reached) = (Delay::ZERO, Time::ZERO);
    for (start, end) in intervals {
        total += end.max(reached) - start.max(reached);
        reached = reached.max(end);
    }
    total.as_secs_f64()
}

impl Shares {
    pub(super) fn busiest_stage(&self) -> String {
        match self.stage_level {
            0 => format!("root {}", self.stage_name),
            level => format!("level {level} {}", self.stage_name),
        }
    }

    /// Idle leaves and idle cores follow from every other cause, so they are named last.
    pub(super) fn bottleneck(&self) -> String {
        let longest = self.stage.max(self.starting).max(self.draining);
        let name = if self.cores >= FULL_MACHINE {
            "full machine"
        } else if self.arrivals >= KEEPING_UP {
            "arrivals"
        } else if self.draining == longest && longest >= TELLING_DRAIN_SHARE {
            "draining"
        } else if self.stage == longest && longest >= TELLING_SHARE {
            return self.busiest_stage();
        } else if longest >= TELLING_SHARE {
            "starting instances"
        } else if self.wide >= TELLING_SHARE {
            "wide jobs"
        } else if self.blocked >= TELLING_SHARE {
            "blocked queue"
        } else if self.idle >= TELLING_SHARE {
            "idle leaves"
        } else {
            "run times"
        };
        name.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::study::{Plan, Study};

    /// Everything is free but for what `settings` tune.
    fn bottleneck(settings: &[(&str, &str)]) -> String {
        let mut study = Study::default();
        let common = [
            ("machine", "node:4/core:4"),
            ("cost", "ideal"),
            ("njobs", "64"),
        ];
        for (key, value) in common.iter().chain(settings) {
            study.set(key, [*value]);
        }
        let simulation = Plan::new(study).unwrap().run(0).unwrap().simulation;
        let mut probe = Probe::new(&simulation);
        let outcome = simulation.run_with(&mut probe).unwrap();
        probe.shares(&outcome.summary).bottleneck()
    }

    #[test]
    fn a_planted_cause_is_the_one_named() {
        let tree = ("shape", "1x4");
        assert_eq!(bottleneck(&[]), "full machine");
        assert_eq!(bottleneck(&[("tune.schedule.cpu", "10")]), "root schedule");
        assert_eq!(bottleneck(&[("tune.ingest.cpu", "10")]), "root ingest");
        assert_eq!(
            bottleneck(&[tree, ("tune.schedule.cpu", "0:10")]),
            "level 1 schedule"
        );
        assert_eq!(
            bottleneck(&[tree, ("tune.start.broker.cpu", "100")]),
            "starting instances"
        );
        let over_half = ("cores_per_job", "9");
        assert_eq!(bottleneck(&[over_half]), "blocked queue");
        assert_eq!(bottleneck(&[tree, over_half]), "wide jobs");
        assert_eq!(bottleneck(&[tree, ("njobs", "1")]), "idle leaves");
        assert_eq!(bottleneck(&[("njobs", "1")]), "run times");
        assert_eq!(
            bottleneck(&[("workload", "mixed"), ("load", "0.05")]),
            "arrivals"
        );
    }
}
