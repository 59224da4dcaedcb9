//! The `2592-core` chart: each of the one-core allocations that fill a machine.

use std::{ops::Range, sync::Arc, time::Instant};

use super::{
    Exhibit,
    spread::{self, Spread},
};
use crate::{
    input::InputError,
    jobspec::Jobspec,
    machine::Machine,
    matcher::{MatchOptions, Matcher, Traversal},
    report::{Axis, Body, Figure, LineChart},
    results::Row,
    tools::ONE_CORE,
};

pub(super) const NAME: &str = "2592-core";
/// The machine of the 2017 report.
const MACHINE: &str = "rack:4/node:18/socket:2/core:18+gpu:1+memory:1@32GB";
/// The charts have a point for each run of this many allocations, which is four nodes' worth.
const ALLOCATIONS_PER_POINT: usize = 144;

/// The start of its columns' names, its label, its traversal, and whether it is pruned.
const WALKS: [(&str, &str, Traversal, bool); 3] = [
    ("pruned", "exhaustive, pruned", Traversal::Exhaustive, true),
    (
        "unpruned",
        "exhaustive, unpruned",
        Traversal::Exhaustive,
        false,
    ),
    ("fast", "fast", Traversal::Fast, true),
];

/// One way of walking the graph, by allocation.
pub(super) struct Fill {
    pub(super) visits: Vec<u64>,
    /// For each repeat.
    seconds: Vec<Vec<f64>>,
}

impl Fill {
    /// Over the repeats, of each one's median for the allocations of a point.
    pub(super) fn time_points(&self) -> Vec<(f64, Spread)> {
        self.points(|run| {
            let median = |repeat: &Vec<f64>| Spread::of(repeat[run.clone()].iter().copied()).median;
            Spread::of(self.seconds.iter().map(median))
        })
    }

    /// Over the allocations of a point. Every repeat visits the same.
    fn visit_points(&self) -> Vec<(f64, Spread)> {
        self.points(|run| Spread::of(self.visits[run].iter().map(|&visits| visits as f64)))
    }

    fn points(&self, spread: impl Fn(Range<usize>) -> Spread) -> Vec<(f64, Spread)> {
        let point = |first: usize| {
            let end = self.visits.len().min(first + ALLOCATIONS_PER_POINT);
            ((first + 1 + end) as f64 / 2.0, spread(first..end))
        };
        let firsts = (0..self.visits.len()).step_by(ALLOCATIONS_PER_POINT);
        firsts.map(point).collect()
    }
}

/// Pruned, unpruned and fast.
pub(super) fn measure(repeats: usize) -> Result<[Fill; 3], InputError> {
    let machine = Arc::new(Machine::load(MACHINE)?);
    let jobspec = Jobspec::parse(ONE_CORE)?;
    let mut fills = WALKS.map(|_| Fill {
        visits: Vec::new(),
        seconds: Vec::new(),
    });
    for _ in 0..repeats {
        for (fill, (_, _, traversal, is_pruned)) in fills.iter_mut().zip(WALKS) {
            let mut options = MatchOptions::default()
                .policy("high".parse()?)
                .traversal(traversal);
            if !is_pruned {
                options = options.prune_filters("none")?;
            }
            let mut matcher = Matcher::new(Arc::clone(&machine), &options)?;
            let mut seconds = Vec::new();
            fill.visits.clear();
            loop {
                let began = Instant::now();
                if matcher.allocate(&jobspec)?.is_none() {
                    break;
                }
                seconds.push(began.elapsed().as_secs_f64());
                fill.visits.push(matcher.vertices_visited());
            }
            fill.seconds.push(seconds);
        }
    }
    Ok(fills)
}

pub(super) fn exhibit(fills: &[Fill; 3], repeats: usize) -> Exhibit {
    let row = |index: usize| {
        let mut row = Row::default();
        row.push("allocation", index + 1);
        for (fill, (walk, ..)) in fills.iter().zip(WALKS) {
            let nanos = Spread::of(fill.seconds.iter().map(|repeat| repeat[index] * 1e9));
            row.push(&format!("{walk}_vertices_visited"), fill.visits[index]);
            row.push(&format!("{walk}_median_ns"), nanos.median.round());
            row.push(&format!("{walk}_min_ns"), nanos.least.round());
            row.push(&format!("{walk}_max_ns"), nanos.most.round());
        }
        row
    };
    let (mut times, mut visits) = (Vec::new(), Vec::new());
    for (series, (fill, (_, label, ..))) in fills.iter().zip(WALKS).enumerate() {
        times.extend(spread::curves(
            label.to_owned(),
            series,
            &fill.time_points(),
        ));
        visits.extend(spread::curves(
            label.to_owned(),
            series,
            &fill.visit_points(),
        ));
    }
    let figure = |name: String, title: &str, remark: String, y, curves| Figure {
        title: format!("{NAME}: {title}"),
        name,
        caption: format!(
            "One-core allocations fill 4 racks of 18 nodes of 36 cores under policy high. {remark}"
        ),
        body: Body::Lines(LineChart {
            x: Axis::linear("Allocation"),
            y,
            curves,
        }),
    };
    let figures = vec![
        figure(
            NAME.to_owned(),
            "Time of each allocation",
            format!(
                "A point is the median of {ALLOCATIONS_PER_POINT} allocations, with its range over \
                 {repeats} repeats. In 2017 the time fell as the machine filled."
            ),
            Axis::logarithmic("Wall time (s)"),
            times,
        ),
        figure(
            format!("{NAME}-visits"),
            "Vertices visited by each allocation",
            format!(
                "A point is the median of {ALLOCATIONS_PER_POINT} allocations, with their range. \
                 Pruning skips a rack, a node or a socket that is full."
            ),
            Axis::logarithmic("Vertices visited"),
            visits,
        ),
    ];
    Exhibit {
        name: NAME,
        rows: (0..fills[0].visits.len()).map(row).collect(),
        figures,
    }
}
