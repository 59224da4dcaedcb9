//! The state of each scheduler instance in the tree.

use std::{
    collections::VecDeque,
    ops::{Index, IndexMut, Range},
    sync::Arc,
};

use super::{
    links::Links,
    prefetch::Lines,
    routing::{Router, Routing},
    stages::{Stage, Station},
};
use crate::{
    cost::Costs,
    matcher::{Effort, Grant, Lease, MatchPolicy, Matcher},
    queue::{JobKey, QueueSettings, Scheduler},
    time::{Delay, Time},
};

/// Parents come before their children, and siblings are consecutive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct InstanceId(pub(super) u32);

impl InstanceId {
    pub(super) const ROOT: InstanceId = InstanceId(0);
}

/// The settings that the instances of one group share.
pub(super) struct Role {
    pub(super) queue: Arc<QueueSettings>,
    pub(super) backfills: bool,
    pub(super) match_policy: MatchPolicy,
    pub(super) routing: Routing,
    pub(super) costs: Arc<Costs>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Life {
    Stopped,
    /// From its submission to its parent until it takes in jobs.
    Starting,
    Up,
    /// It has no jobs left, and waits for its children to exit.
    Closing,
    /// From then until its parent has its share back.
    Stopping,
}

/// A child's share, as its parent's matcher knows it.
pub(super) enum Share {
    Held(Grant),
    Suspended(Box<Lease>),
}

/// Its fields are in order of size, as `repr(C)` keeps them where they are put.
#[repr(C)]
pub(super) struct Instance {
    pub(super) lines: Lines,
    pub(super) role: Arc<Role>,
    pub(super) scheduler: Scheduler,
    /// `None` at the root.
    pub(super) share: Option<Share>,
    /// What allocating the share took its parent, and the wall time. Every start is charged this.
    pub(super) allocation: (Effort, Delay),
    /// Jobs that arrived before it was up.
    pub(super) inbox: VecDeque<JobKey>,
    pub(super) stations: [Station; Stage::COUNT],
    /// What follows its own start or shutdown. Other stages draw their delay when it is due.
    pub(super) own_delay: Delay,
    pub(super) links: Option<Box<Links>>,
    /// `None` at a leaf.
    pub(super) router: Option<Box<Router>>,
    /// When its pending `ReservationDue` event is. Zero if there is none.
    pub(super) alarm: Time,
    /// Jobs sent into its subtree that have not ended.
    pub(super) outstanding: u64,
    /// The cores that those ask for, as far as its parent has heard.
    pub(super) reported_load: u64,
    /// Held by jobs in its subtree.
    pub(super) busy_cores: u64,
    pub(super) account: Account,
    pub(super) parent: Option<InstanceId>,
    pub(super) children: Range<u32>,
    /// Instances of one form can hold the same jobs.
    pub(super) form: u32,
    pub(super) nodes: u32,
    /// Those that jobs can have.
    pub(super) cores: u32,
    pub(super) leaves: u32,
    pub(super) nodes_up: u32,
    /// Service threads at work on its own cores.
    pub(super) threads_at_work: u32,
    /// Its own jobs that have resources.
    pub(super) live: u32,
    pub(super) life: Life,
    /// It takes no more work, and exits once it has none.
    pub(super) is_draining: bool,
    pub(super) awaits_review: bool,
}

/// What `instances.csv` reports.
#[derive(Default)]
pub(super) struct Account {
    pub(super) jobs: u64,
    pub(super) decisions: u64,
    pub(super) starts: u64,
    /// Of the jobs run in its subtree.
    pub(super) core_seconds: f64,
    /// The time with any job outstanding, up to the start of the present stretch.
    pub(super) occupied: Delay,
    pub(super) occupied_since: Time,
    pub(super) drained: Delay,
    pub(super) draining_since: Time,
}

impl Instance {
    pub(super) fn children(&self) -> impl DoubleEndedIterator<Item = InstanceId> + use<> {
        self.children.clone().map(InstanceId)
    }

    pub(super) fn matcher(&self) -> &Matcher {
        &self.scheduler.matcher
    }

    pub(super) fn router(&mut self) -> &mut Router {
        self.router
            .as_mut()
            .expect("an instance with children has a router")
    }

    pub(super) fn takes_work(&self) -> bool {
        matches!(self.life, Life::Starting | Life::Up)
            && !self.is_draining
            && !self.has_lost_all_nodes()
    }

    pub(super) fn may_launch(&self) -> bool {
        self.live < self.role.costs.processes.most_live.0
    }

    pub(super) fn has_lost_all_nodes(&self) -> bool {
        self.nodes > 0 && self.nodes_up == 0
    }

    /// Estimated from the nodes that are up.
    pub(super) fn cores_up(&self) -> u64 {
        match self.nodes_up == self.nodes {
            true => self.cores.into(),
            false => u64::from(self.cores) * u64::from(self.nodes_up) / u64::from(self.nodes),
        }
    }

    pub(super) fn gain_job(&mut self, now: Time) {
        if self.outstanding == 0 {
            self.account.occupied_since = now;
        }
        self.outstanding += 1;
    }

    pub(super) fn lose_job(&mut self, now: Time) {
        self.outstanding -= 1;
        if self.outstanding == 0 {
            self.account.occupied += now - self.account.occupied_since;
        }
    }

    pub(super) fn set_draining(&mut self, is_draining: bool, now: Time) {
        match (
            std::mem::replace(&mut self.is_draining, is_draining),
            is_draining,
        ) {
            (false, true) => self.account.draining_since = now,
            (true, false) => self.account.drained += now - self.account.draining_since,
            _ => {}
        }
    }
}

pub(super) struct Instances(pub(super) Vec<Instance>);

impl Instances {
    pub(super) fn root(&self) -> &Instance {
        &self[InstanceId::ROOT]
    }

    pub(super) fn ids(&self) -> impl DoubleEndedIterator<Item = InstanceId> + use<> {
        (0..self.0.len() as u32).map(InstanceId)
    }

    /// Calls `visit` for an instance and each one above it.
    pub(super) fn upwards(&mut self, from: InstanceId, mut visit: impl FnMut(&mut Instance)) {
        let mut next = Some(from);
        while let Some(id) = next {
            visit(&mut self[id]);
            next = self[id].parent;
        }
    }

    /// `0` is the root, and `0.1` its second child.
    pub(super) fn push_name(&self, id: InstanceId, out: &mut String) {
        let Some(parent) = self[id].parent else {
            return out.push('0');
        };
        self.push_name(parent, out);
        out.push('.');
        out.push_str(itoa::Buffer::new().format(id.0 - self[parent].children.start));
    }

    pub(super) fn name(&self, id: InstanceId) -> String {
        let mut name = String::new();
        self.push_name(id, &mut name);
        name
    }
}

impl Index<InstanceId> for Instances {
    type Output = Instance;

    fn index(&self, id: InstanceId) -> &Instance {
        &self.0[id.0 as usize]
    }
}

impl IndexMut<InstanceId> for Instances {
    fn index_mut(&mut self, id: InstanceId) -> &mut Instance {
        &mut self.0[id.0 as usize]
    }
}
