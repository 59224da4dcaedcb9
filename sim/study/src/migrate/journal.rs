//! Gives a saved run the columns that were added after it was written.

use std::borrow::Cow;

use hiersim_engine::{
    settings::{Key, Setting},
    simulator::{CoreUse, Metric},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{diagnosis, instance_names};
use crate::results::{NamedCells, breadth_and_depth, decimal};

/// The second release could run only with the defaults of these.
const ADDED_SETTINGS: &[Setting] = &[
    Setting::Nodes,
    Setting::Windows,
    Setting::Retries,
    Setting::FailRate,
    Setting::Bundle,
];
/// It had none of these, and its runs get this cell.
const ADDED_METRICS: &[(Metric, &str)] = &[(Metric::NodeHours, "")];

/// The first release could run only with the defaults of these.
const LATER_SETTINGS: [Setting; 12] = [
    Setting::Columns,
    Setting::Deadline,
    Setting::Objective,
    Setting::NodesPerJob,
    Setting::Client,
    Setting::Clients,
    Setting::Brokers,
    Setting::CostScale,
    Setting::Resize,
    Setting::ResizeIdle,
    Setting::Order,
    Setting::ObjectiveClasses,
];
/// It had no such uses of a core.
const LATER_USES: [CoreUse; 3] = [CoreUse::Lost, CoreUse::Client, CoreUse::Resize];
/// It did not measure these.
const LATER_METRICS: [Metric; 22] = [
    Metric::PeakLiveJobs,
    Metric::Cancelling,
    Metric::GpuUtilization,
    Metric::MemoryUtilization,
    Metric::PoolUtilization,
    Metric::ArrivalSpan,
    Metric::P50Wait,
    Metric::P95Wait,
    Metric::P99Wait,
    Metric::MaxWait,
    Metric::LoggedMeanWait,
    Metric::LoggedP50Wait,
    Metric::LoggedP95Wait,
    Metric::BrokerMemory,
    Metric::ObjectiveJobs,
    Metric::ObjectiveCompleted,
    Metric::ObjectiveRejected,
    Metric::ObjectiveMakespan,
    Metric::ObjectiveLowerBound,
    Metric::ObjectiveMeanWait,
    Metric::ObjectiveP95Wait,
    Metric::ObjectiveSlowdown,
];
/// With more of the cores in use than this, they are taken to have set the lower bound.
const FULL_MACHINE: f64 = 0.85;

#[derive(Deserialize)]
struct Header {
    model_revision: Option<u32>,
}

/// A line of `runs.jsonl`, as it would be written now. `None` if it is damaged.
pub(crate) fn journal_line(line: &[u8]) -> Option<Cow<'_, [u8]>> {
    let header: Header = serde_json::from_slice(line).ok()?;
    if header.model_revision.is_some() {
        return Some(Cow::Borrowed(line));
    }
    let mut run: Value = serde_json::from_slice(line).ok()?;
    let mut row: NamedCells = serde_json::from_value(run.get_mut("row")?.take()).ok()?;
    add_columns_since_second_release(&mut row)?;
    let is_of_first_release = row.get(Metric::Queued.name()).is_none();
    if is_of_first_release {
        add_later_columns(&mut row)?;
        if let Some(saved) = run.get_mut("diagnosis").and_then(Value::as_object_mut) {
            diagnosis::of_first_release(saved)?;
        }
    }
    if let Some(saved) = run.get_mut("diagnosis").and_then(Value::as_object_mut) {
        diagnosis::of_second_release(saved)?;
    }
    instance_names::in_saved_run(&mut run);
    run["row"] = json!(row);
    run["model_revision"] = json!(if is_of_first_release { 1 } else { 2 });
    serde_json::to_vec(&run).ok().map(Cow::Owned)
}

/// Whether earlier releases lacked a setting, so that its default is in none of their fingerprints.
pub(crate) fn is_added_setting(key: &Key) -> bool {
    ADDED_SETTINGS.iter().any(|setting| key == setting)
}

fn add_columns_since_second_release(row: &mut NamedCells) -> Option<()> {
    for setting in ADDED_SETTINGS {
        row.push(setting.key(), setting.default());
    }
    for (metric, cell) in ADDED_METRICS {
        row.push(metric.name(), cell);
    }
    for (setting, cell) in breadth_and_depth(row.get(Setting::Shape.key())?) {
        row.push(setting.key(), cell);
    }
    Some(())
}

fn add_later_columns(row: &mut NamedCells) -> Option<()> {
    let settings = LATER_SETTINGS.map(|setting| (setting.key().to_owned(), setting.default()));
    let uses = LATER_USES.map(|part| (part.column(), "0"));
    let unmeasured = LATER_METRICS.map(|metric| (metric.name().to_owned(), ""));
    for (column, value) in settings.into_iter().chain(uses).chain(unmeasured) {
        row.push(&column, value);
    }
    row.push(Metric::Unfinished.name(), 0);
    estimate_from_core_time(row)
}

/// The search for a bottleneck needs these, and the uses of core time give them nearly.
fn estimate_from_core_time(row: &mut NamedCells) -> Option<()> {
    let mut seconds = [0.0; CoreUse::COUNT];
    for part in CoreUse::ALL {
        seconds[part as usize] = row.field(&part.column())?;
    }
    let total = seconds.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    let share = |part: CoreUse| seconds[part as usize] / total;
    let makespan_s: f64 = row.field(Metric::Makespan.name())?;
    let is_full = row.field::<f64>(Metric::Utilization.name())? > FULL_MACHINE;

    let losses = [
        CoreUse::Draining,
        CoreUse::Imbalance,
        CoreUse::Fragmentation,
    ];
    let lost = losses.map(share).into_iter().fold(0.0, f64::max);
    let useful = share(CoreUse::Useful);
    let usable = 1.0 - share(CoreUse::Down) - share(CoreUse::Reserved);
    // Only cores that are free beside a queue show that there was one, unless the machine is full.
    let busy = (lost > 0.0 || is_full).then(|| usable * useful / (useful + lost));
    let queued_s = makespan_s * (1.0 - share(CoreUse::Idle));

    let bound = if is_full { "cores" } else { "arrivals" };
    row.push(Metric::LowerBoundBy.name(), bound);
    row.push(Metric::Queued.name(), decimal(queued_s));
    row.push(Metric::Scarcest.name(), busy.map_or("", |_| "cores"));
    row.push(Metric::ScarcestUse.name(), decimal(busy));
    Some(())
}
