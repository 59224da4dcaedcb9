//! The first release's baselines, in which `flux` and `flux-mock` meant what was later `flux-v1`
//! and `flux-mock-v1`.

use std::borrow::Cow;

use hiersim_engine::settings::Setting;
use serde_json::{Value, json};

/// Later releases state one of these.
const LATER_KEYS: [&str; 2] = ["flux_presets_version", "model_revision"];
/// A saved case names any other profile by the stem of its file, which is too little to load it.
const PRESETS: [&str; 6] = [
    "ideal",
    "measured",
    "flux-v1",
    "flux-mock-v1",
    "flux-2022",
    "flux-2020",
];

/// The text of a baseline, with the costs under which it was saved. Damage is left for its reader.
pub(crate) fn baseline(text: &str) -> Cow<'_, str> {
    let updated = || {
        let mut baseline: Value = serde_json::from_str(text).ok()?;
        if LATER_KEYS.iter().any(|key| baseline.get(key).is_some()) {
            return None;
        }
        let as_saved = baseline.clone();
        rename_costs(&mut baseline)?;
        serde_json::to_string_pretty(&baseline)
            .ok()
            .filter(|_| baseline != as_saved)
    };
    updated().map_or(Cow::Borrowed(text), Cow::Owned)
}

fn rename_costs(baseline: &mut Value) -> Option<()> {
    let key = Setting::Cost.key();
    let (mut costs, mut is_varied) = (Vec::new(), false);
    for case in baseline.get_mut("cases")?.as_array_mut()? {
        let name = case.get("name")?.as_str()?.to_owned();
        // The cases of the planner, the matcher and other programs have no costs.
        if !name.starts_with("run") && !name.starts_with("engine/") {
            continue;
        }
        let settings = case.get_mut("settings")?.as_object_mut()?;
        let old = (settings.get(key).and_then(Value::as_str)).unwrap_or("flux");
        let (mark, cost) = (format!("{key}={old}"), renamed(old));
        settings.insert(key.to_owned(), json!(cost));
        is_varied |= name.contains(&format!(" {mark}"));
        case["name"] = json!(name.replacen(&format!(" {mark}"), &format!(" {key}={cost}"), 1));
        if !costs.contains(&cost) {
            costs.push(cost);
        }
    }

    let flags = baseline.pointer_mut("/subject/flags")?.as_object_mut()?;
    let levels = || costs.iter().flat_map(|cost| cost.split(':'));
    if let Some(given) = flags.get_mut(key) {
        for cost in given.as_array_mut()? {
            *cost = json!(renamed(cost.as_str()?));
        }
    } else if (costs.len() == 1 || is_varied)
        && levels().all(|level| PRESETS.contains(&level))
        && levels().any(|level| level.ends_with("-v1"))
    {
        flags.insert(key.to_owned(), json!(costs));
    }
    // Where no flag can restore the costs, the comparison lists the cases whose cost has changed.
    Some(())
}

/// Of a cost for each level.
fn renamed(cost: &str) -> String {
    let levels = cost.split(':').map(|level| match level {
        "flux" | "flux-mock" => format!("{level}-v1"),
        _ => level.to_owned(),
    });
    Vec::from_iter(levels).join(":")
}
