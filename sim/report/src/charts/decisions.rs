//! What the modelled scheduler spends on a decision, and what hiersim itself does.

use std::collections::BTreeMap;

use hiersim_engine::simulator::DecisionOutcome;
use hiersim_study::{
    analysis::Configuration,
    results::{DecisionTime, LevelCurves, LevelDecisions},
};

use super::{
    Charts, Ranking,
    bars::{Selection, flagged, ranked_by},
    caption::Drawing,
    members,
};
use crate::{
    plot::{
        Axis, Body, Curve, Figure, GREY_SERIES, LineChart, Look, Mark, Row, RowChart, RowGroup,
        readable_number,
    },
    shortlist::in_words,
};

const MOST_ROWS: usize = 50;
const CHARGED: &str = "Simulated time of one decision (s)";
const HOW_TO_READ: &str = "A dot is the median, with the quartiles and the 5th to 95th percentile.";

impl Charts<'_> {
    /// `None` if decisions are free, or the results are of a release that did not keep their charges.
    pub(super) fn decision_time(&self, rankings: &[Ranking]) -> Option<Figure> {
        let subjects = members(rankings);
        let mut levels = (subjects.iter().flat_map(|each| &each.runs)).flat_map(|run| &run.levels);
        levels.find(|level| level.charged_max_s > 0.0)?;
        let Selection { shown, mut remarks } =
            self.select(rankings, MOST_ROWS, |each| by_level(each).len());
        let (keys, colours) = (self.keys_within(rankings), self.colours(&self.keys));
        let is_alone = subjects.len() == 1;
        let group = |&configuration: &&Configuration| {
            let mut heading = if is_alone {
                String::new()
            } else {
                flagged(configuration, &keys)
            };
            if configuration.is_cut_short() {
                heading += " (cut short)";
            }
            let row = |((level, outcome), samples): ((u32, DecisionOutcome), Vec<_>)| {
                let series = if is_alone {
                    level as usize
                } else {
                    colours.of(configuration)
                };
                level_row((level, outcome), series, &samples, configuration.runs.len())
            };
            let mut rows = Vec::from_iter(by_level(configuration).into_iter().map(row));
            if rows.is_empty() {
                rows.push(Row {
                    label: String::new(),
                    series: GREY_SERIES,
                    mark: Mark::Absent,
                    note: "no decision is recorded".to_owned(),
                });
            }
            RowGroup { heading, rows }
        };
        let chart = RowChart::new(CHARGED, shown.iter().flatten().map(group).collect());
        let is_hollow = |row: &Row| matches!(row.mark, Mark::Spread { is_hollow, .. } if is_hollow);
        let failures = if chart.rows().any(is_hollow) {
            "Hollow dots are matches that failed."
        } else {
            "No match failed."
        };
        let is_spread = |row: &Row| matches!(row.mark, Mark::Spread { values, .. } if values[4] > 1.02 * values[0]);
        let dots = if chart.rows().any(is_spread) {
            HOW_TO_READ
        } else {
            "A dot is the median, and nine in ten lie within 2% of it."
        };
        if shown.iter().any(|ranking| ranking.len() > 1) {
            remarks.splice(..0, ranked_by(&subjects));
        }
        let explanation = format!(
            "Each of the n decisions tries to place a job or a child instance. {dots} {failures}"
        );
        let mut parts = vec![Body::Rows(chart)];
        if let [run] = &self.results.finished[..] {
            parts.extend(run.charges.as_deref().map(over_time));
            remarks.extend(
                parts
                    .get(1)
                    .map(|_| "Below, a dot is the mean of a step of time.".to_owned()),
            );
        }
        let by = match (is_alone, keys.len()) {
            (true, _) => String::new(),
            (false, 1) => format!(" and {}", in_words(&keys)),
            (false, _) => format!(", {}", in_words(&keys)),
        };
        let title = format!("Scheduler time for each decision, by level{by}");
        let drawing = Drawing {
            body: Body::Stack(parts),
            subjects,
            remarks,
        };
        Some(self.figure("decision-time", &title, drawing.explained(&explanation)))
    }

    pub(super) fn wall_time(&self, rankings: &[Ranking]) -> Option<Figure> {
        use DecisionTime::{P05, P25, P50, P75, P95};
        let label = "Wall time of hiersim's matcher for one decision (s)";
        let drawing = self.rows(rankings, (label, &self.keys), |configuration| {
            configuration.mean(P50)?;
            let seconds = |percentile| configuration.mean(percentile).unwrap_or(0.0).max(1.0) / 1e9;
            Some(Mark::Spread {
                values: [P05, P25, P50, P75, P95].map(seconds),
                is_hollow: false,
            })
        })?;
        let drawing = drawing.explained(&format!(
            "This is the speed of the simulator, and says nothing about Flux. {HOW_TO_READ}"
        ));
        let title = "hiersim's own wall time for each decision";
        Some(self.figure("hiersim-wall-time", title, drawing))
    }
}

/// The rows of `levels.csv` of all its samples.
fn by_level<'a>(
    configuration: &Configuration<'a>,
) -> BTreeMap<(u32, DecisionOutcome), Vec<&'a LevelDecisions>> {
    let mut found: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for row in configuration.runs.iter().flat_map(|run| &run.levels) {
        found.entry((row.level, row.outcome)).or_default().push(row);
    }
    found
}

fn level_name(level: usize) -> String {
    match level {
        0 => "root".to_owned(),
        _ => format!("level {level}"),
    }
}

fn level_row(
    (level, outcome): (u32, DecisionOutcome),
    series: usize,
    samples: &[&LevelDecisions],
    runs: usize,
) -> Row {
    let mut values = [0.0; 5];
    for sample in samples {
        let own = [
            sample.charged_p05_s,
            sample.charged_p25_s,
            sample.charged_p50_s,
            sample.charged_p75_s,
            sample.charged_p95_s,
        ];
        for (mean, value) in values.iter_mut().zip(own) {
            *mean += value / samples.len() as f64;
        }
    }
    let decisions = samples.iter().map(|sample| sample.decisions).sum::<u64>() as f64 / runs as f64;
    let suffix = match outcome {
        DecisionOutcome::Allocated => "",
        DecisionOutcome::Busy => ", failed",
        DecisionOutcome::Reserved => ", reserved",
        DecisionOutcome::Released => ", released",
    };
    let mut note = format!("n = {}", readable_number(decisions.ceil()));
    if samples[0].instances > 1 {
        note += &format!(
            " in {} instances",
            readable_number(samples[0].instances as f64)
        );
    }
    let is_hollow = outcome.is_failure();
    Row {
        label: level_name(level as usize) + suffix,
        series,
        mark: Mark::Spread { values, is_hollow },
        note,
    }
}

fn over_time(charges: &LevelCurves) -> Body {
    let mut curves = Vec::new();
    for (level, [placed, failed]) in charges.levels.iter().enumerate() {
        let kinds = [
            (placed, "", Look::Dots(0)),
            (failed, ", failed or reserved", Look::Observed),
        ];
        for (steps, suffix, look) in kinds.into_iter().filter(|kind| !kind.0.is_empty()) {
            let point = |&(step, _, mean): &(u32, u64, f32)| {
                ((f64::from(step) + 0.5) * charges.step_s, f64::from(mean))
            };
            curves.push(Curve {
                label: level_name(level) + suffix,
                series: level,
                look,
                points: steps.iter().map(point).collect(),
            });
        }
    }
    let means = curves
        .iter()
        .flat_map(|curve| &curve.points)
        .map(|point| point.1);
    Body::Lines(LineChart {
        x: Axis::linear("Simulated time since the first submission (s)"),
        y: Axis::suiting(CHARGED, means),
        curves,
    })
}
