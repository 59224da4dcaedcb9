//! Results, runs and configurations as `--json` and the page give them.

use hiersim_engine::settings::Setting;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::{Configuration, Winner, bottleneck::find, core_time, rankings, verdict, winners};
use crate::results::{FailedRun, Metric, Results, RunResult};

impl Configuration<'_> {
    /// Its means over seeds or windows, for the page and for `--json`.
    pub fn json(&self) -> Value {
        let (finding, number) = (find(self), |cell: &str| cell.parse::<u64>().ok());
        let mut value = json!({
            "rank": self.rank,
            "unranked_for": self.flaw.map(|flaw| flaw.to_string()),
            "tied": self.is_tied,
            "label": self.label,
            "shape": self.runs[0].settings.get(Setting::Shape),
            "breadth": number(self.value(&Setting::Breadth.into())),
            "depth": number(self.value(&Setting::Depth.into())),
            "nodes": number(self.value(&Setting::Nodes.into())),
            "cut_short": self.is_cut_short(),
            "routing": self.runs[0].settings.get(Setting::Routing),
            "order": self.runs[0].settings.get(Setting::Order),
            "runs": self.runs.iter().map(|run| run.run).collect::<Vec<_>>(),
            "objective": self.objective.name(),
            "objective_value": self.score(),
            "objective_ci95": self.score_margin(),
            "makespan_ci95_s": self.margin(Metric::Makespan),
            "bottleneck": verdict::bottleneck(self),
            "limited_by": finding.bottleneck.name(),
            "limited_by_estimated": finding.is_estimate,
            "without_limit": finding.gain.map(|gain| gain.with),
        });
        for &metric in Metric::ALL.iter().filter(|metric| metric.is_headline()) {
            value[metric.name()] = json!(self.mean(metric));
        }
        for (part, seconds, _) in core_time(self) {
            value["core_seconds"][part.name()] = json!(seconds);
        }
        value
    }
}

impl RunResult {
    /// Its row of `runs.csv`, with its warnings and what stands out among its instances.
    pub fn json(&self) -> Value {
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
        let mut cells: Map<_, _> = self.cells().iter().map(cell).collect();
        cells.insert("warnings".to_owned(), json!(self.warnings));
        if let Some(diagnosis) = &self.diagnosis {
            let outliers = (diagnosis.outliers.iter())
                .map(|(name, reason)| json!({"instance": name, "reason": reason}));
            cells.insert("outliers".to_owned(), outliers.collect());
            cells.insert("groups".to_owned(), json!(diagnosis.groups));
        }
        cells.into()
    }
}

impl Winner<'_> {
    fn json(&self) -> Value {
        let (best, flat) = (self.best(), self.flat());
        json!({
            "problem": self.scenario,
            "njobs": best.mean(Setting::Njobs).map(|count| count as u64),
            "label": best.label,
            "shape": best.runs[0].settings.get(Setting::Shape),
            "tied": self.ranking[1..].iter().any(|other| best.ties_with(other)),
            "cut_short": best.is_cut_short(),
            "objective": best.objective.name(),
            "objective_value": best.score(),
            "flat_value": flat.map(Configuration::score),
            "tree_pays": self.tree_pays(),
        })
    }
}

/// Each run becomes JSON only as it is written, since that is several times the size of its results.
#[derive(Serialize)]
struct Summary<'a> {
    rankings: Vec<Ranking<'a>>,
    #[serde(serialize_with = "each_winner")]
    winners: &'a Results,
    #[serde(serialize_with = "each_run")]
    runs: &'a [RunResult],
    left_out: usize,
    failures: &'a [FailedRun],
    warnings: Vec<&'a str>,
}

#[derive(Serialize)]
struct Ranking<'a> {
    problem: String,
    objective: &'static str,
    #[serde(rename = "entrants", serialize_with = "each_configuration")]
    configurations: Vec<Configuration<'a>>,
}

fn each_configuration<S: Serializer>(all: &[Configuration], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(all.iter().map(Configuration::json))
}

fn each_winner<S: Serializer>(results: &Results, out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(winners(results).iter().map(Winner::json))
}

fn each_run<S: Serializer>(runs: &[RunResult], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(runs.iter().map(RunResult::json))
}

impl Results {
    /// What `run --json` and `sweep --json` print, but for `out`.
    pub fn json(&self) -> Value {
        json!(self.lazy_json())
    }

    /// The same, made as it is written.
    #[doc(hidden)]
    pub fn lazy_json(&self) -> impl Serialize + '_ {
        let rankings = rankings(self)
            .into_iter()
            .map(|(problem, configurations)| Ranking {
                problem,
                objective: configurations[0].objective.name(),
                configurations,
            });
        Summary {
            rankings: rankings.collect(),
            winners: self,
            runs: &self.finished,
            left_out: self.manifest.left_out.count,
            failures: &self.manifest.failures,
            warnings: self.input_warnings().collect(),
        }
    }
}
