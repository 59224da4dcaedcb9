//! A `resource-query` session: one matcher, driven by commands, with its clock at zero.

mod commands;
mod export;
mod find;
mod format;
mod json;
mod matching;
mod output;

use std::{collections::BTreeMap, io, time::Duration};

use rustc_hash::FxHashMap;

pub(crate) use commands::{Flow, command_names, lacking};
pub(crate) use export::GraphFormat;
pub(crate) use format::MatchFormat;
pub(crate) use output::Output;

use crate::{
    input::InputError,
    matcher::{Grant, Matcher},
    time::Time,
};

pub(crate) struct Session {
    matcher: Matcher,
    pub(crate) output: Output,
    style: Style,
    jobs: BTreeMap<u64, Job>,
    next_job_id: u64,
    /// By path. Scripts name the same few files many thousands of times.
    jobspecs: FxHashMap<String, std::rc::Rc<matching::Prepared>>,
}

/// How matches are reported.
#[derive(Clone, Copy)]
pub(crate) struct Style {
    pub(crate) format: MatchFormat,
    /// Adds the time and the visits that each match took.
    pub(crate) elapsed: bool,
    /// Gives the reason for every failed match, and not only for those that can never succeed.
    pub(crate) explains: bool,
}

struct Job {
    /// `None` once cancelled.
    grant: Option<Grant>,
    start: Time,
    jobspec: std::rc::Rc<matching::Prepared>,
    match_time: Duration,
}

/// Why a command did not do its work. Only the last kind ends the session.
#[derive(Debug, thiserror::Error)]
pub(crate) enum CommandError {
    /// The command or its jobspec is wrong, so the script as a whole has failed.
    #[error(transparent)]
    Invalid(#[from] InputError),
    /// It names a job or a file that is not there. Scripts written for Fluxion count on going on.
    #[error(transparent)]
    Absent(InputError),
    #[error(transparent)]
    Output(#[from] io::Error),
}

impl Session {
    pub(crate) fn new(matcher: Matcher, output: Output, style: Style) -> Session {
        Session {
            matcher,
            output,
            style,
            jobs: BTreeMap::new(),
            next_job_id: 1,
            jobspecs: FxHashMap::default(),
        }
    }

    /// To be called before waiting for input, as the user may edit a jobspec in the meantime.
    pub(crate) fn pause(&mut self) -> io::Result<()> {
        self.jobspecs
            .values()
            .for_each(|prepared| prepared.mark_stale());
        self.output.flush()
    }

    pub(crate) fn export_graph(&self, format: GraphFormat) -> String {
        export::graph(&self.matcher, format)
    }
}
