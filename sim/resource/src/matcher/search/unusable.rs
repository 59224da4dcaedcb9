//! Marks the vertices that offered a request nothing, so that searches for like requests skip them.
//!
//! A node whose GPUs are all taken stays of no use to a job that needs one until something on it is
//! released, however many cores it has free.
//!
//! Without these marks, `growth/one-gpu` of `benches/whole_runs.py` takes seven times as long.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::matcher::request::Shape;

/// A search that meets fewer is not worth a set of its own.
const FEWEST: usize = if cfg!(test) { 1 } else { 8 };

/// Beyond this many shapes, all are forgotten, to bound the memory.
const MOST_SHAPES: usize = if cfg!(test) { 3 } else { 256 };

#[derive(Debug, Default)]
pub(super) struct UnusableVertices {
    /// An index of `sets`.
    numbers: FxHashMap<Shape, u32>,
    /// A bit for each vertex, by its rank in the order that searches test them. They grow as needed.
    sets: Vec<Vec<u64>>,
    /// By branch: the sets that it is in, each with its rank there.
    marks: FxHashMap<u32, SmallVec<[(u32, u32); 2]>>,
}

impl UnusableVertices {
    /// The ranks to skip. Those past the end are not marked.
    pub(super) fn of(&self, shape: &Shape) -> &[u64] {
        (self.numbers.get(shape)).map_or(&[], |&number| &self.sets[number as usize])
    }

    /// Each vertex is given as its branch and its rank.
    pub(super) fn mark(
        &mut self,
        shape: &Shape,
        unusable: impl ExactSizeIterator<Item = (u32, u32)>,
    ) {
        let number = match self.numbers.get(shape) {
            Some(&number) => number,
            None if unusable.len() < FEWEST => return,
            None => self.add(shape),
        };
        let set = &mut self.sets[number as usize];
        for (branch, rank) in unusable {
            set.resize(set.len().max(rank as usize / 64 + 1), 0);
            set[rank as usize / 64] |= 1 << (rank % 64);
            self.marks.entry(branch).or_default().push((number, rank));
        }
    }

    fn add(&mut self, shape: &Shape) -> u32 {
        if self.sets.len() == MOST_SHAPES {
            *self = UnusableVertices::default();
        }
        self.numbers.insert(shape.clone(), self.sets.len() as u32);
        self.sets.push(Vec::new());
        self.sets.len() as u32 - 1
    }

    /// Something beneath a branch has been released.
    #[inline]
    pub(super) fn unmark(&mut self, branch: usize) {
        for (number, rank) in self.marks.remove(&(branch as u32)).unwrap_or_default() {
            self.sets[number as usize][rank as usize / 64] &= !(1 << (rank % 64));
        }
    }
}
