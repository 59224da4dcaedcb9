//! Decides what the charts of a study show.

use hiersim_engine::{
    settings::{Key, Objective, Setting, TUNE_PREFIX},
    simulator::CoreUse,
};
use hiersim_study::{
    analysis::{
        Configuration, core_time,
        ranking::{baseline, describe, group, rankings},
    },
    results::{ChartSpec, Column, DecisionTime, Metric, PoolDraw, Results, RunResult},
};

use super::{
    curves::{curves, interval, suiting_axis},
    groups,
    plot::{Axis, Body, Curve, Figure, LineChart, Look, Mark, RowChart},
    shortlist::{in_words, label, shortlist, telling_keys},
};

/// Beyond this a chart cannot be read, and `runs.csv` has the rest.
const MOST_ROWS: usize = 24;
const CAPTIONED: [Setting; 8] = [
    Setting::Workload,
    Setting::Runtime,
    Setting::CoresPerJob,
    Setting::Machine,
    Setting::Cost,
    Setting::QueuePolicy,
    Setting::MatchPolicy,
    Setting::Deadline,
];

pub(crate) fn figures(results: &Results) -> Vec<Figure> {
    let finished = &results.finished;
    let (rankings, keys) = (rankings(results), telling_keys(results, true));
    let charts = Charts {
        results,
        finished,
        rankings,
        keys,
    };
    // What the configurations were ranked by comes first. Makespan is always drawn.
    let mut figures: Vec<Figure> = Vec::new();
    let objectives = charts
        .rankings
        .iter()
        .map(|(_, configurations)| configurations[0].objective);
    for objective in objectives.chain([Objective::Makespan]) {
        if figures.iter().all(|figure| figure.name != objective.name()) {
            figures.push(charts.objective(objective));
        }
    }
    figures.extend([charts.throughput(), charts.decision_time()]);
    if let [run] = &finished[..] {
        figures.push(charts.core_time());
        figures.extend(charts.utilization(run));
    }
    figures.extend(groups::figure(results));
    figures.extend(charts.pools());
    for spec in &results.manifest.charts {
        figures.retain(|figure| figure.name != spec.name.0);
        figures.extend(charts.asked_for(spec));
    }
    figures
}

struct Charts<'a> {
    results: &'a Results,
    finished: &'a [RunResult],
    rankings: Vec<(String, Vec<Configuration<'a>>)>,
    /// The settings that tell one row from another.
    keys: Vec<Key>,
}

impl Charts<'_> {
    fn varies(&self, setting: Setting) -> bool {
        self.results.manifest.varied.contains(&setting.into())
    }

    /// The caption names the main settings that all runs share.
    fn figure(&self, name: &str, title: &str, remarks: &str, body: Body) -> Figure {
        let run = &self.finished[0];
        // A case changes settings that the sweep does not list as varied.
        let is_shared = |&key: &Setting| {
            let value = run.settings.get(key);
            !value.is_empty()
                && self
                    .finished
                    .iter()
                    .all(|other| other.settings.get(key) == value)
        };
        let phrase = |key: Setting| match (key, run.settings.get(key)) {
            (Setting::Machine, name) => {
                format!("machine {name} ({} cores)", run.summary.machine_cores)
            }
            (_, value) => format!("{} {value}", Key::from(key).label()),
        };
        let shared: Vec<String> = CAPTIONED
            .into_iter()
            .filter(is_shared)
            .map(phrase)
            .collect();
        let has_intervals = match &body {
            Body::Rows(chart) => matches!(chart.rows.first(), Some((.., Mark::Bar { .. }))),
            Body::Lines(chart) => chart.curves.iter().any(|curve| curve.look == Look::Marked),
        };
        let seeds = match (self.varies(Setting::Seed), has_intervals, &body) {
            (true, true, _) => "Means over seeds, with 95% confidence intervals. ",
            (true, false, Body::Rows(_)) => "Means over seeds. ",
            _ => "",
        };
        let is_elastic = |run| Configuration::of([run]).is_elastic();
        let elastic =
            if self.finished.iter().any(is_elastic) && self.results.manifest.note.is_none() {
                "Children resize, which Flux cannot do. "
            } else {
                ""
            };
        Figure {
            name: name.to_owned(),
            title: title.to_owned(),
            caption: format!(
                "Simulated with {}. {elastic}{seeds}{remarks}",
                shared.join(", ")
            ),
            body,
        }
    }

    /// A row for the best configurations and the baseline of each ranking, and a remark on what is shown.
    fn ranked_rows(
        &self,
        mark: impl Fn(&Configuration) -> Option<Mark>,
    ) -> (Vec<(String, usize, Mark)>, String) {
        let has_marks = |configurations: &&Vec<Configuration>| {
            configurations
                .iter()
                .any(|configuration| mark(configuration).is_some())
        };
        let rankings = Vec::from_iter(
            self.rankings
                .iter()
                .map(|ranking| &ranking.1)
                .filter(has_marks),
        );
        let mut rows = Vec::new();
        for (series, configurations) in rankings.iter().enumerate() {
            let places = Vec::from_iter(shortlist(
                configurations.len(),
                baseline(configurations),
                MOST_ROWS / rankings.len(),
            ));
            if rows.len() + places.len() > MOST_ROWS {
                break;
            }
            for configuration in places.into_iter().map(|place| &configurations[place]) {
                let flag = (configuration.flaw).map_or(String::new(), |flaw| format!(" ({flaw})"));
                rows.extend(
                    mark(configuration)
                        .map(|mark| (label(configuration, &self.keys) + &flag, series, mark)),
                );
            }
        }
        let mut remarks = String::new();
        let jobs = |configurations: &Vec<Configuration>| configurations[0].runs[0].summary.jobs;
        if let Some(first) = rankings
            .first()
            .filter(|first| rankings.iter().all(|other| jobs(other) == jobs(first)))
        {
            remarks += &format!("{} jobs. ", jobs(first));
        }
        let total: usize = rankings
            .iter()
            .map(|configurations| configurations.len())
            .sum();
        if rows.len() < total {
            remarks += &format!(
                "{} of {total} are shown: the best, and the baseline. ",
                rows.len()
            );
        }
        (rows, remarks)
    }

    fn title(&self, quantity: &str) -> String {
        format!("{quantity} by {}", in_words(&self.keys))
    }

    fn objective(&self, objective: Objective) -> Figure {
        let is_shown = |configuration: &Configuration| {
            [configuration.objective, Objective::Makespan].contains(&objective)
        };
        let (rows, mut remarks) = self.ranked_rows(|configuration| {
            bar(
                configuration,
                configuration.runs[0].counted(Metric::of(objective)),
            )
            .filter(|_| is_shown(configuration))
        });
        let scope = self.rankings[0].1[0].scope();
        let ranked_by = Vec::from_iter(
            self.rankings
                .iter()
                .map(|(_, configurations)| configurations[0].objective),
        );
        if rows.len() > 1 && ranked_by.iter().all(|&other| other == ranked_by[0]) {
            remarks += &format!("Ranked by {}, with the best first.", ranked_by[0].noun());
        }
        let label = objective.label();
        let (title, axis) = (
            self.title(&format!("{}{scope}", label.trim_end_matches(" (s)"))),
            Axis::linear(&label),
        );
        self.figure(
            objective.name(),
            &title,
            &remarks,
            Body::Rows(RowChart { axis, rows }),
        )
    }

    /// Of the only run.
    fn core_time(&self) -> Figure {
        let run = group(self.finished, &[Setting::Shape.into()]).remove(0);
        let spent = core_time(&run)
            .into_iter()
            .filter(|&(.., share)| (1e4 * share).round() > 0.0);
        let rows = spent.map(|(part, _, share)| {
            let mark = Mark::bar((1e4 * share).round() / 100.0);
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
        let title = format!(
            "Where the core time of shape {} goes",
            label(&run, &[Setting::Shape.into()])
        );
        self.figure("core-time", &title, "", Body::Rows(chart))
    }

    fn utilization(&self, run: &RunResult) -> Option<Figure> {
        let (cores, end) = (run.summary.machine_cores as f64, run.summary.makespan_s);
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
        let remarks = format!("Shape {}.", run.settings.get(Setting::Shape));
        Some(self.figure(
            "utilization",
            "Utilisation over time",
            &remarks,
            Body::Lines(chart),
        ))
    }

    fn decision_time(&self) -> Figure {
        let (rows, remarks) = self.ranked_rows(|configuration| {
            let seconds = |percentile| {
                configuration
                    .mean(percentile)
                    .map(|nanos| nanos.max(1.0) / 1e9)
            };
            Some(Mark::Box([
                seconds(DecisionTime::P05)?,
                seconds(DecisionTime::P25)?,
                seconds(DecisionTime::P50)?,
                seconds(DecisionTime::P75)?,
                seconds(DecisionTime::P95)?,
            ]))
        });
        let remarks =
            remarks + "Median, quartiles, and 5th to 95th percentile of hiersim's own matcher.";
        let axis = Axis::logarithmic("Wall time of one decision (s)");
        self.figure(
            "decision-time",
            &self.title("Decision time"),
            &remarks,
            Body::Rows(RowChart { axis, rows }),
        )
    }

    /// Bars, if each curve would be a single point.
    fn throughput(&self) -> Figure {
        let (column, label) = (Metric::Throughput, "Throughput (jobs/s)");
        if !self.varies(Setting::Njobs) {
            let (rows, remarks) = self.ranked_rows(|configuration| bar(configuration, column));
            let body = Body::Rows(RowChart {
                axis: Axis::linear(label),
                rows,
            });
            return self.figure("throughput", &self.title("Throughput"), &remarks, body);
        }
        let (curves, remarks) =
            curves(self.results, &[Setting::Njobs.into()], Metric::Jobs, column);
        let chart = LineChart {
            x: Axis::logarithmic("Jobs"),
            y: suiting_axis(label, &curves, |point| point.1),
            curves,
        };
        self.figure(
            "throughput",
            &self.title("Throughput against job count,"),
            &remarks,
            Body::Lines(chart),
        )
    }

    fn asked_for(&self, spec: &ChartSpec) -> Option<Figure> {
        let y = spec.y.find()?;
        let y_heading = with_unit(&y.to_string());
        let y_label = spec.y_label.as_deref().unwrap_or(&y_heading);
        let (body, remarks) = match &spec.x {
            Some(x) => {
                let x = x.find()?;
                let heading = x.to_string();
                let along = match &x {
                    Column::Metric(Metric::Leaves | Metric::Instances | Metric::Levels) => {
                        Some(Setting::Shape.into())
                    }
                    Column::Setting(key) => Some(key.clone()),
                    _ => None,
                };
                let (curves, remarks) = curves(self.results, along.as_slice(), &x, &y);
                let x_heading = with_unit(heading.trim_start_matches(TUNE_PREFIX));
                let chart = LineChart {
                    x: suiting_axis(
                        spec.x_label.as_deref().unwrap_or(&x_heading),
                        &curves,
                        |point| point.0,
                    ),
                    y: suiting_axis(y_label, &curves, |point| point.1),
                    curves,
                };
                (Body::Lines(chart), remarks)
            }
            None => {
                let is_shown = |configuration: &Configuration| {
                    let workload = configuration.runs[0].settings.get(Setting::Workload);
                    spec.workload.as_ref().is_none_or(|only| only == workload)
                };
                let (mut rows, remarks) = self.ranked_rows(|configuration| {
                    bar(configuration, &y).filter(|_| is_shown(configuration))
                });
                let series = rows.last().map_or(0, |row| row.1 + 1);
                let references = spec.references.iter();
                rows.extend(
                    references.map(|(label, &value)| (label.clone(), series, Mark::bar(value))),
                );
                let axis = Axis::linear(y_label);
                (Body::Rows(RowChart { axis, rows }), remarks)
            }
        };
        let note = self.results.manifest.note.as_deref().unwrap_or_default();
        let remarks = format!("{remarks} {note}");
        Some(self.figure(&spec.name.0, &spec.title, &remarks, body))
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

fn bar(configuration: &Configuration, column: impl Into<Column> + Copy) -> Option<Mark> {
    interval(configuration, column).map(|[least, value, most]| Mark::Bar { value, least, most })
}

/// A column's heading as the label of an axis, which knows a time by its ` (s)`.
fn with_unit(heading: &str) -> String {
    match heading.strip_suffix("_s") {
        Some(time) if !time.ends_with("_per") && !time.ends_with("_core") => format!("{time} (s)"),
        _ => heading.to_owned(),
    }
}
