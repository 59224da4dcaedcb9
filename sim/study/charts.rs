//! Decides what the charts of a study show.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    Entrant, Finished, Results, TUNE_PREFIX,
    ranking::{describe, group},
    saved::PoolDraw,
};
use crate::report::{Axis, Body, Curve, Figure, LineChart, Look, Mark, RowChart};

/// Beyond these a chart cannot be read, and `runs.csv` has the rest.
const MOST_ROWS: usize = 24;
const MOST_CURVES: usize = 8;

/// A chart that a study file asks for, of one column of `runs.csv` against one setting.
#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ChartSpec {
    name: FileStem,
    title: String,
    /// Without it, the chart has a bar for each run.
    x: Option<String>,
    y: String,
    x_label: Option<String>,
    y_label: Option<String>,
    /// Leaves out the bars of other workloads.
    workload: Option<String>,
    /// Figures from elsewhere, by their labels, as further bars.
    #[serde(default)]
    references: BTreeMap<String, f64>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(try_from = "String")]
struct FileStem(String);

impl TryFrom<String> for FileStem {
    type Error = String;

    fn try_from(name: String) -> Result<FileStem, String> {
        match !name.is_empty()
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || c == '-' || c == '_')
        {
            true => Ok(FileStem(name)),
            false => Err(format!(
                "`{name}` cannot name a chart's file; use letters, digits, - and _"
            )),
        }
    }
}

impl ChartSpec {
    /// Each with its key.
    pub(super) fn columns(&self) -> impl Iterator<Item = (&str, &str)> {
        self.x.iter().map(|x| ("x", &**x)).chain([("y", &*self.y)])
    }
}

pub(super) fn figures(results: &Results) -> Vec<Figure> {
    let finished = &results.finished;
    let charts = Charts { results, finished };
    let mut figures = vec![
        charts.makespan(),
        charts.throughput(),
        charts.decision_time(),
    ];
    figures.extend(charts.pools());
    for spec in &results.manifest.charts {
        figures.retain(|figure| figure.name != spec.name.0);
        figures.push(charts.asked_for(spec));
    }
    figures
}

struct Charts<'a> {
    results: &'a Results,
    finished: &'a [Finished],
}

impl Charts<'_> {
    /// The caption names the main settings that all runs share.
    fn figure(&self, name: &str, title: &str, remarks: &str, body: Body) -> Figure {
        let (varied, run) = (self.results.varied(), &self.finished[0].row);
        let shared = [
            "workload",
            "machine",
            "cost",
            "queue_policy",
            "match_policy",
        ]
        .into_iter()
        .filter(|key| !varied.contains(key));
        let shared: Vec<String> = shared
            .map(|key| format!("{} {}", key.replace('_', " "), run.text(key)))
            .collect();
        let has_bars = matches!(&body, Body::Rows(chart) if matches!(chart.rows.first(), Some((.., Mark::Bar { .. }))));
        let seeds = match (varied.contains(&"seed"), has_bars) {
            (true, true) => "Means over seeds, with 95% confidence intervals. ",
            (true, false) => "Means over seeds. ",
            (false, _) => "",
        };
        Figure {
            name: name.to_owned(),
            title: title.to_owned(),
            caption: format!("Simulated with {}. {seeds}{remarks}", shared.join(", ")),
            body,
        }
    }

    /// A row for each of the best entrants of each ranking, and a remark on what is shown.
    fn ranked_rows(
        &self,
        mark: impl Fn(&Entrant) -> Option<Mark>,
    ) -> (Vec<(String, usize, Mark)>, String) {
        let rankings = self.results.rankings();
        let (mut rows, mut total) = (Vec::new(), 0);
        for (series, (problem, entrants)) in rankings.iter().enumerate() {
            total += entrants.len();
            for entrant in entrants.iter().take((MOST_ROWS / rankings.len()).max(1)) {
                let mut label = entrant.label.clone();
                if rankings.len() > 1 {
                    label = format!("{label}, {problem}");
                }
                if entrant.has_rejected() {
                    label += " (rejects jobs)";
                }
                rows.extend(mark(entrant).map(|mark| (label, series, mark)));
            }
        }
        rows.truncate(MOST_ROWS);
        let mut remarks = String::new();
        if let [(_, entrants)] = &rankings[..] {
            remarks += &format!("{} jobs. ", entrants[0].runs[0].row.text("jobs"));
        }
        if total > MOST_ROWS {
            remarks += &format!("The best {} of {total}. ", rows.len());
        }
        (rows, remarks)
    }

    fn makespan(&self) -> Figure {
        let (rows, remarks) = self.ranked_rows(|entrant| bar(entrant, "makespan_s"));
        let axis = Axis::linear("Makespan (s)");
        self.figure(
            "makespan",
            "Makespan by shape",
            &remarks,
            Body::Rows(RowChart { axis, rows }),
        )
    }

    fn decision_time(&self) -> Figure {
        let (rows, remarks) = self.ranked_rows(|entrant| {
            let micros = |percent| {
                entrant
                    .mean(&format!("decision_p{percent}_ns"))
                    .map(|nanos| nanos.max(1.0) / 1e3)
            };
            Some(Mark::Box([
                micros("05")?,
                micros("25")?,
                micros("50")?,
                micros("75")?,
                micros("95")?,
            ]))
        });
        let remarks =
            remarks + "Median, quartiles, and 5th to 95th percentile of hiersim's own matcher.";
        let axis = Axis::logarithmic("Wall time of one decision (µs)");
        self.figure(
            "decision-time",
            "Decision time by shape",
            &remarks,
            Body::Rows(RowChart { axis, rows }),
        )
    }

    fn throughput(&self) -> Figure {
        let (curves, remarks) = self.curves("njobs", "jobs", "throughput_jobs_per_s");
        let chart = LineChart {
            x: Axis::logarithmic("Jobs"),
            y: Axis::suiting("Throughput (jobs/s)", heights(&curves)),
            curves,
        };
        self.figure(
            "throughput",
            "Throughput against job count",
            &remarks,
            Body::Lines(chart),
        )
    }

    /// One curve for each combination of the varied settings other than `along`.
    fn curves(&self, along: &str, x: &str, y: &str) -> (Vec<Curve>, String) {
        let mut keys = self.results.varied();
        keys.retain(|&key| key != along && key != "seed");
        if keys.is_empty() {
            keys.push("shape");
        }
        let curve = |family: Entrant| {
            let point = |at: &Entrant| {
                Some((
                    at.mean(x).or_else(|| seconds(at.runs[0].row.text(x)))?,
                    at.mean(y)?,
                ))
            };
            let mut points: Vec<_> = group(family.runs, &[along])
                .iter()
                .filter_map(point)
                .collect();
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            Curve {
                label: family.label,
                series: 0,
                look: Look::Marked,
                points,
            }
        };
        let mut curves: Vec<Curve> = group(self.finished, &keys).into_iter().map(curve).collect();
        let mut remarks = String::new();
        if curves.len() > MOST_CURVES {
            remarks = format!("The {MOST_CURVES} highest of {} curves.", curves.len());
            let peak = |curve: &Curve| heights(std::slice::from_ref(curve)).fold(0.0, f64::max);
            curves.sort_by(|a, b| peak(b).total_cmp(&peak(a)));
            curves.truncate(MOST_CURVES);
        }
        curves
            .iter_mut()
            .enumerate()
            .for_each(|(series, curve)| curve.series = series);
        (curves, remarks)
    }

    fn asked_for(&self, spec: &ChartSpec) -> Figure {
        let y_label = spec.y_label.as_deref().unwrap_or(&spec.y);
        let (body, remarks) = match &spec.x {
            Some(x) => {
                let is_of_shape = ["leaves", "instances", "levels"].contains(&&**x);
                let along = if is_of_shape { "shape" } else { x };
                let (curves, remarks) = self.curves(along, x, &spec.y);
                let widths = curves
                    .iter()
                    .flat_map(|curve| &curve.points)
                    .map(|point| point.0);
                let chart = LineChart {
                    x: Axis::suiting(
                        spec.x_label
                            .as_deref()
                            .unwrap_or(x.trim_start_matches(TUNE_PREFIX)),
                        widths,
                    ),
                    y: Axis::suiting(y_label, heights(&curves)),
                    curves,
                };
                (Body::Lines(chart), remarks)
            }
            None => {
                let is_shown = |entrant: &Entrant| {
                    let workload = entrant.runs[0].row.text("workload");
                    spec.workload.as_ref().is_none_or(|only| only == workload)
                };
                let (mut rows, remarks) =
                    self.ranked_rows(|entrant| bar(entrant, &spec.y).filter(|_| is_shown(entrant)));
                let series = rows.last().map_or(0, |row| row.1 + 1);
                rows.extend(spec.references.iter().map(|(label, &value)| {
                    let (least, most) = (value, value);
                    (label.clone(), series, Mark::Bar { value, least, most })
                }));
                let axis = Axis::linear(y_label);
                (Body::Rows(RowChart { axis, rows }), remarks)
            }
        };
        let note = self.results.manifest.note.as_deref().unwrap_or_default();
        self.figure(
            &spec.name.0,
            &spec.title,
            &format!("{remarks} {note}"),
            body,
        )
    }

    /// For each subsystem that jobs drew on: the draw on its largest pool, against that pool's size.
    fn pools(&self) -> Vec<Figure> {
        let mut keys = self.results.varied();
        if keys.is_empty() {
            keys.push("match_subsystems");
        }
        let draw = |first: &PoolDraw| {
            let mut curves = Vec::new();
            for run in self.finished {
                let same = run
                    .pools
                    .iter()
                    .find(|s| (&s.subsystem, s.size) == (&first.subsystem, first.size));
                curves.extend(same.map(|series| Curve {
                    label: describe(run, &keys),
                    series: curves.len(),
                    look: Look::Steps,
                    points: series.points.clone(),
                }));
            }
            let end = curves
                .iter()
                .flat_map(|curve| &curve.points)
                .map(|point| point.0)
                .fold(0.0, f64::max);
            curves.push(Curve {
                label: "Capacity".to_owned(),
                series: 0,
                look: Look::Reference,
                points: vec![(0.0, first.size as f64), (end, first.size as f64)],
            });
            let unit = if first.unit.is_empty() {
                "units"
            } else {
                &first.unit
            };
            let chart = LineChart {
                x: Axis::linear("Time (s)"),
                y: Axis::linear(&format!("Demand of running jobs ({unit})")),
                curves,
            };
            let stem: String = first
                .subsystem
                .chars()
                .filter(|c| c.is_alphanumeric())
                .collect();
            let title = format!("Demand on {} in subsystem {}", first.pool, first.subsystem);
            self.figure(&format!("pool-{stem}"), &title, "", Body::Lines(chart))
        };
        self.finished[0].pools.iter().map(draw).collect()
    }
}

fn bar(entrant: &Entrant, column: &str) -> Option<Mark> {
    let (value, margin) = (entrant.mean(column)?, entrant.margin(column).unwrap_or(0.0));
    Some(Mark::Bar {
        value,
        least: (value - margin).max(0.0),
        most: value + margin,
    })
}

fn heights(curves: &[Curve]) -> impl Iterator<Item = f64> {
    curves
        .iter()
        .flat_map(|curve| &curve.points)
        .map(|point| point.1)
}

/// A setting such as `10ms`, as a position on an axis.
fn seconds(text: &str) -> Option<f64> {
    text.parse().ok().map(crate::time::Delay::as_secs_f64)
}
