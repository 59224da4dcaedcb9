//! What `run`, `sweep` and `merge` print once their results are written.

use std::path::Path;

use hiersim_study::{
    analysis::{Configuration, bottleneck, core_time, rankings},
    results::{Metric, Results, RunResult, Shard},
};

use super::{
    Failure, MOST_WARNINGS_PRINTED, Table, print, print_json,
    ranking_table::{ranking_table, unrivalled_table, waits_table},
    table::TimeUnit,
    tell, warn_of_some,
    winners_text::{completed_by_deadline, headline, winners_table},
};

const MOST_ROWS_PRINTED: usize = 40;
const MOST_OUTLIERS_PRINTED: usize = 5;
const MOST_GROUPS_PRINTED: usize = 10;

#[derive(serde::Serialize)]
struct Json<T> {
    out: String,
    #[serde(flatten)]
    results: T,
}

/// Fails if any run did.
pub(super) fn conclude(
    results: &Results,
    destination: &Path,
    as_json: bool,
) -> Result<(), Failure> {
    warn_of_some(results.run_warnings(), "manifest.json has them all");
    let (runs, failures) = (
        count_of_runs(results.finished.len()),
        &results.manifest.failures,
    );
    if as_json {
        print_json(&Json {
            out: destination.display().to_string(),
            results: results.lazy_json(),
        })?;
    } else {
        let (text, folder) = (text(results), destination.display());
        print(&format!("{text}Results of {runs} are in {folder}\n"))?;
    }
    for failed in failures.iter().take(MOST_WARNINGS_PRINTED) {
        tell(&format!("run {} failed", failed.run), &failed.error);
    }
    match failures.len() {
        0 => Ok(()),
        count => Err(Failure::Verdict(format!(
            "{} failed\n  help: manifest.json lists them, and --resume tries them again",
            count_of_runs(count)
        ))),
    }
}

pub(super) fn count_of_runs(count: usize) -> String {
    format!("{count} run{}", if count == 1 { "" } else { "s" })
}

fn text(results: &Results) -> String {
    let heading = [&results.manifest.title, &results.manifest.note]
        .into_iter()
        .flatten();
    let mut paragraphs: Vec<String> = vec![heading.map(|line| format!("{line}\n")).collect()];
    if results.manifest.shard != Shard::WHOLE {
        let shard = results.manifest.shard;
        paragraphs.push(format!(
            "This is only shard {shard}. `hiersim merge` joins and ranks them all.\n"
        ));
    }
    let rankings = rankings(results);
    if rankings.len() > 1
        && rankings
            .iter()
            .all(|(_, configurations)| configurations.len() == 1)
    {
        paragraphs.push(unrivalled_table(
            &rankings,
            &results.manifest.varied,
            MOST_ROWS_PRINTED,
        ));
    } else {
        paragraphs.extend(
            rankings
                .iter()
                .flat_map(|ranking| ranking_paragraphs(ranking, results)),
        );
    }
    paragraphs.extend(winners_table(results, MOST_ROWS_PRINTED));
    paragraphs.extend(
        results
            .unlike_jobs_note()
            .map(|note| format!("Note that {note}.\n")),
    );
    paragraphs.extend(results.left_out_note().map(|note| note + "\n"));
    let total = |column: Metric| {
        results
            .finished
            .iter()
            .filter_map(|run| run.number(column))
            .fold(0.0, |sum, n| sum + n)
    };
    let [jobs, instances, decisions, vertices, events] = [
        Metric::Jobs,
        Metric::Instances,
        Metric::Decisions,
        Metric::VerticesVisited,
        Metric::EventsHandled,
    ]
    .map(total);
    paragraphs.push(format!(
        "Statistics: jobs {jobs}, instances {instances}, decisions {decisions}, vertices visited {vertices}, events {events}\n"
    ));
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    // A name from a file must not be able to drive the terminal.
    (paragraphs.join("\n")).replace(|c: char| c.is_control() && c != '\n', " ")
}

/// The paragraphs on one ranking.
fn ranking_paragraphs(
    (case, configurations): &(String, Vec<Configuration>),
    results: &Results,
) -> Vec<String> {
    let heading = if case.is_empty() {
        String::new()
    } else {
        format!("{case}:\n")
    };
    let (best, table) = (
        &configurations[0],
        ranking_table(configurations, MOST_ROWS_PRINTED),
    );
    let mut paragraphs = vec![heading + &table];
    if let [run] = &results.finished[..] {
        if let Some(jobs) = completed_by_deadline(best) {
            paragraphs.insert(
                0,
                format!("The deadline cut this run short, with {jobs} completed.\n"),
            );
        }
        paragraphs.extend([
            core_time_table(best),
            bottleneck(best) + "\n",
            instances(run),
        ]);
    } else if best.count(Metric::Rejected) == best.count(Metric::Jobs) {
        paragraphs.push("None wins, because no job can run.\n".to_owned());
    } else {
        paragraphs.push(headline(configurations, results));
        if let Some(load) = best.mean(Metric::PeakPoolLoad).filter(|&load| load > 1.0) {
            let percent = 100.0 * load;
            paragraphs.push(format!(
                "But it draws up to {percent:.0}% of a pool, and is not slowed for that.\n"
            ));
        }
    }
    paragraphs.extend(waits_table(best));
    paragraphs
}

fn core_time_table(configuration: &Configuration) -> String {
    if configuration.mean(Metric::Makespan) == Some(0.0) {
        return String::new();
    }
    let mut table = Table::new(["core time", "amount", "share", "spent"]);
    let unit = TimeUnit::of(
        core_time(configuration)
            .into_iter()
            .map(|(_, seconds, _)| seconds),
    );
    for (part, seconds, share) in core_time(configuration)
        .into_iter()
        .filter(|&(_, seconds, _)| seconds > 0.0)
    {
        table.row([
            part.to_string(),
            format!("{} core-{}", unit.count(seconds), unit.name),
            format!("{:.1}%", 100.0 * share),
            part.meaning().to_owned(),
        ]);
    }
    table.to_string()
}

/// The groups and the outliers. Empty for a flat run.
fn instances(run: &RunResult) -> String {
    let Some(diagnosis) = run
        .diagnosis
        .as_ref()
        .filter(|diagnosis| diagnosis.groups.len() > 1)
    else {
        return String::new();
    };
    let mut table = Table::new([
        "group",
        "level",
        "instances",
        "such as",
        "utilization",
        "main loss",
    ]);
    for group in diagnosis.groups.iter().take(MOST_GROUPS_PRINTED) {
        table.row([
            group.number.to_string(),
            group.level.to_string(),
            group.instances.to_string(),
            group.example.clone(),
            format!("{:.1}%", 100.0 * group.utilization),
            group.main_loss.clone(),
        ]);
    }
    let mut text = table.to_string();
    for (name, reason) in diagnosis.outliers.iter().take(MOST_OUTLIERS_PRINTED) {
        text += &format!("Outlier: instance {name}: {reason}.\n");
    }
    if diagnosis.outlier_count > MOST_OUTLIERS_PRINTED {
        text += &format!("There are {} outliers in all.\n", diagnosis.outlier_count);
    }
    text
}
