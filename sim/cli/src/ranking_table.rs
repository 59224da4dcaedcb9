//! Configurations side by side, in a table for the terminal.

use hiersim_base::time::{readable_time_like, three_digits};
use hiersim_study::{
    analysis::{
        Configuration,
        ranking::{Flaw, shortfalls},
    },
    results::Metric,
};

use super::Table;

/// Each with its heading. The objective's own goes first.
const COLUMNS: [(Metric, &str); 14] = [
    (Metric::Makespan, "makespan"),
    (Metric::Throughput, "jobs/s"),
    (Metric::Utilization, "utilization"),
    (Metric::GpuUtilization, "gpus"),
    (Metric::MemoryUtilization, "memory"),
    (Metric::MeanWait, "mean wait"),
    (Metric::P95Wait, "p95 wait"),
    (Metric::Slowdown, "slowdown"),
    (Metric::Completed, "completed"),
    (Metric::Unfinished, "unfinished"),
    (Metric::Killed, "killed"),
    (Metric::Rejected, "rejected"),
    (Metric::Cancelled, "cancelled"),
    (Metric::PeakPoolLoad, "peak pool load"),
];

/// The first `most` of one ranking, and what its marks mean.
pub(super) fn ranking_table(configurations: &[Configuration], most: usize) -> String {
    let shown = &configurations[..configurations.len().min(most)];
    let rows = shown.iter().map(|configuration| {
        (
            [configuration.place(), configuration.label.clone()],
            configuration,
        )
    });
    let mut text = table(["rank", "shape"], rows.collect());
    let objective = shown[0].objective;
    if configurations.len() > 1 {
        text += &format!(
            "Ranked by {}{} (--objective {objective}).\n",
            objective.noun(),
            shown[0].scope()
        );
    }
    if shown.len() > 1 && shown[0].standing().is_decided_by_time(shown[1].standing()) {
        text += "Of those that complete everything, the quicker ranks higher.\n";
    }
    if shown[0].is_limited() {
        text += &format!(
            "* is{} alone. The other columns count all jobs.\n",
            shown[0].scope()
        );
    }
    if shown.iter().any(|configuration| configuration.is_tied) {
        text += "= marks a tie: they are equal in that, or within noise of each other.\n";
    }
    let mut losses = shown.iter().zip(shortfalls(configurations));
    if losses.any(|(configuration, shortfall)| configuration.rank.is_some() && shortfall.lost > 0.0)
    {
        text += "One that loses more jobs ranks lower, however quick it is.\n";
    }
    let has = |flaw| {
        shown
            .iter()
            .any(|configuration| configuration.flaw == Some(flaw))
    };
    if has(Flaw::BreaksACap) {
        text += "- marks one that breaks a cap which another keeps, and so cannot win.\n";
    }
    if has(Flaw::RejectsJobs) {
        text += "- marks one that rejected jobs which another ran, and so cannot win.\n";
    }
    if configurations.len() > most {
        let count = configurations.len();
        text += &format!("These are the best {most} of {count}. runs.csv has all.\n");
    }
    text
}

/// Percentiles of the wait, where it is the objective. Those that a log gives go beside them.
pub(super) fn waits_table(configuration: &Configuration) -> Option<String> {
    use Metric::*;
    let has_log = configuration.mean(LoggedMeanWait).is_some();
    (configuration.mean(P50Wait)).filter(|_| has_log || configuration.objective.is_of_waits())?;
    let mut table = Table::new(["wait", "mean", "median", "p95", "p99", "longest"]);
    let mut row = |name: &str, metrics: &[Metric]| {
        let cells = (metrics.iter()).map(|&metric| cell(configuration.mean(metric), metric, None));
        let blanks = std::iter::repeat(String::new());
        table.row(
            [name.to_owned()]
                .into_iter()
                .chain(cells.chain(blanks).take(5)),
        );
    };
    row("simulated", &[MeanWait, P50Wait, P95Wait, P99Wait, MaxWait]);
    if has_log {
        row("logged", &[LoggedMeanWait, LoggedP50Wait, LoggedP95Wait]);
    }
    Some(table.to_string())
}

/// For problems that have one configuration each, and so nothing to rank.
pub(super) fn unrivalled_table(rankings: &[(String, Vec<Configuration>)], most: usize) -> String {
    let rows = rankings.iter().take(most).map(|(problem, configurations)| {
        (
            [problem.clone(), configurations[0].label.clone()],
            &configurations[0],
        )
    });
    let mut text = table(["problem", "shape"], rows.collect());
    if rankings.len() > most {
        text += &format!("These are the first {most} of {}.\n", rankings.len());
    }
    text + "Each is a problem of its own, so they are not ranked.\n"
}

fn table(first_headings: [&str; 2], rows: Vec<([String; 2], &Configuration)>) -> String {
    let objective = rows[0].1.objective;
    let any = |test: &dyn Fn(&Configuration) -> bool| {
        rows.iter().any(|(_, configuration)| test(configuration))
    };
    // A column of zeros would be noise.
    let is_told = |&(metric, _): &(Metric, &str)| match metric {
        _ if metric == rows[0].1.metric() => false,
        Metric::Makespan | Metric::Utilization | Metric::MeanWait | Metric::Completed => true,
        Metric::Throughput => !objective.is_of_waits(),
        Metric::Slowdown | Metric::P95Wait => objective.is_of_waits(),
        _ => any(&|configuration| configuration.count(metric) > 0.0),
    };
    let columns: Vec<_> = COLUMNS.into_iter().filter(is_told).collect();
    let has_seeds = any(&|configuration| configuration.runs.len() > 1);
    let mark = if rows[0].1.is_limited() { "*" } else { "" };
    let own = COLUMNS
        .iter()
        .find(|(metric, _)| *metric == Metric::of(objective));
    let own = own.map(|(_, heading)| format!("{heading}{mark}"));
    let headings = (first_headings.into_iter())
        .chain(own.as_deref())
        .chain(has_seeds.then_some("ci95"))
        .chain(columns.iter().map(|&(_, heading)| heading));
    let mut table = Table::new(headings);
    let top = rows[0].1;
    for (first_cells, configuration) in &rows {
        let own = |value, top| cell(value, Metric::of(objective), top);
        let is_alike = configuration.objective == objective;
        let mut cells = first_cells.to_vec();
        let score = if is_alike {
            Some(configuration.score())
        } else {
            configuration.mean(configuration.runs[0].counted(Metric::of(objective)))
        };
        cells.push(own(score, Some(top.score())));
        let margin = configuration.score_margin().filter(|_| is_alike);
        cells.extend(has_seeds.then(|| own(margin, top.score_margin())));
        cells.extend(
            columns
                .iter()
                .map(|&(metric, _)| cell(configuration.mean(metric), metric, top.mean(metric))),
        );
        table.row(cells);
    }
    table.to_string()
}

/// `top` is the first value of its column.
fn cell(value: Option<f64>, metric: Metric, top: Option<f64>) -> String {
    let Some(value) = value else {
        return String::new();
    };
    match metric {
        _ if metric.is_time() => readable_time_like(value, top.unwrap_or(value)),
        Metric::Utilization
        | Metric::GpuUtilization
        | Metric::MemoryUtilization
        | Metric::PeakPoolLoad => format!("{:.1}%", 100.0 * value),
        Metric::Throughput | Metric::Slowdown => three_digits(value),
        _ if value.fract() == 0.0 => value.to_string(),
        _ => format!("{value:.1}"),
    }
}
