//! What to ask for, after the news that it will not be enough, if so.

use hiersim_base::time::{readable_time, three_digits};

use super::{clock_time, counted};
use crate::advise::{
    Advice,
    candidate::Trial,
    request::{Allocations, Request},
};

/// Empty for jobs that arrive over time with no deadline, as those are a centre's and no allocation's.
pub(super) fn lines(advice: &Advice, advised: &Trial) -> Vec<String> {
    if advice.goal.deadline_s.is_none() && !advice.census.come_at_once {
        return Vec::new();
    }
    let request = Request::of(advised, advice.goal);
    let (nodes, limit) = (
        counted(request.nodes, "node"),
        clock_time(request.time_limit_s),
    );
    let node_hours = three_digits(request.node_hours);
    let ask = format!("Ask for {nodes} for {limit}, which is {node_hours} node-hours");
    match advice.allocations {
        Some(allocations) => {
            let times = advice.goal.limit_s.zip(advice.goal.deadline_s);
            let early = match times.map(|(limit_s, end_s)| limit_s - end_s) {
                Some(early_s) if early_s > 0.0 => format!(
                    " The launch script stops {} before the limit.",
                    readable_time(early_s)
                ),
                _ => String::new(),
            };
            vec![
                shortfall(advice, advised, allocations),
                format!("{ask} each time.{early}"),
            ]
        }
        None => vec![format!(
            "{ask}. The run should use {} node-hours.",
            three_digits(advised.node_hours())
        )],
    }
}

fn shortfall(advice: &Advice, advised: &Trial, allocations: Allocations) -> String {
    let (census, deadline_s) = (&advice.census, advice.goal.deadline_s.unwrap_or_default());
    let work_s = census.core_seconds.mean() * census.jobs as f64;
    let is_certain = census.longest_s() > deadline_s
        || work_s > deadline_s * advice.assumed.machine.total("core") as f64;
    let opening = format!(
        "The work cannot finish by the deadline of {}{}",
        clock_time(advice.goal.limit_s.unwrap_or_default()),
        if is_certain {
            ""
        } else {
            " in any plan that was tried"
        }
    );
    let on = counted(advised.nodes(), "node");
    match allocations {
        Allocations::Counted(count) => {
            format!("{opening}: it takes {count} allocations of {on}, with --resume.")
        }
        Allocations::About(count) => {
            format!("{opening}: it takes about {count} allocations of {on}, with --resume.")
        }
        Allocations::Endless if census.longest_s() > deadline_s => format!(
            "{opening}, nor in any number of allocations with --resume: the longest task takes {}.",
            readable_time(census.longest_s())
        ),
        Allocations::Endless => format!(
            "{opening}, nor in any number of allocations with --resume: some task cannot start and end within one."
        ),
    }
}
