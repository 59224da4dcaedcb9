//! The chart of `--group-by`: how long each group of jobs waits.

use std::{cmp::Reverse, collections::BTreeMap};

use hiersim_study::{
    analysis::{Entrant, ranking::baseline, rankings},
    results::{Finished, GroupBy, Results},
};

use super::{
    plot::{Axis, Body, Figure, Mark, RowChart},
    shortlist::{label, shortlist, telling_keys},
};

const MOST_ROWS: usize = 24;
const MOST_ENTRANTS: usize = 3;

/// A bar for each group under each of a few entrants. `None` if the jobs were not grouped.
pub(super) fn figure(results: &Results) -> Option<Figure> {
    let by: GroupBy = results.manifest.group_by.as_ref()?.parse().ok()?;
    let (rankings, keys) = (rankings(results), telling_keys(results, true));
    let mut shown: Vec<&Entrant> = Vec::new();
    for (_, entrants) in &rankings {
        let most = MOST_ENTRANTS / rankings.len();
        let places = shortlist(entrants.len(), baseline(entrants), most);
        shown.extend(places.map(|place| &entrants[place]));
    }
    shown.truncate(MOST_ENTRANTS);

    // By name: the first place that it has in a run, and the most jobs.
    let mut groups: BTreeMap<&str, (usize, u64)> = BTreeMap::new();
    let runs = shown.iter().flat_map(|entrant| &entrant.runs);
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
        for (series, entrant) in shown.iter().enumerate() {
            let text = match shown.len() {
                1 => group.clone(),
                _ => format!("{group}: {}", label(entrant, &keys)),
            };
            rows.extend(mean_wait(entrant, name).map(|wait| (text, series, Mark::bar(wait))));
        }
    }
    let mut caption = "From submission to start, over the jobs that started.".to_owned();
    if shown.iter().any(|entrant| entrant.runs.len() > 1) {
        caption += " Means over seeds.";
    }
    let entrants: usize = rankings.iter().map(|(_, entrants)| entrants.len()).sum();
    if shown.len() < entrants {
        let count = shown.len();
        caption +=
            &format!(" {count} of {entrants} entrants are shown: the best, and the baseline.");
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
fn mean_wait(entrant: &Entrant, name: &str) -> Option<f64> {
    let wait = |run: &&Finished| (run.groups.iter().find(|group| group.name == name))?.mean_wait_s;
    let waits: Vec<f64> = entrant.runs.iter().filter_map(wait).collect();
    (!waits.is_empty()).then(|| waits.iter().sum::<f64>() / waits.len() as f64)
}
