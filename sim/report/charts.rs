//! Decides what the charts of a study show.

use crate::{
    analysis::{
        Entrant, account,
        ranking::{describe, group, rankings},
    },
    engine::CoreUse,
    report::{Axis, Body, Curve, Figure, LineChart, Look, Mark, RowChart},
    results::{ChartSpec, Column, DecisionTime, Finished, Metric, PoolDraw, Results},
    settings::{Key, Setting, TUNE_PREFIX},
};

/// Beyond these a chart cannot be read, and `runs.csv` has the rest.
const MOST_ROWS: usize = 24;
const MOST_CURVES: usize = 8;
const CAPTIONED: [Setting; 7] = [
    Setting::Workload,
    Setting::Runtime,
    Setting::CoresPerJob,
    Setting::Machine,
    Setting::Cost,
    Setting::QueuePolicy,
    Setting::MatchPolicy,
];

pub(crate) fn figures(results: &Results) -> Vec<Figure> {
    let finished = &results.finished;
    let charts = Charts { results, finished };
    let mut figures = vec![
        charts.bars(
            "makespan",
            "Makespan by shape",
            Metric::Makespan,
            "Makespan (s)",
        ),
        charts.throughput(),
        charts.decision_time(),
    ];
    if let [run] = &finished[..] {
        figures.push(charts.core_time());
        figures.extend(charts.utilization(run));
    }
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
    fn varies(&self, setting: Setting) -> bool {
        self.results.manifest.varied.contains(&setting.into())
    }

    /// The caption names the main settings that all runs share.
    fn figure(&self, name: &str, title: &str, remarks: &str, body: Body) -> Figure {
        let run = &self.finished[0].row;
        // A case changes settings that the sweep does not list as varied.
        let is_shared = |key: &Setting| {
            let value = run.text(key);
            !value.is_empty()
                && self
                    .finished
                    .iter()
                    .all(|other| other.row.text(key) == value)
        };
        let phrase = |key: Setting| match (key, run.text(key)) {
            (Setting::Machine, name) => {
                format!("machine {name} ({} cores)", run.text(Metric::MachineCores))
            }
            (_, value) => format!("{} {value}", Key::from(key).label()),
        };
        let shared: Vec<String> = CAPTIONED
            .into_iter()
            .filter(is_shared)
            .map(phrase)
            .collect();
        let has_bars = matches!(&body, Body::Rows(chart) if matches!(chart.rows.first(), Some((.., Mark::Bar { .. }))));
        let seeds = match (self.varies(Setting::Seed), has_bars) {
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
        let rankings = rankings(self.results);
        let (mut rows, mut total) = (Vec::new(), 0);
        for (series, (problem, entrants)) in rankings.iter().enumerate() {
            total += entrants.len();
            for entrant in entrants.iter().take((MOST_ROWS / rankings.len()).max(1)) {
                let mut label = naming_flat(entrant);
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
            remarks += &format!("{} jobs. ", entrants[0].runs[0].row.text(Metric::Jobs));
        }
        if total > MOST_ROWS {
            remarks += &format!("The best {} of {total}. ", rows.len());
        }
        (rows, remarks)
    }

    fn bars(&self, name: &str, title: &str, column: impl Column + Copy, label: &str) -> Figure {
        let (rows, remarks) = self.ranked_rows(|entrant| bar(entrant, column));
        let axis = Axis::linear(label);
        self.figure(name, title, &remarks, Body::Rows(RowChart { axis, rows }))
    }

    /// Of the only run.
    fn core_time(&self) -> Figure {
        let run = group(self.finished, &[Setting::Shape.into()]).remove(0);
        let spent = account(&run)
            .into_iter()
            .filter(|&(_, seconds, _)| seconds > 0.0);
        let rows = spent.map(|(part, _, share)| {
            let value = (1e4 * share).round() / 100.0;
            let mark = Mark::Bar {
                value,
                least: value,
                most: value,
            };
            (
                part.meaning().to_owned(),
                usize::from(part != CoreUse::Useful),
                mark,
            )
        });
        let chart = RowChart {
            axis: Axis::linear("Share of cores × makespan (%)"),
            rows: rows.collect(),
        };
        let title = format!("Where the core time of shape {} goes", naming_flat(&run));
        self.figure("core-time", &title, "", Body::Rows(chart))
    }

    fn utilization(&self, run: &Finished) -> Option<Figure> {
        let (cores, end) = (
            run.row.number(Metric::MachineCores)?,
            run.row.number(Metric::Makespan)?,
        );
        let curve = |label: &str, look, points| Curve {
            label: label.to_owned(),
            series: 0,
            look,
            points,
        };
        let running = run.diagnosis.as_ref()?.running_cores(end).collect();
        let chart = LineChart {
            x: Axis::linear("Time since the first submission (s)"),
            y: Axis::linear("Cores"),
            curves: vec![
                curve("Running jobs", Look::Steps, running),
                curve("Machine", Look::Reference, vec![(0.0, cores), (end, cores)]),
            ],
        };
        let remarks = format!("Shape {}.", run.row.text(Setting::Shape));
        Some(self.figure(
            "utilization",
            "Utilisation over time",
            &remarks,
            Body::Lines(chart),
        ))
    }

    fn decision_time(&self) -> Figure {
        let (rows, remarks) = self.ranked_rows(|entrant| {
            let micros = |percentile| entrant.mean(percentile).map(|nanos| nanos.max(1.0) / 1e3);
            Some(Mark::Box([
                micros(DecisionTime::P05)?,
                micros(DecisionTime::P25)?,
                micros(DecisionTime::P50)?,
                micros(DecisionTime::P75)?,
                micros(DecisionTime::P95)?,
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

    /// Bars, if each curve would be a single point.
    fn throughput(&self) -> Figure {
        let (column, label) = (Metric::Throughput, "Throughput (jobs/s)");
        if !self.varies(Setting::Njobs) {
            return self.bars("throughput", "Throughput by shape", column, label);
        }
        let (curves, remarks) = self.curves(&[Setting::Njobs.into()], Metric::Jobs, column);
        let chart = LineChart {
            x: Axis::logarithmic("Jobs"),
            y: Axis::suiting(label, heights(&curves)),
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
    fn curves(
        &self,
        along: &[Key],
        x: impl Column + Copy,
        y: impl Column + Copy,
    ) -> (Vec<Curve>, String) {
        let mut keys = self.results.manifest.varied.clone();
        keys.retain(|key| !along.contains(key) && *key != Setting::Seed);
        if keys.is_empty() {
            keys.push(Setting::Shape.into());
        }
        let curve = |family: Entrant| {
            let label = naming_flat(&family);
            let point = |at: &Entrant| {
                Some((
                    at.mean(x).or_else(|| seconds(at.runs[0].row.text(x)))?,
                    at.mean(y)?,
                ))
            };
            let mut points: Vec<_> = group(family.runs, along).iter().filter_map(point).collect();
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            Curve {
                label,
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
        let y_heading = spec.y.heading();
        let y_label = spec.y_label.as_deref().unwrap_or(&y_heading);
        let (body, remarks) = match &spec.x {
            Some(x) => {
                let heading = x.heading();
                let of_shape = [Metric::Leaves, Metric::Instances, Metric::Levels];
                let along = match of_shape.map(Metric::name).contains(&&*heading) {
                    true => Some(Setting::Shape.into()),
                    false => Key::find(&heading),
                };
                let (curves, remarks) = self.curves(along.as_slice(), x, &spec.y);
                let widths = curves
                    .iter()
                    .flat_map(|curve| &curve.points)
                    .map(|point| point.0);
                let chart = LineChart {
                    x: Axis::suiting(
                        spec.x_label
                            .as_deref()
                            .unwrap_or(heading.trim_start_matches(TUNE_PREFIX)),
                        widths,
                    ),
                    y: Axis::suiting(y_label, heights(&curves)),
                    curves,
                };
                (Body::Lines(chart), remarks)
            }
            None => {
                let is_shown = |entrant: &Entrant| {
                    let workload = entrant.runs[0].row.text(Setting::Workload);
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
        let mut keys = self.results.manifest.varied.clone();
        if keys.is_empty() {
            keys.push(Setting::MatchSubsystems.into());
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

/// Alone in a legend, a 1 does not look like a shape.
fn naming_flat(entrant: &Entrant) -> String {
    match entrant.label.strip_prefix('1') {
        Some(rest) if rest.is_empty() || rest.starts_with(',') => format!("1 (flat){rest}"),
        _ => entrant.label.clone(),
    }
}

fn bar(entrant: &Entrant, column: impl Column + Copy) -> Option<Mark> {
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
