//! Asks the processor for a value shortly before it is needed. This changes no result.
//!
//! A million jobs or 100,000 instances fit no cache, and each event is about another of them. With
//! 1,572,864 jobs on 98,304 leaves, fetching jobs saves about 30% of the time, and instances 15% more.

use prefetch_index::prefetch_index;

const CACHE_LINE: usize = 64;

#[inline]
pub(super) fn prefetch<T>(value: &T) {
    // The crate takes any offset from a slice, which is how safe code can name a byte of `value`.
    let origin: &[u8] = &[0];
    let start = (std::ptr::from_ref(value).addr()).wrapping_sub(origin.as_ptr().addr());
    for line in 0..=size_of::<T>().div_ceil(CACHE_LINE) {
        let offset = (line * CACHE_LINE).min(size_of::<T>() - 1);
        prefetch_index(origin, start.wrapping_add(offset));
    }
}
