//! Says why a run took as long as it did, in a form whose size does not follow the run's.

mod peers;

use std::{collections::BTreeSet, iter::successors};

use hiersim_engine::simulator::{CoreUse, Outcome};
use peers::OPERATIONS;
pub(crate) use peers::Peers;

use crate::results::{Diagnosis, Focus, Gantt, Subtree};

const MOST_OUTLIERS: usize = 20;
const MOST_GROUPS: usize = 40;
const MOST_INSTANCES: usize = 400;
const MOST_CHILDREN: usize = 48;

pub(crate) fn diagnose(outcome: &Outcome, peers: &Peers, focus: &Focus, gantt: Gantt) -> Diagnosis {
    let profiles = &outcome.profiles;
    let mut totals: Vec<(u64, f64)> = (profiles.iter())
        .map(|profile| (profile.jobs, profile.last_release.as_secs_f64()))
        .collect();
    for (index, profile) in profiles.iter().enumerate().rev() {
        if let Some(parent) = profile.parent {
            let ((jobs, last), above) = (totals[index], &mut totals[parent as usize]);
            *above = (above.0 + jobs, above.1.max(last));
        }
    }
    let subtree = |index: usize| {
        let (profile, (jobs, last)) = (&profiles[index], &totals[index]);
        let time = &peers.subtree_time[index];
        Subtree {
            name: peers.name(index),
            children: profile.children.len(),
            cores: profile.cores,
            jobs: *jobs,
            group: peers.group_of[index],
            outlier: peers.reason(index).to_owned(),
            up_s: profile.up.as_secs_f64() as f32,
            last_release_s: *last as f32,
            core_time: CoreUse::ALL
                .map(|part| ((time.share(part) * 1e4).round() / 1e4) as f32)
                .into(),
        }
    };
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
    groups.sort_by_key(|group| std::cmp::Reverse(group.instances));
    groups.truncate(MOST_GROUPS);
    groups.sort_by_key(|group| group.number);
    let worst = peers.worst_outliers(MOST_OUTLIERS);
    let examples = groups.iter().filter_map(|group| peers.find(&group.example));
    let listed = listed(
        outcome,
        peers,
        focus,
        examples.chain(worst.iter().copied()).collect(),
    );
    Diagnosis {
        groups,
        outliers: worst
            .iter()
            .map(|&index| (peers.name(index), peers.reason(index).to_owned()))
            .collect(),
        outlier_count: peers.outlier_count(),
        operations: OPERATIONS.into_iter().enumerate().map(operation).collect(),
        origin_s: outcome.usage.origin.as_secs_f64(),
        step_s: outcome.usage.step.as_secs_f64(),
        running_cores: outcome.usage.running_cores.clone(),
        waiting_jobs: outcome.usage.waiting_jobs.clone(),
        peak_waiting_jobs: outcome.usage.peak_waiting_jobs.clone(),
        instances: listed.into_iter().map(subtree).collect(),

        gantt: gantt.finish(),
    }
}

/// The instances that the page lists: the top of the tree and of each watched subtree, the `named`
/// ones, and all their ancestors. Each has a child listed if it has any, so a reader can reach a leaf.
fn listed(outcome: &Outcome, peers: &Peers, focus: &Focus, named: Vec<usize>) -> BTreeSet<usize> {
    let profiles = &outcome.profiles;
    let watched = focus.watched().iter().take(MOST_OUTLIERS);
    let tops = Vec::from_iter(watched.filter_map(|name| peers.find(name)).chain([0]));
    let mut listed = BTreeSet::new();
    for &index in tops.iter().chain(&named) {
        listed.extend(successors(Some(index), |&at| {
            profiles[at].parent.map(|parent| parent as usize)
        }));
    }
    // Each with how many instances may be listed beneath it, which its listed children share evenly.
    let with_room = tops.iter().map(|&top| (top, MOST_INSTANCES / tops.len()));
    let mut open: Vec<(usize, usize)> = with_room
        .chain(named.iter().map(|&index| (index, 0)))
        .collect();
    while let Some((parent, room)) = open.pop() {
        let children = |at: usize| profiles[at].children.clone().map(|child| child as usize);
        let levels = successors(children(parent).next(), |&at| children(at).next()).count();
        let count = children(parent)
            .len()
            .min((room / levels.max(1)).clamp(1, MOST_CHILDREN));
        for child in children(parent).take(count) {
            listed.insert(child);
            open.push((child, (room / count).saturating_sub(1)));
        }
    }
    listed
}
