//! The files of a run or a sweep: what they hold, and how they are written and read back.

mod chart_spec;
mod columns;
mod contents;
mod diagnosis;
mod files;
mod focus;
mod folder;
mod gantt;
mod groups;
mod journal;
mod kept;
mod leftovers;
mod manifest;
mod merge;
mod records;
mod rerun;
mod row;
mod saved;
mod sheet;
mod staging;
mod table;
mod trace;
mod warnings;

pub(crate) use chart_spec::ChartSpec;
pub(crate) use columns::{Column, DecisionTime, Metric, Record};
pub(crate) use contents::{CHART, JOURNAL, MANIFEST, RUNS, results as results_contents};
pub(crate) use diagnosis::{Diagnosis, PeerGroup, Subtree};
pub(crate) use files::{WriteError, check_replaceable, write_whole, write_with};
pub(crate) use focus::Focus;
pub(crate) use folder::{
    FINGERPRINT_DIGITS, OutputFolder, check_vacant, first_unused, unfinished, unfinished_in,
};
pub(crate) use gantt::Gantt;
pub(crate) use groups::{GROUPS, GroupBy};
pub(crate) use journal::Journal;
pub(crate) use kept::{KeptRuns, MEMORY_REMEDY};
pub(crate) use leftovers::remove_leftovers;
pub(crate) use manifest::{FORMAT_VERSION, FailedRun, MOST_RUNS, Manifest, Shard};
pub(crate) use merge::{is_same_study, merge};
pub(crate) use records::{RecordFiles, Recording, write_pools, write_profiles};
pub(crate) use rerun::{Relief, Rerun};
pub(crate) use row::Row;
pub(crate) use saved::{Finished, PoolDraw, Results};
pub(crate) use staging::Staging;
pub(crate) use table::write_rows;
pub(crate) use warnings::{Warning, grouped_warnings};
