//! Holds the planner to a twin that keeps one number for every tick.

use hiersim_base::testing::seeded;
use proptest::prelude::*;

use super::*;

/// Spans start before this tick, and all but the endless ones have ended by twice it.
const LAST_START: u64 = 200;
const TICKS: u64 = 2 * LAST_START + 2;

struct Naive {
    /// Free units, by tick and type. The last tick stands for the rest of time.
    free: Vec<Vec<u64>>,
}

impl Naive {
    fn ticks(start: u64, duration: u64) -> std::ops::Range<usize> {
        start as usize..start.saturating_add(duration.max(1)).min(TICKS) as usize
    }

    fn available(&self, start: u64, duration: u64, resource: usize) -> u64 {
        let window = &self.free[Naive::ticks(start, duration)];
        window.iter().map(|free| free[resource]).min().unwrap()
    }

    fn fits(&self, start: u64, duration: u64, counts: &[u64]) -> bool {
        (0..counts.len()).all(|index| self.available(start, duration, index) >= counts[index])
    }

    fn earliest(&self, from: u64, duration: u64, counts: &[u64]) -> Option<u64> {
        (from..TICKS).find(|&start| self.fits(start, duration, counts))
    }

    fn next(&self, previous: u64, duration: u64, counts: &[u64]) -> Option<u64> {
        let changed = |&tick: &u64| self.free[tick as usize] != self.free[previous as usize];
        self.earliest((previous..TICKS).find(changed)?, duration, counts)
    }

    fn shift(&mut self, start: u64, duration: u64, counts: &[u64], sign: i64) {
        for free in &mut self.free[Naive::ticks(start, duration)] {
            for (free, &count) in free.iter_mut().zip(counts) {
                *free = free.strict_add_signed(sign * count as i64);
            }
        }
    }
}

/// Start, duration, counts, and a number that picks the span to remove.
fn step() -> impl Strategy<Value = (u64, u64, [u64; 10], usize)> {
    let duration = prop_oneof![20 => 0..8_u64, 5 => 0..LAST_START, 1 => Just(u64::MAX)];
    let counts = prop::array::uniform10(0..6_u64);
    (0..LAST_START, duration, counts, 0..1000_usize)
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn agrees_with_a_count_for_every_tick(
        capacities in prop::collection::vec(1..40_u64, 1..=10),
        steps in prop::collection::vec(step(), 1..300),
    ) {
        let mut planner = Planner::new(&capacities);
        let mut naive = Naive { free: vec![capacities.clone(); TICKS as usize] };
        let mut live = Vec::new();
        let emptying_from = steps.len() * 2 / 3;
        for (number, (tick, ticks, counts, pick)) in steps.into_iter().enumerate() {
            let counts = &counts[..capacities.len()];
            let (start, duration) = (Time::from_nanos(tick), Delay::from_nanos(ticks));
            for index in 0..counts.len() {
                prop_assert_eq!(planner.available_at(start, index), naive.available(tick, 1, index));
                let during = planner.available_during(start, duration, index);
                prop_assert_eq!(during, naive.available(tick, ticks, index));
            }
            let earliest = planner.earliest_fit(start, duration, counts);
            prop_assert_eq!(earliest.map(Time::as_nanos), naive.earliest(tick, ticks, counts));
            let next = planner.next_fit(start, duration, counts);
            prop_assert_eq!(next.map(Time::as_nanos), naive.next(tick, ticks, counts));

            if !live.is_empty() && (number >= emptying_from || pick % 5 == 0) {
                let (span, tick, ticks, counts): (_, _, _, Vec<u64>) = live.swap_remove(pick % live.len());
                planner.remove(span).unwrap();
                naive.shift(tick, ticks, &counts, 1);
            } else {
                let added = planner.add(start, duration, counts);
                prop_assert_eq!(added.is_ok(), naive.fits(tick, ticks, counts));
                if let Ok(span) = added {
                    naive.shift(tick, ticks, counts, -1);
                    live.push((span, tick, ticks, counts.to_vec()));
                }
            }
        }
    }
}

#[test]
fn several_types_are_counted_exactly_at_any_capacity() {
    let minute = Delay::from_secs(60);
    for capacity in [Lanes::MAX_CAPACITY, Lanes::MAX_CAPACITY + 1, (1 << 40) + 1] {
        let mut planner = Planner::new(&[capacity, 3, 1]);
        let almost_all = [capacity - 1, 0, 0];
        let add = |second: u64| {
            planner
                .add(Time::from_secs(61 * second), minute, &almost_all)
                .unwrap()
        };
        let spans: Vec<Span> = (0..100).map(add).collect();
        let _span = planner.add(Time::ZERO, Delay::FOREVER, &[1, 1, 1]).unwrap();
        assert_eq!(planner.available_at(Time::from_secs(61 * 50), 0), 0);
        spans
            .into_iter()
            .for_each(|span| planner.remove(span).unwrap());
        assert_eq!(
            planner.available_during(Time::ZERO, Delay::FOREVER, 0),
            capacity - 1
        );
        assert!(!planner.fits(Time::ZERO, minute, &[capacity, 0, 0]));
    }
}

#[test]
fn misuse_is_refused_and_changes_nothing() {
    let minute = Delay::from_secs(60);
    let (mut one, mut other) = (Planner::new(&[4]), Planner::new(&[4]));
    let span = one.add(Time::ZERO, minute, &[3]).unwrap();
    assert_eq!(other.remove(span), Err(PlanError::UnknownSpan));
    assert_eq!(
        one.add(Time::ZERO, minute, &[1, 1]),
        Err(PlanError::WrongNumberOfCounts)
    );
    assert_eq!(
        one.add(Time::ZERO, minute, &[u64::MAX]),
        Err(PlanError::DoesNotFit)
    );
    assert_eq!(one.available_at(Time::ZERO, 0), 1);
    assert_eq!(other.available_at(Time::ZERO, 0), 4);
}
