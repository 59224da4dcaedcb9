//! Writes the files of a run or a sweep.

mod files;
mod focus;
mod folder;
mod gantt;
mod journal;
mod manifest;
mod merge;
mod records;
mod saved;
mod sheet;
mod table;
mod trace;

pub(crate) use files::{WriteError, write_whole};
pub(crate) use focus::Focus;
pub(crate) use folder::{FINGERPRINT_DIGITS, MANIFEST, Staging};
pub(crate) use gantt::{Gantt, Lane};
pub(crate) use journal::{JOURNAL, Journal};
pub(crate) use manifest::{FailedRun, Manifest, Shard};
pub(crate) use merge::{is_same_study, merge};
pub(crate) use records::{RecordFiles, Recording, write_pools, write_profiles};
pub(crate) use saved::{Finished, PoolDraw, Results};
pub(crate) use table::{Row, run_row, timing_row, write_rows};

/// Of a results folder. It rises only with a change that older folders must be migrated for.
pub(crate) const FORMAT_VERSION: u32 = 1;
