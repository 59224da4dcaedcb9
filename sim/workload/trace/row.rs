//! One row of a trace, whatever its format, and the rules that repair or skip it.

use smallvec::SmallVec;

use crate::{
    input::InputError,
    labels::Labels,
    time::{Delay, Time},
    workload::{DEFAULT_URGENCY, Job, JobName, JobspecId, size::Size},
};

/// The name of a rule, as the counts and `docs/traces.md` give it.
pub(super) type Rule = &'static str;

pub(super) const NEVER_STARTED: Rule = "never started";
pub(super) const NOT_FINISHED: Rule = "not finished";
const NO_SUBMIT: Rule = "no submit time";
const NO_RUNTIME: Rule = "no run time";
const NO_SIZE: Rule = "no size";
const NO_ID: Rule = "no id, so named after its line";
const NO_ESTIMATE: Rule = "no estimate, so no limit";

/// A reader of one format.
pub(super) trait Rows: Send {
    fn next_row(&mut self) -> Result<Option<Verdict>, InputError>;

    /// What the user should know of the file as a whole.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }

    /// The size of the machine that was logged, if the file says.
    fn stated_cores(&self) -> Option<u64> {
        None
    }
}

#[expect(clippy::large_enum_variant, reason = "nearly every row is used")]
pub(super) enum Verdict {
    Use(Row),
    Skip(Rule),
}

#[derive(Clone, Debug)]
pub(super) struct Row {
    /// Its jobspec is set on replay, when the machine is known.
    pub(super) job: Job,
    pub(super) size: Size,
    /// Whether its times count from 1970, and not from the start of the run.
    pub(super) is_dated: bool,
    /// Turned into ordinals once all rows are in order.
    pub(super) after: Vec<JobName>,
    /// Its offset in a heterogeneous job, whose other components have the same name.
    pub(super) component: Option<u32>,
    pub(super) repairs: SmallVec<[Rule; 2]>,
    pub(super) line: u64,
}

/// What every format has to say of a job. `None` is a value that is missing or negative.
pub(super) struct Essentials<'a> {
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

impl Essentials<'_> {
    /// Applies the rules that all formats share, and lets the format add to a row that is used.
    pub(super) fn judge(self, finish: impl FnOnce(&mut Row)) -> Verdict {
        let (submit, runtime) = match (self.submit, self.runtime) {
            (None, _) => return Verdict::Skip(NO_SUBMIT),
            (_, None) => return Verdict::Skip(NO_RUNTIME),
            _ if self.size.nodes == 0 && self.size.cores == 0 => return Verdict::Skip(NO_SIZE),
            (Some(submit), Some(runtime)) => (submit, runtime),
        };
        let limit = self.limit.filter(|&limit| limit > Delay::ZERO);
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
            },
            size: self.size,
            is_dated: false,
            component: None,
            after: Vec::new(),
            repairs: limit.is_none().then_some(NO_ESTIMATE).into_iter().collect(),
            line: self.line,
        };
        row.repairs.extend(self.id.is_empty().then_some(NO_ID));
        finish(&mut row);
        Verdict::Use(row)
    }
}
