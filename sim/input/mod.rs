//! What every reader shares: opening text, naming things, and saying what is wrong.

mod complaint;
mod document;
mod durations;
mod error;
mod json;
mod limit;
mod lines;
mod memory;
mod names;
mod opened;
mod printable;
mod source;
pub(crate) mod table;
mod toml_values;

pub(crate) use document::{check_format_version, parse_toml, parse_yaml};
pub use error::InputError;
pub(crate) use json::json_error;
pub(crate) use limit::{Limit, check_positive};
pub(crate) use lines::LineReader;
pub(crate) use memory::require_memory;
pub(crate) use names::{Scalar, choose, named_enum, suggest};
pub(crate) use opened::{identify, is_input, note_input};
pub(crate) use printable::printable;
pub(crate) use source::{Preset, Source, decoding_notes};
