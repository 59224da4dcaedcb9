//! Makes a workload of jobs that a program holds.
//!
//! The jobs become a CSV trace in memory, so that one reader applies every rule and check, and a
//! study identifies them by a hash as it does a file.

use std::fmt::Display;

use hiersim_base::{
    input::{InputError, Source, table::is_missing},
    labels::Labels,
    time::{Delay, Time},
};

use super::{DEFAULT_URGENCY, Workload, export::quoted};

/// The order of [`SubmittedJob::cells`].
const COLUMNS: [&str; 13] = [
    "job_id", "submit", "runtime", "limit", "nodes", "cores", "gpus", "memory", "urgency", "after",
    "class", "user", "queue",
];

/// One job for [`Workload::from_jobs`]. Each method sets the column of that name in a CSV trace.
#[derive(Clone, Debug, PartialEq)]
pub struct SubmittedJob {
    id: String,
    submit: Time,
    runtime: Delay,
    limit: Option<Delay>,
    nodes: Option<u64>,
    cores: Option<u64>,
    gpus: Option<u64>,
    memory_gb: Option<f64>,
    urgency: u8,
    after: Vec<String>,
    labels: Labels,
}

impl SubmittedJob {
    /// A job of one core, with no limit. It runs for `runtime` if nothing stops it.
    pub fn new(id: impl Display, submit: Time, runtime: Delay) -> SubmittedJob {
        SubmittedJob {
            id: id.to_string(),
            submit,
            runtime,
            limit: None,
            nodes: None,
            cores: None,
            gpus: None,
            memory_gb: None,
            urgency: DEFAULT_URGENCY,
            after: Vec::new(),
            labels: Labels::default(),
        }
    }

    /// The estimate that schedulers plan with, at which the job is killed.
    pub fn limit(mut self, limit: Delay) -> SubmittedJob {
        self.limit = Some(limit);
        self
    }

    /// Whole nodes, or with [`SubmittedJob::cores`], the nodes that those are spread over.
    pub fn nodes(mut self, nodes: u64) -> SubmittedJob {
        self.nodes = Some(nodes);
        self
    }

    /// Cores in total.
    pub fn cores(mut self, cores: u64) -> SubmittedJob {
        self.cores = Some(cores);
        self
    }

    /// GPUs in total.
    pub fn gpus(mut self, gpus: u64) -> SubmittedJob {
        self.gpus = Some(gpus);
        self
    }

    /// Memory in total, in units of 2^30 bytes.
    pub fn memory_gb(mut self, gigabytes: f64) -> SubmittedJob {
        self.memory_gb = Some(gigabytes);
        self
    }

    /// From 0 to 31, and 16 by default. The highest goes first.
    pub fn urgency(mut self, urgency: u8) -> SubmittedJob {
        self.urgency = urgency;
        self
    }

    /// Its class, user and queue.
    pub fn labels(mut self, labels: Labels) -> SubmittedJob {
        self.labels = labels;
        self
    }

    /// The ids of earlier jobs that must end, in any state, before this one is queued.
    pub fn after(mut self, ids: impl IntoIterator<Item = impl Display>) -> SubmittedJob {
        self.after = ids.into_iter().map(|id| id.to_string()).collect();
        self
    }

    fn cells(&self) -> [String; COLUMNS.len()] {
        fn optional(value: Option<impl Display>) -> String {
            value.map_or_else(String::new, |value| value.to_string())
        }
        [
            quoted(self.id.clone()),
            self.submit.to_string(),
            self.runtime.to_string(),
            optional(self.limit),
            optional(self.nodes),
            optional(self.cores.or(self.nodes.is_none().then_some(1))),
            optional(self.gpus),
            optional(self.memory_gb.map(|amount| format!("{amount}GB"))),
            self.urgency.to_string(),
            quoted(self.after.join(" ")),
            quoted(optional(self.labels.class())),
            quoted(optional(self.labels.user())),
            quoted(optional(self.labels.queue())),
        ]
    }

    /// Refuses an id that the `after` column would read as several, or as none.
    fn check_after(&self) -> Result<(), InputError> {
        let is_misread = |id: &&String| id.contains([' ', ',', ';']) || is_missing(id);
        self.after.iter().find(is_misread).map_or(Ok(()), |id| {
            Err(self.locate(&InputError::new(
                format!("`{id}` cannot be named as a dependency"),
                "give that job another id, with no space, comma or semicolon",
            )))
        })
    }

    fn locate(&self, error: &InputError) -> InputError {
        let problem = format!("job `{}`: {}", self.id, error.problem());
        InputError::new(problem, error.remedy())
    }
}

impl Workload {
    /// A workload of these jobs, in any order, under the rules and checks of a CSV trace. A job
    /// whose row would be skipped, such as one of no cores, is an error.
    ///
    /// ```
    /// # mod hiersim {
    /// #     pub use hiersim_base::{input::InputError, time::*};
    /// #     pub use hiersim_engine::{cost::*, hierarchy::*, policy::*, queue::*, routing::*};
    /// #     pub use hiersim_engine::{settings::Simulation, workload::*};
    /// #     pub use hiersim_resource::machine::Machine;
    /// # }
    /// use hiersim::{CostProfile, Delay, SubmittedJob, Machine, Simulation, Time, Workload};
    ///
    /// let minute = Delay::from_secs(60);
    /// let jobs = [
    ///     SubmittedJob::new("mesh", Time::ZERO, minute).cores(4),
    ///     SubmittedJob::new("solve", Time::ZERO, minute).nodes(1).after(["mesh"]),
    /// ];
    /// let workload = Workload::from_jobs("pipeline", jobs)?;
    /// let simulation = Simulation::new(Machine::load("node:2/core:4")?.into(), workload);
    /// assert_eq!(simulation.cost(CostProfile::load("ideal")?).run()?.makespan_s, 120.0);
    /// # Ok::<(), hiersim::InputError>(())
    /// ```
    pub fn from_jobs(
        name: &str,
        jobs: impl IntoIterator<Item = SubmittedJob>,
    ) -> Result<Workload, InputError> {
        read(name, &Vec::from_iter(jobs)).map_err(|error| error.in_file(name))
    }

    /// Reads the text of a CSV trace as its file would be read, with `columns` as the setting has them.
    #[doc(hidden)]
    pub fn from_table(name: &str, text: &str, columns: &str) -> Result<Workload, InputError> {
        let source = Source::Text {
            name: name.into(),
            text: text.as_bytes().into(),
        };
        Workload::read(&source, &columns.parse()?)
    }
}

fn read(name: &str, jobs: &[SubmittedJob]) -> Result<Workload, InputError> {
    super::job::check_job_count(jobs.len() as u64)?;
    // Without a `queue` column, jobs go to the machine's default partition, as submissions do.
    let has_queues = jobs.iter().any(|job| job.labels.queue().is_some());
    let width = COLUMNS.len() - usize::from(!has_queues);
    let mut text = COLUMNS[..width].join(",") + "\n";
    let (mut first_lines, mut line) = (Vec::with_capacity(jobs.len()), 2);
    for job in jobs {
        job.check_after()?;
        let row = job.cells()[..width].join(",") + "\n";
        first_lines.push(line);
        line += row.lines().count() as u64;
        text.push_str(&row);
    }
    let source = Source::Text {
        name: name.into(),
        text: text.into_bytes().into(),
    };
    // With the units stated, the reader does not doubt them.
    let workload = Workload::read(&source, &"submit=:s,limit=:s".parse()?).map_err(|error| {
        let line = error.line().unwrap_or(0);
        match jobs[..first_lines.partition_point(|&first| first <= line)].last() {
            Some(job) => job.locate(&error),
            None => error,
        }
    })?;
    match workload
        .row_counts()
        .and_then(|counts| counts.skipped.first_key_value())
    {
        Some((rule, count)) => Err(InputError::new(
            format!("{count} of the jobs would be skipped: {rule}"),
            "correct them, or leave them out",
        )),
        None => Ok(workload),
    }
}

#[cfg(test)]
mod tests {
    use hiersim_resource::machine::Machine;

    use super::*;
    use crate::{settings::Simulation, simulator::EndedJob};

    fn job(id: &str, submit: u64, runtime: u64) -> SubmittedJob {
        SubmittedJob::new(id, Time::from_secs(submit), Delay::from_secs(runtime))
    }

    fn ended_jobs(workload: Workload) -> Vec<String> {
        let machine = Machine::load("node:2/core:4+gpu:1+memory:4@1GB").unwrap();
        let simulation = Simulation::new(machine.into(), workload);
        let mut ended = Vec::new();
        let each = |job: EndedJob| ended.push(format!("{job:?}"));
        simulation.run_with_jobs(each).unwrap();
        ended
    }

    #[test]
    fn jobs_in_memory_end_as_the_same_jobs_in_a_file_do() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let table = "job_id,submit,runtime,limit,nodes,cores,gpus,memory,urgency,after,class,user
            late,30,5,,,1,,,,a 7,,
            a,0,20,10,,6,,,,,\"sim, big\",ann
            7,0,9,,2,2,2,,,,,
            c,1,4,,,1,,3.5GB,,,'=1,
            d,1,4,,,1,,3GB,,,,
            e,1,4,,,1,,3GB,,,,
            urgent,2,4,,1,,,,31,,,";
        std::fs::write(&file, table).unwrap();
        let jobs = [
            job("late", 30, 5).after(["a", "7"]),
            (job("a", 0, 20).limit(Delay::from_secs(10)).cores(6))
                .labels(Labels::new("sim, big", "ann", "")),
            job("7", 0, 9).nodes(2).cores(2).gpus(2),
            job("c", 1, 4)
                .memory_gb(3.5)
                .labels(Labels::new("=1", "", "")),
            job("d", 1, 4).memory_gb(3.0),
            job("e", 1, 4).memory_gb(3.0),
            job("urgent", 2, 4).nodes(1).urgency(31),
        ];
        let of_file = ended_jobs(Workload::load(file.path().to_str().unwrap()).unwrap());
        assert_eq!(of_file.len(), jobs.len());
        assert_eq!(
            ended_jobs(Workload::from_jobs("mine", jobs).unwrap()),
            of_file
        );
    }

    #[test]
    fn a_job_that_breaks_a_rule_is_refused() {
        for (bad, expected) in [
            (
                job("b", 0, 1).urgency(32),
                "mine: job `b`: `32` in column `urgency`",
            ),
            (
                job("b", 0, 1).after(["z"]),
                "`z`, which is not an earlier job",
            ),
            (
                job("b", 0, 1).after(["a a"]),
                "job `b`: `a a` cannot be named",
            ),
            (
                job("b", 0, 1).cores(0),
                "1 of the jobs would be skipped: no size",
            ),
        ] {
            let jobs = [job("a", 0, 1), bad, job("c", 0, 1)];
            let message = Workload::from_jobs("mine", jobs).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
        assert!(Workload::from_jobs("mine", []).is_err());
    }

    #[test]
    fn limits_far_under_the_run_times_are_not_taken_for_minutes() {
        let jobs = (0..20).map(|id| job(&id.to_string(), 0, 600).limit(Delay::from_secs(10)));
        assert!(Workload::from_jobs("mine", jobs).is_ok());
    }
}
