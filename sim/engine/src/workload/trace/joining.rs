//! Finds the rows that are one job: repeats of a record, and the components of a heterogeneous job.

use std::hash::BuildHasher;

use hiersim_base::time::{Delay, Time};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{
    counts::RowCounts,
    row::{Identity, Row, Rule},
};
use crate::workload::JobName;

const REPEAT: Rule = "the same run of a job as another row";
const EARLIER_ROW: Rule = "an earlier row of the same task";
const COMPONENT: Rule = "a component of a heterogeneous job, so added to its first";

/// The id, the component, the submit time and the wait, and the run time where those do not suffice.
type Run<'a> = (&'a JobName, Option<u32>, Time, Option<Delay>, Option<Delay>);

fn run_of(row: &Row) -> Option<Run<'_>> {
    let job = &row.job;
    let runtime = match (row.identity, job.logged_wait) {
        (Identity::Unique, Some(_)) => None,
        (Identity::Unique, None) | (Identity::Shared, Some(_)) => Some(job.runtime),
        _ => return None,
    };
    Some((
        &job.name,
        row.component,
        job.submit,
        job.logged_wait,
        runtime,
    ))
}

/// Watches a trace for repeats. It sees only those of the latest submit time, which is all of them
/// in a trace that is in order.
#[derive(Debug, Default)]
pub(super) struct RepeatWatch {
    submit: Time,
    hashes: FxHashSet<u64>,
}

impl RepeatWatch {
    pub(super) fn may_be_repeat(&mut self, row: &Row) -> bool {
        const MOST_KEPT_ROOM: usize = 256;
        let Some(run) = run_of(row) else {
            return false;
        };
        if std::mem::replace(&mut self.submit, row.job.submit) != row.job.submit {
            self.hashes.clear();
            self.hashes.shrink_to(MOST_KEPT_ROOM);
        }
        !self.hashes.insert(FxBuildHasher.hash_one(run))
    }
}

/// Of the records of one run, the longest is kept, as an earlier dump may have caught it running.
pub(super) fn drop_repeats(rows: &mut Vec<Row>, counts: &mut RowCounts) {
    let mut kept: FxHashMap<Run, usize> = FxHashMap::default();
    let mut is_repeat = vec![false; rows.len()];
    for (at, row) in rows.iter().enumerate() {
        let Some(run) = run_of(row) else { continue };
        let known = kept.entry(run).or_insert(at);
        if row.job.runtime > rows[*known].job.runtime {
            is_repeat[std::mem::replace(known, at)] = true;
        } else if *known != at {
            is_repeat[at] = true;
        }
    }
    skip(rows, is_repeat, REPEAT, counts);
}

/// The last row of each task says what became of it.
pub(super) fn drop_earlier_rows(rows: &mut Vec<Row>, counts: &mut RowCounts) {
    let last: FxHashMap<_, _> = (rows.iter().map(|row| &row.job.name)).zip(0..).collect();
    let is_earlier = (rows.iter().zip(0_usize..)).map(|(row, at)| last[&row.job.name] != at);
    let is_earlier = is_earlier.collect();
    skip(rows, is_earlier, EARLIER_ROW, counts);
}

fn skip(rows: &mut Vec<Row>, which: Vec<bool>, rule: Rule, counts: &mut RowCounts) {
    let mut which = which.into_iter();
    rows.retain(|row| {
        let is_skipped = which.next() == Some(true);
        if is_skipped {
            counts.skip_after_all(rule, &row.repairs);
        }
        !is_skipped
    });
}

/// The components of a heterogeneous job start together, so they become one job that lasts as long
/// as the longest. A component that comes again begins a requeued run.
pub(super) fn join_components(rows: &mut Vec<Row>, counts: &mut RowCounts) {
    let mut open: FxHashMap<_, (usize, Vec<u32>)> = FxHashMap::default();
    let mut joined: Vec<Row> = Vec::with_capacity(rows.len());
    for row in rows.drain(..) {
        let Some(component) = row.component else {
            joined.push(row);
            continue;
        };
        let known = open.get_mut(&row.job.name);
        let Some((at, components)) = known.filter(|(_, seen)| !seen.contains(&component)) else {
            open.insert(row.job.name.clone(), (joined.len(), vec![component]));
            joined.push(row);
            continue;
        };
        components.push(component);
        counts.skip_after_all(COMPONENT, &row.repairs);
        let first = &mut joined[*at];
        first.job.runtime = first.job.runtime.max(row.job.runtime);
        first.job.limit = first.job.limit.zip(row.job.limit).map(|(a, b)| a.max(b));
        first.later_components.push(row);
    }
    *rows = joined;
}
