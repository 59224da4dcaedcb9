//! What a ranking judges its entrants by.

use hiersim_base::{
    input::named_enum,
    time::{readable_time, three_digits},
};

/// The result by which runs are ranked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objective {
    Makespan,
    MeanWait,
    P95Wait,
    /// The mean bounded slowdown.
    Slowdown,
    Completed,
}
named_enum!(Objective, "objective", {
    Makespan => "makespan",
    MeanWait => "mean-wait",
    P95Wait => "p95-wait",
    Slowdown => "slowdown",
    Completed => "completed",
});

impl Objective {
    #[doc(hidden)]
    pub fn is_higher_better(self) -> bool {
        self == Objective::Completed
    }

    /// Whether it measures how long jobs wait, and not how soon the work is done.
    #[doc(hidden)]
    pub fn is_of_waits(self) -> bool {
        !matches!(self, Objective::Makespan | Objective::Completed)
    }

    /// How many times as good `value` is as `other`. It is infinite if a time falls to zero.
    #[doc(hidden)]
    pub fn gain(self, value: f64, other: f64) -> f64 {
        if value == other {
            1.0
        } else if self.is_higher_better() {
            value / other
        } else {
            other / value
        }
    }

    /// As it stands in a sentence.
    #[doc(hidden)]
    pub fn noun(self) -> &'static str {
        match self {
            Objective::Makespan => "makespan",
            Objective::MeanWait => "mean wait",
            Objective::P95Wait => "95th-percentile wait",
            Objective::Slowdown => "mean bounded slowdown",
            Objective::Completed => "jobs completed",
        }
    }

    /// A value that has been shown, with what it is.
    #[doc(hidden)]
    pub fn phrase(self, shown: &str) -> String {
        match self {
            Objective::Makespan => shown.to_owned(),
            Objective::Completed => format!("{shown} {}", self.noun()),
            _ => format!("a {} of {shown}", self.noun()),
        }
    }

    /// For an axis, with the unit.
    #[doc(hidden)]
    pub fn label(self) -> String {
        let (first, rest) = self.noun().split_at(1);
        let unit = match self {
            Objective::Slowdown | Objective::Completed => "",
            _ => " (s)",
        };
        format!("{}{rest}{unit}", first.to_uppercase())
    }

    #[doc(hidden)]
    pub fn show(self, value: f64) -> String {
        match self {
            Objective::Completed => format!("{value:.0}"),
            Objective::Slowdown => three_digits(value),
            _ => readable_time(value),
        }
    }
}
