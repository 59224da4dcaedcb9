//! What never changes about the instances: their places in the tree, their sizes and their settings.

use std::{ops::Range, rc::Rc, sync::Arc};

use hiersim_base::time::Delay;
use hiersim_resource::matcher::{Effort, MatchPolicy};

use super::ids::{ByInstance, InstanceId};
use crate::{
    cost::Costs,
    hierarchy::{Accepts, NodeBounds, ROOT_NAME},
    policy::{MemoryUnit, PolicyHost, PolicyInstance, Sleeper},
    queue::QueueSettings,
    routing::Routing,
};

/// The settings that the instances of one group share.
pub(super) struct GroupSettings {
    pub(super) queue: Arc<QueueSettings>,
    pub(super) backfills: bool,
    /// Whether its queue policy is a user's.
    pub(super) has_custom_policy: bool,
    pub(super) match_policy: MatchPolicy,
    pub(super) routing: Routing,
    pub(super) accepts: Accepts,
    pub(super) costs: Arc<Costs>,
    pub(super) node_bounds: NodeBounds,
}

/// One instance's place in the tree.
pub(super) struct InstanceInfo {
    pub(super) parent: Option<InstanceId>,
    pub(super) children: Range<u32>,
    /// One child of each form and group.
    pub(super) examples: Box<[InstanceId]>,
    pub(super) settings: Rc<GroupSettings>,
    /// Among its siblings. The children that accept any one job are all in one section.
    pub(super) section: u32,
    /// How many its children have.
    pub(super) sections: u32,
    /// Instances of one form can hold the same jobs.
    pub(super) form: u32,
    pub(super) nodes: u32,
    /// Those that jobs can have.
    pub(super) cores: u32,
    pub(super) leaves: u32,
    /// What allocating its share took its parent, and the wall time. Every start is charged this.
    pub(super) allocation: (Effort, Delay),
}

pub(super) type Tree = ByInstance<InstanceInfo>;

impl Tree {
    pub(super) fn children(
        &self,
        id: InstanceId,
    ) -> impl DoubleEndedIterator<Item = InstanceId> + use<> {
        self[id].children.clone().map(InstanceId)
    }

    /// The instance, and then each one above it.
    pub(super) fn upwards(&self, from: InstanceId) -> impl Iterator<Item = InstanceId> {
        std::iter::successors(Some(from), |&id| self[id].parent)
    }

    /// As in `root.1`, the second child of the root.
    pub(super) fn push_name(&self, id: InstanceId, out: &mut String) {
        let Some(parent) = self[id].parent else {
            return out.push_str(ROOT_NAME);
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

    /// What a queue policy is told of the instance that it serves.
    pub(super) fn introduce(
        &self,
        id: InstanceId,
        seed: u64,
        (host, memory_unit): (&Rc<PolicyHost>, MemoryUnit),
    ) -> PolicyInstance {
        PolicyInstance {
            name: self.name(id),
            cores: self[id].cores,
            nodes: self[id].nodes,
            seed,
            host: Rc::clone(host),
            sleeper: Sleeper {
                instance: id.0,
                is_routing: false,
            },
            memory_unit,
        }
    }
}
