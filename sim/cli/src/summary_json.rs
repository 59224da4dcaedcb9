//! What `run`, `sweep` and `merge` print under `--json`. Each run becomes JSON only as it is written.

use std::path::Path;

use hiersim_engine::settings::Setting;
use hiersim_study::{
    analysis::Configuration,
    results::{FailedRun, Results, RunResult},
};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

#[derive(Serialize)]
pub(super) struct Summary<'a> {
    out: String,
    rankings: Vec<Ranking<'a>>,
    #[serde(serialize_with = "each_run")]
    runs: &'a [RunResult],
    failures: &'a [FailedRun],
    warnings: Vec<&'a str>,
}

#[derive(Serialize)]
struct Ranking<'a> {
    problem: &'a str,
    objective: &'static str,
    #[serde(rename = "entrants", serialize_with = "each_configuration")]
    configurations: &'a [Configuration<'a>],
}

impl<'a> Summary<'a> {
    pub(super) fn new(
        results: &'a Results,
        rankings: &'a [(String, Vec<Configuration<'a>>)],
        destination: &Path,
    ) -> Summary<'a> {
        let rankings = rankings.iter().map(|(problem, configurations)| Ranking {
            problem,
            objective: configurations[0].objective.name(),
            configurations,
        });
        Summary {
            out: destination.display().to_string(),
            rankings: rankings.collect(),
            runs: &results.finished,
            failures: &results.manifest.failures,
            warnings: results.input_warnings().collect(),
        }
    }
}

fn each_configuration<S: Serializer>(
    configurations: &[Configuration],
    out: S,
) -> Result<S::Ok, S::Error> {
    out.collect_seq(configurations.iter().map(Configuration::json))
}

fn each_run<S: Serializer>(runs: &[RunResult], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(runs.iter().map(cells))
}

fn cells(run: &RunResult) -> Map<String, Value> {
    let cell = |(column, text): (&str, &str)| {
        // A name stays a string, even if it is the shape `1`.
        let is_name = [
            Setting::Machine,
            Setting::Workload,
            Setting::Shape,
            Setting::Cost,
        ]
        .map(Setting::key)
        .contains(&column);
        let value = match text.parse().ok().filter(|_| !is_name) {
            Some(number) => Value::Number(number),
            None => json!(Some(text).filter(|text| !text.is_empty())),
        };
        (column.to_owned(), value)
    };
    let mut cells: Map<_, _> = run.cells().iter().map(cell).collect();
    cells.insert("warnings".to_owned(), json!(run.warnings));
    if let Some(diagnosis) = &run.diagnosis {
        let outliers = diagnosis
            .outliers
            .iter()
            .map(|(name, reason)| json!({"instance": name, "reason": reason}));
        cells.insert("outliers".to_owned(), outliers.collect());
        cells.insert("groups".to_owned(), json!(diagnosis.groups));
    }
    cells
}
