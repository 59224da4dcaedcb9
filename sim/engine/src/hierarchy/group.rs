//! A template for like instances, and for the tree beneath each.

use std::sync::Arc;

use hiersim_base::input::InputError;

use super::accepts::Accepts;

pub(super) const MOST_LEVELS: usize = 32;

/// What like instances have in common.
#[derive(Debug, Default)]
pub struct Group {
    /// Each kind of child, and how many of it.
    pub(super) children: Vec<(Arc<Group>, u64)>,
    /// With none of these, an instance takes an equal part of what its sized siblings leave.
    pub(super) nodes: Option<u64>,
    pub(super) cores: Option<u64>,
    pub(super) gpus: Option<u64>,
    pub accepts: Accepts,
    pub(crate) node_bounds: NodeBounds,
    /// Settings that replace its level's: name, value and line.
    pub settings: Vec<(String, String, u64)>,
    pub(super) line: u64,
    /// Both count the group's own instance too, and saturate.
    pub(super) instances: u64,
    pub leaves: u64,
    /// Its own and those beneath it.
    pub(super) levels: u64,
}

/// How far an instance may shrink and grow on demand.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NodeBounds {
    pub(crate) fewest: u32,
    pub(crate) most: u32,
}

impl Default for NodeBounds {
    fn default() -> NodeBounds {
        NodeBounds {
            fewest: 0,
            most: u32::MAX,
        }
    }
}

impl NodeBounds {
    /// `nodes` are those that the instance starts with.
    pub(crate) fn check(self, nodes: u32) -> Result<(), InputError> {
        let (key, bound) = match nodes {
            _ if nodes < self.fewest => ("min_nodes", self.fewest),
            _ if nodes > self.most => ("max_nodes", self.most),
            _ => return Ok(()),
        };
        Err(InputError::new(
            format!(
                "an instance of this group starts with {nodes} nodes, and its `{key}` is {bound}"
            ),
            "change that bound, or give the group `resources` within it",
        ))
    }
}

impl Group {
    /// Its keys in a hierarchy file, beside those of settings.
    pub(crate) const KEYS: [&str; 4] = ["name", "resources", "launch", "accepts"];

    pub(super) fn with_children(self, children: Vec<(Arc<Group>, u64)>) -> Group {
        let sum = |of: fn(&Group) -> u64| {
            let parts = children
                .iter()
                .map(|(child, count)| of(child).saturating_mul(*count));
            parts.fold(0, u64::saturating_add)
        };
        Group {
            instances: sum(|child| child.instances).saturating_add(1),
            leaves: sum(|child| child.leaves).max(1),
            levels: 1 + (children.iter().map(|(child, _)| child.levels).max()).unwrap_or(0),
            children,
            ..self
        }
    }

    pub(super) fn states_size(&self) -> bool {
        self.nodes.or(self.cores).or(self.gpus).is_some()
    }

    pub fn children(&self) -> impl Iterator<Item = &Arc<Group>> {
        let each = self.children.iter();
        each.flat_map(|(child, count)| std::iter::repeat_n(child, *count as usize))
    }
}

pub(super) fn too_deep() -> InputError {
    InputError::new(
        format!("the shape is over the limit of {MOST_LEVELS} levels"),
        "remove some levels",
    )
}
