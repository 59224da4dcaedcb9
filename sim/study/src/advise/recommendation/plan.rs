//! What to run in the allocation, and what that gives.

use hiersim_base::time::readable_time;
use hiersim_engine::{
    hierarchy::OwnChild,
    settings::{Key, Objective, Setting},
    workload::{CHAINS, ClassList},
};

use super::{counted, two_digits};
use crate::{
    advise::{
        Advice,
        candidate::{FLAT, Trial},
    },
    analysis::ranking::Flaw,
    results::Metric,
};

/// With fewer on each core, one long bundle can add a tenth to the makespan.
const FEW_BUNDLES: u64 = 8;

pub(super) fn lines(advice: &Advice, advised: &Trial) -> Vec<String> {
    let (best, row) = (advised.configuration(), &advised.runs[0].settings);
    let (figure, shape) = (figure(advised), row.get(Setting::Shape));
    let verb = if advice.unrunnable().is_empty() {
        "Run"
    } else {
        "The best is"
    };
    let bundles = match advised.bundle() {
        1 => String::new(),
        tasks => format!(", in bundles of {tasks} tasks"),
    };
    let against_flat = || against_flat(advice, advised);
    let mut lines = vec![match shape {
        FLAT if advice.tried() == 1 && !advice.has_converged && advised.candidate.is_baseline() => {
            format!("Flat gives {figure}, and there was no time to try a tree.")
        }
        FLAT if advised.candidate.is_baseline() => {
            format!("{verb} one flat instance{bundles}: {figure}.")
        }
        FLAT => {
            let order = if advice.is_reordered() {
                " in another order"
            } else {
                ""
            };
            format!(
                "{verb} one flat instance{order}{bundles}: {figure}{}.",
                against_flat()
            )
        }
        _ => {
            let routing = row.get(Setting::Routing);
            format!(
                "{verb} shape {shape} with {routing} routing{bundles}: {figure}{}.",
                against_flat()
            )
        }
    }];
    if advised.is_estimate {
        lines.push(
            "That is an estimate from a scaled-down run. No full run has confirmed it; a larger --budget would."
                .to_owned(),
        );
    }
    lines.extend(equal_times(advice, advised));
    lines.extend(own_children(shape));
    let order = ClassList::from(row.get(Setting::Order));
    if order.0 == [CHAINS] && advice.assumed.workload.has_dependencies() {
        lines.push(format!(
            "Finish each chain of tasks before beginning more (--order {order})."
        ));
    } else if !order.0.is_empty() {
        let classes = order.0.join(", then ");
        lines.push(format!(
            "Submit {classes}, then the rest (--order {order})."
        ));
    }
    if best.count(Metric::Unfinished) > 0.0 {
        let [unfinished, jobs] = [Metric::Unfinished, Metric::Jobs].map(|of| best.count(of).ceil());
        lines.push(format!(
            "It misses the deadline: {unfinished} of {jobs} jobs are unfinished."
        ));
    }
    lines.extend(losses(advice, advised));
    lines.extend(departure(advice, advised));
    lines
}

/// Its objective in words, with the time that it takes if that is to complete every job.
pub(super) fn figure(trial: &Trial) -> String {
    let configuration = trial.configuration();
    let objective = configuration.objective;
    let figure = objective.phrase(&objective.show(configuration.score())) + &configuration.scope();
    match configuration.standing().done_in_s {
        Some(makespan) => format!("{figure} in {}", readable_time(makespan)),
        None => figure,
    }
}

/// The jobs that end without being completed, and what can be done about them.
fn losses(advice: &Advice, advised: &Trial) -> Option<String> {
    let best = advised.configuration();
    let [killed, rejected, jobs] =
        [Metric::Killed, Metric::Rejected, Metric::Jobs].map(|of| best.count(of));
    let overruns = advice.census.overruns;
    let remedies = [
        (
            killed > 0.0 && overruns > 0,
            format!(" Raise the time limits of the {overruns} that run past them."),
        ),
        (
            killed > overruns as f64,
            " More --retries would run a failed job again.".to_owned(),
        ),
        (
            rejected > 0.0,
            " The warnings say why jobs are skipped.".to_owned(),
        ),
    ];
    let remedies = remedies.into_iter().filter(|(applies, _)| *applies);
    let remedies = String::from_iter(remedies.map(|(_, remedy)| remedy));
    let (lost, jobs) = ((killed + rejected).ceil(), jobs.ceil());
    (lost > 0.0).then(|| format!("{lost} of {jobs} jobs fail or are skipped.{remedies}"))
}

/// A list of commands has one estimate for all, which hides the tail that large bundles lengthen.
fn equal_times(advice: &Advice, advised: &Trial) -> Option<String> {
    let census = &advice.census;
    let is_guessed = census.runtime_s.deviation() < 1e-3 * census.runtime_s.mean();
    let rounds = census.jobs / (census.slots_on(advised.nodes()) * advised.bundle());
    (advised.candidate.bundle.is_some() && is_guessed && rounds < FEW_BUNDLES).then(|| {
        "Bundles this large suit tasks of equal length. If yours vary, give their run times or a smaller --bundle."
            .to_owned()
    })
}

/// Spells out a shape such as `macro=150+1x32`.
fn own_children(shape: &str) -> Option<String> {
    let (own, _) = OwnChild::split(shape).ok()?;
    let sentence = |child: &OwnChild| {
        let nodes = counted(child.nodes, "node");
        let share = child.part.map_or(nodes.clone(), |part| {
            let (cores, gpus) = (counted(part.cores, "core"), counted(part.gpus, "GPU"));
            format!("{cores} and {gpus} on each of {nodes}")
        });
        let classes = ClassList(child.classes.clone()).in_words();
        format!("One child is for {classes}, and has {share}. ")
    };
    let sentences: String = own.iter().map(sentence).collect();
    (!own.is_empty()).then(|| sentences + "The other jobs share the rest.")
}

fn against_flat(advice: &Advice, advised: &Trial) -> String {
    let Some(flat_trial) = advice.flat_trial() else {
        return ". There was no time to simulate flat".to_owned();
    };
    let (best, flat) = (advised.configuration(), flat_trial.configuration());
    let name = if advised.candidate.bundle.is_some() {
        "flat with no bundles"
    } else {
        "flat"
    };
    let about = if flat_trial.is_estimate {
        "an estimated "
    } else {
        ""
    };
    if flat.breaks_a_cap() && !best.breaks_a_cap() {
        return format!(", where {name} {}", Flaw::BreaksACap);
    }
    if flat.count(Metric::Unfinished) > 0.0 && best.count(Metric::Unfinished) == 0.0 {
        let undone = super::percent(flat.count(Metric::Unfinished) / flat.count(Metric::Jobs));
        return format!(", where {name} leaves {about}{undone} unfinished");
    }
    let goal = advice.goal;
    if goal.loses_more(flat_trial, advised) || goal.loses_more(advised, flat_trial) {
        let completed = flat.count(Metric::Completed).round();
        if best.objective == Objective::Completed || goal.saves_node_hours {
            return format!(", where {name} completes {completed}");
        }
    }
    let race = flat
        .standing()
        .done_in_s
        .filter(|_| best.standing().done_in_s.is_some());
    let flat_figure = race.map_or_else(|| best.objective.show(flat.score()), readable_time);
    let nominal = advice.goal.gain(advised, flat_trial);
    let (least, most) = advice.gains_over_flat.unwrap_or((nominal, nominal));
    let range = match [least, most].map(two_digits) {
        _ if !most.is_finite() => return format!(", where {name} gives {about}{flat_figure}"),
        [least, most] if least == most => String::new(),
        [least, most] => format!(", or {least} to {most} times at other costs"),
    };
    let quality = if race.is_some() || best.objective == Objective::Makespan {
        "fast"
    } else {
        "good"
    };
    let times = match two_digits(nominal) {
        one if one == "1" => String::new(),
        times => times + " times ",
    };
    format!(", about {times}as {quality} as {name} ({about}{flat_figure}){range}")
}

/// Marks advice that the launch script cannot run, and gives the figure of what it can.
fn departure(advice: &Advice, advised: &Trial) -> Option<String> {
    let row = &advised.runs[0].settings;
    let named = |setting| format!("{} {}", Key::from(setting).label(), row.get(setting));
    let unrunnable: Vec<String> = advice.unrunnable().into_iter().map(named).collect();
    let nearest = match &advice.runnable {
        Some(nearest) => format!(
            "The nearest that it can run is shape {}: {}. A search among what it can run may find better.",
            nearest.configuration().label,
            figure(nearest)
        ),
        None => "There was no time to simulate what it can run.".to_owned(),
    };
    let what = unrunnable.join(" or ");
    (!unrunnable.is_empty())
        .then(|| format!("Not runnable: the launch script cannot do {what}. {nearest}"))
}
