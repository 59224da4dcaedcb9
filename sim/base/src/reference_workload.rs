//! The work against which the regression gate times its cases, to cancel the speed of the host.
//!
//! It is in this crate to be optimised as the planner, the matcher and the engine are.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap},
    hint::black_box,
};

/// About a millisecond, as the gate's built-in cases are: less than a time slice of a busy host.
const REFERENCE_STEPS: u64 = 6000;

/// Fixed work of the simulator's kind: an event heap, an ordered map and small allocations.
/// It calls nothing of hiersim's, so that no regression can cancel itself.
/// Changing it spoils every saved wall time.
pub fn reference_workload() {
    let (mut heap, mut map) = (BinaryHeap::new(), BTreeMap::new());
    let mut state = black_box(1_u64);
    for step in 0..REFERENCE_STEPS {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        let key = state >> 50;
        heap.push(Reverse((step + key % 512, key)));
        map.insert(key, vec![step; 1 + key as usize % 8]);
        if heap.len() > 256
            && let Some(Reverse((_, due))) = heap.pop()
        {
            map.remove(&due);
        }
    }
    black_box((heap, map));
}
