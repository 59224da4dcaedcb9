//! What `hiersim advise` prints for people.

use hiersim_base::time::three_digits;
use hiersim_engine::settings::{Objective, Setting, WideJobs};
use hiersim_study::{
    advise::{Advice, Contender},
    analysis::{Configuration, ranking::Flaw},
    results::Metric,
};

use super::{Table, table::TimeUnit};

/// Each is a column if any plan has some.
const LOSSES: [Metric; 3] = [Metric::Unfinished, Metric::Killed, Metric::Rejected];

pub(super) fn text(advice: &Advice) -> String {
    let contenders = advice.contenders();
    let mut lines = advice.recommendation();
    lines.push(format!(
        "\n{}",
        table(advice, &contenders).to_string().trim_end()
    ));
    lines.extend(notes(advice, &contenders));
    lines.join("\n") + "\n"
}

fn table(advice: &Advice, contenders: &[Contender]) -> Table {
    let rows = Vec::from_iter(contenders.iter().map(|it| cells(advice, it, contenders)));
    let mut table = Table::new(rows[0].iter().map(|&(heading, _)| heading));
    for row in rows {
        table.row(row.into_iter().map(|(_, cell)| cell));
    }
    table
}

/// Each with its heading. `all` the rows decide which columns there are.
fn cells(advice: &Advice, row: &Contender, all: &[Contender]) -> Vec<(&'static str, String)> {
    let (own, top) = (&row.configuration, &all[0].configuration);
    // Where the first completes every job, the count says nothing.
    let objective = match top.standing().done_in_s {
        Some(_) => Objective::Makespan,
        None => top.objective,
    };
    let time = |of: &Configuration| of.counted(Metric::of(objective));
    let unit = TimeUnit::of(all.iter().map(|it| time(&it.configuration)));
    let figure = |of: &Configuration| match objective {
        Objective::Completed | Objective::Slowdown => objective.show(of.score()),
        _ => unit.show(time(of)),
    };
    let mut cells = vec![
        ("", if row.is_advised { "advised" } else { "" }.to_owned()),
        ("rank", own.place()),
        ("shape", own.label.clone()),
    ];
    if advice.saves_node_hours() {
        cells.push(("nodes", own.runs[0].settings.get(Setting::Nodes).to_owned()));
        cells.push(("node-hours", three_digits(own.count(Metric::NodeHours))));
    }
    cells.push((objective.noun(), figure(own)));
    if all.iter().any(|it| it.configuration.runs.len() > 1) {
        let margin = own.margin(own.runs[0].counted(Metric::of(objective)));
        cells.push((
            "ci95",
            margin.map_or(String::new(), |it| objective.show(it)),
        ));
    }
    // A run that the deadline cut off has no time of its own.
    let slow = (row.at_slow_end.as_ref())
        .filter(|slow| objective != Objective::Makespan || slow.count(Metric::Unfinished) == 0.0);
    cells.push(("slow end", slow.map_or(String::new(), figure)));
    cells.push((
        "utilization",
        format!("{:.1}%", 100.0 * own.count(Metric::Utilization)),
    ));
    for loss in LOSSES {
        if all.iter().any(|it| it.configuration.count(loss) > 0.0) {
            cells.push((loss.name(), own.count(loss).ceil().to_string()));
        }
    }
    if all.iter().any(|it| it.is_estimate) {
        let source = if row.is_estimate {
            "estimate"
        } else {
            "full run"
        };
        cells.push(("from", source.to_owned()));
    }
    cells
}

fn notes(advice: &Advice, contenders: &[Contender]) -> Vec<String> {
    let top = &contenders[0].configuration;
    let has = |flaw| (contenders.iter()).any(|it| it.configuration.flaw == Some(flaw));
    let mut notes = Vec::new();
    if top.is_limited() {
        let scope = top.scope().replace(char::is_control, " ");
        notes.push(format!(
            "The {} is{scope} alone. The other columns count all jobs.",
            top.objective.noun()
        ));
    }
    if contenders.iter().any(|it| it.configuration.is_tied) {
        notes.push("= marks a tie: they are equal, or within noise of each other.".to_owned());
    }
    if has(Flaw::BreaksACap) {
        notes.push(
            "- marks one that breaks a cap which another keeps, and so cannot win.".to_owned(),
        );
    }
    if has(Flaw::RejectsJobs) {
        notes.push(
            "- marks one that rejected jobs which another ran, and so cannot win.".to_owned(),
        );
        if advice.assumed.wide_jobs == WideJobs::Reject {
            let text = "Those jobs fit no leaf. With --wide-jobs drain they would run at a parent, \
                        but the launch script cannot do that.";
            notes.push(text.to_owned());
        }
    }
    let ending = if advice.has_converged {
        "The search found nothing better near the best."
    } else {
        "The search was cut short, so a larger --budget or --max-runs may find better."
    };
    notes.push(ending.to_owned());
    notes
}
