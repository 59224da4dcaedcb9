//! The diagnoses of earlier releases. In the first, a Gantt view was a lane of bars for each of some cores.

use std::collections::BTreeMap;

use hiersim_engine::simulator::CoreUse;
use serde::Deserialize;
use serde_json::{Map, Value, json};

#[derive(Deserialize)]
struct Lane {
    core: u64,
    /// The deepest that has the core, which is not always the one that ran the job.
    instance: String,
    bars: Vec<Bar>,
}

/// Its start and end, the time in it that the core was busy, its jobs, and the name of the first.
#[derive(Deserialize)]
struct Bar(f64, f64, serde::de::IgnoredAny, u64, String);

pub(super) fn of_first_release(diagnosis: &mut Map<String, Value>) -> Option<()> {
    let lanes: Vec<Lane> = serde_json::from_value(diagnosis.remove("lanes")?).ok()?;
    if lanes.iter().any(|lane| !lane.bars.is_empty()) {
        diagnosis.insert("gantt".to_owned(), gantt(&lanes));
    }
    diagnosis.insert("peak_waiting_jobs".to_owned(), json!([]));
    for instance in diagnosis.get_mut("instances")?.as_array_mut()? {
        let shares = instance.get_mut("account")?.as_array_mut()?;
        shares.resize(CoreUse::COUNT, json!(0.0));
    }
    Some(())
}

/// It recorded no classes, GPUs, charges or final states. An instance's shares of core time were of
/// the time for which it had its cores, and do not give its utilisation.
pub(super) fn of_second_release(diagnosis: &mut Map<String, Value>) -> Option<()> {
    diagnosis.insert("gpu_utilization".to_owned(), json!([]));
    diagnosis.insert("class_lists".to_owned(), json!([""]));
    for instance in diagnosis.get_mut("instances")?.as_array_mut()? {
        instance["core_time"] = instance.as_object_mut()?.remove("account")?;
        instance["classes"] = json!(0);
    }
    if let Some(gantt) = diagnosis.get_mut("gantt").and_then(Value::as_object_mut) {
        gantt.insert("endings".to_owned(), json!([["", false]]));
        for job in gantt.get_mut("jobs")?.as_array_mut()? {
            job.as_array_mut()?.extend([json!(""), json!(0)]);
        }
    }
    Some(())
}

/// Bars that are alike on several cores become one job, of the nearest instance that has them all.
fn gantt(lanes: &[Lane]) -> Value {
    let gaps = lanes
        .windows(2)
        .map(|pair| pair[1].core.abs_diff(pair[0].core));
    let core_step = gaps.min().unwrap_or(1).max(1);
    let mut jobs: BTreeMap<_, (&str, Vec<(u64, u64)>)> = BTreeMap::new();
    for lane in lanes {
        for Bar(start, end, _, count, first) in &lane.bars {
            let name = match count {
                0 | 1 => first.clone(),
                _ => format!("{first} and {} more", count - 1),
            };
            let key = (start.to_bits(), end.to_bits(), name);
            let (instance, cores) = jobs.entry(key).or_insert((&lane.instance, Vec::new()));
            *instance = common_ancestor(instance, &lane.instance);
            match cores.last_mut() {
                Some((_, last)) if lane.core.checked_sub(*last) == Some(core_step) => {
                    *last = lane.core;
                }
                _ => cores.push((lane.core, lane.core)),
            }
        }
    }
    let jobs = jobs
        .into_iter()
        .map(|((start, end, name), (instance, cores))| {
            json!([
                name,
                instance,
                f64::from_bits(start),
                f64::from_bits(end),
                cores
            ])
        });
    json!({"core_step": core_step, "starts_until_s": null, "jobs": Vec::from_iter(jobs)})
}

/// Of two names such as `0.3.1`.
fn common_ancestor<'a>(one: &'a str, other: &str) -> &'a str {
    let parts = one.split('.').zip(other.split('.'));
    let shared = parts.take_while(|(own, theirs)| own == theirs);
    let length: usize = shared.map(|(part, _)| part.len() + 1).sum();
    &one[..length.saturating_sub(1)]
}
