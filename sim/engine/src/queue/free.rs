//! Keeps count of an instance's free resources, for a queue policy of the user's.

use hiersim_resource::matcher::{Matcher, Place};

use crate::policy::{DEVICE_TYPES, MemoryUnit};

/// What an instance has that is up, and that no job or child holds. A reservation holds nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Free {
    /// Those on which nothing runs.
    pub nodes: u64,
    /// On any node.
    pub cores: u64,
    /// On any node.
    pub gpus: u64,
    /// On any node, in units of 2^20 bytes.
    pub memory_mb: u64,
}

/// Idle nodes, cores, GPUs, and memory in the machine's unit.
type Counts = [u64; 4];

pub(super) struct FreeCount {
    unit: MemoryUnit,
    /// In the order of the matcher's nodes. Empty until they are counted.
    by_node: Vec<Counts>,
    total: Counts,
}

impl FreeCount {
    pub(super) fn new(unit: MemoryUnit) -> FreeCount {
        FreeCount {
            unit,
            by_node: Vec::new(),
            total: [0; 4],
        }
    }

    /// Anything may have changed.
    pub(super) fn forget(&mut self) {
        self.by_node.clear();
    }

    /// Only these nodes have changed. Counting them alone keeps a job's cost to its own size.
    pub(super) fn recount(&mut self, matcher: &Matcher, nodes: &[Place]) {
        for &node in nodes {
            let position = matcher.nodes().binary_search(&node).ok();
            if let Some(counts) = position.and_then(|position| self.by_node.get_mut(position)) {
                let old = std::mem::replace(counts, count(matcher, node));
                self.total = std::array::from_fn(|at| self.total[at] + counts[at] - old[at]);
            }
        }
    }

    pub(super) fn get(&mut self, matcher: &Matcher) -> Free {
        if matcher.nodes().is_empty() {
            self.total = count(matcher, Place::ROOT);
            self.total[0] = 0;
        } else if self.by_node.is_empty() {
            (self.by_node).extend(matcher.nodes().iter().map(|&node| count(matcher, node)));
            self.total = std::array::from_fn(|at| self.by_node.iter().map(|node| node[at]).sum());
        }
        let [nodes, cores, gpus, memory] = self.total;
        Free {
            nodes,
            cores,
            gpus,
            memory_mb: self.unit.megabytes(memory),
        }
    }
}

fn count(matcher: &Matcher, top: Place) -> Counts {
    let [gpu, memory] = DEVICE_TYPES.map(|name| matcher.machine().kind_named(name));
    let [cores, gpus, memory] = matcher.free_beneath(top, [matcher.catalog().core, gpu, memory]);
    [matcher.is_idle(top).into(), cores, gpus, memory]
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use hiersim_base::testing::{Dice, seeded};
    use hiersim_resource::{jobspec::Jobspec, machine::Machine, matcher::MatchOptions};
    use proptest::prelude::*;

    use super::*;

    /// Each with the cores, GPUs and gigabytes that it holds.
    const JOBS: [(&str, [u64; 3]); 4] = [
        ("{type: core, count: 3, exclusive: true}", [3, 0, 0]),
        ("{type: gpu, count: 1, exclusive: true}", [0, 1, 0]),
        ("{type: memory, count: 2, exclusive: true}", [0, 0, 2]),
        ("{type: node, count: 1, exclusive: true}", [4, 2, 4]),
    ];

    proptest! {
        #![proptest_config(seeded(50))]

        #[test]
        fn counting_the_nodes_of_each_job_agrees_with_counting_all(seed: u64) {
            let dice = &mut Dice::new(seed);
            let machine = Arc::new(Machine::load("node:4/core:4+gpu:2+memory:4@1GB").unwrap());
            let unit = MemoryUnit::of(&machine);
            let mut matcher = Matcher::new(machine, &MatchOptions::default()).unwrap();
            let (mut kept, mut running) = (FreeCount::new(unit), Vec::new());
            let nodes_of = |matcher: &Matcher, grant: &_| matcher.selection(grant).nodes(matcher.catalog(), matcher.graph());
            for _ in 0..40 {
                if running.is_empty() || dice.between(0, 2) > 0 {
                    let (entry, holds) = dice.pick(&JOBS);
                    let jobspec = Jobspec::parse(&format!("resources: [{entry}]")).unwrap();
                    if let Some(grant) = matcher.allocate(&jobspec).unwrap() {
                        kept.recount(&matcher, &nodes_of(&matcher, &grant));
                        running.push((grant, holds));
                    }
                } else {
                    let (grant, _) = running.swap_remove(dice.between(1, running.len() as u64) as usize - 1);
                    let nodes = nodes_of(&matcher, &grant);
                    matcher.cancel(grant);
                    kept.recount(&matcher, &nodes);
                }
                let free = kept.get(&matcher);
                prop_assert_eq!(free, FreeCount::new(unit).get(&matcher));
                let held = |at: usize| running.iter().map(|(_, holds)| holds[at]).sum::<u64>();
                prop_assert_eq!([free.cores, free.gpus, free.memory_mb], [16 - held(0), 8 - held(1), (16 - held(2)) * 1024]);
                let used: std::collections::BTreeSet<_> = running.iter().flat_map(|(grant, _)| nodes_of(&matcher, grant)).collect();
                prop_assert_eq!(free.nodes, 4 - used.len() as u64);
            }
        }
    }
}
