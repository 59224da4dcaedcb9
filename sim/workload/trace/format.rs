//! Tells the formats of traces apart by their content.

use super::{
    batsim, flux,
    native::{self, Native},
    row::Rows,
    sacct::{self, Sacct},
    swf::{self, Swf},
};
use crate::input::{InputError, Source, named_enum, table::Table};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Swf,
    Sacct,
    FluxJobs,
    Batsim,
    FluxFiction,
    Native,
}
named_enum!(Format, "trace format", {
    Swf => "SWF",
    Sacct => "sacct",
    FluxJobs => "flux-jobs",
    Batsim => "Batsim",
    FluxFiction => "flux-fiction",
    Native => "native",
});

impl Format {
    pub(super) fn of(source: &Source, beginning: &str) -> Result<Format, InputError> {
        if beginning.trim().is_empty() {
            return Err(InputError::new(
                "the file is empty",
                "give a file that has jobs",
            ));
        }
        if beginning.trim_start().starts_with(['{', '[']) {
            let has_key = |key: &str| beginning.contains(&format!("\"{key}\""));
            return match ["subtime", "nb_res", "profiles"].into_iter().any(has_key) {
                _ if has_key("t_submit") => Ok(Format::FluxJobs),
                true => Ok(Format::Batsim),
                false if has_key("jobs") => Ok(Format::FluxJobs),
                false => Err(unknown()),
            };
        }
        if swf::recognises(beginning) {
            return Ok(Format::Swf);
        }
        let table = open_table(source)?;
        let is_slurm_like =
            !table.has("runtime") && sacct::COLUMNS.iter().any(|name| table.has(name));
        Ok(match is_slurm_like {
            true if table.delimiter() == '|' || table.has("State") => Format::Sacct,
            true => Format::FluxFiction,
            false => Format::Native,
        })
    }

    /// Whether its reader holds the whole file, so that streaming it would save nothing.
    pub(super) fn is_read_whole(self) -> bool {
        matches!(self, Format::FluxJobs | Format::Batsim)
    }

    pub(super) fn open(self, source: &Source) -> Result<Box<dyn Rows>, InputError> {
        Ok(match self {
            Format::Swf => Box::new(Swf::open(source)?),
            Format::Sacct | Format::FluxFiction => Box::new(Sacct::new(open_table(source)?)?),
            Format::FluxJobs => Box::new(flux::read(&source.text_or_json()?)?),
            Format::Batsim => Box::new(batsim::read(&source.text_or_json()?)?),
            Format::Native => Box::new(Native::new(open_table(source)?)?),
        })
    }
}

fn open_table(source: &Source) -> Result<Table, InputError> {
    Table::open(source, &[&native::COLUMNS[..], &sacct::COLUMNS].concat())?.ok_or_else(unknown)
}

fn unknown() -> InputError {
    InputError::new(
        "this is not a kind of workload that hiersim reads",
        "give a TOML definition, SWF, Batsim JSON, the output of `sacct -P` with its header or of \
         `flux jobs --json`, or a CSV file with the header job_id,submit,runtime,cores",
    )
}
