//! What every reader shares: opening text, naming things, and saying what is wrong.

mod document;
mod error;
mod limit;
mod lines;
mod memory;
mod names;
mod source;
pub(crate) mod table;

pub(crate) use document::{check_format_version, json_error, parse_yaml, parser_error};
pub use error::InputError;
pub(crate) use limit::{Limit, check_positive};
pub(crate) use lines::Lines;
pub(crate) use memory::require_memory;
pub(crate) use names::{Scalar, choose, named_enum, suggest};
pub(crate) use source::{Preset, Source};
