//! Chooses which configurations a chart or the page has room for, and what to call them.

use hiersim_engine::settings::{Key, Role, Setting};
use hiersim_study::{analysis::Configuration, results::Results};

/// The indices of the first `most` of `count` things, but with `baseline` in place of the last
/// if it lies beyond them. At least the first and the baseline are kept.
pub(super) fn shortlist(count: usize, baseline: usize, most: usize) -> impl Iterator<Item = usize> {
    let most = most.max(2).min(count);
    (0..most).map(move |index| {
        if index + 1 == most {
            index.max(baseline)
        } else {
            index
        }
    })
}

/// The settings that tell a ranking's configurations apart, with the shape first. If `has_scenarios`,
/// those that tell rankings apart follow. Seeds and job counts are never among them.
pub(super) fn telling_keys(results: &Results, has_scenarios: bool) -> Vec<Key> {
    let varied = results.manifest.varied.iter();
    let apart = [
        Setting::Shape,
        Setting::Breadth,
        Setting::Depth,
        Setting::Njobs,
    ];
    let others = varied.filter(|&key| apart.iter().all(|setting| key != setting));
    let mut keys: Vec<Key> = others
        .filter(|key| key.role() == Role::Choice || (has_scenarios && key.role() == Role::Scenario))
        .cloned()
        .collect();
    keys.sort_by_key(|key| key.role() == Role::Scenario);
    // A case, a breadth or a depth may change the shape, which the sweep then does not list as varied.
    let mut shapes = results
        .finished
        .iter()
        .map(|run| run.settings.get(Setting::Shape));
    let first = shapes.next();
    if keys.is_empty() || shapes.any(|shape| Some(shape) != first) {
        keys.insert(0, Setting::Shape.into());
    }
    keys
}

/// As in `shape, routing and cost`.
pub(super) fn in_words(keys: &[Key]) -> String {
    let labels: Vec<String> = keys.iter().map(Key::label).collect();
    match labels.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => labels.concat(),
    }
}

/// Alone in a legend, a 1 does not look like a shape.
pub(super) fn label(configuration: &Configuration, keys: &[Key]) -> String {
    let label = configuration.describe(keys);
    match label
        .strip_prefix('1')
        .filter(|_| keys.contains(&Setting::Shape.into()))
    {
        Some(rest) if rest.is_empty() || rest.starts_with(',') => format!("1 (flat){rest}"),
        _ => label,
    }
}
