//! Writes the CSV files and the manifest of a run or a sweep.

mod files;

pub(crate) use files::{WriteError, write_whole};
