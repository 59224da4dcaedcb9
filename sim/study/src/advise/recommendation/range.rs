//! How far the figure may be off, and what that means for the deadline.

use hiersim_base::time::readable_time;

use super::{clock_time, percent, two_digits};
use crate::advise::{Advice, candidate::Trial, goal::MARGIN};

pub(super) fn lines(advice: &Advice, advised: &Trial) -> Vec<String> {
    let range = advice.assumed.cost_range();
    let scales = format!(
        "{} to {} times the assumed costs",
        two_digits(range.fastest),
        two_digits(range.slowest)
    );
    let cause = if range.is_from_site {
        format!("The measurements at your site allow {scales}.")
    } else {
        format!(
            "Other machines and versions of Flux have had {scales}; `hiersim measure` narrows that to yours."
        )
    };
    let mut lines = vec![match figures(advised) {
        Some([least, most]) if least == most => format!("Range: {least} throughout. {cause}"),
        Some([least, most]) => format!("Range: {least} to {most}. {cause}"),
        None => format!("Range: there was no time to work it out, so raise --budget. {cause}"),
    }];
    lines.extend(deadline(advice, advised));
    lines
}

/// The best and the worst. Slower costs can give a better schedule by chance, so either may be any.
fn figures(advised: &Trial) -> Option<[String; 2]> {
    let ends = advised.ends.as_ref()?;
    let trials = [&ends.fast, advised, &ends.slow];
    let all = trials.map(Trial::configuration);
    let times: Option<Vec<f64>> = all.iter().map(|it| it.standing().done_in_s).collect();
    let is_timed = times.is_some();
    let mut values = times.unwrap_or_else(|| all.iter().map(|it| it.score()).collect());
    values.sort_by(f64::total_cmp);
    let objective = all[0].objective;
    let show = |value| {
        if is_timed {
            readable_time(value)
        } else {
            objective.show(value)
        }
    };
    let marked = |value: f64, end: &Trial| {
        let is_marked = end.is_estimate && !advised.is_estimate;
        format!(
            "{}{}",
            if is_marked { "an estimated " } else { "" },
            show(value)
        )
    };
    let [low, high] = if objective.is_higher_better() && !is_timed {
        [&ends.slow, &ends.fast]
    } else {
        [&ends.fast, &ends.slow]
    };
    let (least, most) = (marked(values[0], low), marked(values[2], high));
    let noun = match objective.phrase("") {
        phrase if is_timed || phrase.is_empty() => String::new(),
        _ if objective.is_higher_better() => format!(" {}", objective.noun()),
        _ => format!(" for the {}", objective.noun()),
    };
    let tail = format!("{noun}{}", all[0].scope());
    Some([
        if least == most { least + &tail } else { least },
        most + &tail,
    ])
}

fn deadline(advice: &Advice, advised: &Trial) -> Option<String> {
    let (goal, deadline_s) = (advice.goal, advice.goal.deadline_s?);
    if goal.is_late(advised) {
        return None;
    }
    let spare = readable_time((deadline_s - advised.total_s()).max(0.0));
    let limit = clock_time(goal.limit_s?);
    if let Some(chain_s) = goal.unbroken_chain_s(advised) {
        let verdict = if chain_s > deadline_s {
            "misses"
        } else {
            "is within"
        };
        return Some(format!(
            "This run ends early because jobs fail. If none does, the longest chain alone takes {}, which {verdict} the deadline of {limit}.",
            readable_time(chain_s)
        ));
    }
    let has_lost = (advised.runs.iter()).any(|run| run.summary.killed + run.summary.rejected > 0);
    let subject = if has_lost {
        "Without the jobs that fail or are skipped, it"
    } else {
        "It"
    };
    let mut line = format!("{subject} meets the deadline of {limit} with {spare} to spare");
    if goal.risk(advised) > 0 {
        line += &format!(" (too little if tasks run {} long)", percent(MARGIN));
    }
    Some(
        line + match goal.holds_when_slow(advised) {
            Some(true) => ", and still does at the slow end.",
            Some(false) => {
                ". At the slow end it misses it, and no plan was found that is safer. --resume goes on from there."
            }
            None => ".",
        },
    )
}
