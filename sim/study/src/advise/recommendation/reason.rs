//! Why this plan, and what holds it back.

use hiersim_base::time::{readable_time, three_digits};

use super::{counted, percent, plan::figure};
use crate::{
    advise::{Advice, candidate::Trial, choice},
    analysis::{Configuration, bottleneck, bottleneck_name},
    results::Metric,
};

pub(super) fn lines(advice: &Advice, advised: &Trial) -> Vec<String> {
    let mut lines = vec![format!(
        "Why: {}{}",
        merit(advice, advised),
        regret(advice, advised)
    )];
    let best = advised.configuration();
    if !best.objective.is_of_waits() && !advice.goal.is_late(advised) {
        let bound = readable_time(best.counted(Metric::LowerBound));
        lines.push(match advice.above_lower_bound() {
            Some(excess) => format!(
                "The makespan is {} above its lower bound of {bound}.",
                percent(excess)
            ),
            None => "The jobs take no time, so all of the makespan is overhead.".to_owned(),
        });
    }
    let explained = Configuration::of(&advice.explained);
    lines.push(if advised.is_estimate {
        format!(
            "The bottleneck seems to be {}.",
            bottleneck_name(&explained)
        )
    } else {
        bottleneck(&explained)
    });
    if advice.has_cut_reruns_short {
        lines.push(
            "The budget left no time for the reruns. Raise --budget, or give --max-runs.".into(),
        );
    }
    lines
}

fn merit(advice: &Advice, advised: &Trial) -> String {
    let (goal, tried) = (advice.goal, counted(advice.tried() as u64, "plan"));
    let (first, configuration) = goal.ranked(&advice.trials).swap_remove(0);
    let loss = goal.gain(first, advised) - 1.0;
    let saves = goal.saves_node_hours && !goal.is_late(advised);
    if loss <= 0.0 || std::ptr::eq(first, advised) {
        let work = advice.census.node_seconds.mean() * advice.census.jobs as f64 / 3600.0;
        return if saves {
            let work = three_digits(work);
            format!(
                "of {tried} tried, none is as safe on fewer node-hours. The tasks themselves take {work} node-hours."
            )
        } else {
            format!("of {tried} tried, none is better.")
        };
    }
    let excuse = match [first, advised].map(|trial| goal.holds_when_slow(trial)) {
        [Some(false), Some(true)] => "it misses the deadline at the slow end",
        _ if first.is_estimate && !advised.is_estimate => "that is only an estimate",
        _ if choice::gain_when_slow(advised, first, goal) > Some(1.0 + choice::AS_GOOD) => {
            "this one does better at the slow end"
        }
        _ if advice.is_simpler => "this one is simpler",
        _ => "this one is safer",
    };
    let (label, loss) = (configuration.label, percent(loss));
    let (rival, quality) = if saves {
        (
            format!("{label} on {}", counted(first.nodes(), "node")),
            "cheaper",
        )
    } else {
        (label, "better")
    };
    format!(
        "of {tried} tried, shape {rival} is {loss} {quality} at the assumed costs, but {excuse}."
    )
}

/// Names a finalist that is far better at the slow end, and else bounds what any could gain.
fn regret(advice: &Advice, advised: &Trial) -> String {
    let gains = choice::tested(&advice.trials, advice.goal).into_iter();
    let gains =
        gains.filter_map(|it| Some((it, choice::gain_when_slow(it, advised, advice.goal)?)));
    let safest = gains
        .filter(|&(_, gain)| gain >= choice::FAR_SAFER)
        .max_by(|a, b| a.1.total_cmp(&b.1));
    if let Some((safer, ends)) = safest.and_then(|(it, _)| Some((it, it.ends.as_ref()?))) {
        return format!(
            " If your Flux may be slow, shape {} on {} is safer: it gives {}, and {} at the slow end.",
            safer.configuration().label,
            counted(safer.nodes(), "node"),
            figure(safer),
            figure(&ends.slow),
        );
    }
    match advice.regret {
        Some(most @ 0.01..) => format!(
            " At either end of the range, none of the best few is over {} better.",
            percent(most)
        ),
        Some(_) => {
            " At either end of the range, none of the best few is even 1% better.".to_owned()
        }
        None => String::new(),
    }
}
