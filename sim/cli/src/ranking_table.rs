//! Configurations side by side, in a table for the terminal.

use hiersim_base::time::three_digits;
use hiersim_engine::settings::{Key, Setting};
use hiersim_study::{
    analysis::{
        Configuration,
        ranking::{Flaw, shortfalls},
    },
    results::Metric,
};

use super::{Table, table::TimeUnit};

/// Explains a mark of [`Cells`].
pub(super) const CUT_SHORT: &str =
    "> marks one that the deadline cut short: its jobs would have taken longer than that.\n";

/// Each with its heading. The objective's own goes first.
const COLUMNS: [(Metric, &str); 15] = [
    (Metric::Makespan, "makespan"),
    (Metric::NodeHours, "node-hours"),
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
    let mut text = table(["rank", "shape"], rows.collect(), false);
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
    let columns = [
        [Some(MeanWait), Some(LoggedMeanWait)],
        [Some(P50Wait), Some(LoggedP50Wait)],
        [Some(P95Wait), Some(LoggedP95Wait)],
        [Some(P99Wait), None],
        [Some(MaxWait), None],
    ]
    .map(|column| column.map(|metric| configuration.mean(metric?)));
    let mut table = Table::new(["wait", "mean", "median", "p95", "p99", "longest"]);
    for (row, name) in ["simulated", "logged"]
        .into_iter()
        .enumerate()
        .take(1 + usize::from(has_log))
    {
        let cells = columns.map(|waits| {
            let unit = TimeUnit::of(waits.into_iter().flatten());
            waits[row].map_or(String::new(), |wait| unit.show(wait))
        });
        table.row([name.to_owned()].into_iter().chain(cells));
    }
    Some(table.to_string())
}

/// For rankings that have one configuration each, and so nothing to rank.
pub(super) fn unrivalled_table(
    rankings: &[(String, Vec<Configuration>)],
    varied: &[Key],
    most: usize,
) -> String {
    let rows = rankings.iter().take(most).map(|(case, configurations)| {
        (
            [case.clone(), configurations[0].label.clone()],
            &configurations[0],
        )
    });
    let mut text = table(["case", "shape"], rows.collect(), compares_sizes(varied));
    if rankings.len() > most {
        text += &format!("These are the first {most} of {}.\n", rankings.len());
    }
    text + "They differ in the work, the machine or the costs, so they are not ranked.\n"
}

/// Whether node-hours tell the rows of a table apart.
pub(super) fn compares_sizes(varied: &[Key]) -> bool {
    varied.contains(&Setting::Nodes.into())
}

/// That of a metric's column.
pub(super) fn heading(metric: Metric) -> &'static str {
    let found = COLUMNS.iter().find(|&&(known, _)| known == metric);
    found.map_or(metric.name(), |&(_, heading)| heading)
}

fn table(
    first_headings: [&str; 2],
    rows: Vec<([String; 2], &Configuration)>,
    has_node_hours: bool,
) -> String {
    let (top, all) = (rows[0].1, Vec::from_iter(rows.iter().map(|row| row.1)));
    let objective = top.objective;
    // A column of zeros would be noise.
    let is_told = |&metric: &Metric| match metric {
        _ if metric == top.metric() => false,
        Metric::Makespan | Metric::Utilization | Metric::MeanWait | Metric::Completed => true,
        Metric::NodeHours => has_node_hours,
        Metric::Throughput => !objective.is_of_waits(),
        Metric::Slowdown | Metric::P95Wait => objective.is_of_waits(),
        _ => all.iter().any(|it| it.count(metric) > 0.0),
    };
    let metrics = COLUMNS
        .into_iter()
        .map(|(metric, _)| metric)
        .filter(is_told);
    let columns = Vec::from_iter(metrics.map(|metric| Cells::of_all_jobs(metric, &all)));
    let own = Cells::of_counted_jobs(Metric::of(objective), &all);
    let margin = |it: &Configuration| it.score_margin().filter(|_| it.objective == objective);
    let sampled = all.iter().find(|it| margin(it).is_some());
    let mark = if top.is_limited() { "*" } else { "" };
    let own_heading = format!("{}{mark}", heading(own.metric));
    let headings = (first_headings.into_iter())
        .chain([own_heading.as_str()])
        .chain(sampled.map(|_| "ci95"))
        .chain(columns.iter().map(|column| heading(column.metric)));
    let mut table = Table::new(headings);
    for (first_cells, configuration) in &rows {
        let mut cells = first_cells.to_vec();
        cells.push(own.cell(configuration));
        cells.extend(
            sampled.map(|_| margin(configuration).map_or("-".to_owned(), |it| own.show(it))),
        );
        cells.extend(columns.iter().map(|column| column.cell(configuration)));
        table.row(cells);
    }
    let mut text = table.to_string();
    if let Some(sampled) = sampled {
        let samples = sampled.samples_in_words();
        text += &format!(
            "Figures are means over {samples}, and ci95 is half their 95% confidence interval.\n"
        );
    } else if all.iter().all(|it| it.has_only_copies()) {
        let samples = top.samples_in_words();
        text += &format!("All {samples} give the same results, so there is no interval.\n");
    }
    if all.iter().any(|it| it.is_cut_short()) {
        text += CUT_SHORT;
    }
    text
}

/// How one column shows its metric.
pub(super) struct Cells {
    metric: Metric,
    /// Whether it is for only the jobs that the objective counts.
    is_counted: bool,
    unit: TimeUnit,
}

impl Cells {
    pub(super) fn of_all_jobs(metric: Metric, rows: &[&Configuration]) -> Cells {
        Cells::new(metric, false, rows)
    }

    pub(super) fn of_counted_jobs(metric: Metric, rows: &[&Configuration]) -> Cells {
        Cells::new(metric, true, rows)
    }

    fn new(metric: Metric, is_counted: bool, rows: &[&Configuration]) -> Cells {
        let mut cells = Cells {
            metric,
            is_counted,
            unit: TimeUnit::of([]),
        };
        cells.unit = TimeUnit::of(rows.iter().filter_map(|row| cells.value(row)));
        cells
    }

    fn value(&self, row: &Configuration) -> Option<f64> {
        if self.is_counted {
            row.mean(row.runs[0].counted(self.metric))
        } else {
            row.mean(self.metric)
        }
    }

    pub(super) fn cell(&self, row: &Configuration) -> String {
        let is_cut_short = if self.is_counted {
            !row.is_done()
        } else {
            row.is_cut_short()
        };
        let is_a_floor =
            is_cut_short && matches!(self.metric, Metric::Makespan | Metric::NodeHours);
        let mark = if is_a_floor { ">" } else { "" };
        (self.value(row)).map_or(String::new(), |value| format!("{mark}{}", self.show(value)))
    }

    fn show(&self, value: f64) -> String {
        match self.metric {
            metric if metric.is_time() => self.unit.show(value),
            Metric::Utilization
            | Metric::GpuUtilization
            | Metric::MemoryUtilization
            | Metric::PeakPoolLoad => format!("{:.1}%", 100.0 * value),
            Metric::Throughput | Metric::Slowdown | Metric::NodeHours => three_digits(value),
            _ if value.fract() == 0.0 => value.to_string(),
            _ => format!("{value:.1}"),
        }
    }
}
