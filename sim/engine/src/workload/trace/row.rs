//! One row of a trace, whatever its format, and the rules that repair or skip it.

use hiersim_base::{
    input::InputError,
    labels::Labels,
    time::{Delay, Time},
};
use smallvec::SmallVec;

use super::{columns::ColumnNames, memory::Memory, task::TaskFields};
use crate::workload::{DEFAULT_URGENCY, Job, JobName, JobspecId, size::Size};

/// The name of a rule, as the counts and `docs/reference/traces.md` give it.
pub(super) type Rule = &'static str;

pub(super) const NEVER_STARTED: Rule = "never started";
pub(super) const NOT_FINISHED: Rule = "not finished";
const NO_SUBMIT: Rule = "no submit time";
const NO_RUNTIME: Rule = "no run time";
const NO_SIZE: Rule = "no size";
const NO_ID: Rule = "no id, so named after its line";
pub(super) const NO_ESTIMATE: Rule = "no estimate, so no limit";

/// A reader of one format.
pub(super) trait Rows: Send {
    fn next_row(&mut self) -> Result<Option<ParsedRow>, InputError>;

    /// What the user should know of the file as a whole.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }

    /// Complete once all rows have been read.
    fn conventions(&self) -> Conventions;
}

/// How a file means its values.
#[derive(Clone, Debug, Default)]
pub(super) struct Conventions {
    /// Of the machine that was logged, if the file says.
    pub(super) nodes: Option<u64>,
    pub(super) processors: Option<u64>,
    /// Whether its cores are Slurm's CPUs, which may be hardware threads.
    pub(super) counts_cpus: bool,
    /// Whether a job that has no queue was given none. In a log, that is more likely left out.
    pub(super) lists_submissions: bool,
    /// Whether its jobs are tasks, which follow the rules of the launch script.
    pub(super) is_campaign: bool,
    /// Whether it is the trace that the launch script wrote of a run.
    pub(super) is_record: bool,
    /// Whether its queues are numbers of its own, which need not be the machine's names.
    pub(super) numbers_queues: bool,
    /// Set if the column's numbers are only taken to be seconds: what `--columns` calls it.
    pub(super) limit_without_unit: Option<String>,
    pub(super) submit_without_unit: Option<String>,
}

/// What a row's id says of whether another row is the same job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Identity {
    /// Nothing.
    Unknown,
    /// It may be that of several jobs, such as the tasks of an array.
    Shared,
    /// A scheduler gave it to this job alone.
    Unique,
}

#[expect(clippy::large_enum_variant, reason = "nearly every row is used")]
pub(super) enum ParsedRow {
    Use(Row),
    Skip(Rule),
}

#[derive(Clone, Debug)]
pub(super) struct Row {
    /// Its jobspec is set on replay, when the machine is known.
    pub(super) job: Job,
    /// As the log counts, and without the memory.
    pub(super) size: Size,
    pub(super) memory: Memory,
    /// The first node that it ran on.
    pub(super) host: Option<Box<str>>,
    pub(super) identity: Identity,
    /// Whether its times count from 1970, and not from the start of the run.
    pub(super) is_dated: bool,
    /// Turned into ordinals once all rows are in order.
    pub(super) after: Vec<JobName>,
    /// Its offset in a heterogeneous job, whose other components have the same name.
    pub(super) component: Option<u32>,
    pub(super) later_components: Vec<Row>,
    /// Set in a campaign.
    pub(super) task: Option<TaskFields>,
    pub(super) repairs: SmallVec<[Rule; 2]>,
    pub(super) line: u64,
}

impl Row {
    /// Forgets what `--columns` leaves out.
    pub(super) fn leave_out(&mut self, columns: &ColumnNames) {
        if columns.leaves_out("limit") && self.job.limit.take().is_some() {
            self.repairs.push(NO_ESTIMATE);
        }
        if columns.leaves_out("gpus") {
            self.size.gpus = 0;
        }
        if columns.leaves_out("memory") {
            self.memory = Memory::default();
        }
        let labels = self.job.labels;
        let stated = [
            ("class", labels.class()),
            ("user", labels.user()),
            ("queue", labels.queue()),
        ];
        let kept = stated.map(|(ours, name)| name.filter(|_| !columns.leaves_out(ours)));
        if kept != stated.map(|(_, name)| name) {
            let [class, user, queue] = kept.map(Option::unwrap_or_default);
            self.job.labels = Labels::new(class, user, queue);
        }
    }
}

/// A database writes 0 for a time that never came, which is the start of 1970 in some time zone.
/// `other` is a time of the same job.
fn is_unset(time: Option<Time>, other: Option<Time>) -> bool {
    const FIRST_DAY: Time = Time::from_secs(86_400);
    const YEAR_1980: Time = Time::from_secs(315_532_800);
    (time.zip(other)).is_some_and(|(time, other)| time < FIRST_DAY && other > YEAR_1980)
}

/// What every format has to say of a job. `None` is a value that is missing or negative.
pub(super) struct CommonFields<'a> {
    pub(super) id: &'a str,
    pub(super) submit: Option<Time>,
    /// When it really started.
    pub(super) start: Option<Time>,
    pub(super) runtime: Option<Delay>,
    pub(super) limit: Option<Delay>,
    pub(super) size: Size,
    pub(super) labels: Labels,
    pub(super) line: u64,
}

impl CommonFields<'_> {
    /// Applies the rules that all formats share, and lets the format add to a row that is used.
    pub(super) fn into_row(self, finish: impl FnOnce(&mut Row)) -> ParsedRow {
        let (submit, runtime) = match (self.submit, self.runtime) {
            _ if is_unset(self.start, self.submit) => return ParsedRow::Skip(NEVER_STARTED),
            _ if is_unset(self.submit, self.start) => return ParsedRow::Skip(NO_SUBMIT),
            (None, _) => return ParsedRow::Skip(NO_SUBMIT),
            (_, None) => return ParsedRow::Skip(NO_RUNTIME),
            _ if self.size.nodes == 0 && self.size.cores == 0 => return ParsedRow::Skip(NO_SIZE),
            (Some(submit), Some(runtime)) => (submit, runtime),
        };
        let limit = self
            .limit
            .filter(|&limit| Delay::ZERO < limit && limit < Delay::LONGEST);
        let mut row = Row {
            job: Job {
                name: match self.id {
                    "" => JobName::new(&format!("line{}", self.line)),
                    id => JobName::new(id),
                },
                submit,
                runtime,
                limit,
                urgency: DEFAULT_URGENCY,
                jobspec: JobspecId(0),
                after: Vec::new(),
                is_barrier: false,
                cancel: None,
                labels: self.labels,
                logged_wait: (self.start.filter(|&start| start >= submit))
                    .map(|start| start - submit),
                failures: 0,
            },
            size: self.size,
            memory: Memory::default(),
            host: None,
            identity: Identity::Unknown,
            later_components: Vec::new(),
            is_dated: false,
            component: None,
            task: None,
            after: Vec::new(),
            repairs: limit.is_none().then_some(NO_ESTIMATE).into_iter().collect(),
            line: self.line,
        };
        row.repairs.extend(self.id.is_empty().then_some(NO_ID));
        finish(&mut row);
        ParsedRow::Use(row)
    }
}
