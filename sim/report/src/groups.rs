//! The chart of `--group-by`: how long each group of jobs waits.

use std::{cmp::Reverse, collections::BTreeMap};

use hiersim_study::{
    analysis::{Configuration, ranking::baseline, rankings},
    results::{GroupBy, Results, RunResult},
};

use super::{
    plot::{Axis, Body, Figure, Mark, RowChart},
    shortlist::{label, shortlist, telling_keys},
};

const MOST_ROWS: usize = 24;
const MOST_CONFIGURATIONS: usize = 3;

/// A bar for each group under each of a few configurations. `None` if the jobs were not grouped.
pub(super) fn figure(results: &Results) -> Option<Figure> {
    let by: GroupBy = results.manifest.group_by.as_ref()?.parse().ok()?;
    let (rankings, keys) = (rankings(results), telling_keys(results, true));
    let mut shown: Vec<&Configuration> = Vec::new();
    for (_, configurations) in &rankings {
        let most = MOST_CONFIGURATIONS / rankings.len();
        let places = shortlist(configurations.len(), baseline(configurations), most);
        shown.extend(places.map(|place| &configurations[place]));
    }
    shown.truncate(MOST_CONFIGURATIONS);

    // By name: the first place that it has in a run, and the most jobs.
    let mut groups: BTreeMap<&str, (usize, u64)> = BTreeMap::new();
    let runs = shown.iter().flat_map(|configuration| &configuration.runs);
    for (place, group) in runs.flat_map(|run| run.groups.iter().enumerate()) {
        let (_, jobs) = groups.entry(&group.name).or_insert((place, 0));
        *jobs = group.jobs.max(*jobs);
    }
    let (total, mut groups) = (groups.len(), Vec::from_iter(groups));
    groups.sort_by_key(|&(_, (_, jobs))| Reverse(jobs));
    groups.truncate(MOST_ROWS / shown.len().max(1));
    groups.sort_by_key(|&(_, (place, _))| place);

    let mut rows = Vec::new();
    for &(name, _) in &groups {
        let group = match (by, name) {
            (GroupBy::Size, "1") => "1 core".to_owned(),
            (GroupBy::Size, _) => format!("{name} cores"),
            (_, "") => format!("no {by}"),
            _ => name.to_owned(),
        };
        for (series, configuration) in shown.iter().enumerate() {
            let text = match shown.len() {
                1 => group.clone(),
                _ => format!("{group}: {}", label(configuration, &keys)),
            };
            rows.extend(mean_wait(configuration, name).map(|wait| (text, series, Mark::bar(wait))));
        }
    }
    let mut caption = "From submission to start, over the jobs that started.".to_owned();
    if shown
        .iter()
        .any(|configuration| configuration.runs.len() > 1)
    {
        caption += " Means over seeds.";
    }
    let configurations: usize = rankings
        .iter()
        .map(|(_, configurations)| configurations.len())
        .sum();
    if shown.len() < configurations {
        let count = shown.len();
        caption += &format!(
            " {count} of {configurations} configurations are shown: the best, and the baseline."
        );
    }
    if groups.len() < total {
        let count = groups.len();
        caption += &format!(" These {count} of {total} groups have the most jobs.");
    }
    (!rows.is_empty()).then(|| Figure {
        name: "groups".to_owned(),
        title: format!("Mean wait by {by}"),
        caption: caption + " groups.csv has more.",
        body: Body::Rows(RowChart {
            axis: Axis::linear("Mean wait (s)"),
            rows,
        }),
    })
}

/// Over the seeds in which a job of the group started.
fn mean_wait(configuration: &Configuration, name: &str) -> Option<f64> {
    let wait = |run: &&RunResult| (run.groups.iter().find(|group| group.name == name))?.mean_wait_s;
    let waits: Vec<f64> = configuration.runs.iter().filter_map(wait).collect();
    (!waits.is_empty()).then(|| waits.iter().sum::<f64>() / waits.len() as f64)
}
