//! The five planner charts: the time of each operation against the number of spans held.

use std::{hint::black_box, time::Instant};

use hiersim_base::{
    random::random_stream,
    time::{Delay, Time, readable_time},
};
use hiersim_report::{Axis, Body, Curve, Figure, GREY_SERIES, LineChart, Look};
use hiersim_resource::planner::{Planner, Span};
use hiersim_study::results::NamedCells;
use rand::{RngExt, seq::SliceRandom};

use super::{
    ChartSet, Scale,
    spread::{self, Spread},
};

const OVERLAPS: [u64; 4] = [1, 10, 100, 1000];
/// In ticks, which are nanoseconds here. At the greatest overlap a span starts on every tick.
const SPAN_LENGTH: u64 = 1000;
/// Spans take from 1 to this many units in turn. It divides no overlap, so no span takes what the
/// one that ends at its start gave back. Equal spans would merge, and leave the planner nearly empty.
const MOST_UNITS: u64 = 7;
/// How many checks, removals or searches are timed together, as in 2017.
const BATCH: usize = 1024;
/// Of the planner that is searched by resource count.
const SEARCHED_CAPACITY: u64 = 1024;

/// The report's figures are for this many, and say nothing of smaller planners.
const REPORTED_SPANS: u64 = 1 << 20;

pub(super) struct Chart {
    pub(super) name: &'static str,
    title: &'static str,
    method: &'static str,
    /// The worst that was reported in 2017, on LLNL's Quartz (flux-sched issue 269).
    reported_s: Option<f64>,
}

/// In the order of [`Point::seconds`].
pub(super) const CHARTS: [Chart; 5] = [
    Chart {
        name: "add1dperf",
        title: "Adding spans of one resource type",
        method: "The time to add all the spans, in order of start.",
        reported_s: Some(2.5),
    },
    Chart {
        name: "queryperf",
        title: "Checking availability",
        method: "The time of 1,024 checks at random times.",
        reported_s: Some(0.001_640_8),
    },
    Chart {
        name: "removeperf",
        title: "Removing spans",
        method: "The time to remove 1,024 random spans. The 2017 report gives no figure.",
        reported_s: None,
    },
    Chart {
        name: "add5dperf",
        title: "Adding spans of five resource types",
        method: "The time to add all the spans. In 2017 it was almost that of one type.",
        reported_s: Some(2.5),
    },
    Chart {
        name: "resourcebasedquery",
        title: "Finding the earliest time for a resource count",
        method: "The time to find the first and the next fit for each count from 1 to 1,024, \
                 each from a random time.",
        reported_s: Some(0.25),
    },
];

/// One size of planner at one overlap.
pub(super) struct Point {
    pub(super) overlap: u64,
    pub(super) spans: u64,
    /// For each of [`CHARTS`].
    pub(super) seconds: [Spread; 5],
}

pub(super) fn measure(scale: &Scale, progress: &dyn Fn(&str)) -> Vec<Point> {
    let sizes = |overlap| (scale.span_exponents.clone()).map(move |e| (overlap, 1_u64 << e));
    let loads: Vec<(u64, u64)> = OVERLAPS.into_iter().flat_map(sizes).collect();
    // Each round visits every load, so a slow spell of the host widens the ranges and bends no line.
    let round = |repeat: usize| -> Vec<[f64; 5]> {
        progress(&format!(
            "planners, round {} of {}",
            repeat + 1,
            scale.repeats
        ));
        let time = |&(overlap, spans): &(u64, u64)| {
            // The allocator gives the last, largest planner's memory back during the next one.
            if spans == loads[0].1 {
                time_operations(overlap, spans, repeat as u64);
            }
            time_operations(overlap, spans, repeat as u64)
        };
        loads.iter().map(time).collect()
    };
    let rounds: Vec<_> = (0..scale.repeats).map(round).collect();
    let point = |(load, &(overlap, spans)): (usize, &(u64, u64))| Point {
        overlap,
        spans,
        seconds: std::array::from_fn(|chart| Spread::of(rounds.iter().map(|r| r[load][chart]))),
    };
    loads.iter().enumerate().map(point).collect()
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let began = Instant::now();
    let result = black_box(work());
    (result, began.elapsed().as_secs_f64())
}

/// A planner in which each span overlaps `overlap - 1` earlier ones.
fn load<const TYPES: usize>(
    capacity: u64,
    (overlap, spans): (u64, u64),
    mut units: impl FnMut(u64) -> u64,
) -> (Planner, Vec<Span>) {
    let mut planner = Planner::new(&[capacity; TYPES]);
    let add = |index: u64| {
        let start = Time::from_nanos(index * SPAN_LENGTH / overlap);
        let added = planner.add(
            start,
            Delay::from_nanos(SPAN_LENGTH),
            &[units(index); TYPES],
        );
        added.expect("the capacity covers the overlap")
    };
    let receipts = (0..spans).map(add).collect();
    (planner, receipts)
}

fn uneven<const TYPES: usize>(overlap: u64, spans: u64) -> (Planner, Vec<Span>) {
    load::<TYPES>(overlap * MOST_UNITS, (overlap, spans), |index| {
        1 + index % MOST_UNITS
    })
}

/// Seconds for each of [`CHARTS`]. Random numbers are drawn before the clock starts.
fn time_operations(overlap: u64, spans: u64, repeat: u64) -> [f64; 5] {
    let mut random = random_stream(repeat, "milestone", 0);
    let end = spans * SPAN_LENGTH / overlap;
    let times = [(); BATCH].map(|()| Time::from_nanos(random.random_range(0..end)));
    let (length, tick) = (Delay::from_nanos(SPAN_LENGTH), Delay::from_nanos(1));

    let ((mut planner, mut receipts), add_one) = timed(|| uneven::<1>(overlap, spans));
    let check = |&time: &Time| planner.available_during(time, length, 0);
    let (_, query) = timed(|| times.iter().map(check).sum::<u64>());

    // The shuffle gathers its choice at the end.
    let kept = receipts.partial_shuffle(&mut random, BATCH).1.len();
    let chosen = receipts.split_off(kept);
    let (removed, remove) = timed(|| chosen.into_iter().try_for_each(|span| planner.remove(span)));
    removed.expect("the spans are this planner's");
    drop((planner, receipts));

    let (_, add_five) = timed(|| uneven::<5>(overlap, spans));

    let units = |_| random.random_range(1..=SEARCHED_CAPACITY / overlap);
    let (planner, _) = load::<1>(SEARCHED_CAPACITY, (overlap, spans), units);
    let search = |(&from, count): (&Time, u64)| {
        let first = planner.earliest_fit(from, tick, &[count])?;
        planner.next_fit(first, tick, &[count])
    };
    let (_, earliest) = timed(|| times.iter().zip(1..).filter_map(search).max());
    [add_one, query, remove, add_five, earliest]
}

pub(super) fn chart_sets(points: &[Point], repeats: usize) -> Vec<ChartSet> {
    let chart_set = |(index, chart): (usize, &Chart)| {
        let row = |point: &Point| {
            let (mut row, seconds) = (NamedCells::default(), point.seconds[index]);
            row.push("overlap", point.overlap);
            row.push("spans", point.spans);
            row.push("repeats", repeats);
            row.push("median_s", format!("{:.9}", seconds.median));
            row.push("min_s", format!("{:.9}", seconds.least));
            row.push("max_s", format!("{:.9}", seconds.most));
            row
        };
        ChartSet {
            name: chart.name,
            rows: points.iter().map(row).collect(),
            figures: vec![figure(chart, index, points, repeats)],
        }
    };
    CHARTS.iter().enumerate().map(chart_set).collect()
}

fn figure(chart: &Chart, index: usize, points: &[Point], repeats: usize) -> Figure {
    let mut curves = Vec::new();
    for (series, line) in points.chunk_by(|a, b| a.overlap == b.overlap).enumerate() {
        let place = |point: &Point| (point.spans as f64, point.seconds[index]);
        let placed: Vec<_> = line.iter().map(place).collect();
        let label = format!("overlap {}", line[0].overlap);
        curves.extend(spread::curves(label, series, &placed));
    }
    let mut caption = format!(
        "{} Medians of {repeats} repeats, with their range.",
        chart.method
    );
    let is_comparable = points.iter().any(|point| point.spans == REPORTED_SPANS);
    if let Some(seconds) = chart.reported_s.filter(|_| is_comparable) {
        curves.push(Curve {
            label: format!("2017: {}", readable_time(seconds)),
            series: GREY_SERIES,
            look: Look::Observed,
            points: vec![(REPORTED_SPANS as f64, seconds)],
        });
        caption += " The ring is the worst case reported in 2017, at the largest size and on \
                    other hardware (LLNL's Quartz).";
    }
    Figure {
        name: chart.name.to_owned(),
        title: format!("{}: {}", chart.name, chart.title),
        caption,
        body: Body::Lines(LineChart {
            x: Axis::logarithmic("Spans in the planner"),
            y: Axis::logarithmic("Wall time (s)"),
            curves,
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_load_reaches_its_overlap_and_no_more() {
        for overlap in OVERLAPS {
            let (planner, _) = load::<1>(overlap + 1, (overlap, 2048), |_| 1);
            assert_eq!(planner.available_during(Time::ZERO, Delay::FOREVER, 0), 1);
        }
    }

    #[test]
    fn every_span_of_an_uneven_load_leaves_a_step() {
        for overlap in OVERLAPS {
            let (planner, _) = uneven::<1>(overlap, 2048);
            let next = |&time: &Time| planner.next_fit(time, Delay::ZERO, &[0]);
            assert!(std::iter::successors(Some(Time::ZERO), next).count() > 2048);
        }
    }
}
