//! The settings that change a workload without changing its file.

use hiersim_base::{
    input::{InputError, check_positive},
    time::Delay,
};

use super::{Period, job::check_job_count, trace::TaskCounts};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WorkloadOptions {
    /// How many jobs to generate, or how many of a trace's window to keep.
    pub njobs: Option<u64>,
    pub runtime: Option<Delay>,
    pub cores_per_job: Option<u64>,
    /// The nodes that each job's cores are spread over.
    pub nodes_per_job: Option<u64>,
    /// The window `[from, until)` of submit times, measured from the first submission.
    pub from: Option<Delay>,
    pub until: Option<Delay>,
    /// Keeps only this part of the jobs that the others keep.
    pub period: Option<Period>,
    /// Divides the gaps between submissions.
    pub load_scale: Option<f64>,
    /// The share of the machine's core time that the jobs are to ask for.
    pub load: Option<f64>,
}

impl WorkloadOptions {
    /// `trace` is `None` for a synthetic workload. In a trace, options only fill what tasks leave out.
    pub(super) fn check(&self, trace: Option<&TaskCounts>) -> Result<(), InputError> {
        let states_runtimes = trace.is_some_and(|tasks| tasks.without_runtime == 0);
        let states_sizes = trace.is_some_and(|tasks| tasks.without_size == 0);
        self.njobs.map_or(Ok(()), check_job_count)?;
        check_positive("--load", self.load)?;
        check_positive("--load-scale", self.load_scale)?;
        let (problem, remedy) = if states_runtimes && self.runtime.is_some() {
            (
                "--runtime applies to synthetic workloads and to commands with no run time, and this is a trace",
                "leave it out: a trace states its own run times",
            )
        } else if states_sizes && self.cores_per_job.is_some() {
            (
                "--cores-per-job applies to synthetic workloads and to commands with no size, and this is a trace",
                "leave it out: a trace states its own sizes",
            )
        } else if states_sizes && self.nodes_per_job.is_some() {
            (
                "--nodes-per-job applies to synthetic workloads and to commands with no size, and this is a trace",
                "leave it out: a trace states its own sizes",
            )
        } else if trace.is_none() && self.period.is_some() {
            (
                "--windows cuts a log into periods, and this workload is synthetic",
                "take samples of it with seeds, as in --seed 1..10",
            )
        } else if self.nodes_per_job == Some(0) {
            ("--nodes-per-job is 0", "give each job at least one node")
        } else if (self.cores_per_job.zip(self.nodes_per_job))
            .is_some_and(|(cores, nodes)| !cores.is_multiple_of(nodes))
        {
            (
                "--cores-per-job is not a multiple of --nodes-per-job",
                "give the cores of the whole job, with the same number on each node",
            )
        } else if self.cores_per_job == Some(0) {
            ("--cores-per-job is 0", "give each job at least one core")
        } else if self.load.is_some() && self.load_scale.is_some() {
            (
                "--load and --load-scale both set the pace of arrivals",
                "give one of them",
            )
        } else if self
            .until
            .is_some_and(|until| until <= self.from.unwrap_or_default())
        {
            (
                "the window from --from to --until is empty",
                "make --until later; both count from the first submission",
            )
        } else {
            return Ok(());
        };
        Err(InputError::new(problem, remedy))
    }
}
