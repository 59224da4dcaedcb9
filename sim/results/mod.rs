//! Writes the CSV files and the manifest of a run or a sweep.

mod files;
mod folder;
mod records;
mod table;

pub(crate) use files::{WriteError, write_whole};
pub(crate) use folder::Staging;
pub(crate) use records::{RecordFiles, write_pools};
pub(crate) use table::{Row, run_row, timing_row, write_rows};

/// Of a results folder. It rises only with a change that older folders must be migrated for.
pub(crate) const FORMAT_VERSION: u32 = 1;
