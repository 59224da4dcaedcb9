//! Asks the processor for a struct shortly before it is needed. This changes no result.

use prefetch_index::prefetch_index;

/// Takes no room. As the first field of a `repr(C)` struct, it stands for that struct's cache lines.
#[derive(Clone, Default)]
pub(super) struct CacheLines([[u8; 64]; 0]);

impl CacheLines {
    pub(super) fn prefetch<Holder>(&self) {
        (0..size_of::<Holder>().div_ceil(64)).for_each(|line| prefetch_index(&self.0[..], line));
    }
}
