//! The runs of one set-up, and how far they agree.

use std::collections::BTreeMap;

use statrs::statistics::Statistics;

use super::{Evidence, Experiment, Measure, Trial, median};

/// Quiet runs of one set-up have a standard deviation of 11%, so this is no accident.
const WIDEST_STEADY: f64 = 2.0;

#[derive(Default)]
pub(crate) struct Repeats {
    /// Those that the host was too busy for count only while there is no other.
    is_quiet: bool,
    count: usize,
    seconds: BTreeMap<Measure, Vec<f64>>,
}

impl Repeats {
    pub(crate) fn add(&mut self, is_quiet: bool, measured: Vec<(Measure, f64)>) {
        if is_quiet && !self.is_quiet {
            *self = Repeats {
                is_quiet,
                ..Repeats::default()
            };
        }
        if is_quiet == self.is_quiet {
            self.count += 1;
            for (measure, seconds) in measured {
                self.seconds.entry(measure).or_default().push(seconds);
            }
        }
    }

    /// The runs that count.
    pub(crate) fn count(&self) -> usize {
        self.count
    }

    /// Adds their medians as a trial, with any doubt about them.
    pub(crate) fn conclude(self, name: String, experiment: Experiment, evidence: &mut Evidence) {
        let is_unsteady = |(measure, all): (&Measure, &Vec<f64>)| {
            measure.is_whole() && Statistics::max(all) > WIDEST_STEADY * Statistics::min(all)
        };
        if !self.is_quiet {
            evidence.busy.push(name.clone());
        } else if self.seconds.iter().any(is_unsteady) {
            evidence.unsteady.push(name.clone());
        }
        let all = || self.seconds.iter();
        let spread = |all: &[f64]| all.iter().map(|&seconds| libm::log(seconds)).std_dev();
        evidence.trials.push(Trial {
            name,
            experiment,
            measured: all()
                .map(|(&measure, all)| (measure, median(all)))
                .collect(),
            spreads: (all().filter(|(_, all)| all.len() > 1))
                .map(|(&measure, all)| (measure, spread(all)))
                .collect(),
        });
    }
}

impl Evidence {
    /// What makes the measurements a poor guide to other runs at the same site.
    pub fn doubts(&self) -> Vec<String> {
        let among = |names: &[String]| match names {
            [] => None,
            [name] => Some(format!("`{name}`")),
            [name, others @ ..] => Some(format!("`{name}` and {} other set-ups", others.len())),
        };
        let busy = among(&self.busy).map(|names| {
            format!("the host was busy with other work during every run of {names}, so the costs may be several times too high; measure again on idle nodes")
        });
        let unsteady = among(&self.unsteady).map(|names| {
            format!("the runs of {names} differ by more than a factor of {WIDEST_STEADY}; measure again on idle nodes")
        });
        busy.into_iter().chain(unsteady).collect()
    }
}
