//! One thing that was measured on real Flux, and how to do the same in simulation.

use std::sync::Arc;

use tempfile::NamedTempFile;

use crate::{
    cost::CostProfile,
    engine::{CoreUse, NoRecords, Outcome, Simulation},
    input::{InputError, named_enum},
    random::random_stream,
    time::Delay,
};

/// All are in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Measure {
    Makespan,
    Total,
    /// The total less the makespan.
    StartAndShutdown,
    RootStart,
    /// Of all services of all instances.
    Cpu,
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
}
named_enum!(Measure, "measure", {
    Makespan => "makespan",
    Total => "total",
    StartAndShutdown => "start and shutdown",
    RootStart => "root start",
    Cpu => "CPU",
    Ingest => "mean ingest",
    Wait => "mean wait",
    Launch => "mean launch",
    Holding => "mean holding",
    Release => "mean release",
    Match => "match",
});

impl Measure {
    /// The parts only share a time out among the stages, so they count for less than the whole.
    pub(crate) fn weight(self) -> f64 {
        match self {
            Measure::Makespan | Measure::Total | Measure::Match | Measure::Holding => 1.0,
            _ => 0.4,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Trial {
    pub(crate) name: String,
    pub(crate) experiment: Experiment,
    /// Each is above zero.
    pub(crate) measured: Vec<(Measure, f64)>,
}

#[derive(Clone)]
pub(crate) enum Experiment {
    Run(Box<Run>),
    Match { vertices: u64 },
}

#[derive(Clone)]
pub(crate) struct Run {
    pub(crate) simulation: Simulation,
    /// The workload's name in the table, which may be empty.
    pub(crate) series: String,
    pub(crate) jobs: u64,
    /// Summed over the jobs.
    pub(crate) cores: u64,
    /// Its jobs were timers, which nothing launches.
    pub(crate) is_mock: bool,
    /// A replay's instance was up, with its threads started, before its first job.
    pub(crate) replayed: Option<Arc<NamedTempFile>>,
}

impl Trial {
    pub(crate) fn run(&self) -> Option<&Run> {
        match &self.experiment {
            Experiment::Run(run) => Some(run),
            Experiment::Match { .. } => None,
        }
    }

    /// What `profile` gives for each of `measured`.
    pub(crate) fn simulate(&self, profile: &CostProfile) -> Result<Vec<f64>, InputError> {
        let run = match &self.experiment {
            Experiment::Run(run) => run,
            &Experiment::Match { vertices } => {
                let random = &mut random_stream(1, "cost", 0);
                let cpu = profile.costs.matching.cpu(vertices, Delay::ZERO, random);
                return Ok(vec![cpu.as_secs_f64()]);
            }
        };
        let mut profile = profile.clone();
        if run.is_mock {
            profile = profile.without_fields(&["launch"]);
        }
        if run.replayed.is_some() {
            profile = profile
                .without_fields(&["warmup"])
                .tuned("ingest.thread_start", "0")?;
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
        match measure {
            Measure::Makespan => summary.makespan_s,
            Measure::Total => summary.total_s,
            Measure::StartAndShutdown => summary.total_s - summary.makespan_s,
            Measure::RootStart => outcome.root_start.as_secs_f64(),
            Measure::Cpu => outcome.service_cpu.as_secs_f64(),
            Measure::Ingest => outcome.total_ingest_s / self.jobs as f64,
            Measure::Wait => summary.mean_wait_s,
            Measure::Launch => mean(CoreUse::Launch),
            Measure::Holding => mean(CoreUse::Launch) + mean(CoreUse::Useful),
            Measure::Release => mean(CoreUse::Release),
            Measure::Match => unreachable!("a match is timed on its own"),
        }
    }
}
