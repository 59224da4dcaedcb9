//! Sorts runs into groups by their settings, and names each group.

use hiersim_engine::settings::{Key, Setting};
use rustc_hash::FxHashMap;

use super::Configuration;
use crate::results::RunResult;

impl<'a> Configuration<'a> {
    /// Its value of a setting that its runs share, or by which they were chosen. Empty if it has none.
    pub fn value(&self, key: &Key) -> &'a str {
        let shared = self.shared.iter().find(|(own, _)| own == key);
        let first: &'a RunResult = self.runs[0];
        shared.map_or_else(|| first.settings.find(key).unwrap_or_default(), |it| it.1)
    }

    /// Its values of some keys, in words.
    pub fn describe(&self, keys: &[Key]) -> String {
        in_words(keys, |key| self.value(key))
    }

    /// Takes the values of a wider group, where its first run stands for all values.
    pub(super) fn share_values(&mut self, keys: &[Key], value: impl Fn(&Key) -> &'a str) {
        let open = (keys.iter()).filter(|key| self.runs[0].settings.stands_for_all(key));
        let shared = Vec::from_iter(open.map(|key| (key.clone(), value(key))));
        self.shared.extend(shared);
    }
}

/// Each run is in one group. Keeps the order in which groups first appear.
pub fn group<'a>(
    runs: impl IntoIterator<Item = &'a RunResult>,
    keys: &[Key],
) -> Vec<Configuration<'a>> {
    let (mut groups, mut index_of): (Vec<Configuration>, FxHashMap<String, usize>) =
        Default::default();
    for run in runs {
        let index = *index_of.entry(describe(run, keys)).or_insert(groups.len());
        match groups.get_mut(index) {
            Some(group) => group.runs.push(run),
            None => groups.push(Configuration::of([run]).labelled_by(keys)),
        }
    }
    groups
}

/// As [`group`], but a run that stands for every value of a key is in the group of each. So a flat
/// run is beside the trees of each routing.
pub fn split<'a>(
    runs: impl IntoIterator<Item = &'a RunResult>,
    keys: &[Key],
) -> Vec<Configuration<'a>> {
    let runs = Vec::from_iter(runs);
    if !(runs.iter()).any(|run| keys.iter().any(|key| run.settings.stands_for_all(key))) {
        return group(runs, keys);
    }
    // What decides whether a setting matters comes first, so that flat is not copied to no purpose.
    let mut ordered = Vec::from_iter(keys);
    ordered.sort_by_cached_key(|key| runs.iter().any(|run| run.settings.stands_for_all(key)));
    let mut groups = vec![Configuration::of(runs)];
    for key in ordered {
        groups = groups.iter().flat_map(|it| split_by(it, key)).collect();
    }
    (groups.into_iter().map(|it| it.labelled_by(keys))).collect()
}

fn split_by<'a>(whole: &Configuration<'a>, key: &Key) -> Vec<Configuration<'a>> {
    let (everywhere, own): (Vec<&'a RunResult>, Vec<_>) =
        (whole.runs.iter().copied()).partition(|run| run.settings.stands_for_all(key));
    let mut parts = group(own, std::slice::from_ref(key));
    for part in &mut parts {
        part.shared = [&whole.shared[..], &[(key.clone(), part.value(key))]].concat();
        part.runs.extend(&everywhere);
        part.runs.sort_by_key(|run| run.run);
    }
    if parts.is_empty() {
        parts.push(Configuration {
            shared: whole.shared.clone(),
            ..Configuration::of(everywhere)
        });
    }
    parts
}

/// The values that a run gives to some keys, in words.
pub fn describe(run: &RunResult, keys: &[Key]) -> String {
    in_words(keys, |key| run.settings.find(key).unwrap_or_default())
}

/// The shape comes first, and says what its breadth and depth would.
fn in_words<'a>(keys: &[Key], value: impl Fn(&Key) -> &'a str) -> String {
    let has_shape = keys.iter().any(|key| *key == Setting::Shape);
    let mut keys = Vec::from_iter(keys.iter().filter(|&key| match key {
        Key::Setting(Setting::Breadth | Setting::Depth) if has_shape => false,
        Key::Setting(Setting::Order) => true,
        _ => !value(key).is_empty(),
    }));
    keys.sort_by_key(|&key| *key != Setting::Shape);
    let phrases = keys.iter().map(|key| key.describe(value(key)));
    Vec::from_iter(phrases).join(", ")
}
