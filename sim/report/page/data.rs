//! Decides what `report.html` is told, within a size that a browser opens at once.

use serde_json::{Value, json};

use crate::{
    analysis::{Entrant, rankings},
    engine::CoreUse,
    results::Results,
};

const MOST_ENTRANTS: usize = 600;
const MOST_NOTES: usize = 20;
/// With the entrants and the figures, this keeps the page under 5 MB.
const MOST_DIAGNOSIS_BYTES: usize = 2_500_000;

pub(crate) fn data(results: &Results) -> Value {
    let (manifest, mut rankings) = (&results.manifest, rankings(results));
    let total: usize = rankings.iter().map(|(_, entrants)| entrants.len()).sum();
    rankings.truncate(MOST_ENTRANTS);
    let each = MOST_ENTRANTS / rankings.len().max(1);
    rankings
        .iter_mut()
        .for_each(|(_, entrants)| entrants.truncate(each));

    // The best of every ranking is diagnosed first, by its first seed.
    let (mut diagnoses, mut bytes) = (serde_json::Map::new(), 0);
    let in_turn = (0..each).flat_map(|place| {
        rankings
            .iter()
            .filter_map(move |(_, entrants)| entrants.get(place))
    });
    for run in in_turn.map(|entrant| entrant.runs[0]) {
        // Going through text keeps a 32-bit number as short as it was written.
        let text = serde_json::to_string(&run.diagnosis).unwrap_or_default();
        if bytes + text.len() <= MOST_DIAGNOSIS_BYTES {
            bytes += text.len();
            diagnoses.insert(
                run.run.to_string(),
                serde_json::from_str(&text).unwrap_or_default(),
            );
        }
    }

    let failures = manifest
        .failures
        .iter()
        .map(|failed| format!("Run {} failed: {}", failed.run, failed.error));
    let warnings = results.finished.iter().flat_map(|run| {
        run.warnings
            .iter()
            .map(|warning| format!("Run {}: {warning}", run.run))
    });
    let ranking = |(problem, entrants): &(String, Vec<Entrant>)| {
        let entrant = |entrant: &Entrant| {
            let mut value = entrant.json();
            value["runs"] = json!([entrant.runs[0].run]);
            value["seeds"] = json!(entrant.runs.len());
            value
        };
        json!({"problem": problem, "entrants": entrants.iter().map(entrant).collect::<Vec<_>>()})
    };
    let values = |values: &Value| {
        values
            .as_array()
            .map(|all| all.iter().take(MOST_NOTES + 1).cloned().collect::<Vec<_>>())
    };
    json!({
        "title": manifest.title,
        "note": manifest.note,
        "version": manifest.tool_version,
        "runs": results.finished.len(),
        "shard": (manifest.shard.count > 1).then(|| manifest.shard.to_string()),
        "focus": manifest.focus,
        "settings": manifest.settings.iter().map(|(key, all)| (key, values(all))).collect::<Vec<_>>(),
        "mostValues": MOST_NOTES,
        "notes": failures.chain(warnings).take(MOST_NOTES).collect::<Vec<_>>(),
        "uses": CoreUse::ALL.map(|part| [part.name(), part.meaning()]),
        "entrantCount": total,
        "rankings": rankings.iter().map(ranking).collect::<Vec<_>>(),
        "diagnoses": diagnoses,
    })
}
