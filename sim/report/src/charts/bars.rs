//! Charts with a row for each configuration.

use hiersim_engine::settings::{Key, Objective, Role, Setting};
use hiersim_study::{
    analysis::{Configuration, ranking::baseline},
    results::{Column, Metric},
};

use super::{
    Charts, Ranking,
    caption::{Drawing, shared},
    columns::{interval, is_fraction},
    having, members,
};
use crate::{
    plot::{Axis, Body, Figure, Mark, Row, RowChart, RowGroup, readable_number},
    shortlist::{in_words, label},
};

/// Beyond this a chart is hard to read, and `runs.csv` has the rest.
pub(super) const MOST_BARS: usize = 24;

/// The configurations that a chart has room for.
pub(super) struct Selection<'a> {
    /// By ranking, with the best first.
    pub(super) shown: Vec<Vec<&'a Configuration<'a>>>,
    /// On those that are left out.
    pub(super) remarks: Vec<String>,
}

impl Charts<'_> {
    /// Each ranking that is shown has its winner and its baseline, which may take up to twice the
    /// `room`. The next best join them while all fit in it. `size` is the room that each takes.
    pub(super) fn select<'a>(
        &self,
        rankings: &[Ranking<'a>],
        room: usize,
        size: impl Fn(&Configuration) -> usize,
    ) -> Selection<'a> {
        let (mut places, mut used): (Vec<Vec<usize>>, usize) = (Vec::new(), 0);
        for ranking in rankings {
            let mut required = vec![0, baseline(ranking)];
            required.dedup();
            let more: usize = required.iter().map(|&place| size(&ranking[place])).sum();
            if used + more > 2 * room && !places.is_empty() {
                break;
            }
            used += more;
            places.push(required);
        }
        for place in 1..room {
            let mut lacking = Vec::from_iter(rankings.iter().zip(&mut places));
            lacking.retain(|(ranking, own)| place < ranking.len() && !own.contains(&place));
            let sizes = lacking.iter().map(|(ranking, _)| size(&ranking[place]));
            used += sizes.sum::<usize>();
            if used > room {
                break;
            }
            lacking.into_iter().for_each(|(_, own)| own.push(place));
        }
        let pick = |(&ranking, mut own): (&Ranking<'a>, Vec<usize>)| {
            own.sort_unstable();
            Vec::from_iter(own.into_iter().map(|place| &ranking[place]))
        };
        let shown = Vec::from_iter(rankings.iter().zip(places).map(pick));
        let mut remarks = Vec::new();
        let (cases, count) = (shown.len(), shown.iter().map(Vec::len).sum::<usize>());
        if cases < rankings.len() {
            let all = rankings.len();
            remarks.push(format!("Only the first {cases} of {all} cases are shown."));
        }
        let total: usize = rankings[..cases].iter().map(|each| each.len()).sum();
        if count < total {
            remarks.push(format!(
                "{count} of {total} configurations are shown: the best, and the baseline."
            ));
        }
        if self.varies(Setting::Njobs) {
            remarks.push("The sweep's other job counts are not shown.".to_owned());
        }
        Selection { shown, remarks }
    }

    /// The settings that tell the configurations of these rankings apart.
    pub(super) fn keys_within(&self, rankings: &[Ranking]) -> Vec<Key> {
        let (subjects, mut keys) = (members(rankings), self.keys.clone());
        keys.retain(|key| shared(&subjects, |each| each.value(key).to_owned()).is_none());
        if keys.is_empty() {
            keys.push(Setting::Shape.into());
        }
        keys
    }

    /// A row for each configuration that there is room for, under a heading for each ranking.
    /// `coloured_by` has the settings that tell things apart.
    pub(super) fn rows<'a>(
        &self,
        rankings: &[Ranking<'a>],
        (axis_label, coloured_by): (&str, &[Key]),
        mark: impl Fn(&Configuration) -> Option<Mark>,
    ) -> Option<Drawing<'a>> {
        let mut rankings = rankings.to_vec();
        rankings.retain(|ranking| ranking.iter().any(|each| mark(each).is_some()));
        if rankings.is_empty() {
            return None;
        }
        let Selection { shown, mut remarks } = self.select(&rankings, MOST_BARS, |_| 1);
        let (keys, colours) = (self.keys_within(&rankings), self.colours(coloured_by));
        let rejections_differ =
            shared(&shown.concat(), |each| each.count(Metric::Rejected)).is_none();
        let row = |configuration: &Configuration, keys: &[Key]| {
            let mark = mark(configuration);
            Row {
                label: flagged(configuration, keys),
                series: colours.of(configuration),
                note: match configuration.count(Metric::Rejected) {
                    _ if mark.is_none() => "no value".to_owned(),
                    rejected
                        if rejected > 0.0 && rejections_differ && !configuration.is_cut_short() =>
                    {
                        format!("{} rejected", readable_number(rejected.ceil()))
                    }
                    _ => progress(configuration),
                },
                mark: mark.unwrap_or(Mark::Absent),
            }
        };
        let groups = if shown.iter().any(|ranking| ranking.len() > 1) {
            let (choices, scenario) = (having(Role::Choice, &keys), having(Role::Scenario, &keys));
            let group = |ranking: &Vec<&Configuration>| RowGroup {
                heading: ranking[0].describe(&scenario),
                rows: ranking.iter().map(|each| row(each, &choices)).collect(),
            };
            remarks.splice(..0, ranked_by(&members(&rankings)));
            shown.iter().map(group).collect()
        } else {
            let rows = shown.iter().map(|ranking| row(ranking[0], &keys)).collect();
            let heading = String::new();
            vec![RowGroup { heading, rows }]
        };
        let chart = RowChart::new(axis_label, groups);
        remarks.extend(hatching_remark(&chart));
        Some(Drawing {
            body: Body::Rows(chart),
            subjects: members(&rankings),
            remarks,
        })
    }

    pub(super) fn bars<'a>(
        &self,
        rankings: &[Ranking<'a>],
        (axis_label, coloured_by): (&str, &[Key]),
        column: impl Fn(&Configuration) -> Column,
    ) -> Option<Drawing<'a>> {
        let mut drawing = self.rows(rankings, (axis_label, coloured_by), |configuration| {
            Some(Mark::Bar {
                values: interval(configuration, &column(configuration))?,
                is_hatched: configuration.is_cut_short(),
            })
        })?;
        if let Body::Rows(chart) = &mut drawing.body
            && is_fraction(&column(drawing.subjects[0]))
        {
            chart.axis = Axis::fraction(axis_label, 1.0);
        }
        Some(drawing)
    }

    /// `None` for one bar, or for equal ones.
    fn bar_figure(
        &self,
        rankings: &[Ranking],
        [name, quantity, axis_label]: [&str; 3],
        metric: Metric,
    ) -> Option<Figure> {
        let column = |each: &Configuration| each.runs[0].counted(metric).into();
        let drawing = self.bars(rankings, (axis_label, &self.keys), column)?;
        let title = format!("{quantity} by {}", in_words(&self.keys_within(rankings)));
        matches!(&drawing.body, Body::Rows(chart) if chart.compares())
            .then(|| self.figure(name, &title, drawing))
    }

    pub(super) fn objective_bars(
        &self,
        rankings: &[Ranking],
        objective: Objective,
    ) -> Option<Figure> {
        let mut rankings = rankings.to_vec();
        rankings.retain(|each| [each[0].objective, Objective::Makespan].contains(&objective));
        let (label, scope) = (objective.label(), rankings.first()?[0].scope());
        let quantity = format!("{}{scope}", label.trim_end_matches(" (s)"));
        let texts = [objective.name(), &quantity, &label];
        self.bar_figure(&rankings, texts, Metric::of(objective))
    }

    /// Where the job count varies, there are curves instead.
    pub(super) fn throughput_bars(&self, rankings: &[Ranking]) -> Option<Figure> {
        if self.varies(Setting::Njobs) {
            return None;
        }
        let texts = ["throughput", "Throughput", "Throughput (jobs/s)"];
        self.bar_figure(rankings, texts, Metric::Throughput)
    }
}

pub(super) fn ranked_by(configurations: &[&Configuration]) -> Option<String> {
    let objective = shared(configurations, |each| each.objective)?;
    Some(format!("Ranked by {}, best first.", objective.noun()))
}

/// Its label, and why it cannot win.
pub(super) fn flagged(configuration: &Configuration, keys: &[Key]) -> String {
    let flag = (configuration.flaw).map_or(String::new(), |flaw| format!(" ({flaw})"));
    label(configuration, keys) + &flag
}

/// Empty unless a deadline cut it short.
pub(super) fn progress(configuration: &Configuration) -> String {
    if configuration.is_cut_short() {
        let count = |metric| configuration.count(metric);
        done(count(Metric::Completed), count(Metric::Jobs))
    } else {
        String::new()
    }
}

pub(super) fn done(completed: f64, jobs: f64) -> String {
    let [completed, jobs] = [completed, jobs].map(|count| readable_number(count.round()));
    format!("{completed} of {jobs} done")
}

pub(super) fn hatching_remark(chart: &RowChart) -> Option<String> {
    let is_hatched = |row: &Row| matches!(row.mark, Mark::Bar { is_hatched, .. } if is_hatched);
    (chart.rows().any(is_hatched))
        .then(|| "A hatched bar was cut short by the deadline.".to_owned())
}
