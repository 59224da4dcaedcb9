//! Groups runs that differ only in their seed or window, and ranks the groups that did the same work.

use std::fmt;

use hiersim_engine::{
    settings::{Key, Objective, Role, Setting},
    workload::ClassList,
};
use rustc_hash::FxHashMap;

pub use super::grouping::{describe, group, split};
use crate::results::{Column, Metric, Results, RunResult};

/// Runs that agree in some settings. In a ranking, they are those that differ only in their
/// seed or their window of a log.
pub struct Configuration<'a> {
    /// The values of those settings, in words.
    pub label: String,
    /// At least one.
    pub runs: Vec<&'a RunResult>,
    /// What it is judged by.
    pub objective: Objective,
    /// From 1, and shared by a tie. `None` if it has a flaw, or has not been ranked.
    pub rank: Option<usize>,
    /// Whether the noise of the samples hides its difference from a neighbour.
    pub is_tied: bool,
    /// Why it has no rank.
    pub flaw: Option<Flaw>,
    /// The values that set it apart, where its first run stands for all values.
    pub(super) shared: Vec<(Key, &'a str)>,
}

/// What keeps a configuration from winning, where a rival is free of it.
#[derive(Clone, Copy, PartialEq)]
pub enum Flaw {
    /// It draws more power or bandwidth than a pool has.
    BreaksACap,
    /// It rejects more jobs.
    RejectsJobs,
}

impl fmt::Display for Flaw {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Flaw::BreaksACap => "breaks a cap",
            Flaw::RejectsJobs => "rejects jobs",
        })
    }
}

/// How far a configuration falls short of its rivals in doing the work, which counts before its objective.
#[derive(Clone, Copy, PartialEq)]
pub struct Shortfall {
    breaks_a_cap: bool,
    /// Jobs, beyond the fewest.
    rejected: f64,
    /// Likewise, in any way.
    pub lost: f64,
}

/// What one configuration is compared with another by.
#[derive(Clone, Copy)]
pub struct Standing {
    objective: Objective,
    score: f64,
    /// The makespan, if it is judged by the jobs that it completes and leaves none unfinished.
    pub done_in_s: Option<f64>,
}

impl Standing {
    /// Where both have done the same work in time, only their makespans can tell them apart.
    pub fn is_decided_by_time(self, other: Standing) -> bool {
        self.score == other.score && self.done_in_s.is_some() && other.done_in_s.is_some()
    }

    /// As [`Objective::gain`].
    pub fn gain_over(self, other: Standing) -> f64 {
        match (self.done_in_s, other.done_in_s) {
            (Some(own), Some(theirs)) if self.is_decided_by_time(other) => {
                Objective::Makespan.gain(own, theirs)
            }
            _ => self.objective.gain(self.score, other.score),
        }
    }
}

impl<'a> Configuration<'a> {
    /// Of at least one run. It has no label and no rank.
    pub fn of(runs: impl IntoIterator<Item = &'a RunResult>) -> Configuration<'a> {
        let runs = Vec::from_iter(runs);
        Configuration {
            label: String::new(),
            objective: runs[0].objective(),
            runs,
            rank: None,
            is_tied: false,
            flaw: None,
            shared: Vec::new(),
        }
    }

    pub(crate) fn labelled_by(self, keys: &[Key]) -> Configuration<'a> {
        Configuration {
            label: self.describe(keys),
            ..self
        }
    }

    pub(crate) fn values(&self, column: impl Into<Column> + Copy) -> impl Iterator<Item = f64> {
        self.runs.iter().filter_map(move |run| run.number(column))
    }

    /// The mean over its runs of a column of `runs.csv` or `timing.csv`. `None` if none has a value.
    pub fn mean(&self, column: impl Into<Column> + Copy) -> Option<f64> {
        let count = self.values(column).count();
        (count > 0).then(|| self.values(column).sum::<f64>() / count as f64)
    }

    fn scores(&self) -> Vec<f64> {
        let each = self.runs.iter().filter_map(|run| run.score(self.objective));
        each.collect()
    }

    /// The mean of its objective.
    pub fn score(&self) -> f64 {
        let scores = self.scores();
        scores.iter().sum::<f64>() / scores.len().max(1) as f64
    }

    /// Whether a deadline left jobs unfinished in any of its runs. Its makespan is then only the deadline.
    pub fn is_cut_short(&self) -> bool {
        self.count(Metric::Unfinished) > 0.0
    }

    /// Whether no deadline cut off a job that its objective counts.
    #[doc(hidden)]
    pub fn is_done(&self) -> bool {
        let ended = self.counted(Metric::Completed) + self.counted(Metric::Rejected);
        !self.is_cut_short() || ended == self.counted(Metric::Jobs)
    }

    #[doc(hidden)]
    pub fn standing(&self) -> Standing {
        Standing {
            objective: self.objective,
            score: self.score(),
            done_in_s: (self.objective == Objective::Completed && self.is_done())
                .then(|| self.counted(Metric::Makespan)),
        }
    }

    /// The mean of a count.
    pub fn count(&self, metric: Metric) -> f64 {
        self.mean(metric).unwrap_or(0.0)
    }

    /// As [`Configuration::count`], over the jobs that the objective counts.
    #[doc(hidden)]
    pub fn counted(&self, metric: Metric) -> f64 {
        self.count(self.runs[0].counted(metric))
    }

    /// The column of its score.
    #[doc(hidden)]
    pub fn metric(&self) -> Metric {
        self.runs[0].counted(Metric::of(self.objective))
    }

    /// Whether its objective counts only some classes.
    pub fn is_limited(&self) -> bool {
        self.metric() != Metric::of(self.objective)
    }

    /// To follow a score, as in ` for sim and task`. Empty if all jobs count.
    #[doc(hidden)]
    pub fn scope(&self) -> String {
        match ClassList::from(self.runs[0].settings.get(Setting::ObjectiveClasses)).in_words() {
            classes if classes.is_empty() => classes,
            classes => format!(" for {classes}"),
        }
    }

    /// Jobs that were neither completed nor withdrawn by their user.
    pub(super) fn lost(&self) -> f64 {
        let kept = self.count(Metric::Completed) + self.count(Metric::Cancelled);
        self.count(Metric::Jobs) - kept
    }

    /// As a table shows it: `2`, `2=` for a tie, or `-`.
    #[doc(hidden)]
    pub fn place(&self) -> String {
        let tie = if self.is_tied { "=" } else { "" };
        self.rank
            .map_or("-".to_owned(), |rank| format!("{rank}{tie}"))
    }

    /// Whether it is one instance with no children.
    pub fn is_flat(&self) -> bool {
        self.mean(Metric::Levels) == Some(1.0)
    }

    /// A shape that sheds jobs finishes early for the wrong reason.
    pub(crate) fn has_rejected(&self) -> bool {
        self.count(Metric::Rejected) > 0.0
    }

    /// Whether any of its runs drew more power or bandwidth than there is. Nothing slows such a run.
    pub fn breaks_a_cap(&self) -> bool {
        self.values(Metric::PeakPoolLoad).any(|load| load > 1.0)
    }
}

/// The index of the configuration that the others are measured against. Where flat competes with trees,
/// it is the best flat one. Otherwise it is the one that the sweep lists first.
pub fn baseline(configurations: &[Configuration]) -> usize {
    let is_flat = |configuration: &Configuration| configuration.is_flat();
    let flat = configurations.iter().position(is_flat);
    let first = (0..configurations.len()).min_by_key(|&index| configurations[index].runs[0].run);
    let baseline = flat
        .filter(|_| !configurations.iter().all(is_flat))
        .or(first);
    baseline.unwrap_or(0)
}

/// One ranking for each scenario, with its description. The best comes first.
///
/// Where the number of jobs varies, only the largest is ranked: the others are there for the curve.
pub fn rankings(results: &Results) -> Vec<(String, Vec<Configuration<'_>>)> {
    let njobs = |run: &RunResult| run.number(Setting::Njobs);
    let most = results.finished.iter().filter_map(njobs).reduce(f64::max);
    let sizes_vary = results.manifest.varied.contains(&Setting::Njobs.into());
    let largest = (results.finished.iter()).filter(|run| !sizes_vary || njobs(run) == most);
    rank_each_scenario(&results.manifest.varied, largest)
}

pub fn rankings_of_all_sizes(results: &Results) -> Vec<(String, Vec<Configuration<'_>>)> {
    rank_each_scenario(&results.manifest.varied, &results.finished)
}

fn rank_each_scenario<'a>(
    varied: &[Key],
    runs: impl IntoIterator<Item = &'a RunResult>,
) -> Vec<(String, Vec<Configuration<'a>>)> {
    let having = |role| varied.iter().filter(move |key| key.role() == role).cloned();
    let scenario: Vec<Key> = having(Role::Scenario).collect();
    let mut choices: Vec<Key> = having(Role::Choice)
        .filter(|key| *key != Setting::Shape)
        .collect();
    choices.push(Setting::Shape.into());
    let rank_one = |ranking: Configuration<'a>| {
        let mut configurations = group(ranking.runs.iter().copied(), &choices);
        for configuration in &mut configurations {
            configuration.share_values(&scenario, |key| ranking.value(key));
        }
        (ranking.label, rank(configurations))
    };
    split(runs, &scenario).into_iter().map(rank_one).collect()
}

/// For each configuration: whether it breaks a cap that a rival keeps. Shedding work is no way to keep
/// one, so that rival must reject no more jobs than any other that heeds the same pools.
fn beaten_on_caps(configurations: &[Configuration]) -> Vec<bool> {
    let mut breaks_a_cap = Vec::from_iter(configurations.iter().map(Configuration::breaks_a_cap));
    if !breaks_a_cap.contains(&true) {
        return breaks_a_cap;
    }
    let mut fewest_rejected: FxHashMap<&str, f64> = FxHashMap::default();
    let work = configurations.iter().map(|configuration| {
        let heeded = configuration.runs[0].settings.get(Setting::MatchSubsystems);
        (heeded, configuration.count(Metric::Rejected))
    });
    for (heeded, rejected) in work.clone() {
        let fewest = fewest_rejected.entry(heeded).or_insert(rejected);
        *fewest = fewest.min(rejected);
    }
    let is_kept = (work.zip(&breaks_a_cap))
        .any(|((heeded, rejected), &breaks)| !breaks && rejected <= fewest_rejected[heeded]);
    if !is_kept {
        breaks_a_cap.fill(false);
    }
    breaks_a_cap
}

/// For each configuration. Those that keep every cap set the measure, if there are any.
pub fn shortfalls(configurations: &[Configuration]) -> Vec<Shortfall> {
    let breaks_a_cap = beaten_on_caps(configurations);
    let excess = |of: &dyn Fn(&Configuration) -> f64| -> Vec<f64> {
        let all = configurations.iter().zip(&breaks_a_cap);
        let lawful = all
            .filter(|&(_, &breaks)| !breaks)
            .map(|(configuration, _)| of(configuration));
        let least = lawful.fold(f64::INFINITY, f64::min);
        // Means of equal counts may differ in their last bits.
        let excess = |configuration: &Configuration| {
            ((of(configuration).max(least) - least) * 1e6).round() / 1e6
        };
        configurations.iter().map(excess).collect()
    };
    let rejected = excess(&|configuration| configuration.count(Metric::Rejected));
    let lost = excess(&|configuration| configuration.lost());
    let undone = excess(&|configuration| -configuration.count(Metric::Completed));
    // A slow configuration has jobs cancelled in its queue that a quick one starts and kills at their
    // limit. So a loss counts only as far as fewer jobs were completed too.
    let shortfall = |(at, configuration): (usize, &Configuration)| Shortfall {
        breaks_a_cap: breaks_a_cap[at],
        rejected: rejected[at],
        lost: match configuration.objective {
            Objective::Completed => 0.0,
            _ => lost[at].min(undone[at]),
        },
    };
    configurations.iter().enumerate().map(shortfall).collect()
}

/// Sorts the configurations of one scenario, and gives a rank to each that has no flaw.
pub(crate) fn rank(configurations: Vec<Configuration>) -> Vec<Configuration> {
    let mut ranked: Vec<_> = shortfalls(&configurations)
        .into_iter()
        .zip(configurations)
        .collect();
    // None of these is negative, so their bits are in the order of their values.
    ranked.sort_by_cached_key(|(shortfall, configuration)| {
        let score = if configuration.objective.is_higher_better() {
            !configuration.score().to_bits()
        } else {
            configuration.score().to_bits()
        };
        // Short waits all give a slowdown of 1, and many configurations may complete every job.
        let tie_break = match configuration.objective {
            Objective::Makespan => 0.0,
            Objective::Completed => configuration.counted(Metric::Makespan),
            _ => configuration.count(Metric::MeanWait),
        };
        (
            shortfall.breaks_a_cap,
            shortfall.rejected.to_bits(),
            shortfall.lost.to_bits(),
            score,
            tie_break.to_bits(),
        )
    });
    let (shortfalls, mut configurations): (Vec<_>, Vec<_>) = ranked.into_iter().unzip();
    let mut leader = 0;
    for index in 0..configurations.len() {
        let is_tied = index > leader
            && shortfalls[index] == shortfalls[leader]
            && configurations[index].is_within_noise_of(&configurations[leader]);
        configurations[index].flaw = match shortfalls[index] {
            shortfall if shortfall.breaks_a_cap => Some(Flaw::BreaksACap),
            shortfall => (shortfall.rejected > 0.0).then_some(Flaw::RejectsJobs),
        };
        let is_ranked = configurations[index].flaw.is_none();
        leader = if is_tied { leader } else { index };
        configurations[index].rank = is_ranked.then_some(leader + 1);
        (
            configurations[index].is_tied,
            configurations[leader].is_tied,
        ) = (is_ranked && is_tied, is_ranked && is_tied);
    }
    configurations
}
