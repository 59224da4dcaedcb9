//! The chart of `--group-by`: how long each group of jobs waits, or how much of it a deadline left done.

use std::{cmp::Reverse, collections::BTreeMap};

use hiersim_study::{
    analysis::Configuration,
    results::{GroupBy, JobGroup},
};

use super::{
    Charts, Ranking,
    bars::{MOST_BARS, Selection, done, flagged, hatching_remark},
    caption::Drawing,
    members,
};
use crate::plot::{Axis, Body, Figure, Mark, Row, RowChart, RowGroup};

const MOST_CONFIGURATIONS: usize = 3;

impl Charts<'_> {
    /// A bar for each group under each of a few configurations. `None` if the jobs were not grouped.
    pub(super) fn groups(&self, rankings: &[Ranking]) -> Option<Figure> {
        let by: GroupBy = self.results.manifest.group_by.as_ref()?.parse().ok()?;
        let Selection { shown, mut remarks } = self.select(rankings, MOST_CONFIGURATIONS, |_| 1);
        let shown = shown.concat();

        // By name: the first place that it has in a run, whether it is ever late, and the most jobs.
        let mut names: BTreeMap<&str, (usize, bool, u64)> = BTreeMap::new();
        let runs = shown.iter().flat_map(|configuration| &configuration.runs);
        for (place, group) in runs.flat_map(|run| run.groups.iter().enumerate()) {
            let (_, is_late, jobs) = names.entry(&group.name).or_insert((place, false, 0));
            (*is_late, *jobs) = (*is_late || group.unfinished > 0, group.jobs.max(*jobs));
        }
        // Waits are of the jobs that started, so the group that missed a deadline may have the best.
        let has_late = names.values().any(|&(_, is_late, _)| is_late);
        let (total, mut names) = (names.len(), Vec::from_iter(names));
        names.sort_by_key(|&(_, (_, is_late, jobs))| Reverse((is_late, jobs)));
        names.truncate(MOST_BARS / shown.len());
        names.sort_by_key(|&(_, (place, ..))| place);
        if names.len() < total {
            let (count, late) = (names.len(), if has_late { "are late, or " } else { "" });
            remarks.push(format!(
                "These {count} of {total} groups {late}have the most jobs."
            ));
        }

        let (keys, colours) = (self.keys_within(rankings), self.colours(&self.keys));
        let row = |configuration: &Configuration, name: &str, label: String| {
            let all = configuration.runs.iter().flat_map(|run| &run.groups);
            let samples = Vec::from_iter(all.filter(|group| group.name == name));
            let (mark, note) = if has_late {
                completed(&samples)
            } else {
                mean_wait(&samples)
            }?;
            let series = colours.of(configuration);
            Some(Row {
                label,
                series,
                mark,
                note,
            })
        };
        let names = names.into_iter().map(|(name, _)| name);
        let groups = if let [only] = shown[..] {
            let rows = names.filter_map(|name| row(only, name, group_name(by, name)));
            let (heading, rows) = (String::new(), rows.collect());
            vec![RowGroup { heading, rows }]
        } else {
            let group = |name| RowGroup {
                heading: group_name(by, name),
                rows: (shown.iter())
                    .filter_map(|each| row(each, name, flagged(each, &keys)))
                    .collect(),
            };
            names.map(group).collect()
        };
        let (chart, title, explanation) = if has_late {
            let axis = Axis::fraction("Its jobs that were completed (%)", 100.0);
            let chart = Some(RowChart { axis, groups }).filter(|chart| chart.rows().count() > 1);
            (
                chart?,
                "Jobs completed",
                "Of those that were submitted before the deadline.",
            )
        } else {
            let chart = Some(RowChart::new("Mean wait (s)", groups)).filter(RowChart::compares);
            (
                chart?,
                "Mean wait",
                "From submission to start, over the jobs that started.",
            )
        };
        remarks.extend(hatching_remark(&chart));
        let drawing = Drawing {
            body: Body::Rows(chart),
            subjects: members(rankings),
            remarks,
        };
        Some(self.figure(
            "groups",
            &format!("{title} by {by}"),
            drawing.explained(explanation),
        ))
    }
}

fn group_name(by: GroupBy, name: &str) -> String {
    match (by, name) {
        (GroupBy::Size, "1") => "1 core".to_owned(),
        (GroupBy::Size, _) => format!("{name} cores"),
        (_, "") => format!("no {by}"),
        _ => name.to_owned(),
    }
}

/// Over the seeds or windows that have a value.
fn mean(samples: &[&JobGroup], value: fn(&JobGroup) -> Option<f64>) -> Option<f64> {
    let values = Vec::from_iter(samples.iter().filter_map(|group| value(group)));
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

/// A mark and its note. `None` if there is no sample of the group.
fn mean_wait(samples: &[&JobGroup]) -> Option<(Mark, String)> {
    samples.first()?;
    Some(match mean(samples, |group| group.mean_wait_s) {
        Some(wait) => (Mark::bar(wait), String::new()),
        None => (Mark::Absent, "none started".to_owned()),
    })
}

/// Likewise.
fn completed(samples: &[&JobGroup]) -> Option<(Mark, String)> {
    let jobs = mean(samples, |group| Some(group.jobs as f64))?;
    let completed = mean(samples, |group| Some(group.completed as f64))?;
    let is_hatched = completed > 0.0 && samples.iter().any(|group| group.unfinished > 0);
    let note = if samples.iter().all(|group| group.mean_wait_s.is_none()) {
        "none started".to_owned()
    } else if completed < jobs {
        done(completed, jobs)
    } else {
        String::new()
    };
    let values = [100.0 * completed / jobs; 3];
    Some((Mark::Bar { values, is_hatched }, note))
}
