//! One thing that was measured on real Flux, and how to do the same in simulation.

use std::{collections::BTreeMap, sync::Arc};

use hiersim_base::{
    input::{InputError, named_enum},
    random::random_stream,
    time::Delay,
};
use hiersim_engine::{
    cost::{CostProfile, CpuPlace},
    simulator::{CoreUse, NoRecords, Outcome, Simulation},
};
use tempfile::NamedTempFile;

/// The field that [`Experiment::Turn`] times.
pub(super) const TURN: &str = "script.turn_cpu";

/// All are in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    Makespan,
    Total,
    /// The makespan, and then the shutdown of the root's children.
    Elapsed,
    /// The total less the makespan.
    StartAndShutdown,
    RootStart,
    /// Of all services of all instances.
    Cpu,
    /// This and the next five are parts of it, from the first submission to the last release.
    ClientCpu,
    RouterCpu,
    KvsCpu,
    SchedulerCpu,
    /// All threads of all brokers, those three among them.
    BrokersCpu,
    /// Validators, shells and tasks.
    ProcessesCpu,
    /// From submission to joining the queue. This and the next four are means over jobs.
    Ingest,
    /// From submission to start.
    Wait,
    /// From allocation to start.
    Launch,
    /// From allocation to the end of the run.
    Holding,
    /// From the end of the run to release.
    Release,
    Match,
    /// From the end of one task of a bundle to the start of the next.
    Turn,
}
named_enum!(Measure, "measure", {
    Makespan => "makespan",
    Total => "total",
    StartAndShutdown => "start and shutdown",
    RootStart => "root start",
    Elapsed => "elapsed",
    Cpu => "CPU",
    ClientCpu => "client CPU",
    RouterCpu => "router CPU",
    KvsCpu => "KVS CPU",
    SchedulerCpu => "scheduler CPU",
    BrokersCpu => "brokers' CPU",
    ProcessesCpu => "processes' CPU",
    Ingest => "mean ingest",
    Wait => "mean wait",
    Launch => "mean launch",
    Holding => "mean holding",
    Release => "mean release",
    Match => "match",
    Turn => "between tasks",
});

impl Measure {
    /// Whether it is the time of a whole run.
    pub(super) fn is_whole(self) -> bool {
        matches!(self, Measure::Makespan | Measure::Total | Measure::Elapsed)
    }

    /// The parts only share a time out among the stages, so they count for less than the whole.
    pub(crate) fn weight(self) -> f64 {
        match self {
            Measure::Makespan
            | Measure::Total
            | Measure::Elapsed
            | Measure::Match
            | Measure::Turn
            | Measure::Holding => 1.0,
            _ => 0.4,
        }
    }
}

/// How a source states a time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    #[default]
    Seconds,
    JobsPerSecond,
    SecondsPerJob,
}
named_enum!(Unit, "unit", { Seconds => "s", JobsPerSecond => "jobs/s", SecondsPerJob => "s/job" });

impl Unit {
    pub(crate) fn seconds(self, figure: f64, jobs: u64) -> f64 {
        match self {
            Unit::Seconds => figure,
            Unit::JobsPerSecond => jobs as f64 / figure,
            Unit::SecondsPerJob => jobs as f64 * figure,
        }
    }

    pub fn figure(self, seconds: f64, jobs: u64) -> f64 {
        match self {
            Unit::Seconds => seconds,
            Unit::JobsPerSecond => jobs as f64 / seconds,
            Unit::SecondsPerJob => seconds / jobs as f64,
        }
    }
}

#[derive(Clone)]
pub struct Trial {
    pub name: String,
    pub(crate) experiment: Experiment,
    /// Each is above zero.
    pub measured: Vec<(Measure, f64)>,
    /// The standard deviation of the logarithm between runs, for those that were measured more than once.
    pub(crate) spreads: BTreeMap<Measure, f64>,
}

#[derive(Clone)]
pub(crate) enum Experiment {
    Run(Box<Run>),
    Match {
        vertices: u64,
    },
    /// The launch script's, between two tasks of a bundle.
    Turn,
}

#[derive(Clone)]
pub struct Run {
    pub simulation: Simulation,
    pub source: String,
    pub unit: Unit,
    /// The workload's name in the table, or else the metric's. It may be empty.
    pub series: String,
    pub jobs: u64,
    /// Summed over the jobs.
    pub(crate) cores: u64,
    /// Its jobs were timers, which nothing launches.
    pub(crate) is_mock: bool,
    /// The fields of a profile that lie outside what was timed.
    pub(crate) waived: Vec<&'static str>,
    /// The trace of a replay, which is deleted once no trial holds it.
    pub(crate) _trace: Option<Arc<NamedTempFile>>,
}

impl Trial {
    pub fn run(&self) -> Option<&Run> {
        match &self.experiment {
            Experiment::Run(run) => Some(run),
            Experiment::Match { .. } | Experiment::Turn => None,
        }
    }

    /// What `profile` gives for each of `measured`.
    pub fn simulate(&self, profile: &CostProfile) -> Result<Vec<f64>, InputError> {
        let run = match &self.experiment {
            Experiment::Run(run) => run,
            &Experiment::Match { vertices } => {
                let random = &mut random_stream(1, "cost", 0);
                let cpu = profile.costs.matching.cpu(vertices, Delay::ZERO, random);
                return Ok(vec![cpu.as_secs_f64()]);
            }
            Experiment::Turn => {
                let turn = profile.times().into_iter().find(|(field, _)| field == TURN);
                return Ok(vec![turn.map_or(0.0, |(_, seconds)| seconds)]);
            }
        };
        let mut profile = profile.without_fields(&run.waived);
        if run.is_mock {
            profile = profile.for_mock_jobs();
        }
        let outcome = run
            .simulation
            .clone()
            .cost(profile)
            .run_with(&mut NoRecords)?;
        if outcome.summary.rejected > 0 {
            return Err(InputError::new(
                format!(
                    "`{}` cannot be simulated: {}",
                    self.name,
                    outcome.warnings.join("; ")
                ),
                "check its machine and the size of its jobs",
            ));
        }
        let read = |&(measure, _): &(Measure, f64)| run.read(measure, &outcome);
        Ok(self.measured.iter().map(read).collect())
    }
}

impl Run {
    fn read(&self, measure: Measure, outcome: &Outcome) -> f64 {
        let summary = &outcome.summary;
        let mean = |part| outcome.core_time.seconds(part) / self.cores as f64;
        let cpu = |places: &[CpuPlace]| {
            places
                .iter()
                .map(|&place| outcome.cpu[place as usize].as_secs_f64())
                .sum()
        };
        match measure {
            Measure::Makespan => summary.makespan_s,
            Measure::Total => summary.total_s,
            Measure::StartAndShutdown => summary.total_s - summary.makespan_s,
            Measure::RootStart => outcome.root_start.as_secs_f64(),
            Measure::Elapsed => {
                summary.total_s - (outcome.root_start + outcome.root_shutdown).as_secs_f64()
            }
            Measure::Cpu => outcome.cpu.iter().map(|cpu| cpu.as_secs_f64()).sum(),
            Measure::ClientCpu => cpu(&[CpuPlace::Client]),
            Measure::RouterCpu => cpu(&[CpuPlace::Router]),
            Measure::KvsCpu => cpu(&[CpuPlace::Kvs]),
            Measure::SchedulerCpu => cpu(&[CpuPlace::Scheduler]),
            Measure::BrokersCpu => cpu(&[
                CpuPlace::Router,
                CpuPlace::Kvs,
                CpuPlace::Scheduler,
                CpuPlace::OtherThreads,
            ]),
            Measure::ProcessesCpu => cpu(&[CpuPlace::Processes]),
            Measure::Ingest => outcome.total_ingest_s / self.jobs as f64,
            Measure::Wait => summary.mean_wait_s,
            Measure::Launch => mean(CoreUse::Launch),
            Measure::Holding => mean(CoreUse::Launch) + mean(CoreUse::Useful),
            Measure::Release => mean(CoreUse::Release),
            Measure::Match | Measure::Turn => unreachable!("these are timed on their own"),
        }
    }
}
