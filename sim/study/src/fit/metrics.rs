//! The figures that a table may name in its `metric` column, and the run that gives each.

use super::{Measure, Period, trial::Unit};

/// Enough for an instance, or each core of a node, to reach its steady rate.
pub(super) const JOBS_FOR_A_RATE: u64 = 256;

/// An instance that is up and has had jobs before pays neither of these.
pub(crate) const FIRST_USE: &[&str] = &["warmup", "ingest.thread_start"];
/// A benchmark starts its clock once it is running itself.
pub(crate) const BENCHMARK_START: &[&str] = &["warmup", "client.start_cpu"];
const AFTER_INGEST: &[&str] = &["schedule", "match", "launch", "release", "rank0", "node"];
const AFTER_RC1: &[&str] = &["start.broker.cpu_per_broker", "start.broker.delay"];

pub(super) struct MeasuredFigure {
    pub(super) measure: Measure,
    pub(super) unit: Unit,
    /// `None` if the row states them.
    pub(super) jobs: Option<u64>,
    /// The fields of a profile that lie outside what was timed.
    pub(super) waived: Vec<&'static str>,
}

impl MeasuredFigure {
    pub(super) fn find(name: &str, throughput_over: Period) -> Option<MeasuredFigure> {
        use Measure::*;
        use Unit::*;
        let (one, many) = (Some(1), Some(JOBS_FOR_A_RATE));
        let (measure, unit, jobs, waived): (_, _, _, &[&[&str]]) = match (name, throughput_over) {
            ("makespan", _) => (Makespan, Seconds, None, &[]),
            ("elapsed_with_child_shutdown", _) => (Elapsed, Seconds, None, &[]),
            ("throughput", Period::Makespan) => (Makespan, JobsPerSecond, None, &[]),
            ("throughput", Period::Total) => (Total, JobsPerSecond, None, &[]),
            ("burst_rate", _) => (Makespan, JobsPerSecond, None, &[BENCHMARK_START]),
            ("sched_rate", _) => (Makespan, JobsPerSecond, many, &[]),
            ("submit_time", _) => (Makespan, Seconds, None, &[AFTER_INGEST]),
            ("submit_rate", _) => (
                Makespan,
                JobsPerSecond,
                None,
                &[AFTER_INGEST, BENCHMARK_START],
            ),
            ("submit_interval", _) => (Makespan, SecondsPerJob, many, &[AFTER_INGEST, FIRST_USE]),
            ("submit_to_inactive", _) => (Makespan, Seconds, one, &[FIRST_USE]),
            ("launch_latency", _) => (Launch, Seconds, one, &[]),
            ("graph_load", _) => (Makespan, Seconds, one, &[&["ingest"], AFTER_INGEST]),
            ("init_plus_shutdown", _) => (StartAndShutdown, Seconds, one, &[]),
            ("rc1", _) => (RootStart, Seconds, one, &[AFTER_RC1]),
            ("shutdown", _) => (StartAndShutdown, Seconds, one, &[&["start"]]),
            _ => return None,
        };
        Some(MeasuredFigure {
            measure,
            unit,
            jobs,
            waived: waived.concat(),
        })
    }
}
