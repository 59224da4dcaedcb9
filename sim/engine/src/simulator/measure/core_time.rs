//! The lost-time account: what each core was doing in each nanosecond of the makespan.

use std::ops::AddAssign;

use hiersim_base::input::named_enum;

/// What a core's time went on. Over a run, these add up to all of the machine's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum CoreUse {
    Useful,
    Startup,
    Link,
    Ingest,
    Schedule,
    Launch,
    Release,
    Draining,
    Fragmentation,
    Imbalance,
    #[default]
    Idle,
    Reserved,
    Down,
    Lost,
    Client,
    Resize,
}
named_enum!(CoreUse, "use of a core", {
    Useful => "useful",
    Startup => "startup",
    Link => "link",
    Ingest => "ingest",
    Schedule => "schedule",
    Launch => "launch",
    Release => "release",
    Draining => "draining",
    Fragmentation => "fragmentation",
    Imbalance => "imbalance",
    Idle => "idle",
    Reserved => "reserved",
    Down => "down",
    Lost => "lost",
    Client => "client",
    Resize => "resize",
});

impl CoreUse {
    #[doc(hidden)]
    pub const COUNT: usize = 16;
    #[doc(hidden)]
    pub const ALL: [CoreUse; CoreUse::COUNT] = {
        use CoreUse::*;
        [
            Useful,
            Startup,
            Link,
            Ingest,
            Schedule,
            Launch,
            Release,
            Draining,
            Fragmentation,
            Imbalance,
            Idle,
            Reserved,
            Down,
            Lost,
            Client,
            Resize,
        ]
    };

    #[doc(hidden)]
    pub fn column(self) -> String {
        format!("{self}_core_s")
    }

    /// Follows "core time is spent".
    #[doc(hidden)]
    pub fn meaning(self) -> &'static str {
        match self {
            CoreUse::Useful => "running jobs",
            CoreUse::Startup => "waiting for an instance to start",
            CoreUse::Client => "waiting for a client to submit jobs",
            CoreUse::Link => "waiting for jobs to cross a link",
            CoreUse::Ingest => "waiting for jobs to be ingested",
            CoreUse::Schedule => "waiting for the scheduler to decide",
            CoreUse::Launch => "waiting for jobs to be launched",
            CoreUse::Release => "waiting for ended jobs to be released",
            CoreUse::Draining => "making room for a wide job",
            CoreUse::Fragmentation => "free beside queued jobs that cannot start",
            CoreUse::Imbalance => "idle while another instance has a queue",
            CoreUse::Idle => "idle with no work",
            CoreUse::Reserved => "set aside for services",
            CoreUse::Down => "on failed nodes",
            CoreUse::Resize => "on nodes that are moving between instances",
            CoreUse::Lost => "on runs that a failure threw away",
        }
    }
}

/// Core-nanoseconds by use. A part is negative while a stretch has begun and not ended.
#[derive(Clone, Copy, Debug, Default)]
pub struct CoreTime([i128; CoreUse::COUNT]);

/// A [`CoreTime`] that is being added up. Each of 100,000 instances has one, and few of those reach
/// the 292 core-years that 64 bits hold.
#[derive(Default)]
pub(super) struct CoreTimeSum {
    parts: [i64; CoreUse::COUNT],
    /// Whatever would have overflowed them.
    excess: Option<Box<CoreTime>>,
}

impl CoreTimeSum {
    #[inline]
    pub(super) fn add(&mut self, part: CoreUse, cores: i64, nanos: u64) {
        let amount = (i64::try_from(nanos).ok()).and_then(|nanos| nanos.checked_mul(cores));
        match amount.and_then(|amount| amount.checked_add(self.parts[part as usize])) {
            Some(sum) => self.parts[part as usize] = sum,
            None => self.add_excess(part, cores, nanos),
        }
    }

    #[cold]
    fn add_excess(&mut self, part: CoreUse, cores: i64, nanos: u64) {
        self.excess.get_or_insert_default().0[part as usize] +=
            i128::from(cores) * i128::from(nanos);
    }

    pub(super) fn absorb(&mut self, other: &CoreTimeSum) {
        **self.excess.get_or_insert_default() += &other.total();
    }

    pub(super) fn total(&self) -> CoreTime {
        let mut total = CoreTime(self.parts.map(i128::from));
        (self.excess.iter()).for_each(|excess| total += &**excess);
        total
    }
}

impl CoreTime {
    pub(in crate::simulator) fn nanos(&self, part: CoreUse) -> i128 {
        self.0[part as usize]
    }

    pub fn seconds(&self, part: CoreUse) -> f64 {
        // Most parts are zero, and converting 128 bits is slow.
        match self.nanos(part) {
            0 => 0.0,
            nanos => nanos as f64 / 1e9,
        }
    }

    /// Its part of the whole, or 0 if there is none.
    pub fn share(&self, part: CoreUse) -> f64 {
        self.nanos(part) as f64 / self.0.iter().sum::<i128>().max(1) as f64
    }
}

impl AddAssign<&CoreTime> for CoreTime {
    fn add_assign(&mut self, other: &CoreTime) {
        self.0
            .iter_mut()
            .zip(other.0)
            .for_each(|(sum, part)| *sum += part);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(hiersim_base::testing::seeded(50))]

        #[test]
        fn a_sum_is_exact_past_64_bits(terms in prop::collection::vec((-9..9_i64, any::<u64>(), 0..8_u32), 0..50)) {
            let (mut sum, mut twin) = (CoreTimeSum::default(), 0);
            for (cores, nanos, shift) in terms {
                sum.add(CoreUse::Useful, cores, nanos >> shift);
                twin += i128::from(cores) * i128::from(nanos >> shift);
                prop_assert_eq!(sum.total().nanos(CoreUse::Useful), twin);
            }
        }
    }
}
