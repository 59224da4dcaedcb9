//! Turns the ids that a trace's jobs come after into ordinals, and puts each job behind those.

use std::{cmp::Reverse, collections::BinaryHeap};

use hiersim_base::input::InputError;
use rustc_hash::FxHashMap;

use super::row::Row;

/// The rows must be in order of submission.
pub(super) fn resolve(rows: &mut Vec<Row>) -> Result<(), InputError> {
    if rows.iter().all(|row| row.after.is_empty()) {
        return Ok(());
    }
    if find_positions(rows)? {
        let order = awaited_first(rows)?;
        rearrange(rows, &order);
    }
    for row in rows {
        row.job.after.sort_unstable();
        row.job.after.dedup();
    }
    Ok(())
}

/// An id means the latest earlier job that has it, or else one below that is submitted at the same
/// instant, with no barrier between them. Returns whether any is below.
fn find_positions(rows: &mut [Row]) -> Result<bool, InputError> {
    let (mut positions, mut next, mut has_any_below) = (FxHashMap::default(), 0.., false);
    for batch in rows.chunk_by_mut(|a, b| a.job.submit == b.job.submit && !b.job.is_barrier) {
        let mut below = Vec::new();
        for ((offset, row), position) in batch.iter_mut().enumerate().zip(&mut next) {
            for name in std::mem::take(&mut row.after) {
                match positions.get(&name) {
                    Some(&earlier) => row.job.after.push(earlier),
                    None => below.push((offset, name)),
                }
            }
            positions.insert(row.job.name.clone(), position);
        }
        has_any_below |= !below.is_empty();
        for (offset, name) in below {
            let row = &mut batch[offset];
            let Some(&position) = positions.get(&name) else {
                let error = InputError::new(
                    format!(
                        "job {} comes after `{name}`, which is not an earlier job",
                        row.job.name
                    ),
                    "name a job that is submitted sooner, or at the same time with no barrier in between",
                );
                return Err(error.at_line(row.line));
            };
            row.job.after.push(position);
        }
    }
    Ok(has_any_below)
}

/// The positions of the rows, taking each time the first whose job waits for none that is left.
fn awaited_first(rows: &[Row]) -> Result<Vec<usize>, InputError> {
    let mut blockers: Vec<usize> = rows.iter().map(|row| row.job.after.len()).collect();
    let mut dependents = vec![Vec::new(); rows.len()];
    for (at, row) in rows.iter().enumerate() {
        for &earlier in &row.job.after {
            dependents[earlier as usize].push(at);
        }
    }
    let mut free: BinaryHeap<_> = (0..rows.len())
        .filter(|&at| blockers[at] == 0)
        .map(Reverse)
        .collect();
    let mut order = Vec::with_capacity(rows.len());
    while let Some(Reverse(at)) = free.pop() {
        order.push(at);
        for &dependent in &dependents[at] {
            blockers[dependent] -= 1;
            free.extend((blockers[dependent] == 0).then_some(Reverse(dependent)));
        }
    }
    match blockers.iter().position(|&left| left > 0) {
        Some(stuck) => Err(cycle(rows, &blockers, stuck)),
        None => Ok(order),
    }
}

/// Each job that is still blocked waits for another that is, so following them comes round.
fn cycle(rows: &[Row], blockers: &[usize], mut at: usize) -> InputError {
    let awaited = |at: usize| {
        let mut all = rows[at].job.after.iter().map(|&other| other as usize);
        all.find(|&other| blockers[other] > 0).unwrap_or(at)
    };
    let mut is_seen = vec![false; rows.len()];
    while !std::mem::replace(&mut is_seen[at], true) {
        at = awaited(at);
    }
    let (name, other) = (&rows[at].job.name, &rows[awaited(at)].job.name);
    InputError::new(
        format!("job {name} comes after `{other}`, and so in the end after itself"),
        "remove one dependency of the cycle",
    )
    .at_line(rows[at].line)
}

/// No job leaves its batch, so each barrier keeps its place.
fn rearrange(rows: &mut Vec<Row>, order: &[usize]) {
    let barriers: Vec<bool> = rows.iter().map(|row| row.job.is_barrier).collect();
    let mut ordinals = vec![0; rows.len()];
    for (&position, ordinal) in order.iter().zip(0..) {
        ordinals[position] = ordinal;
    }
    let mut unplaced: Vec<_> = rows.drain(..).map(Some).collect();
    for (&position, is_barrier) in order.iter().zip(barriers) {
        let mut row = unplaced[position].take().expect("each is placed once");
        row.job.is_barrier = is_barrier;
        for earlier in &mut row.job.after {
            *earlier = ordinals[*earlier as usize];
        }
        rows.push(row);
    }
}
