//! Compares each instance with its peers: groups those that behave alike, and finds the outliers.

use std::collections::BTreeMap;

use hiersim_base::time::readable_time;
use hiersim_engine::{
    hierarchy::ROOT_NAME,
    simulator::{CoreTime, CoreUse, Outcome, Profile, Stage},
};
use statrs::statistics::{Data, OrderStatistics};

use crate::results::PeerGroup;

/// By stage.
pub(super) const OPERATIONS: [&str; Stage::COUNT] = [
    "ingest",
    "placement",
    "launch",
    "release",
    "start",
    "shutdown",
];
/// The losses that are an instance's own doing. Its siblings idle while it is slow, and are not to blame.
const OWN_LOSSES: [CoreUse; 11] = [
    CoreUse::Client,
    CoreUse::Startup,
    CoreUse::Link,
    CoreUse::Ingest,
    CoreUse::Schedule,
    CoreUse::Launch,
    CoreUse::Release,
    CoreUse::Fragmentation,
    CoreUse::Down,
    CoreUse::Lost,
    CoreUse::Resize,
];
/// An outlier lies this many median absolute deviations above the median: four standard deviations.
const DEVIATIONS: f64 = 6.0;
/// Its operations take this many times as long as the median, or it loses this much more of its time.
const SLOW_FACTOR: f64 = 1.5;
const LOSS_EXCESS: f64 = 0.1;
/// Slow operations matter only if the extra time is this part of the makespan.
const MATERIAL: f64 = 0.001;
/// Losses also vary with the jobs that an instance is dealt, which fewer peers cannot reveal.
const FEWEST_PEERS_FOR_LOSSES: usize = 4;
/// The span of utilisation within a group.
const GROUP_WIDTH: f64 = 0.1;

pub(crate) struct Peers<'a> {
    profiles: &'a [Profile],
    /// By instance: its account, with those of all beneath it.
    pub(super) subtree_time: Vec<CoreTime>,
    pub(super) groups: Vec<PeerGroup>,
    /// By instance.
    pub(super) group_of: Vec<u32>,
    /// By instance: how far out it lies, and how.
    outliers: BTreeMap<usize, (f64, String)>,
}

impl<'a> Peers<'a> {
    /// Peers are on one level, and are all leaves or all parents.
    pub(crate) fn new(outcome: &'a Outcome) -> Peers<'a> {
        let profiles = &outcome.profiles[..];
        let mut subtree_time: Vec<CoreTime> =
            profiles.iter().map(|profile| profile.core_time).collect();
        for (index, profile) in profiles.iter().enumerate().rev() {
            if let Some(parent) = profile.parent {
                let time = subtree_time[index];
                subtree_time[parent as usize] += &time;
            }
        }
        let mut peers = Peers {
            profiles,
            subtree_time,
            groups: Vec::new(),
            group_of: vec![0; profiles.len()],
            outliers: BTreeMap::new(),
        };
        let mut sets: BTreeMap<(u32, bool), Vec<usize>> = BTreeMap::new();
        for (index, profile) in profiles.iter().enumerate() {
            sets.entry((profile.level, profile.children.is_empty()))
                .or_default()
                .push(index);
        }
        for set in sets.values() {
            peers.find_slow_operations(set, outcome.summary.makespan_s);
            if set.len() >= FEWEST_PEERS_FOR_LOSSES {
                peers.find_losses(set, outcome.summary.makespan_s);
            }
            peers.form_groups(set);
        }
        peers
    }

    fn find_slow_operations(&mut self, set: &[usize], makespan_s: f64) {
        for (stage, name) in OPERATIONS.into_iter().enumerate() {
            let mean = |&index: &usize| {
                let profile = &self.profiles[index];
                let count = profile.operations[stage];
                (count > 0).then(|| {
                    (
                        index,
                        profile.stage_times[stage].as_secs_f64() / count as f64,
                    )
                })
            };
            let (usual, high) = far_above(set.iter().filter_map(mean).collect(), |usual| {
                usual * SLOW_FACTOR
            });
            for (index, mean) in high {
                let extra_s = (mean - usual) * self.profiles[index].operations[stage] as f64;
                if extra_s > MATERIAL * makespan_s {
                    let [its, theirs] = [mean, usual].map(|seconds| {
                        if seconds < 1.0 {
                            format!("{:.2} ms", seconds * 1e3)
                        } else {
                            readable_time(seconds)
                        }
                    });
                    let reason = format!("each {name} takes {its}, against {theirs} for its peers");
                    // A slow operation is a cause, so it outranks every loss, which is at most 1.
                    self.mark(index, 1.0 + extra_s, reason);
                }
            }
        }
    }

    fn find_losses(&mut self, set: &[usize], makespan_s: f64) {
        let with_whole = |&index: &usize| {
            let profile = &self.profiles[index];
            // One that has grown has had more core time than its first share gives.
            let had = CoreUse::ALL.map(|each| profile.core_time.seconds(each));
            let whole = (f64::from(profile.cores) * makespan_s).max(had.iter().sum());
            (whole > 0.0).then_some((index, whole))
        };
        let wholes: Vec<(usize, f64)> = set.iter().filter_map(with_whole).collect();
        for part in OWN_LOSSES {
            let share = |&(index, whole): &(usize, f64)| {
                (index, self.profiles[index].core_time.seconds(part) / whole)
            };
            let (usual, high) = far_above(wholes.iter().map(share).collect(), |usual| {
                usual + LOSS_EXCESS
            });
            for (index, share) in high {
                let (its, theirs) = (100.0 * share, 100.0 * usual);
                let reason = format!(
                    "it loses {its:.0}% of its core time to {part}, against {theirs:.0}% for its peers"
                );
                self.mark(index, share - usual, reason);
            }
        }
    }

    fn mark(&mut self, index: usize, distance: f64, reason: String) {
        let worst = self.outliers.entry(index).or_default();
        if distance > worst.0 {
            *worst = (distance, reason);
        }
    }

    /// A group shares its main loss, has about one utilisation, and is all outliers or has none.
    fn form_groups(&mut self, set: &[usize]) {
        let traits = |&index: &usize| {
            let time = &self.subtree_time[index];
            let losses = (CoreUse::ALL[1..].iter()).map(|&part| (part, time.seconds(part)));
            let main = (losses.filter(|loss| loss.1 > 0.0))
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .map(|(part, _)| part);
            (
                (self.outliers.contains_key(&index), main),
                self.profiles[index].utilization.unwrap_or(0.0),
                index,
            )
        };
        let mut sorted: Vec<_> = set.iter().map(traits).collect();
        sorted.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        let mut rest = &sorted[..];
        while let Some(&(kind, highest, example)) = rest.first() {
            let size =
                rest.partition_point(|other| other.0 == kind && highest - other.1 <= GROUP_WIDTH);
            let (members, number) = (&rest[..size], self.groups.len() as u32);
            members
                .iter()
                .for_each(|member| self.group_of[member.2] = number);
            self.groups.push(PeerGroup {
                number,
                level: self.profiles[example].level,
                instances: size,
                example: self.name(example),
                utilization: members.iter().map(|member| member.1).sum::<f64>() / size as f64,
                main_loss: kind.1.map_or("", CoreUse::name).to_owned(),
            });
            rest = &rest[size..];
        }
    }

    pub(super) fn name(&self, index: usize) -> String {
        match self.profiles[index].parent.map(|parent| parent as usize) {
            None => ROOT_NAME.to_owned(),
            Some(parent) => format!(
                "{}.{}",
                self.name(parent),
                index as u32 - self.profiles[parent].children.start
            ),
        }
    }

    pub(crate) fn find(&self, name: &str) -> Option<usize> {
        name.split('.')
            .skip(1)
            .try_fold(0, |parent: usize, position| {
                Some(
                    self.profiles
                        .get(parent)?
                        .children
                        .clone()
                        .nth(position.parse().ok()?)? as usize,
                )
            })
    }

    /// Empty unless it is an outlier.
    pub(super) fn reason(&self, index: usize) -> &str {
        self.outliers.get(&index).map_or("", |(_, reason)| reason)
    }

    pub(super) fn outlier_count(&self) -> usize {
        self.outliers.len()
    }

    pub(super) fn worst_outliers(&self, most: usize) -> Vec<usize> {
        let mut worst: Vec<_> = self
            .outliers
            .iter()
            .map(|(&index, (distance, _))| (index, distance))
            .collect();
        worst.sort_by(|a, b| b.1.total_cmp(a.1));
        worst
            .into_iter()
            .take(most)
            .map(|(index, _)| index)
            .collect()
    }

    /// For `profiles.csv`.
    pub(crate) fn rows(&self) -> impl Iterator<Item = (String, u32, &str, &CoreTime)> {
        (self.profiles.iter().enumerate()).map(|(index, profile)| {
            (
                self.name(index),
                self.group_of[index],
                self.reason(index),
                &profile.core_time,
            )
        })
    }
}

/// The median, and the values that are beyond both the noise and the `least` that counts as high.
fn far_above(
    mut values: Vec<(usize, f64)>,
    least: impl Fn(f64) -> f64,
) -> (f64, Vec<(usize, f64)>) {
    // The lower of the middle two, so that one of two peers can stand out.
    let median = |numbers: Vec<f64>| match numbers.len() {
        0 => 0.0,
        count => Data::new(numbers).order_statistic(count.div_ceil(2)),
    };
    let usual = median(values.iter().map(|value| value.1).collect());
    let deviation = median(values.iter().map(|value| (value.1 - usual).abs()).collect());
    values.retain(|value| value.1 > least(usual).max(usual + DEVIATIONS * deviation));
    (usual, values)
}
