//! Decides what `report.html` is told, within a size that a browser opens at once.

use std::cmp::Reverse;

use hiersim_base::time::TIME_UNITS;
use hiersim_engine::{settings::Setting, simulator::CoreUse};
use hiersim_study::{
    analysis::{Configuration, ranking::baseline, rankings_of_all_sizes},
    results::{Metric, Results, RunResult},
};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::shortlist::{in_words, label, shortlist, telling_keys};

const MOST_CONFIGURATIONS: usize = 600;
const MOST_VALUES: usize = 20;
const MOST_NOTE_BYTES: usize = 300_000;
/// With the configurations and the figures, this keeps the page under 5 MB.
const MOST_DIAGNOSIS_BYTES: usize = 2_500_000;

pub(crate) fn data(results: &Results) -> Value {
    let (manifest, mut rankings) = (&results.manifest, rankings_of_all_sizes(results));
    let total: usize = rankings
        .iter()
        .map(|(_, configurations)| configurations.len())
        .sum();
    if manifest.varied.contains(&Setting::Njobs.into()) {
        let njobs = |configuration: &Configuration| {
            configuration.mean(Setting::Njobs).map(|count| count as u64)
        };
        rankings.sort_by_key(|(_, configurations)| Reverse(njobs(&configurations[0])));
    }
    rankings.truncate(MOST_CONFIGURATIONS / 2);
    let each = MOST_CONFIGURATIONS / rankings.len().max(1);

    let (keys, mut by_priority, mut shown) = (telling_keys(results, false), Vec::new(), Vec::new());
    for (problem, configurations) in &rankings {
        let (baseline, objective) = (baseline(configurations), configurations[0].objective);
        let configuration = |place: usize| {
            let (configuration, run) = (&configurations[place], configurations[place].runs[0]);
            by_priority.push((if place == baseline { 0 } else { place }, run));
            let mut value = configuration.json();
            value["label"] = json!(label(configuration, &keys));
            value["runs"] = Value::Null;
            value["run"] = json!(run.run);
            value["seeds"] = json!(configuration.runs.len());
            value["isElastic"] = json!(configuration.is_elastic());
            value["isBaseline"] = json!(place == baseline);
            value
        };
        shown.push(json!({
            "problem": problem,
            "choices": in_words(&keys),
            "objective": {
                "label": objective.label().trim_end_matches(" (s)").to_owned() + &configurations[0].scope(),
                "axisLabel": objective.label().trim_end_matches(" (s)"),
                "column": configurations[0].metric().name(),
                "isTime": Metric::of(objective).is_time(),
                "isHigherBetter": objective.is_higher_better(),
            },
            "entrants": Vec::from_iter(shortlist(configurations.len(), baseline, each).map(configuration)),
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
        "settings": manifest.settings.iter().map(|(key, all)| (key, values(all))).collect::<Vec<_>>(),
        "mostValues": MOST_VALUES,
        "notes": notes(results),
        "uses": CoreUse::ALL.map(|part| [part.name(), part.meaning()]),
        "timeUnits": TIME_UNITS,
        "entrantCount": total,
        "rankings": shown,
        "diagnoses": diagnoses(by_priority.into_iter().map(|(_, run)| run)),
    })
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
    let (mut kept, mut room) = (Vec::new(), MOST_DIAGNOSIS_BYTES);
    let mut fits = |value: &Value| {
        let left = room.checked_sub(value.to_string().len());
        room = left.unwrap_or(room);
        left.is_some()
    };
    for (run, diagnosis) in runs.filter_map(|run| Some((run.run, run.diagnosis.as_ref()?))) {
        let mut value = short_json(diagnosis);
        let jobs = json!({"gantt": value["gantt"].take()});
        if fits(&value) {
            kept.push((run, value, jobs));
        }
    }
    let with_jobs = |(run, mut value, jobs): (usize, Value, Value)| {
        value["jobs"] = if fits(&jobs) { jobs } else { Value::Null };
        (run.to_string(), value)
    };
    kept.into_iter().map(with_jobs).collect()
}

/// Going through text keeps a 32-bit number as short as it was written.
fn short_json(value: &impl Serialize) -> Value {
    let text = serde_json::to_string(value).unwrap_or_default();
    serde_json::from_str(&text).unwrap_or_default()
}
