//! What the seeds, or the windows of a log, say of how sure a figure or a lead is.

use hiersim_engine::settings::{Key, Objective, Role, Setting};
use rustc_hash::FxHashMap;

use super::{Configuration, confidence::margin, grouping::group};
use crate::results::{Column, Results, RunResult};

/// By how much one configuration is better than another, sample by sample.
#[derive(Clone, Copy)]
pub struct Lead {
    /// Whose unit the others have.
    pub objective: Objective,
    /// Negative if it is worse.
    pub mean: f64,
    /// Half the width of the 95% interval of that mean. `None` if all samples agree.
    pub margin: Option<f64>,
}

impl<'a> Configuration<'a> {
    /// The seeds of one window share its jobs, so where there are windows, they are the samples.
    fn sampled_by(&self) -> Setting {
        let window = |run: &'a RunResult| run.settings.get(Setting::Windows);
        if (self.runs.iter()).any(|&run| window(run) != window(self.runs[0])) {
            Setting::Windows
        } else {
            Setting::Seed
        }
    }

    /// Each sample with the mean over its runs.
    fn samples(&self, value: impl Fn(&RunResult) -> Option<f64>) -> Vec<(&'a str, f64)> {
        let (by, mut sums) = (self.sampled_by(), Vec::new());
        let mut index_of: FxHashMap<&str, usize> = FxHashMap::default();
        for (run, value) in self.runs.iter().filter_map(|&run| Some((run, value(run)?))) {
            let name = run.settings.get(by);
            let index = *index_of.entry(name).or_insert(sums.len());
            match sums.get_mut(index) {
                Some((_, sum, count)) => (*sum, *count) = (*sum + value, *count + 1.0),
                None => sums.push((name, value, 1.0)),
            }
        }
        (sums
            .into_iter()
            .map(|(name, sum, count)| (name, sum / count)))
        .collect()
    }

    fn margin_of(&self, value: impl Fn(&RunResult) -> Option<f64>) -> Option<f64> {
        margin(&Vec::from_iter(self.samples(value).iter().map(|it| it.1)))
    }

    /// Half the width of the 95% confidence interval of the mean, over its seeds or windows. `None`
    /// with one of them, or if they change nothing.
    pub fn margin(&self, column: impl Into<Column> + Copy) -> Option<f64> {
        self.margin_of(|run| run.number(column))
    }

    /// As [`Configuration::margin`], for its score.
    pub fn score_margin(&self) -> Option<f64> {
        self.margin_of(|run| run.score(self.objective))
    }

    /// As in `3 seeds` or `12 windows`.
    #[doc(hidden)]
    pub fn samples_in_words(&self) -> String {
        let count = self.samples(|_| Some(0.0)).len();
        match self.sampled_by() {
            Setting::Windows => format!("{count} windows"),
            _ => format!("{count} seeds"),
        }
    }

    /// Whether it has several runs, and all gave the same results.
    #[doc(hidden)]
    pub fn has_only_copies(&self) -> bool {
        self.runs.len() > 1 && (self.runs.iter()).all(|run| run.summary == self.runs[0].summary)
    }

    /// A seed or a window gives every configuration the same jobs, so they are compared one by one.
    #[doc(hidden)]
    pub fn lead_over(&self, other: &Configuration) -> Lead {
        let objective = if self.standing().is_decided_by_time(other.standing()) {
            Objective::Makespan
        } else {
            self.objective
        };
        let value = |run: &RunResult| run.score(objective);
        let (own, theirs) = (self.samples(value), other.samples(value));
        let differences: Vec<f64> = match (&own[..], &theirs[..]) {
            // A run that no seed can change has none, and stands for them all.
            (&[("", own)], _) => theirs.iter().map(|(_, theirs)| own - theirs).collect(),
            (_, &[("", theirs)]) => own.iter().map(|(_, own)| own - theirs).collect(),
            _ => {
                let theirs = FxHashMap::from_iter(theirs.iter().copied());
                (own.iter()
                    .filter_map(|(name, own)| Some(own - theirs.get(name)?)))
                .collect()
            }
        };
        let excess = differences.iter().sum::<f64>() / differences.len() as f64;
        Lead {
            objective,
            mean: if objective.is_higher_better() {
                excess
            } else {
                -excess
            },
            margin: margin(&differences),
        }
    }

    /// Whether the interval of their difference holds zero. With no interval they must be equal.
    #[doc(hidden)]
    pub fn is_within_noise_of(&self, other: &Configuration) -> bool {
        let lead = self.lead_over(other);
        lead.mean.abs() <= lead.margin.unwrap_or(0.0)
    }
}

impl Results {
    /// What its means and intervals are over: `seeds` or `windows`. `None` if it has neither, or
    /// they change nothing.
    pub fn samples(&self) -> Option<&'static str> {
        let (sampled, others): (Vec<Key>, Vec<Key>) =
            (self.manifest.varied.iter().cloned()).partition(|key| key.role() == Role::Sample);
        if sampled.contains(&Setting::Windows.into()) {
            return Some("windows");
        }
        let differs = |it: &Configuration| it.runs.len() > 1 && !it.has_only_copies();
        (!sampled.is_empty() && group(&self.finished, &others).iter().any(differs))
            .then_some("seeds")
    }
}
