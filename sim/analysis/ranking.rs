//! Groups runs that differ only in their seed, and ranks the groups that did the same work.

use rustc_hash::FxHashMap;

use super::confidence::margin;
use crate::{
    results::{Column, Finished, Metric, Results},
    settings::{Key, Objective, Role, Setting},
    workload::ClassList,
};

/// Runs that agree in some settings.
pub(crate) struct Entrant<'a> {
    /// The values of those settings, in words.
    pub(crate) label: String,
    pub(crate) runs: Vec<&'a Finished>,
    pub(crate) objective: Objective,
    /// From 1, and shared by a tie. `None` if it rejected jobs that another ran, or has not been ranked.
    pub(crate) rank: Option<usize>,
    pub(crate) is_tied: bool,
}

impl<'a> Entrant<'a> {
    /// Of at least one run. It has no label and no rank.
    pub(crate) fn of(runs: impl IntoIterator<Item = &'a Finished>) -> Entrant<'a> {
        let runs = Vec::from_iter(runs);
        Entrant {
            label: String::new(),
            objective: Objective::of(&runs[0].row),
            runs,
            rank: None,
            is_tied: false,
        }
    }

    pub(crate) fn labelled_by(self, keys: &[Key]) -> Entrant<'a> {
        Entrant {
            label: describe(self.runs[0], keys),
            ..self
        }
    }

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

    fn scores(&self) -> Vec<f64> {
        let each = self
            .runs
            .iter()
            .filter_map(|run| self.objective.value(&run.row));
        each.collect()
    }

    /// The mean of its objective.
    pub(crate) fn score(&self) -> f64 {
        let scores = self.scores();
        scores.iter().sum::<f64>() / scores.len().max(1) as f64
    }

    /// As [`Entrant::margin`].
    pub(crate) fn score_margin(&self) -> Option<f64> {
        margin(&self.scores())
    }

    /// The mean of a count.
    pub(crate) fn count(&self, metric: Metric) -> f64 {
        self.mean(metric).unwrap_or(0.0)
    }

    /// As [`Entrant::count`], over the jobs that the objective counts.
    pub(crate) fn counted(&self, metric: Metric) -> f64 {
        self.count(self.runs[0].row.counted(metric))
    }

    /// The column of its score.
    pub(crate) fn metric(&self) -> Metric {
        self.runs[0].row.counted(self.objective.metric())
    }

    /// Whether its objective counts only some classes.
    pub(crate) fn is_limited(&self) -> bool {
        self.metric() != self.objective.metric()
    }

    /// To follow a score, as in ` for sim and task`. Empty if all jobs count.
    pub(crate) fn scope(&self) -> String {
        match ClassList::from(self.runs[0].row.text(Setting::ObjectiveClasses)).in_words() {
            classes if classes.is_empty() => classes,
            classes => format!(" for {classes}"),
        }
    }

    /// Jobs that were neither completed nor withdrawn by their user.
    fn lost(&self) -> f64 {
        let kept = self.count(Metric::Completed) + self.count(Metric::Cancelled);
        self.count(Metric::Jobs) - kept
    }

    /// One seed gives every entrant the same jobs, so they are compared seed by seed.
    fn is_within_noise_of(&self, other: &Entrant) -> bool {
        let value = |run: &Finished| self.objective.value(&run.row);
        let by_seed: FxHashMap<&str, f64> = (other.runs.iter())
            .filter_map(|run| Some((run.row.text(Setting::Seed), value(run)?)))
            .collect();
        let gap = |run: &&Finished| Some(value(run)? - by_seed.get(run.row.text(Setting::Seed))?);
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
        self.count(Metric::Rejected) > 0.0
    }
}

/// Keeps the order in which groups first appear.
pub(crate) fn group<'a>(
    runs: impl IntoIterator<Item = &'a Finished>,
    keys: &[Key],
) -> Vec<Entrant<'a>> {
    let (mut groups, mut index_of): (Vec<Entrant>, FxHashMap<String, usize>) = Default::default();
    for run in runs {
        let index = *index_of.entry(describe(run, keys)).or_insert(groups.len());
        match groups.get_mut(index) {
            Some(group) => group.runs.push(run),
            None => groups.push(Entrant::of([run]).labelled_by(keys)),
        }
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

/// One ranking for each problem, with its description. The best comes first.
///
/// Where the number of jobs varies, only the largest is ranked: the others are there for the curve.
pub(crate) fn rankings(results: &Results) -> Vec<(String, Vec<Entrant<'_>>)> {
    let njobs = |run: &Finished| run.row.number(Setting::Njobs);
    let most = results.finished.iter().filter_map(njobs).reduce(f64::max);
    let sizes_vary = results.manifest.varied.contains(&Setting::Njobs.into());
    let largest = (results.finished.iter()).filter(|run| !sizes_vary || njobs(run) == most);
    rank_each_problem(&results.manifest.varied, largest)
}

pub(crate) fn rankings_of_all_sizes(results: &Results) -> Vec<(String, Vec<Entrant<'_>>)> {
    rank_each_problem(&results.manifest.varied, &results.finished)
}

fn rank_each_problem<'a>(
    varied: &[Key],
    runs: impl IntoIterator<Item = &'a Finished>,
) -> Vec<(String, Vec<Entrant<'a>>)> {
    let having = |role| varied.iter().filter(move |key| key.role() == role).cloned();
    let problem: Vec<Key> = having(Role::Problem).collect();
    let mut choices: Vec<Key> = having(Role::Choice)
        .filter(|key| *key != Setting::Shape)
        .collect();
    choices.push(Setting::Shape.into());
    let contests = group(runs, &problem).into_iter();
    contests
        .map(|contest| (contest.label, rank(group(contest.runs, &choices))))
        .collect()
}

/// How far each entrant falls short of the others in doing the work, which counts before its
/// objective: the jobs that it rejects beyond the fewest, and then those that it loses in any way.
pub(crate) fn shortfalls(entrants: &[Entrant]) -> Vec<(f64, f64)> {
    let excess = |of: &dyn Fn(&Entrant) -> f64| -> Vec<f64> {
        let least = entrants.iter().map(of).fold(f64::INFINITY, f64::min);
        // Means of equal counts may differ in their last bits.
        entrants
            .iter()
            .map(|entrant| ((of(entrant) - least) * 1e6).round() / 1e6)
            .collect()
    };
    let rejected = excess(&|entrant| entrant.count(Metric::Rejected));
    let lost = excess(&|entrant| entrant.lost());
    let undone = excess(&|entrant| -entrant.count(Metric::Completed));
    // A slow entrant has jobs cancelled in its queue that a quick one starts and kills at their
    // limit. So a loss counts only as far as fewer jobs were completed too.
    let shortfall = |(at, entrant): (usize, &Entrant)| match entrant.objective {
        Objective::Completed => (rejected[at], 0.0),
        _ => (rejected[at], lost[at].min(undone[at])),
    };
    entrants.iter().enumerate().map(shortfall).collect()
}

/// Sorts the entrants of one problem, and gives a rank to each that rejected the fewest jobs.
pub(crate) fn rank(entrants: Vec<Entrant>) -> Vec<Entrant> {
    let mut ranked: Vec<_> = shortfalls(&entrants).into_iter().zip(entrants).collect();
    // None of these is negative, so their bits are in the order of their values.
    ranked.sort_by_cached_key(|((rejected, lost), entrant)| {
        let score = match entrant.objective.is_higher_better() {
            true => !entrant.score().to_bits(),
            false => entrant.score().to_bits(),
        };
        // Short waits all give a slowdown of 1, and many entrants may complete every job.
        let tie_break = match entrant.objective {
            Objective::Makespan => 0.0,
            Objective::Completed => entrant.count(Metric::Makespan),
            _ => entrant.count(Metric::MeanWait),
        };
        (
            rejected.to_bits(),
            lost.to_bits(),
            score,
            tie_break.to_bits(),
        )
    });
    let (shortfalls, mut entrants): (Vec<_>, Vec<_>) = ranked.into_iter().unzip();
    let mut leader = 0;
    for index in 0..entrants.len() {
        let is_tied = index > leader
            && shortfalls[index] == shortfalls[leader]
            && entrants[index].is_within_noise_of(&entrants[leader]);
        let is_ranked = shortfalls[index].0 == 0.0;
        leader = if is_tied { leader } else { index };
        entrants[index].rank = is_ranked.then_some(leader + 1);
        (entrants[index].is_tied, entrants[leader].is_tied) =
            (is_ranked && is_tied, is_ranked && is_tied);
    }
    entrants
}
