//! Gives each thing that charts compare one colour, which it has in all of them.

use std::{collections::BTreeMap, rc::Rc};

use hiersim_engine::settings::{Key, Role};
use hiersim_study::analysis::{Configuration, ranking::baseline};

use super::{Charts, Ranking, caption::shared, having, members};
use crate::plot::GREY_SERIES;

/// More colours than this are hard to tell apart. Winners and baselines have one all the same.
pub(super) const MOST_COLOURS: usize = 8;

/// The least comes first when there is no room for all.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Priority {
    /// The winner or the baseline of some ranking.
    Required,
    /// Its place at the largest job count.
    Place(usize),
    PlaceWithFewerJobs(usize),
}

pub(super) struct Colours {
    /// The settings that the colour stands for.
    pub(super) keys: Vec<Key>,
    series: BTreeMap<String, usize>,
}

impl Colours {
    pub(super) fn of(&self, configuration: &Configuration) -> usize {
        let series = self.series.get(&configuration.describe(&self.keys));
        series.copied().unwrap_or(GREY_SERIES)
    }
}

impl Charts<'_> {
    pub(super) fn priorities<'a>(
        &self,
        ranking: Ranking<'a>,
    ) -> impl Iterator<Item = (Priority, &'a Configuration<'a>)> + use<'a> {
        let (baseline, is_largest) = (baseline(ranking), self.is_largest(ranking));
        let priority = move |place| match place {
            _ if place == 0 || place == baseline => Priority::Required,
            _ if is_largest => Priority::Place(place),
            _ => Priority::PlaceWithFewerJobs(place),
        };
        (0..).map(priority).zip(ranking)
    }

    /// For things that `keys` tell apart. A colour stands for what competes, such as a shape, or else
    /// for a case. It follows from all the results, and so is the same in each chart.
    pub(super) fn colours(&self, keys: &[Key]) -> Rc<Colours> {
        let mut known = self.colours.borrow_mut();
        let colours = known.entry(keys.to_vec());
        Rc::clone(colours.or_insert_with(|| Rc::new(self.assign_colours(keys))))
    }

    fn assign_colours(&self, keys: &[Key]) -> Colours {
        let (all, choices) = (self.all(), having(Role::Choice, keys));
        let differ = || shared(&members(&all), |each| each.describe(&choices)).is_none();
        let keys = if self.has_rivals() && differ() {
            choices
        } else {
            let scenario = having(Role::Scenario, keys).into_iter();
            Vec::from_iter(scenario.min_by_key(|key| *key != Key::Case))
        };
        // Each with the first run that it has.
        let mut things: BTreeMap<String, (Priority, usize)> = BTreeMap::new();
        for (priority, configuration) in all.iter().flat_map(|each| self.priorities(each)) {
            let run = configuration.runs[0].run;
            let thing = things.entry(configuration.describe(&keys));
            let (best, first) = thing.or_insert((priority, run));
            (*best, *first) = (priority.min(*best), run.min(*first));
        }
        let mut things = Vec::from_iter(things);
        things.sort_by_key(|&(_, order)| order);
        let required = things.partition_point(|(_, order)| order.0 == Priority::Required);
        things.truncate(required.max(MOST_COLOURS));
        things.sort_by_key(|&(_, (_, first))| first);
        let series = things.into_iter().map(|(name, _)| name).zip(0..).collect();
        Colours { keys, series }
    }
}
