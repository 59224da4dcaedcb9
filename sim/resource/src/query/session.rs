//! The state that all commands share.

use std::{
    borrow::Cow,
    cell::{Cell, OnceCell, RefCell},
    collections::BTreeMap,
    io,
    rc::Rc,
    time::{Duration, SystemTime},
};

use hiersim_base::{
    input::{InputError, Inputs, Source},
    time::Time,
};
use rustc_hash::FxHashMap;

use super::{
    export::{self, GraphFormat},
    format::MatchFormat,
    lines::LineWriter,
    output::Output,
};
use crate::{
    jobspec::{Jobspec, Refusal, Traverser},
    machine::PathIndex,
    matcher::{Grant, MatchOptions, Matcher, Request},
};

pub struct Session {
    pub(super) matcher: Matcher,
    /// Those that the matcher was made with, for making it again over a changed machine.
    pub(super) options: MatchOptions,
    pub(super) traverser: Traverser,
    /// Of the matcher's machine, once a command has needed it.
    pub(super) paths: OnceCell<PathIndex>,
    pub output: Output,
    pub(super) style: Style,
    pub(super) lines: LineWriter,
    pub(super) jobs: BTreeMap<u64, Job>,
    pub(super) next_job_id: u64,
    /// By path. Scripts name the same few files many thousands of times.
    pub(super) jobspecs: FxHashMap<String, Rc<Prepared>>,
    pub(super) inputs: RefCell<Inputs>,
}

/// How matches are reported.
#[derive(Clone, Copy)]
pub struct Style {
    pub format: MatchFormat,
    /// Adds the time and the visits that each match took.
    pub elapsed: bool,
    /// Gives the reason for every failed match, and not only for those that can never succeed.
    pub explains: bool,
}

/// A jobspec file, read and compiled.
pub(super) struct Prepared {
    pub(super) path: Rc<str>,
    /// In order of preference. There is one, unless the jobspec has `xor_slot`s.
    pub(super) variants: Result<Vec<(Jobspec, Request)>, Refusal>,
    /// The file's time and length when it was read.
    pub(super) stamp: Option<(SystemTime, u64)>,
    /// Whether the stamp must be compared before the next use.
    pub(super) is_stale: Cell<bool>,
    /// Whether the user has been told if it can never match. That takes a search, so once is enough.
    pub(super) is_diagnosed: Cell<bool>,
}

pub(super) struct Job {
    /// `None` once cancelled.
    pub(super) grant: Option<Grant>,
    pub(super) start: Time,
    /// Its jobspec, or the file that `update` read.
    pub(super) path: Rc<str>,
    pub(super) match_time: Duration,
}

/// Why a command did not do its work. Only the last kind ends the session.
#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    /// The command or its jobspec is wrong, so the script as a whole has failed.
    #[error(transparent)]
    Invalid(#[from] InputError),
    /// It names a job, a file or a resource that is not there, or is not free. Scripts written for
    /// Fluxion count on going on.
    #[error(transparent)]
    Declined(InputError),
    #[error(transparent)]
    Output(#[from] io::Error),
}

impl Session {
    pub fn new(
        matcher: Matcher,
        (options, traverser): (MatchOptions, Traverser),
        output: Output,
        style: Style,
    ) -> Session {
        Session {
            inputs: matcher.machine().inputs().into(),
            matcher,
            options,
            traverser,
            paths: OnceCell::new(),
            output,
            style,
            lines: LineWriter::default(),
            jobs: BTreeMap::new(),
            next_job_id: 1,
            jobspecs: FxHashMap::default(),
        }
    }

    /// The machine's files, and those that commands have read so far.
    pub fn inputs(&self) -> Inputs {
        self.inputs.borrow().clone()
    }

    /// Reads a file that a command names. It is an input even if it is refused.
    pub(super) fn read_input<T>(&self, path: &str, read: impl FnOnce(&Source) -> T) -> T {
        let source = Source::File(path.into());
        let content = read(&source);
        self.inputs.borrow_mut().add(source);
        content
    }

    /// Moves on to the first id after `id` that no live job has. `update` can choose any.
    pub(super) fn use_job_id(&mut self, id: u64) {
        self.next_job_id = id + 1;
        let last = self.jobs.last_key_value().map_or(0, |(&last, _)| last);
        while self.next_job_id <= last && self.grant(self.next_job_id).is_some() {
            self.next_job_id += 1;
        }
    }

    pub(super) fn grant(&self, id: u64) -> Option<&Grant> {
        self.jobs.get(&id)?.grant.as_ref()
    }

    /// To be called before waiting for input, as the user may edit a jobspec in the meantime.
    pub fn pause(&mut self) -> io::Result<()> {
        self.jobspecs
            .values()
            .for_each(|prepared| prepared.is_stale.set(true));
        self.output.flush()
    }

    pub fn export_graph(&self, format: GraphFormat) -> String {
        export::graph(&self.matcher, format)
    }
}

pub(super) fn job_id(word: &str) -> Result<u64, InputError> {
    let id = word.parse::<i64>().ok().and_then(|id| id.try_into().ok());
    id.ok_or_else(|| InputError::new(format!("`{word}` is not a job id"), "`list` shows the ids"))
}

pub(super) fn no_such_job(id: u64) -> CommandError {
    CommandError::Declined(InputError::new(
        format!("there is no live job {id}"),
        "`list` shows the jobs",
    ))
}

/// The lines that report a job that got resources.
pub(super) fn success(id: u64, state: &str, start: Time) -> String {
    let start = match start {
        Time::ZERO => Cow::from("Now"),
        _ => start.to_string().into(),
    };
    // Scripts match many thousands of jobs, and joining the parts is quicker than `format!`.
    let mut digits = itoa::Buffer::new();
    let id = digits.format(id);
    [
        "JOBID=",
        id,
        "\nRESOURCES=",
        state,
        "\nSCHEDULED AT=",
        &start,
        "\n",
    ]
    .concat()
}

pub(super) fn failure(id: u64, is_unsatisfiable: bool) -> String {
    let verdict = if is_unsatisfiable {
        "Unsatisfiable request\n"
    } else {
        ""
    };
    format!("No matching resources found\n{verdict}JOBID={id}\n")
}

pub(super) fn state_at(start: Time) -> &'static str {
    match start {
        Time::ZERO => "ALLOCATED",
        _ => "RESERVED",
    }
}
