//! What equal jobs that are submitted together have in common. They share one record of it.

use std::num::NonZeroU32;

use hiersim_base::time::{Delay, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::simulator) struct Attributes {
    pub(in crate::simulator) submit: Time,
    pub(in crate::simulator) runtime: Delay,
    /// `Delay::FOREVER` if it has none.
    pub(in crate::simulator) limit: Delay,
    /// `Time::NEVER` unless it has been given an end that does not follow from the two above.
    pub(in crate::simulator) altered_end: Time,
    /// Its number among the run's distinct requests.
    pub(in crate::simulator) request: u32,
    /// How many of its attempts would fail before one succeeded.
    pub(in crate::simulator) failures: u8,
}

impl Attributes {
    pub(in crate::simulator) fn limit(&self) -> Option<Delay> {
        Some(self.limit).filter(|&limit| limit != Delay::FOREVER)
    }
}

/// One more than an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct AttributesId(NonZeroU32);

impl AttributesId {
    fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

#[derive(Default)]
pub(super) struct SharedAttributes {
    all: Vec<Attributes>,
    /// How many live jobs have each.
    users: Vec<u32>,
    vacant: Vec<AttributesId>,
    /// Those of the last job, while any job has them.
    newest: Option<AttributesId>,
}

impl SharedAttributes {
    #[inline]
    pub(super) fn share(&mut self, attributes: Attributes) -> AttributesId {
        let id = match self.newest {
            Some(id) if self.all[id.index()] == attributes => id,
            _ => self.add(attributes),
        };
        self.users[id.index()] += 1;
        id
    }

    /// The most that there have been at once.
    pub(super) fn peak_count(&self) -> usize {
        self.all.len()
    }

    fn add(&mut self, attributes: Attributes) -> AttributesId {
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.all.push(attributes);
            self.users.push(0);
            AttributesId(NonZeroU32::MIN.saturating_add(self.all.len() as u32 - 1))
        });
        self.all[id.index()] = attributes;
        *self.newest.insert(id)
    }

    #[inline]
    pub(super) fn give_back(&mut self, id: AttributesId) {
        self.users[id.index()] -= 1;
        if self.users[id.index()] == 0 {
            self.vacant.push(id);
            self.newest.take_if(|newest| *newest == id);
        }
    }

    /// Panics on `None`, which the check of the index does for nothing.
    #[inline]
    pub(super) fn get(&self, id: Option<AttributesId>) -> &Attributes {
        &self.all[id.map_or(0, |id| id.0.get()).wrapping_sub(1) as usize]
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(hiersim_base::testing::seeded(50))]

        #[test]
        fn each_job_reads_its_own_attributes(steps in prop::collection::vec((0..4_u32, any::<usize>()), 0..100)) {
            let (mut shared, mut live, mut most) = (SharedAttributes::default(), Vec::new(), 0);
            for (request, choice) in steps {
                if request < 2 {
                    let attributes = Attributes { submit: Time::ZERO, runtime: Delay::ZERO, limit: Delay::FOREVER, altered_end: Time::NEVER, request, failures: 0 };
                    live.push((shared.share(attributes), attributes));
                } else if !live.is_empty() {
                    shared.give_back(live.swap_remove(choice % live.len()).0);
                }
                most = most.max(live.len());
                prop_assert!(live.iter().all(|(id, attributes)| shared.get(Some(*id)) == attributes));
                prop_assert!(shared.all.len() <= most);
            }
        }
    }
}
