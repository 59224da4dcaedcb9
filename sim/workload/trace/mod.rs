//! Traces: a reader for each format, and the replay of their rows as jobs.

mod batsim;
mod columns;
mod counts;
mod flux;
mod format;
mod json;
mod labeller;
mod native;
mod realign;
mod replay;
mod row;
mod sacct;
mod sacct_json;
mod slurm;
mod survey;
mod swf;

pub(crate) use columns::ColumnNames;
pub(super) use columns::WRITTEN as NATIVE_COLUMNS;
pub(crate) use counts::RowCounts;
pub(super) use replay::Replay;
pub(super) use survey::Trace;
