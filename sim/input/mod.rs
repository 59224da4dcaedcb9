//! What every reader shares: opening text, naming things, and saying what is wrong.

mod error;
mod limit;
mod names;
mod source;
pub(crate) mod table;

pub use error::InputError;
pub(crate) use error::parser_error;
pub(crate) use limit::{Limit, check_positive};
pub(crate) use names::{Scalar, choose, named_enum, suggest};
pub(crate) use source::{Lines, Preset, Source, check_format_version, parse_yaml};
