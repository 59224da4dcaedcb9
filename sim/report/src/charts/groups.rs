//! The chart of `--group-by`: how long each group of jobs waits.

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
use crate::plot::{Body, Figure, Mark, Row, RowChart, RowGroup};

const MOST_CONFIGURATIONS: usize = 3;

impl Charts<'_> {
    /// A bar for each group under each of a few configurations. `None` if the jobs were not grouped.
    pub(super) fn groups(&self, rankings: &[Ranking]) -> Option<Figure> {
        let by: GroupBy = self.results.manifest.group_by.as_ref()?.parse().ok()?;
        let Selection { shown, mut remarks } = self.select(rankings, MOST_CONFIGURATIONS, |_| 1);
        let shown = shown.concat();

        // By name: the first place that it has in a run, and the most jobs.
        let mut names: BTreeMap<&str, (usize, u64)> = BTreeMap::new();
        let runs = shown.iter().flat_map(|configuration| &configuration.runs);
        for (place, group) in runs.flat_map(|run| run.groups.iter().enumerate()) {
            let (_, jobs) = names.entry(&group.name).or_insert((place, 0));
            *jobs = group.jobs.max(*jobs);
        }
        let (total, mut names) = (names.len(), Vec::from_iter(names));
        names.sort_by_key(|&(_, (_, jobs))| Reverse(jobs));
        names.truncate(MOST_BARS / shown.len());
        names.sort_by_key(|&(_, (place, _))| place);
        if names.len() < total {
            let count = names.len();
            remarks.push(format!(
                "These {count} of {total} groups have the most jobs."
            ));
        }

        let (keys, colours) = (self.keys_within(rankings), self.colours(&self.keys));
        let row = |configuration: &Configuration, name: &str, label: String| {
            let (mark, note) = mean_wait(configuration, name)?;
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
        let chart = Some(RowChart::new("Mean wait (s)", groups)).filter(RowChart::compares)?;
        remarks.extend(hatching_remark(&chart));
        let drawing = Drawing {
            body: Body::Rows(chart),
            subjects: members(rankings),
            remarks,
        };
        let drawing = drawing.explained("From submission to start, over the jobs that started.");
        Some(self.figure("groups", &format!("Mean wait by {by}"), drawing))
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

/// Over the samples in which a job of the group started, with a note on those left undone. `None` if
/// it has no such group.
fn mean_wait(configuration: &Configuration, name: &str) -> Option<(Mark, String)> {
    let all = configuration.runs.iter().flat_map(|run| &run.groups);
    let samples = Vec::from_iter(all.filter(|group| group.name == name));
    let mean = |value: fn(&JobGroup) -> Option<f64>| {
        let values = Vec::from_iter(samples.iter().filter_map(|group| value(group)));
        (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
    };
    let jobs = mean(|group| Some(group.jobs as f64))?;
    let Some(wait) = mean(|group| group.mean_wait_s) else {
        return Some((Mark::Absent, "none started".to_owned()));
    };
    let (values, is_hatched) = ([wait; 3], samples.iter().any(|group| group.unfinished > 0));
    let note = is_hatched.then(|| mean(|group| Some(group.completed as f64)));
    let note = note.flatten().map(|completed| done(completed, jobs));
    Some((Mark::Bar { values, is_hatched }, note.unwrap_or_default()))
}
