//! Traces: a reader for each format, and the replay of their rows as jobs.

mod batsim;
mod columns;
mod counts;
mod flux;
mod format;
mod fractions;
mod joining;
mod json;
mod labeller;
mod memory;
mod native;
mod realign;
mod replay;
mod request;
mod row;
mod sacct;
mod sacct_json;
mod slurm;
mod spread;
mod survey;
mod swf;
mod unit_check;
mod units;

pub use columns::ColumnNames;
pub(super) use columns::WRITTEN as NATIVE_COLUMNS;
pub(crate) use counts::RowCounts;
pub(super) use memory::{GIGABYTE, MEGABYTE, bytes_in};
pub(super) use replay::Replay;
pub(super) use survey::Trace;
