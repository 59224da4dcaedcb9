//! Reads a column of `runs.csv` as a quantity that can be drawn.

use hiersim_base::time::Delay;
use hiersim_engine::settings::{Key, TUNE_PREFIX};
use hiersim_study::{
    analysis::Configuration,
    results::{Column, Metric},
};

use super::caption::capitalised;

/// The mean over the samples, between the ends of its 95% confidence interval.
pub(super) fn interval(configuration: &Configuration, column: &Column) -> Option<[f64; 3]> {
    let mean = number(configuration, column)?;
    let margin = configuration.margin(column).unwrap_or(0.0);
    let most = if is_fraction(column) && mean <= 1.0 {
        1.0
    } else {
        f64::INFINITY
    };
    Some([(mean - margin).max(0.0), mean, (mean + margin).min(most)])
}

/// A setting may be a time, such as `10ms`.
pub(super) fn number(configuration: &Configuration, column: &Column) -> Option<f64> {
    let Column::Setting(key) = column else {
        return configuration.mean(column);
    };
    let text = configuration.value(key).replace('_', "");
    let number = text.parse().ok().filter(|number: &f64| number.is_finite());
    number.or_else(|| text.parse().ok().map(Delay::as_secs_f64))
}

pub(super) fn is_fraction(column: &Column) -> bool {
    use Metric::{GpuUtilization, MemoryUtilization, PoolUtilization, ScarcestUse, Utilization};
    matches!(
        column,
        Column::Metric(
            Utilization | GpuUtilization | MemoryUtilization | PoolUtilization | ScarcestUse
        )
    )
}

/// Whether it follows from the settings alone, and so is no result of scheduling.
pub(super) fn is_given(column: &Column) -> bool {
    use Metric::{Instances, Jobs, Leaves, Levels, MachineCores};
    matches!(
        column,
        Column::Setting(_) | Column::Metric(Jobs | Instances | Leaves | Levels | MachineCores)
    )
}

/// For an axis, which knows a time by its ` (s)`.
pub(super) fn axis_label(column: &Column, subjects: &[&Configuration]) -> String {
    let heading = column.to_string();
    let has_unit = |key: &Key| {
        let mut values = subjects.iter().map(|each| each.value(key));
        values.any(|value| value.parse::<f64>().is_err() && value.parse::<Delay>().is_ok())
    };
    let name = match column {
        Column::Setting(Key::Setting(setting)) if setting.value_name() == "TIME" => heading + "_s",
        Column::Setting(key) if has_unit(key) => heading + "_s",
        _ => heading,
    };
    let units = [
        ("_jobs_per_s", "jobs/s"),
        ("_core_s", "core-seconds"),
        ("_s", "s"),
        ("_ns", "ns"),
        ("_mib", "MiB"),
    ];
    let with_unit = |(suffix, unit)| Some(format!("{} ({unit})", name.strip_suffix(suffix)?));
    let label = units.into_iter().find_map(with_unit);
    let label = label.as_deref().unwrap_or(&name);
    match label.strip_prefix(TUNE_PREFIX) {
        Some(field) => field.to_owned(),
        None => capitalised(&label.replace('_', " ").replace("gpu", "GPU")),
    }
}
