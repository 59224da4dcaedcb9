//! Tells the formats of traces apart by their content.

use super::{row::Rows, swf};
use crate::input::{InputError, Source, named_enum};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Swf,
}
named_enum!(Format, "trace format", { Swf => "SWF" });

impl Format {
    pub(super) fn of(_source: &Source, beginning: &str) -> Result<Format, InputError> {
        match swf::recognises(beginning) {
            true => Ok(Format::Swf),
            false => Err(InputError::new(
                "this is not a known kind of workload",
                "give a TOML definition or an SWF trace",
            )),
        }
    }

    pub(super) fn open(self, source: &Source) -> Result<Box<dyn Rows>, InputError> {
        Ok(Box::new(swf::Swf::open(source)?))
    }
}
