//! What every reader shares: opening text, naming things, and saying what is wrong.

mod deserialize_error;
mod document;
mod durations;
mod error;
mod inputs;
mod json;
mod limit;
mod lines;
mod memory;
mod names;
mod printable;
mod source;
pub mod table;
mod toml_values;

pub use document::{check_format_version, parse_toml, parse_yaml};
pub use error::InputError;
pub use inputs::{Inputs, identify};
pub use json::json_error;
pub use limit::{Limit, check_positive};
pub use lines::LineReader;
pub use memory::require_memory;
pub use names::{Scalar, choose, suggest};
pub use printable::printable;
pub use source::{InputFile, Preset, Source};

pub use crate::named_enum;
