//! The figures of each instance, with those of all beneath it.

use hiersim_engine::simulator::{ClassSet, ClassTally, CoreUse, Outcome, Profile};
use rustc_hash::FxHashMap;

use super::Peers;
use crate::results::{Outline, Packed, Subtree, SubtreeCharges};

/// More classes than this are not named one by one.
const MOST_CLASSES_NAMED: usize = 6;
const LONGEST_CLASS: usize = 40;

#[derive(Clone, Copy)]
struct Totals {
    jobs: u64,
    last_release_s: f64,
    classes: ClassSet,
}

pub(super) struct Subtrees<'a> {
    profiles: &'a [Profile],
    peers: &'a Peers<'a>,
    /// By instance.
    totals: Vec<Totals>,
    /// By instance: a place in `class_lists`.
    classes: Vec<usize>,
    pub(super) class_lists: Vec<String>,
}

impl<'a> Subtrees<'a> {
    pub(super) fn new(outcome: &'a Outcome, peers: &'a Peers) -> Subtrees<'a> {
        let profiles = &outcome.profiles[..];
        let mut totals = Vec::from_iter(profiles.iter().map(|profile| Totals {
            jobs: profile.jobs,
            last_release_s: profile.last_release.as_secs_f64(),
            classes: profile.classes,
        }));
        for (index, profile) in profiles.iter().enumerate().rev() {
            if let Some(parent) = profile.parent {
                let (own, above) = (totals[index], &mut totals[parent as usize]);
                above.jobs += own.jobs;
                above.last_release_s = above.last_release_s.max(own.last_release_s);
                above.classes = above.classes.union(own.classes);
            }
        }
        // Sets that differ may have the same words, and a log's instances have many sets.
        let (mut class_lists, mut of_set) = (vec![String::new()], FxHashMap::default());
        let mut of_words = FxHashMap::from_iter([(String::new(), 0)]);
        let place = |subtree: &Totals| {
            *of_set.entry(subtree.classes).or_insert_with(|| {
                let words = in_words(subtree.classes, &outcome.classes);
                *of_words.entry(words).or_insert_with_key(|words| {
                    class_lists.push(words.clone());
                    class_lists.len() - 1
                })
            })
        };
        Subtrees {
            profiles,
            peers,
            classes: totals.iter().map(place).collect(),
            totals,
            class_lists,
        }
    }

    pub(super) fn subtree(&self, index: usize, charges: SubtreeCharges) -> Subtree {
        let (profile, totals) = (&self.profiles[index], &self.totals[index]);
        let seconds = CoreUse::ALL.map(|part| self.peers.subtree_time[index].seconds(part));
        // Cores that are set aside for services are among its uses, and not among its cores.
        let whole = (profile.core_seconds.max(seconds.iter().sum())).max(f64::MIN_POSITIVE);
        Subtree {
            name: self.peers.name(index),
            children: profile.children.len(),
            cores: profile.cores,
            jobs: totals.jobs,
            classes: self.classes[index],
            group: self.peers.group_of[index],
            outlier: self.peers.reason(index).to_owned(),
            up_s: profile.up.as_secs_f64() as f32,
            last_release_s: totals.last_release_s as f32,
            utilization: thousandths(profile),
            core_time: (seconds.map(|part| ((1e4 * part / whole).round() / 1e4) as f32)).into(),
            charges: Some(charges),
        }
    }

    /// Of the first `most` instances.
    pub(super) fn outline(&self, most: usize) -> Outline {
        let column = |figure: &dyn Fn(usize) -> u64| -> Packed {
            (0..most.min(self.profiles.len())).map(figure).collect()
        };
        Outline {
            children: column(&|index| self.profiles[index].children.len() as u64),
            cores: column(&|index| self.profiles[index].cores.into()),
            jobs: column(&|index| self.totals[index].jobs),
            classes: column(&|index| self.classes[index] as u64),
            group: column(&|index| self.peers.group_of[index].into()),
            utilization: column(&|index| thousandths(&self.profiles[index]).unwrap_or(0).into()),
        }
    }
}

/// Its utilisation, as finely as the page shows it.
pub(super) fn thousandths(profile: &Profile) -> Option<u32> {
    profile.utilization.map(|part| (1e3 * part).round() as u32)
}

/// As in `analysis, sim`.
fn in_words(set: ClassSet, classes: &[ClassTally]) -> String {
    let named = set.places().map(|place| classes[place].name);
    let mut names = Vec::from_iter(named.filter(|name| !name.is_empty()));
    if names.len() > MOST_CLASSES_NAMED {
        return format!("over {MOST_CLASSES_NAMED} classes");
    }
    names.sort_unstable();
    names.extend(set.has_others().then_some("…"));
    let short = |name: &&str| String::from_iter(name.chars().take(LONGEST_CLASS));
    Vec::from_iter(names.iter().map(short)).join(", ")
}
