//! A `resource-query` session: one matcher, driven by commands, with its clock at zero.

mod amend;
mod commands;
mod export;
mod find;
mod format;
mod json;
mod labels;
mod lines;
mod matching;
mod output;
mod session;

pub(crate) use commands::{Flow, command_names};
pub(crate) use export::GraphFormat;
pub(crate) use format::MatchFormat;
pub(crate) use output::Output;
pub(crate) use session::{CommandError, Session, Style};
