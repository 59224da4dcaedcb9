//! What it costs an instance to take in nodes or give them up.

use hiersim_base::time::Delay;
use serde::Deserialize;

/// Flux cannot resize an instance, so these are assumptions in every profile.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ResizeCost {
    delay: Delay,
    delay_per_node: Delay,
}

impl ResizeCost {
    /// The nodes are of no use to anyone for this long.
    pub(crate) fn for_nodes(self, nodes: usize) -> Delay {
        self.delay + self.delay_per_node.times(nodes as u64)
    }
}
