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

pub use commands::{Flow, command_names};
pub use export::GraphFormat;
pub use format::MatchFormat;
pub use output::Output;
pub use session::{CommandError, Session, Style};
