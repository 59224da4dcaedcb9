//! The planner at 2^20 spans: adding, checking, removing and searching.
//!
//! With overlap k the capacity is k, and span i takes one unit for 1,000 ticks from `i * 1000 / k`.
//! Those are the loads that Fluxion's planner was timed on. Their level never changes, so our
//! planner merges them into a few steps. The `uneven` loads keep a step for every span.

use std::{
    cell::LazyCell,
    time::{Duration, Instant},
};

use criterion::{BatchSize, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use hiersim::{Delay, Planner, Span, Time};
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rand_pcg::Pcg64Mcg;

const SPANS: u64 = 1 << 20;
const LENGTH: Delay = Delay::from_nanos(1000);
/// Checks, removals and searches are timed this many at once.
const BATCH: usize = 1024;

/// Spans take from 1 to `most_units` units in turn.
#[derive(Clone, Copy)]
struct Load {
    overlap: u64,
    most_units: u64,
}

const EVEN: Load = Load {
    overlap: 1,
    most_units: 1,
};
const UNEVEN: Load = Load {
    overlap: 1,
    most_units: 7,
};

impl Load {
    fn all() -> impl Iterator<Item = Load> {
        let overlaps = |load| [1, 10, 100].map(|overlap| Load { overlap, ..load });
        [EVEN, UNEVEN].into_iter().flat_map(overlaps)
    }

    fn name(self) -> String {
        let kind = if self.most_units == 1 {
            "even"
        } else {
            "uneven"
        };
        format!("{kind}-overlap-{}", self.overlap)
    }

    fn start(self, index: u64) -> Time {
        Time::from_nanos(index * LENGTH.as_nanos() / self.overlap)
    }

    fn add<const TYPES: usize>(self, planner: &mut Planner, index: u64) -> Span {
        let counts = [1 + index % self.most_units; TYPES];
        planner.add(self.start(index), LENGTH, &counts).unwrap()
    }

    fn build<const TYPES: usize>(self) -> (Planner, Vec<Span>) {
        let mut planner = Planner::new(&[self.overlap * self.most_units; TYPES]);
        let spans = (0..SPANS)
            .map(|index| self.add::<TYPES>(&mut planner, index))
            .collect();
        (planner, spans)
    }

    /// Fresh for each batch, since a repeated one would find its paths in the cache.
    fn random_times(self, random: &mut Pcg64Mcg) -> Vec<Time> {
        let end = self.start(SPANS).as_nanos();
        (0..BATCH)
            .map(|_| Time::from_nanos(random.random_range(0..end)))
            .collect()
    }
}

fn add(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("planner/add");
    group
        .sampling_mode(SamplingMode::Flat)
        .throughput(Throughput::Elements(SPANS));
    for load in Load::all() {
        group.bench_function(load.name(), |bencher| {
            bencher.iter_batched(|| load, Load::build::<1>, BatchSize::PerIteration)
        });
    }
    for load in [EVEN, UNEVEN] {
        group.bench_function(format!("{}-five-types", load.name()), |bencher| {
            bencher.iter_batched(|| load, Load::build::<5>, BatchSize::PerIteration)
        });
    }
}

fn check(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("planner/check-1024");
    group.throughput(Throughput::Elements(BATCH as u64));
    let mut random = Pcg64Mcg::seed_from_u64(1);
    for load in Load::all() {
        // Lazy, so that a benchmark that is filtered out loads nothing.
        let planner = LazyCell::new(|| load.build::<1>().0);
        group.bench_function(load.name(), |bencher| {
            let planner = &*planner;
            let check = |time| planner.available_during(time, LENGTH, 0);
            bencher.iter_batched(
                || load.random_times(&mut random),
                |times| times.into_iter().map(check).sum::<u64>(),
                BatchSize::PerIteration,
            )
        });
    }
}

fn remove(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("planner/remove-1024");
    group.throughput(Throughput::Elements(BATCH as u64));
    let mut random = Pcg64Mcg::seed_from_u64(1);
    for load in Load::all() {
        let mut state = None;
        group.bench_function(load.name(), |bencher| {
            let (planner, spans) = state.get_or_insert_with(|| {
                let (planner, spans) = load.build::<1>();
                (planner, (0..).zip(spans).collect::<Vec<(u64, Span)>>())
            });
            // The spans go back in off the clock, so that every batch meets a full planner.
            let mut time_batch = || {
                let kept = spans.partial_shuffle(&mut random, BATCH).1.len();
                let (indices, chosen): (Vec<u64>, Vec<Span>) = spans.drain(kept..).unzip();
                let began = Instant::now();
                chosen
                    .into_iter()
                    .for_each(|span| planner.remove(span).unwrap());
                let elapsed = began.elapsed();
                let add = |index| (index, load.add::<1>(planner, index));
                spans.extend(indices.into_iter().map(add));
                elapsed
            };
            bencher.iter_custom(|batches| (0..batches).map(|_| time_batch()).sum())
        });
    }
}

/// Back-to-back spans each take a random 1 to 1,024 units of 1,024, and each count is sought once.
fn earliest_fit(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("planner/earliest-fit-1024");
    group.throughput(Throughput::Elements(BATCH as u64));
    let planner = LazyCell::new(|| {
        let (mut planner, mut random) = (Planner::new(&[1024]), Pcg64Mcg::seed_from_u64(2));
        for index in 0..SPANS {
            let units = random.random_range(1..=1024);
            planner.add(EVEN.start(index), LENGTH, &[units]).unwrap();
        }
        planner
    });
    let mut random = Pcg64Mcg::seed_from_u64(1);
    group.bench_function("from-random-times", |bencher| {
        let planner = &*planner;
        let search = |(from, count)| planner.earliest_fit(from, LENGTH, &[count]);
        bencher.iter_batched(
            || EVEN.random_times(&mut random),
            |times| times.into_iter().zip(1..).map(search).max(),
            BatchSize::PerIteration,
        )
    });
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2));
    targets = add, check, remove, earliest_fit
}
criterion_main!(benches);
