//! Describes a sweep in a manifest, with a fingerprint of all that decides its results.

use hiersim_base::input::{InputError, Source, require_memory};
use hiersim_engine::{settings::Key, workload::Workload};
use hiersim_resource::machine::Machine;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::Plan;
use crate::{
    migrate::{instance_names, is_added_setting},
    results::{FORMAT_VERSION, Layout, MEMORY_REMEDY, Manifest, Shard},
};

/// A value of a setting is copied as text and as JSON for the fingerprint, and again for the manifest.
const BYTES_PER_VALUE: u64 = 384;

pub(super) fn manifest(plan: &Plan, layout: Layout, shard: Shard) -> Result<Manifest, InputError> {
    let (recording, command) = (plan.recording(layout), layout.command());
    let given = || plan.axes.iter().filter(|(_, axis)| axis.values != [""]);
    let count: usize = given().map(|(_, axis)| axis.values.len()).sum();
    require_memory(
        count as u64 * BYTES_PER_VALUE,
        || format!("a manifest of {count} values"),
        MEMORY_REMEDY,
    )?;
    let (mut inputs, mut contents) = (Vec::new(), Vec::new());
    for (name, source) in &plan.sources {
        let hash = source.sha256()?;
        inputs.push(json!({"name": name, "sha256": hash}));
        // A study file counts by its settings, so that a new title does not orphan its runs.
        contents.extend((plan.study.source.as_ref() != Some(source)).then_some(hash));
    }
    for policy in &plan.study.policies {
        let hash = sha256(&json!([policy.name, policy.identity()?]));
        inputs.push(json!({"name": format!("--policy {policy}"), "sha256": hash}));
        contents.push(hash);
    }
    contents.sort();
    // Shards may reach the same file by different paths.
    let portable = |value: &String| plan.sources.get(value).map_or(value.clone(), Source::label);
    let values: Vec<(_, Vec<_>)> = given()
        .filter(|(key, _)| plan.study.axes.contains_key(key) || !is_added_setting(key))
        .map(|(key, axis)| (key, axis.values.iter().map(portable).collect()))
        .collect();
    let cases: Vec<_> = (plan.study.cases.stated())
        .map(|(name, key, value)| (name, key, portable(value)))
        .collect();
    let (version, focus) = (env!("CARGO_PKG_VERSION"), recording.focus.to_string());
    let mut identity = vec![
        json!(version),
        json!(command),
        json!(values),
        json!(cases),
        json!(contents),
        json!(recording.detail.name()),
        json!(instance_names::as_hashed(&focus)),
        json!(recording.has_trace),
    ];
    // Added only if it is set, so that earlier sweeps keep their fingerprints.
    let group_by = recording.group_by.map(|by| by.to_string());
    identity.extend(group_by.iter().map(|by| json!(by)));
    identity.extend((plan.repeats > 0).then(|| json!({"repeats": plan.repeats})));
    let trace = |workload: &Workload| {
        Some(json!({"workload": workload.name(), "rows": workload.row_counts()?}))
    };
    Ok(Manifest {
        format_version: FORMAT_VERSION,
        tool: "hiersim".to_owned(),
        tool_version: version.to_owned(),
        command: command.to_owned(),
        title: plan.study.title.clone(),
        note: plan.study.note.clone(),
        fingerprint: sha256(&identity.into()),
        runs: plan.len(),
        shard,
        record: recording.detail.name().to_owned(),
        focus,
        group_by,
        settings: settings(plan),
        varied: plan.varied(),
        left_out: plan.left_out.clone(),
        charts: plan.study.charts.clone(),
        inputs,
        traces: plan.workloads.iter().filter_map(trace).collect(),
        warnings: plan.warnings(),
        failures: Vec::new(),
    })
}

/// Where the study is silent, each machine's own policies stand in place of the defaults.
fn settings(plan: &Plan) -> Map<String, Value> {
    let mut settings = Map::new();
    for (key, axis) in &plan.axes {
        let values = if plan.study.axes.contains_key(key) || axis.values.len() > 1 {
            axis.values.clone()
        } else {
            let mut values = Vec::new();
            for machine in &plan.machines {
                let value = stated_by(machine, key).unwrap_or(&axis.values[0]);
                if !values.contains(value) {
                    values.push(value.clone());
                }
            }
            values
        };
        if values != [""] {
            settings.insert(key.to_string(), values.into());
        }
    }
    settings
}

fn stated_by<'a>(machine: &'a Machine, key: &Key) -> Option<&'a String> {
    let name = key.to_string();
    let stated = machine.settings().iter().find(|stated| stated.key == name);
    stated?.value().ok()
}

fn sha256(value: &Value) -> String {
    let digest = Sha256::digest(value.to_string());
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}
