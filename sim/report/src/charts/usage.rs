//! How the machine was used: its cores, and its shared pools such as power.

use hiersim_engine::simulator::CoreUse;
use hiersim_study::{
    analysis::{Configuration, core_time, ranking::baseline},
    results::PoolDraw,
};

use super::{
    Charts, Ranking,
    bars::{Selection, flagged, progress},
    caption::Drawing,
    members,
};
use crate::plot::{
    Axis, Body, Curve, Figure, GREY_SERIES, LineChart, Look, Mark, Row, RowChart, RowGroup,
};

const MOST_POOL_CURVES: usize = 4;
const SIMULATED_TIME: &str = "Simulated time since the first submission (s)";

impl Charts<'_> {
    /// Of the only run.
    pub(super) fn core_time(&self, run: &Configuration) -> Option<Figure> {
        let row = |(part, _, share): (CoreUse, f64, f64)| {
            let percent = (1e4 * share).round() / 100.0;
            (percent > 0.0).then(|| Row {
                label: part.meaning().to_owned(),
                series: if part == CoreUse::Useful {
                    0
                } else {
                    GREY_SERIES
                },
                mark: Mark::bar(percent),
                note: String::new(),
            })
        };
        let chart = RowChart {
            axis: Axis::fraction("Share of cores × makespan (%)", 100.0),
            groups: vec![RowGroup {
                heading: String::new(),
                rows: core_time(run).into_iter().filter_map(row).collect(),
            }],
        };
        let body = Body::Rows(Some(chart).filter(RowChart::compares)?);
        Some(self.figure("core-time", "Where the core time goes", of_run(run, body)))
    }

    /// Likewise.
    pub(super) fn utilization(&self, run: &Configuration) -> Option<Figure> {
        let summary = &run.runs[0].summary;
        let (cores, end) = (summary.machine_cores as f64, summary.makespan_s);
        let running = run.runs[0].diagnosis.as_ref()?.running_cores(end);
        let mut points =
            Vec::from_iter(running.map(|(time, busy)| (time, (busy / cores).min(1.0))));
        points.iter().find(|point| point.1 > 0.0)?;
        let mut curves = Vec::new();
        if run.is_cut_short() {
            // Its jobs were still running, so the curve does not fall to zero.
            let last = points.len() - 1;
            points[last].1 = points[last - 1].1;
            curves.push(limit("deadline", vec![(end, 0.0), (end, 1.0)]));
        }
        curves.push(Curve {
            label: String::new(),
            series: 0,
            look: Look::Steps,
            points,
        });
        let body = Body::Lines(LineChart {
            x: Axis::linear(SIMULATED_TIME),
            y: Axis::fraction("Part of the cores that run jobs", 1.0),
            curves,
        });
        Some(self.figure("utilization", "Utilization over time", of_run(run, body)))
    }

    /// For each subsystem that jobs drew on: the draw on its largest pool, against that pool's size.
    pub(super) fn pools(&self, rankings: &[Ranking]) -> Vec<Figure> {
        let mut pools: Vec<&PoolDraw> = Vec::new();
        for pool in rankings.iter().flat_map(|each| &each[0].runs[0].pools) {
            if pools.iter().all(|other| other.subsystem != pool.subsystem) {
                pools.push(pool);
            }
        }
        let figure = |pool| self.pool(rankings, pool);
        pools.into_iter().filter_map(figure).collect()
    }

    fn pool(&self, all: &[Ranking], first: &PoolDraw) -> Option<Figure> {
        let draw = |configuration: &Configuration| {
            let mut pools = configuration.runs[0].pools.iter();
            let same =
                pools.find(|own| (&own.subsystem, own.size) == (&first.subsystem, first.size));
            same.map(|pool| pool.points.clone())
        };
        let mut rankings = all.to_vec();
        rankings.retain(|each| draw(&each[0]).is_some() && draw(&each[baseline(each)]).is_some());
        rankings.first()?;
        let Selection { shown, mut remarks } = self.select(&rankings, MOST_POOL_CURVES, |_| 1);
        if rankings.len() < all.len() {
            remarks.push("Cases without this pool are left out.".to_owned());
        }
        let (keys, colours) = (self.keys_within(&rankings), self.colours(&self.keys));
        let mut curves = Vec::new();
        for ranking in &shown {
            for configuration in ranking {
                let cut = if configuration.is_cut_short() {
                    " (cut short)"
                } else {
                    ""
                };
                // Steps have no markers or dashes, so only a colour can tell cases apart.
                let series = if shown.len() > 1 {
                    curves.len()
                } else {
                    colours.of(configuration)
                };
                curves.extend(draw(configuration).map(|points| Curve {
                    label: flagged(configuration, &keys) + cut,
                    series,
                    look: Look::Steps,
                    points,
                }));
            }
        }
        let times = curves
            .iter()
            .flat_map(|curve| &curve.points)
            .map(|point| point.0);
        let (end, size) = (times.fold(0.0, f64::max), first.size as f64);
        curves.push(limit("capacity", vec![(0.0, size), (end, size)]));
        let unit = if first.unit.is_empty() {
            "units"
        } else {
            &first.unit
        };
        let subjects = members(&rankings);
        if subjects.iter().any(|each| each.runs.len() > 1) {
            remarks.push("Each curve is the first of several runs.".to_owned());
        }
        let drawing = Drawing {
            body: Body::Lines(LineChart {
                x: Axis::linear("Simulated time (s)"),
                y: Axis::linear(&format!("Demand of running jobs ({unit})")),
                curves,
            }),
            subjects,
            remarks,
        };
        let stem = first.subsystem.replace(|c: char| !c.is_alphanumeric(), "");
        let title = format!("Demand on {} in subsystem {}", first.pool, first.subsystem);
        Some(self.figure(&format!("pool-{stem}"), &title, drawing))
    }
}

fn of_run<'a>(run: &'a Configuration<'a>, body: Body) -> Drawing<'a> {
    let cut = || format!("The deadline cut it short, with {}.", progress(run));
    Drawing {
        body,
        subjects: vec![run],
        remarks: Vec::from_iter(run.is_cut_short().then(cut)),
    }
}

fn limit(label: &str, points: Vec<(f64, f64)>) -> Curve {
    Curve {
        label: label.to_owned(),
        series: GREY_SERIES,
        look: Look::Reference,
        points,
    }
}
