//! Groups runs that differ only in their seed, and ranks the groups that did the same work.

use rustc_hash::FxHashMap;

use super::confidence::margin;
use crate::{
    results::{Column, Finished, Metric, Results},
    settings::{Key, Role, Setting},
};

/// Runs that agree in some settings.
pub(crate) struct Entrant<'a> {
    /// The values of those settings, in words.
    pub(crate) label: String,
    pub(crate) runs: Vec<&'a Finished>,
    /// From 1, and shared by a tie. `None` if it rejected jobs, or has not been ranked.
    pub(crate) rank: Option<usize>,
    pub(crate) is_tied: bool,
}

impl Entrant<'_> {
    pub(crate) fn values(&self, column: impl Column + Copy) -> impl Iterator<Item = f64> {
        self.runs
            .iter()
            .filter_map(move |run| run.row.number(column).or(run.timing.number(column)))
    }

    /// Of a column of `runs.csv` or `timing.csv`.
    pub(crate) fn mean(&self, column: impl Column + Copy) -> Option<f64> {
        let count = self.values(column).count();
        (count > 0).then(|| self.values(column).sum::<f64>() / count as f64)
    }

    /// Half the width of the 95% confidence interval of the mean. `None` with one seed.
    pub(crate) fn margin(&self, column: impl Column + Copy) -> Option<f64> {
        margin(&self.values(column).collect::<Vec<_>>())
    }

    /// One seed gives every shape the same jobs, so the makespans are compared seed by seed.
    fn is_within_noise_of(&self, other: &Entrant) -> bool {
        let by_seed: FxHashMap<&str, f64> = (other.runs.iter())
            .filter_map(|run| {
                Some((
                    run.row.text(Setting::Seed),
                    run.row.number(Metric::Makespan)?,
                ))
            })
            .collect();
        let gap = |run: &&Finished| {
            Some(run.row.number(Metric::Makespan)? - by_seed.get(run.row.text(Setting::Seed))?)
        };
        let gaps: Vec<f64> = self.runs.iter().filter_map(gap).collect();
        let mean = gaps.iter().sum::<f64>() / gaps.len() as f64;
        mean.abs() <= margin(&gaps).unwrap_or(0.0)
    }

    /// As a table shows it: `2`, `2=` for a tie, or `-`.
    pub(crate) fn place(&self) -> String {
        let tie = if self.is_tied { "=" } else { "" };
        self.rank
            .map_or("-".to_owned(), |rank| format!("{rank}{tie}"))
    }

    /// A shape that sheds jobs finishes early for the wrong reason.
    pub(crate) fn has_rejected(&self) -> bool {
        self.values(Metric::Rejected).any(|count| count > 0.0)
    }
}

/// Keeps the order in which groups first appear.
pub(crate) fn group<'a>(
    runs: impl IntoIterator<Item = &'a Finished>,
    keys: &[Key],
) -> Vec<Entrant<'a>> {
    let (mut groups, mut index_of): (Vec<Entrant>, FxHashMap<String, usize>) = Default::default();
    for run in runs {
        let index = *index_of
            .entry(describe(run, keys))
            .or_insert_with_key(|label| {
                groups.push(Entrant {
                    label: label.clone(),
                    runs: Vec::new(),
                    rank: None,
                    is_tied: false,
                });
                groups.len() - 1
            });
        groups[index].runs.push(run);
    }
    groups
}

/// The values that a run gives to some keys, in words.
pub(crate) fn describe(run: &Finished, keys: &[Key]) -> String {
    let mut keys: Vec<&Key> = keys.iter().collect();
    keys.sort_by_key(|&key| *key != Setting::Shape);
    let phrases: Vec<String> = keys
        .iter()
        .map(|key| key.describe(run.row.text(key)))
        .collect();
    phrases.join(", ")
}

/// One ranking for each problem, with its description. The shortest makespan comes first.
///
/// Where the number of jobs varies, only the largest is ranked: the others are there for the curve.
pub(crate) fn rankings(results: &Results) -> Vec<(String, Vec<Entrant<'_>>)> {
    let (varied, finished) = (&results.manifest.varied, &results.finished);
    let having = |role| varied.iter().filter(move |key| key.role() == role).cloned();
    let problem: Vec<Key> = having(Role::Problem).collect();
    let mut choices: Vec<Key> = having(Role::Choice)
        .filter(|key| *key != Setting::Shape)
        .collect();
    choices.push(Setting::Shape.into());
    let most_jobs = finished
        .iter()
        .filter_map(|run| run.row.number(Setting::Njobs))
        .reduce(f64::max);
    let largest = finished.iter().filter(|run| {
        !varied.contains(&Setting::Njobs.into()) || run.row.number(Setting::Njobs) == most_jobs
    });
    let contests = group(largest, &problem).into_iter();
    contests
        .map(|contest| (contest.label, rank(group(contest.runs, &choices), 0.0)))
        .collect()
}

/// Sorts entrants, and gives a rank to each that rejected no more jobs than are `excused`.
pub(crate) fn rank(mut entrants: Vec<Entrant>, excused: f64) -> Vec<Entrant> {
    let excess =
        |entrant: &Entrant| (entrant.mean(Metric::Rejected).unwrap_or(0.0) - excused).max(0.0);
    // Neither is negative, so their bits are in the order of their values.
    entrants.sort_by_cached_key(|entrant| {
        (
            excess(entrant).to_bits(),
            entrant.mean(Metric::Makespan).map(f64::to_bits),
        )
    });
    let mut leader = 0;
    for index in 0..entrants.partition_point(|entrant| excess(entrant) == 0.0) {
        if index > leader && entrants[index].is_within_noise_of(&entrants[leader]) {
            (entrants[index].is_tied, entrants[leader].is_tied) = (true, true);
        } else {
            leader = index;
        }
        entrants[index].rank = Some(leader + 1);
    }
    entrants
}
