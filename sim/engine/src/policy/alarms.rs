//! The times at which policies have asked to be woken.

use std::{cell::RefCell, collections::BTreeSet};

use hiersim_base::time::{Delay, Time};

/// One of the two policies that an instance can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Sleeper {
    pub(crate) instance: u32,
    pub(crate) is_routing: bool,
}

#[derive(Default)]
pub(crate) struct Alarms {
    /// Asked for since the engine last looked.
    asked: RefCell<Vec<(Time, Sleeper)>>,
    /// In the event queue. A policy mostly asks for the same time in each pass, and is woken once.
    set: RefCell<BTreeSet<(Time, Sleeper)>>,
}

impl Alarms {
    pub(super) fn ask(&self, time: Time, sleeper: Sleeper) {
        self.asked.borrow_mut().push((time, sleeper));
    }

    #[inline]
    pub(crate) fn has_new(&self) -> bool {
        !self.asked.borrow().is_empty()
    }

    /// Those that need an event. Each is later than `now`, so that the clock moves on.
    pub(crate) fn take_new(&self, now: Time) -> Vec<(Time, Sleeper)> {
        let mut set = self.set.borrow_mut();
        while set.first().is_some_and(|&(time, _)| time <= now) {
            set.pop_first();
        }
        let asked = self.asked.take().into_iter();
        let later = asked.map(|(time, sleeper)| (time.max(now + Delay::TICK), sleeper));
        later.filter(|&alarm| set.insert(alarm)).collect()
    }
}
