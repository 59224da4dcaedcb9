//! Turns runs into curves of one column against another.

use hiersim_base::time::Delay;
use hiersim_engine::settings::{Key, Setting};
use hiersim_study::{
    analysis::{
        Configuration,
        ranking::{Flaw, baseline, group},
    },
    results::{Column, Results},
};

use super::{
    plot::{Axis, Curve, Look},
    shortlist::{label, shortlist},
};

/// Beyond this a chart cannot be read, and `runs.csv` has the rest.
const MOST_CURVES: usize = 8;

/// The mean over seeds, between the ends of its 95% confidence interval.
pub(super) fn interval(
    configuration: &Configuration,
    column: impl Into<Column> + Copy,
) -> Option<[f64; 3]> {
    let (mean, margin) = (
        configuration.mean(column)?,
        configuration.margin(column).unwrap_or(0.0),
    );
    Some([(mean - margin).max(0.0), mean, mean + margin])
}

/// One curve for each combination of the varied settings other than `along`, and a remark on any
/// that are left out.
pub(super) fn curves(
    results: &Results,
    along: &[Key],
    x: impl Into<Column> + Copy,
    y: impl Into<Column> + Copy,
) -> (Vec<Curve>, String) {
    let mut keys = results.manifest.varied.clone();
    keys.retain(|key| !along.contains(key) && *key != Setting::Seed);
    if keys.is_empty() {
        keys.push(Setting::Shape.into());
    }
    let points = |family: &Configuration| {
        // A setting may be a time, such as `10ms`.
        let time = |at: &Configuration| {
            at.runs[0]
                .cell(&x.into())
                .parse()
                .ok()
                .map(Delay::as_secs_f64)
        };
        let point = |at: &Configuration| Some((at.mean(x).or_else(|| time(at))?, interval(at, y)?));
        let mut points = Vec::from_iter(
            group(family.runs.iter().copied(), along)
                .iter()
                .filter_map(point),
        );
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        points
    };
    let (mut families, mut remark) = (group(&results.finished, &keys), String::new());
    let count = families.len();
    if count > MOST_CURVES {
        let peak = |family: &Configuration| {
            points(family)
                .iter()
                .map(|point| point.1[1])
                .fold(0.0, f64::max)
        };
        // No peak is negative, so their bits are in the order of their values.
        families.sort_by_cached_key(|family| std::cmp::Reverse(peak(family).to_bits()));
        remark = format!("The highest of {count} curves, and the baseline.");
    }
    let mut curves = Vec::new();
    for (series, index) in shortlist(count, baseline(&families), MOST_CURVES).enumerate() {
        let family = &families[index];
        let mut name = label(family, &keys);
        if family.breaks_a_cap() {
            name += &format!(" ({})", Flaw::BreaksACap);
        }
        curves.extend(Curve::with_ranges(name, series, &points(family)));
    }
    (curves, remark)
}

/// For the coordinate of the curves' points that `of` picks.
pub(super) fn suiting_axis(label: &str, curves: &[Curve], of: fn(&(f64, f64)) -> f64) -> Axis {
    let lines = curves.iter().filter(|curve| curve.look != Look::Range);
    Axis::suiting(label, lines.flat_map(|curve| &curve.points).map(of))
}
