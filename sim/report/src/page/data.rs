//! Decides what `report.html` is told, within a size that a browser opens at once.

use std::{cmp::Reverse, collections::BTreeSet};

use hiersim_base::time::TIME_UNITS;
use hiersim_engine::{
    settings::{Objective, Setting},
    simulator::CoreUse,
};
use hiersim_study::{
    analysis::{Configuration, ranking::baseline, rankings_of_all_sizes},
    results::{Metric, Results, RunResult},
};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::shortlist::{in_words, label, shortlist, telling_keys};

const MOST_CONFIGURATIONS: usize = 600;
const MOST_VALUES: usize = 20;
const MOST_LATE_CLASSES: usize = 4;
const MOST_NOTE_BYTES: usize = 300_000;
const MOST_CLASS_BYTES: usize = 300_000;
/// With the configurations and the figures, this keeps the page under 5 MB.
const MOST_DIAGNOSIS_BYTES: usize = 2_500_000;

/// The rankings that the page has room for, each with its name. The largest job count comes first.
pub(super) struct Cases<'a> {
    pub(super) shown: Vec<(String, Vec<Configuration<'a>>)>,
    /// Of all rankings.
    configurations: usize,
}

impl<'a> Cases<'a> {
    pub(super) fn of(results: &'a Results) -> Cases<'a> {
        let mut shown = rankings_of_all_sizes(results);
        let configurations = shown.iter().map(|(_, ranking)| ranking.len()).sum();
        if results.manifest.varied.contains(&Setting::Njobs.into()) {
            let njobs = |it: &Configuration| it.mean(Setting::Njobs).map(|count| count as u64);
            shown.sort_by_key(|(_, ranking)| Reverse(njobs(&ranking[0])));
        }
        shown.truncate(MOST_CONFIGURATIONS / 2);
        Cases {
            shown,
            configurations,
        }
    }
}

pub(super) fn data(results: &Results, cases: &Cases) -> Value {
    let (manifest, each) = (
        &results.manifest,
        MOST_CONFIGURATIONS / cases.shown.len().max(1),
    );
    let (keys, mut by_priority, mut shown) = (telling_keys(results, false), Vec::new(), Vec::new());
    for (name, configurations) in &cases.shown {
        let (baseline, objective) = (baseline(configurations), configurations[0].objective);
        let configuration = |place: usize| {
            let (configuration, run) = (&configurations[place], configurations[place].runs[0]);
            by_priority.push((if place == baseline { 0 } else { place }, run));
            let mut value = configuration.json();
            value["label"] = json!(label(configuration, &keys));
            value["runs"] = Value::Null;
            value["run"] = json!(run.run);
            value["samples"] =
                json!((configuration.runs.len() > 1).then(|| configuration.samples_in_words()));
            value["hasOnlyCopies"] = json!(configuration.has_only_copies());
            value["isDone"] = json!(configuration.is_done());
            value["tiesWithBest"] = json!(configurations[0].ties_with(configuration));
            value["lateClasses"] = json!(late_classes(configuration));
            value["isElastic"] = json!(configuration.is_elastic());
            value["isBaseline"] = json!(place == baseline);
            value
        };
        shown.push(json!({
            "name": name,
            "choices": in_words(&keys),
            "objective": {
                "label": objective.label().trim_end_matches(" (s)").to_owned() + &configurations[0].scope(),
                "axisLabel": objective.label().trim_end_matches(" (s)"),
                "column": configurations[0].metric().name(),
                "isMakespan": objective == Objective::Makespan,
                "isTime": Metric::of(objective).is_time(),
                "isHigherBetter": objective.is_higher_better(),
            },
            "configurations": Vec::from_iter(shortlist(configurations.len(), baseline, each).map(configuration)),
        }));
    }
    by_priority.sort_by_key(|&(place, _)| place);

    let values = |values: &Value| {
        values.as_array().map(|all| {
            all.iter()
                .take(MOST_VALUES + 1)
                .cloned()
                .collect::<Vec<_>>()
        })
    };
    json!({
        "title": manifest.title,
        "note": manifest.note,
        "version": manifest.tool_version,
        "runs": results.finished.len(),
        "shard": (manifest.shard.count > 1).then(|| manifest.shard.to_string()),
        "focus": manifest.focus,
        "unlikeJobs": results.unlike_jobs_note(),
        "leftOut": results.left_out_note(),
        "settings": manifest.settings.iter().map(|(key, all)| (key, values(all))).collect::<Vec<_>>(),
        "mostValues": MOST_VALUES,
        "notes": notes(results),
        "uses": CoreUse::ALL.map(|part| [part.name(), part.meaning()]),
        "timeUnits": TIME_UNITS,
        "configurationCount": cases.configurations,
        "rankings": shown,
        "classes": classes(by_priority.iter().map(|&(_, run)| run)),
        "diagnoses": diagnoses(by_priority.iter().map(|&(_, run)| run)),
    })
}

/// The first few of the classes that a deadline left unfinished in any of its runs, and how many more
/// are known of.
fn late_classes(configuration: &Configuration) -> (Vec<String>, usize) {
    let runs = (configuration.runs.iter()).filter(|run| run.summary.unfinished > 0);
    let rows = runs
        .filter_map(|run| run.classes())
        .flat_map(|classes| classes.rows);
    let late = rows.filter(|row| row.unfinished > 0 && !row.name.is_empty());
    let names = BTreeSet::from_iter(late.map(|row| row.name));
    let more = names.len().saturating_sub(MOST_LATE_CLASSES);
    (names.into_iter().take(MOST_LATE_CLASSES).collect(), more)
}

/// As many as fit, by their runs.
fn classes<'a>(runs: impl Iterator<Item = &'a RunResult>) -> Map<String, Value> {
    let mut room = Room(MOST_CLASS_BYTES);
    let all = runs.filter_map(|run| Some((run.run.to_string(), json!(run.classes()?))));
    all.filter(|(_, classes)| room.take(classes)).collect()
}

/// The bytes that are left for one kind of data.
struct Room(usize);

impl Room {
    /// `false` if it does not fit.
    fn take(&mut self, value: &Value) -> bool {
        let left = self.0.checked_sub(value.to_string().len());
        self.0 = left.unwrap_or(self.0);
        left.is_some()
    }
}

/// Warnings about the inputs, failures, and the warnings of runs, as far as they fit.
fn notes(results: &Results) -> Vec<String> {
    let failures = (results.manifest.failures.iter())
        .map(|failed| format!("Run {} failed: {}", failed.run, failed.error));
    let inputs = results.input_warnings().map(str::to_owned);
    let (mut notes, mut bytes, mut left_out) = (Vec::new(), 0, 0);
    for note in inputs.chain(failures).chain(results.run_warnings()) {
        if bytes + note.len() <= MOST_NOTE_BYTES {
            bytes += note.len();
            notes.push(note);
        } else {
            left_out += 1;
        }
    }
    notes.extend((left_out > 0).then(|| format!("manifest.json has {left_out} more.")));
    notes
}

/// As many as fit, by their runs. Gantt views take only the room that all the rest leaves.
fn diagnoses<'a>(runs: impl Iterator<Item = &'a RunResult>) -> Map<String, Value> {
    let (mut kept, mut room) = (Vec::new(), Room(MOST_DIAGNOSIS_BYTES));
    for (run, diagnosis) in runs.filter_map(|run| Some((run, run.diagnosis.as_ref()?))) {
        let mut value = short_json(diagnosis);
        let jobs = json!({"gantt": value["gantt"].take()});
        value["classes"] = Value::Null;
        value["makespan_s"] = json!(run.summary.makespan_s);
        value["cut_short"] = json!(run.summary.unfinished > 0);
        if room.take(&value) {
            kept.push((run.run, value, jobs));
        }
    }
    let with_jobs = |(run, mut value, jobs): (usize, Value, Value)| {
        value["jobs"] = if room.take(&jobs) { jobs } else { Value::Null };
        (run.to_string(), value)
    };
    kept.into_iter().map(with_jobs).collect()
}

/// Going through text keeps a 32-bit number as short as it was written.
fn short_json(value: &impl Serialize) -> Value {
    let text = serde_json::to_string(value).unwrap_or_default();
    serde_json::from_str(&text).unwrap_or_default()
}
