//! Says why a run took as long as it did, in a form whose size does not follow the run's.

mod charges;
mod peers;
mod subtrees;

use std::{cmp::Reverse, collections::BTreeSet, iter::successors};

use hiersim_engine::simulator::{ClassTally, Outcome, Profile};
use peers::OPERATIONS;
pub(crate) use peers::Peers;
use subtrees::{Subtrees, thousandths};

use crate::results::{Classes, Diagnosis, Focus, Gantt, GroupBy, JobGroup};

const MOST_OUTLIERS: usize = 20;
const MOST_GROUPS: usize = 40;
/// The instances that are listed of a tree which is too large to list whole.
const MOST_SAMPLED: usize = 600;

/// How much of a tree one run may keep. The runs of a sweep share what a single one has.
struct Room {
    /// Instances with all their figures, at about 300 bytes each.
    listed: usize,
    /// Instances with a few, at up to 10 bytes each.
    outlined: usize,
    /// Steps of time for the decisions of the listed ones together, at up to 40 bytes each.
    steps: usize,
}

impl Room {
    fn among(runs: usize) -> Room {
        Room {
            listed: (6000 / runs).clamp(200, 1500),
            outlined: (150_000 / runs).max(1500),
            steps: (40_000 / runs).min(10_000),
        }
    }
}

/// Of one of so many `runs`.
pub(crate) fn diagnose(
    outcome: &Outcome,
    peers: &Peers,
    focus: &Focus,
    gantt: Gantt,
    runs: usize,
) -> Diagnosis {
    let (profiles, usage, room) = (&outcome.profiles, &outcome.usage, Room::among(runs));
    let operation = |(stage, name): (usize, &str)| {
        let count = profiles
            .iter()
            .map(|profile| profile.operations[stage])
            .sum();
        let seconds = profiles
            .iter()
            .map(|profile| profile.stage_times[stage].as_secs_f64());
        (name.to_owned(), count, seconds.sum())
    };
    let mut groups = peers.groups.clone();
    groups.sort_by_key(|group| Reverse(group.instances));
    groups.truncate(MOST_GROUPS);
    groups.sort_by_key(|group| group.number);

    let outliers = peers.worst_outliers(MOST_OUTLIERS);
    let last_leaf = greatest_leaf(profiles, |leaf| leaf.last_release.as_secs_f64());
    let least_used_leaf =
        greatest_leaf(profiles, |leaf| -f64::from(thousandths(leaf).unwrap_or(0)));
    let watched = focus.watched().iter().take(MOST_OUTLIERS);
    let tops = Vec::from_iter(watched.filter_map(|name| peers.find(name)).chain([0]));
    let examples = groups.iter().filter_map(|group| peers.find(&group.example));
    let leaves = last_leaf.into_iter().chain(least_used_leaf);
    let named = Vec::from_iter(examples.chain(outliers.iter().copied()).chain(leaves));
    let listed = listed(profiles, &tops, &named, room.listed);

    let subtrees = Subtrees::new(outcome, peers);
    let subtree = |&index: &usize| {
        let is_sought = tops.contains(&index) || outliers.first() == Some(&index);
        let steps = (!is_sought).then(|| room.steps / listed.len());
        subtrees.subtree(index, charges::of_subtree(outcome, index, steps))
    };
    let class = |class: &ClassTally| {
        let name = class.name.to_owned();
        JobGroup::new(GroupBy::Class, name, &class.tally, class.last_finish)
    };
    Diagnosis {
        groups,
        outliers: outliers
            .iter()
            .map(|&index| (peers.name(index), peers.reason(index).to_owned()))
            .collect(),
        outlier_count: peers.outlier_count(),
        last_leaf: last_leaf.map(|index| peers.name(index)),
        least_used_leaf: least_used_leaf.map(|index| peers.name(index)),
        operations: OPERATIONS.into_iter().enumerate().map(operation).collect(),
        classes: Classes::of(&Vec::from_iter(outcome.classes.iter().map(class))),
        origin_s: usage.origin.as_secs_f64(),
        step_s: usage.step.as_secs_f64(),
        running_cores: usage.running_cores.clone(),
        gpu_utilization: usage.gpu_utilization(),
        waiting_jobs: usage.waiting_jobs.clone(),
        peak_waiting_jobs: usage.peak_waiting_jobs.clone(),
        instances: listed.iter().map(subtree).collect(),
        outline: (listed.len() < profiles.len()).then(|| subtrees.outline(room.outlined)),
        class_lists: subtrees.class_lists,
        gantt: gantt.finish(),
    }
}

/// The first leaf with the most of something. `None` if all have the same.
fn greatest_leaf(profiles: &[Profile], measure: impl Fn(&Profile) -> f64) -> Option<usize> {
    let leaves = (0..profiles.len()).filter(|&index| profiles[index].children.is_empty());
    let measured = leaves.map(|index| (index, measure(&profiles[index])));
    let (index, most) = measured.clone().min_by(|a, b| b.1.total_cmp(&a.1))?;
    (measured.clone().any(|leaf| leaf.1 < most)).then_some(index)
}

/// The instances that keep all their figures. Unless there is `room` for all, they are the upper part
/// of the subtree of each of `tops`, the `named` ones, and all their ancestors.
fn listed(profiles: &[Profile], tops: &[usize], named: &[usize], room: usize) -> BTreeSet<usize> {
    if profiles.len() <= room {
        return (0..profiles.len()).collect();
    }
    let mut listed = BTreeSet::new();
    for &index in tops.iter().chain(named) {
        listed.extend(successors(Some(index), |&at| {
            profiles[at].parent.map(|parent| parent as usize)
        }));
    }
    // Each with how many instances may be listed beneath it, which its listed children share evenly.
    let each = room.min(MOST_SAMPLED) / tops.len();
    let mut open = Vec::from_iter(tops.iter().map(|&top| (top, each)));
    while let Some((parent, room)) = open.pop() {
        let children = &profiles[parent].children;
        let count = children.len().min(room);
        // From the first to the last, as the later ones start later.
        for place in (0..count).map(|nth| nth * (children.len() - 1) / (count - 1).max(1)) {
            let child = children.start as usize + place;
            listed.insert(child);
            open.push((child, room / count - 1));
        }
    }
    listed
}
