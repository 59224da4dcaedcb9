//! What a ranking judges its entrants by.

use crate::input::named_enum;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Objective {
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
