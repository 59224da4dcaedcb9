//! What a parent keeps apart for each audience, so that the jobs of one child never take the turns
//! of another's, or queue behind them.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    engine::ids::Rank,
    policy::PolicyError,
    queue::{JobKey, WaitingJob},
    routing::{Child, Children, Router},
    time::Time,
};

/// A router that is shown only the children of one audience.
pub(super) struct Lane {
    router: Box<dyn Router>,
    children: Vec<Child>,
    /// Of each of those among all the parent's children.
    positions: Vec<usize>,
}

impl Lane {
    pub(super) fn new(
        router: Box<dyn Router>,
        all: &[Child],
        is_open: impl Fn(&usize) -> bool,
    ) -> Lane {
        let positions: Vec<usize> = (0..all.len()).filter(is_open).collect();
        let children = positions.iter().map(|&child| all[child]).collect();
        Lane {
            router,
            children,
            positions,
        }
    }

    /// As [`Router::route`], with a position among all of `children`.
    pub(super) fn route(
        &mut self,
        job: &WaitingJob,
        children: &mut Children,
        now: Time,
    ) -> Result<Option<usize>, PolicyError> {
        let mut own = Children {
            all: &self.children,
            by_load: children.by_load,
            can_take: &mut |child| (children.can_take)(self.positions[child]),
            random: children.random,
            pull_depth: children.pull_depth,
        };
        let answer = self.router.route(job, &mut own, now)?;
        // The dispatcher refuses a position that is out of range.
        Ok(answer.map(|child| self.positions.get(child).copied().unwrap_or(usize::MAX)))
    }
}

/// By audience: its jobs at a parent that they pull from. Some may have left since.
#[derive(Default)]
pub(super) struct PullQueues(BTreeMap<u32, BTreeSet<Rank>>);

impl PullQueues {
    pub(super) fn add(&mut self, audience: u32, rank: Rank) {
        self.0.entry(audience).or_default().insert(rank);
    }

    /// The first job of each audience that is still `unrouted`, in order.
    pub(super) fn heads(&mut self, unrouted: &BTreeMap<Rank, JobKey>) -> Vec<(Rank, JobKey)> {
        let head = |ranks: &mut BTreeSet<Rank>| loop {
            let &rank = ranks.first()?;
            match unrouted.get(&rank) {
                Some(&key) => return Some((rank, key)),
                None => ranks.remove(&rank),
            };
        };
        let mut heads: Vec<_> = self.0.values_mut().filter_map(head).collect();
        heads.sort_unstable_by_key(|&(rank, _)| rank);
        heads
    }
}
