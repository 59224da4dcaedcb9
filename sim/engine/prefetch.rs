//! Asks the processor for state shortly before it is needed. This changes no result.
//!
//! A million jobs or 100,000 instances fit no cache, and each event is about another of them.

use prefetch_index::prefetch_index;

use super::{Engine, events::Event, instance::Instance, stages::Work};
use crate::queue::JobKey;

/// A job comes first, as it names its instance.
const STEPS_FOR_JOB: usize = 4;
const STEPS_FOR_INSTANCE: usize = 1;
/// This many stay in the last level of cache by themselves.
const FEW_INSTANCES: usize = 4096;

/// Takes no room. As the first field of a `repr(C)` struct, it stands for that struct's cache lines.
#[derive(Clone, Default)]
pub(super) struct Lines([[u8; 64]; 0]);

impl Lines {
    pub(super) fn prefetch<Holder>(&self) {
        (0..size_of::<Holder>().div_ceil(64)).for_each(|line| prefetch_index(&self.0[..], line));
    }
}

impl Engine<'_> {
    #[inline]
    pub(super) fn prefetch_for_coming_events(&self) {
        if let Some(
            &(Event::JobFinished { job }
            | Event::WorkServed {
                work: Work::Job(job),
                ..
            }),
        ) = self.events.glimpse(STEPS_FOR_JOB)
        {
            self.jobs.prefetch(job);
        }
        if self.instances.0.len() <= FEW_INSTANCES {
            return;
        }
        let instance = match self.events.glimpse(STEPS_FOR_INSTANCE) {
            Some(&Event::JobFinished { job }) => self.jobs.instance_of(job),
            Some(&(Event::WorkServed { instance, .. } | Event::WorkPassed { instance, .. })) => {
                Some(instance)
            }
            _ => None,
        };
        if let Some(id) = instance {
            self.instances[id].lines.prefetch::<Instance>();
            self.accountant.prefetch(id);
        }
    }

    /// For a caller that goes through `keys` in order.
    pub(super) fn prefetch_ahead_of(&self, position: usize, keys: &[JobKey]) {
        const AHEAD: usize = 16;
        let first = if position == 0 {
            0
        } else {
            position + AHEAD - 1
        };
        let coming = keys.iter().take(position + AHEAD).skip(first);
        coming.for_each(|&key| self.jobs.prefetch(key));
    }
}
