//! The `2592-core` chart: each of the one-core allocations that fill a machine.

use std::{ops::Range, sync::Arc, time::Instant};

use hiersim_base::input::InputError;
use hiersim_report::{Axis, Body, Figure, LineChart};
use hiersim_resource::{
    jobspec::Jobspec,
    machine::Machine,
    matcher::{MatchOptions, Matcher, Traversal},
};
use hiersim_study::{
    Cancellation, Error,
    external::{ONE_CORE, Program, Script},
    results::NamedCells,
};

use super::{
    ChartSet,
    spread::{self, Spread},
};

pub(super) const NAME: &str = "2592-core";
/// The machine of the 2017 report.
const MACHINE: &str = "rack:4/node:18/socket:2/core:18+gpu:1+memory:1@32GB";
const CORES: usize = 2592;
const MATCH_POLICY: &str = "high";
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

/// One way of walking the graph, or another program, by allocation.
pub(super) struct Fill {
    /// The start of its columns' names.
    pub(super) stem: &'static str,
    label: String,
    /// Empty if another program does not count them.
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
        if self.visits.is_empty() {
            Vec::new()
        } else {
            self.points(|run| Spread::of(self.visits[run].iter().map(|&visits| visits as f64)))
        }
    }

    fn points(&self, spread: impl Fn(Range<usize>) -> Spread) -> Vec<(f64, Spread)> {
        let point = |first: usize| {
            let end = CORES.min(first + ALLOCATIONS_PER_POINT);
            ((first + 1 + end) as f64 / 2.0, spread(first..end))
        };
        let firsts = (0..CORES).step_by(ALLOCATIONS_PER_POINT);
        firsts.map(point).collect()
    }
}

/// Pruned, unpruned and fast.
pub(super) fn measure(repeats: usize) -> Result<[Fill; 3], InputError> {
    let machine = Arc::new(Machine::load(MACHINE)?);
    let jobspec = Jobspec::parse(ONE_CORE)?;
    let mut fills = WALKS.map(|(stem, label, ..)| Fill {
        stem,
        label: label.to_owned(),
        visits: Vec::new(),
        seconds: Vec::new(),
    });
    for _ in 0..repeats {
        for (fill, (_, _, traversal, is_pruned)) in fills.iter_mut().zip(WALKS) {
            let mut options = MatchOptions::default()
                .policy(MATCH_POLICY.parse()?)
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

/// By the times and visits that the program reports of itself.
pub(super) fn measure_program(
    program: &Program,
    repeats: usize,
    cancellation: &Cancellation,
) -> Result<Fill, Error> {
    let mut script = Script::on(&Machine::load(MACHINE)?, MATCH_POLICY)?;
    for _ in 0..CORES {
        script.submit("allocate", ONE_CORE);
    }
    let remedy = "give --scheduler a program that works as Fluxion's `resource-query -e` does";
    let failed = |problem: String| InputError::new(problem, remedy);
    let refusal = |problem: &str| failed(format!("`{}` {problem}", program.name));
    let (mut visits, mut seconds) = (Vec::new(), Vec::new());
    for _ in 0..repeats {
        let answers = program.answers(&script, cancellation)?.map_err(failed)?;
        if answers.iter().any(|answer| answer.start.is_none()) {
            return Err(refusal("did not fill the machine").into());
        }
        let times: Option<Vec<f64>> = answers.iter().map(|answer| answer.seconds).collect();
        seconds.push(times.ok_or_else(|| refusal("does not say how long each match took"))?);
        let counts: Option<Vec<u64>> = answers
            .iter()
            .map(|answer| answer.vertices_visited)
            .collect();
        visits = counts.unwrap_or_default();
    }
    // The folders before a program's name would crowd it out of the legend.
    let words = program
        .name
        .split(' ')
        .flat_map(|word| word.rsplit('/').next());
    let label = words.collect::<Vec<_>>().join(" ");
    Ok(Fill {
        stem: "scheduler",
        label,
        visits,
        seconds,
    })
}

pub(super) fn chart_set(fills: &[Fill], repeats: usize) -> ChartSet {
    let row = |index: usize| {
        let mut row = NamedCells::default();
        row.push("allocation", index + 1);
        for fill in fills {
            let (walk, visits) = (fill.stem, fill.visits.get(index));
            let nanos = Spread::of(fill.seconds.iter().map(|repeat| repeat[index] * 1e9));
            row.push(
                &format!("{walk}_vertices_visited"),
                visits.map_or(String::new(), u64::to_string),
            );
            row.push(&format!("{walk}_median_ns"), nanos.median.round());
            row.push(&format!("{walk}_min_ns"), nanos.least.round());
            row.push(&format!("{walk}_max_ns"), nanos.most.round());
        }
        row
    };
    let (mut times, mut visits) = (Vec::new(), Vec::new());
    for (series, fill) in fills.iter().enumerate() {
        times.extend(spread::curves(
            fill.label.clone(),
            series,
            &fill.time_points(),
        ));
        visits.extend(spread::curves(
            fill.label.clone(),
            series,
            &fill.visit_points(),
        ));
    }
    let figure = |name: String, title: &str, remark: String, y, curves| Figure {
        title: format!("{NAME}: {title}"),
        name,
        caption: format!(
            "One-core allocations fill 4 racks of 18 nodes of 36 cores under policy {MATCH_POLICY}. {remark}"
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
    ChartSet {
        name: NAME,
        rows: (0..CORES).map(row).collect(),
        figures,
    }
}
