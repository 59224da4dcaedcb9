//! What `hiersim advise` prints for people.

use hiersim_base::time::readable_time;
use hiersim_engine::{
    cost::{Client, Clients, CostProfile},
    hierarchy::OwnChild,
    settings::{Key, Objective, Setting, WideJobs},
    workload::ClassList,
};
use hiersim_study::{
    advise::Advice,
    analysis::{Configuration, bottleneck, ranking::Flaw},
    results::Metric,
};

use super::ranking_table::ranking_table;

pub(super) fn text(advice: &Advice) -> String {
    let ranking = advice.ranking();
    let mut lines = match ranking.iter().find(|(_, is_advised)| *is_advised) {
        Some((best, _)) => reasons(advice, best, &ranking[0].0),
        None => vec!["Run one flat instance. Every tree that was tried rejects jobs, and there was no time to simulate flat to its end.".to_owned()],
    };
    lines.extend(assumptions(advice));
    let places = ranking.into_iter().enumerate();
    let shown =
        places.filter(|&(place, (_, is_advised))| place < Advice::PLACES_SHOWN || is_advised);
    let shown: Vec<Configuration> = shown.map(|(_, (configuration, _))| configuration).collect();
    let ending = if advice.has_converged {
        "found nothing better near the best"
    } else {
        "was cut short, so a larger --budget or --max-runs may find better"
    };
    let wide_jobs = match advice.assumed.wide_jobs {
        WideJobs::Reject
            if shown
                .iter()
                .any(|configuration| configuration.flaw == Some(Flaw::RejectsJobs)) =>
        {
            "Those jobs fit no leaf. With --wide-jobs drain they would run at a parent, but the launch script cannot do that.\n"
        }
        _ => "",
    };
    let text = format!(
        "{}\n\n{}{wide_jobs}\nShapes, routings and orders tried: {}. The search {ending}.\n",
        lines.join("\n"),
        ranking_table(&shown, shown.len()),
        advice.tried(),
    );
    // A name from a file must not be able to drive the terminal.
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}

fn assumptions(advice: &Advice) -> Vec<String> {
    let clients = match advice.assumed.clients {
        Clients::PerLeaf => "a client for each leaf",
        Clients::One => "one client for all leaves",
    };
    let submitter = match advice.assumed.simulated_client() {
        Client::Instant => "a client that takes no time to submit".to_owned(),
        Client::Bulk => format!("{clients}, which submits in bulk"),
        Client::Loop => format!("{clients}, which runs flux submit for each job"),
        Client::Script => "the launch script".to_owned(),
    };
    let cost = advice.settings().get(Setting::Cost);
    let mut lines = vec![format!("This assumes {submitter}, and --cost {cost}.")];
    let profiles = advice.assumed.levels.cost.values();
    if profiles.iter().any(CostProfile::is_from_one_small_host) {
        lines.push(
            "Those costs are extrapolated from one two-core host. `hiersim measure` times your own Flux.".into(),
        );
    }
    lines
}

/// `first` is the one that leads at the assumed costs.
fn reasons(advice: &Advice, best: &Configuration, first: &Configuration) -> Vec<String> {
    let (objective, row) = (best.objective, &best.runs[0].settings);
    let mut figure = objective.phrase(&objective.show(best.score())) + &best.scope();
    if let Some(makespan) = best.standing().done_in_s {
        figure += &format!(" in {}", readable_time(makespan));
    }
    let order = ClassList::from(row.get(Setting::Order));
    let is_reordered = advice.is_reordered();
    let verb = if advice.unrunnable().is_empty() {
        "Run"
    } else {
        "The best is"
    };
    let mut lines = vec![match row.get(Setting::Shape) {
        "1" if advice.tried() == 1 && !advice.has_converged => {
            format!("Flat gives {figure}, and there was no time to try a tree.")
        }
        "1" if is_reordered => format!(
            "{verb} one flat instance in another order: {figure}{}.",
            against_flat(advice, best)
        ),
        "1" => format!("{verb} one flat instance: {figure}."),
        shape => format!(
            "{verb} shape {shape} with {} routing: {figure}{}.",
            row.get(Setting::Routing),
            against_flat(advice, best),
        ),
    }];
    lines.extend(own_children(row.get(Setting::Shape)));
    if !order.0.is_empty() {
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
    lines.extend(departure(advice, best));
    let loss = gain(first, best) - 1.0;
    if loss > 0.0 {
        let merit = if advice.is_simpler {
            "this one is simpler"
        } else {
            "this one is safer if they are wrong"
        };
        lines.push(format!(
            "At the assumed costs the first in the table is {} better, but {merit}.",
            percent(loss)
        ));
    }
    lines.push(match advice.regret {
        Some(0.0) => {
            "Of the trees that were also run at half and at twice the costs, none is better."
                .to_owned()
        }
        Some(..0.01) => {
            "Of the trees that were also run at half and at twice the costs, none is even 1% better."
                .to_owned()
        }
        Some(regret) => format!(
            "Of the trees that were also run at half and at twice the costs, none is over {} better.",
            percent(regret)
        ),
        None => "There was no time to try the best trees at other costs.".to_owned(),
    });
    if objective == Objective::Makespan {
        let bound = readable_time(best.counted(Metric::LowerBound));
        lines.push(match advice.above_lower_bound() {
            Some(excess) => format!(
                "The makespan is {} above its lower bound of {bound}.",
                percent(excess)
            ),
            None => "The jobs take no time, so all of the makespan is overhead.".to_owned(),
        });
    }
    lines.push(bottleneck(best));
    if advice.has_cut_reruns_short {
        lines.push(
            "The budget left no time for the reruns. Raise --budget, or give --max-runs.".into(),
        );
    }
    lines
}

/// Spells out a shape such as `macro=150+1x32`.
fn own_children(shape: &str) -> Option<String> {
    let (own, _) = OwnChild::split(shape).ok()?;
    let counted = |count: u64, noun: &str| match count {
        1 => format!("1 {noun}"),
        _ => format!("{count} {noun}s"),
    };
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

fn against_flat(advice: &Advice, best: &Configuration) -> String {
    let Some(flat) = advice.flat() else {
        return ". There was no time to simulate flat".to_owned();
    };
    if flat.breaks_a_cap() && !best.breaks_a_cap() {
        return format!(", where flat {}", Flaw::BreaksACap);
    }
    let is_race = best.standing().is_decided_by_time(flat.standing());
    let flat_figure = match flat.standing().done_in_s {
        Some(makespan) if is_race => readable_time(makespan),
        _ => best.objective.show(flat.score()),
    };
    let nominal = gain(best, &flat);
    let (least, most) = advice.gains_over_flat.unwrap_or((nominal, nominal));
    let range = match [least, most].map(two_digits) {
        _ if !most.is_finite() => return format!(", where flat gives {flat_figure}"),
        [least, most] if least == most => String::new(),
        [least, most] => format!(", or {least} to {most} times at half to twice the costs"),
    };
    let quality = if is_race || best.objective == Objective::Makespan {
        "fast"
    } else {
        "good"
    };
    let times = two_digits(nominal);
    format!(", about {times} times as {quality} as flat ({flat_figure}){range}")
}

/// Marks advice that the launch script cannot run, and gives the figure of what it can.
fn departure(advice: &Advice, best: &Configuration) -> Option<String> {
    let named = |setting| {
        format!(
            "{} {}",
            Key::from(setting).label(),
            best.runs[0].settings.get(setting)
        )
    };
    let unrunnable: Vec<String> = advice.unrunnable().into_iter().map(named).collect();
    let nearest = match advice.runnable() {
        Some(nearest) => {
            let figure = best.objective.phrase(&best.objective.show(nearest.score()));
            format!(
                "The nearest that it can run is shape {}: {figure}. A search among what it can run may find better.",
                nearest.label
            )
        }
        None => "There was no time to simulate what it can run.".to_owned(),
    };
    (!unrunnable.is_empty()).then(|| {
        format!(
            "Not runnable: the launch script cannot do {}. {nearest}",
            unrunnable.join(" or ")
        )
    })
}

fn gain(of: &Configuration, over: &Configuration) -> f64 {
    of.standing().gain_over(over.standing())
}

fn percent(fraction: f64) -> String {
    if fraction < 0.01 {
        "under 1%".to_owned()
    } else {
        format!("{}%", two_digits((100.0 * fraction).round()))
    }
}

/// The model's errors against real Flux are of a tenth or more, so a third digit would mean nothing.
fn two_digits(value: f64) -> String {
    let rounded: f64 = format!("{value:.1e}").parse().unwrap_or(value);
    rounded.to_string()
}
