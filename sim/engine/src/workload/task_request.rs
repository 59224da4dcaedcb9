//! What a task with a command asks Flux for. The launch script has the same rule.
//!
//! A command is one process, so it gets one node if any can hold it. Flux does not schedule memory,
//! so a task holds the cores that go with its memory.

use hiersim_resource::{
    jobspec::Jobspec,
    machine::{NodeKind, Partition},
};

use super::{MachineSize, size::Size, trace::MEGABYTE};

/// The totals that a task states. Nodes without cores are whole nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TaskSize {
    pub nodes: u64,
    pub cores: u64,
    pub gpus: u64,
    /// Of memory.
    pub bytes: u64,
}

/// Like nodes that a task may use, and what each has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TaskNodes {
    pub cores: u64,
    pub gpus: u64,
    /// Of memory, or 0 if the machine does not say.
    pub bytes: u64,
    pub count: u64,
}

impl TaskNodes {
    pub fn of(kind: &NodeKind, machine: &MachineSize) -> TaskNodes {
        let rounded = kind.size.memory.saturating_mul(machine.memory_unit);
        TaskNodes {
            cores: kind.size.cores,
            gpus: kind.size.gpus,
            bytes: (kind.megabytes).map_or(rounded, |megabytes| megabytes.saturating_mul(MEGABYTE)),
            count: kind.count,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TaskRequest {
    /// 0 if its cores may be on any number of nodes.
    pub nodes: u64,
    /// On each node, or else in all. 0 stands for whole nodes.
    pub cores: u64,
    pub gpus: u64,
    /// The positions of the kinds of node that it may run on.
    pub kinds: Vec<usize>,
}

impl TaskRequest {
    /// `None` if such nodes can never hold it.
    pub fn new(size: TaskSize, kinds: &[TaskNodes]) -> Option<TaskRequest> {
        let size = size.heeded_on(kinds);
        let on = |nodes| {
            let request = TaskRequest::spread_over(nodes, size, kinds);
            let holders: u64 = request.kinds.iter().map(|&at| kinds[at].count).sum();
            (holders >= nodes).then_some(request)
        };
        let total =
            |of: fn(&TaskNodes) -> u64| kinds.iter().map(|it| of(it) * it.count).sum::<u64>();
        if size.nodes > 0 {
            on(size.nodes)
        } else if size.gpus > 0 || size.bytes > 0 {
            (1..=size.cores.min(total(|_| 1))).find_map(on)
        } else {
            let anywhere = || TaskRequest {
                nodes: 0,
                cores: size.cores,
                gpus: 0,
                kinds: (0..kinds.len()).collect(),
            };
            on(1).or_else(|| (size.cores <= total(|kind| kind.cores)).then(anywhere))
        }
    }

    /// In equal parts, whether or not there are so many nodes that can hold one.
    fn spread_over(nodes: u64, size: TaskSize, kinds: &[TaskNodes]) -> TaskRequest {
        let [mut cores, gpus, bytes] =
            [size.cores, size.gpus, size.bytes].map(|all| all.div_ceil(nodes));
        let holds = |kind: &TaskNodes, cores| {
            kind.cores >= cores && kind.gpus >= gpus && kind.bytes >= bytes
        };
        if cores > 0 && bytes > 0 {
            let with_memory = |kind: &TaskNodes| {
                (u128::from(bytes) * u128::from(kind.cores)).div_ceil(kind.bytes.into()) as u64
            };
            let holders = kinds.iter().filter(|kind| holds(kind, cores));
            cores = holders.map(with_memory).fold(cores, u64::max);
        }
        TaskRequest {
            nodes,
            cores,
            gpus,
            kinds: (0..kinds.len())
                .filter(|&at| holds(&kinds[at], cores))
                .collect(),
        }
    }
}

impl TaskSize {
    fn heeded_on(self, kinds: &[TaskNodes]) -> TaskSize {
        let has_memory = kinds.iter().any(|kind| kind.bytes > 0);
        TaskSize {
            bytes: if has_memory { self.bytes } else { 0 },
            ..self
        }
    }

    /// What it holds in a partition, its jobspec, and whether it fits there.
    pub(super) fn jobspec_in(
        self,
        partition: &Partition,
        machine: &MachineSize,
    ) -> (Size, Jobspec, bool) {
        let kinds: Vec<_> = (partition.kinds.iter())
            .map(|kind| TaskNodes::of(kind, machine))
            .collect();
        let size = self.heeded_on(&kinds);
        let found = TaskRequest::new(size, &kinds);
        let fits = found.is_some();
        let request =
            found.unwrap_or_else(|| TaskRequest::spread_over(size.nodes.max(1), size, &kinds));
        let (nodes, bytes) = (
            request.nodes.max(1),
            size.bytes.div_ceil(request.nodes.max(1)),
        );

        let is_short = |kind: &TaskNodes| {
            kind.cores >= request.cores && kind.gpus >= request.gpus && kind.bytes < bytes
        };
        let allowed = partition.only(|kind| !is_short(&TaskNodes::of(kind, machine)));
        // Nodes that have no ranks can be told apart only by asking for their memory. That also
        // makes a rejection say what is lacking.
        let asks_for_memory =
            !fits || (kinds.iter().any(is_short) && allowed.constraint == partition.constraint);
        let memory = if asks_for_memory {
            bytes.div_ceil(machine.memory_unit)
        } else {
            0
        };
        let held = Size {
            nodes: if size.nodes > 0 || nodes > 1 {
                nodes
            } else {
                0
            },
            cores: request.cores.saturating_mul(nodes),
            gpus: request.gpus.saturating_mul(nodes),
            memory: memory.saturating_mul(nodes),
            demands: Vec::new(),
        };
        // A single core is on one node anyway, and is much quicker to match if that goes unsaid.
        let is_anywhere = request.nodes == 0 || held == Size::of_cores(1);
        let asked = Size {
            nodes: if is_anywhere { 0 } else { nodes },
            ..held.clone()
        };
        let jobspec = Jobspec {
            constraint: if fits {
                allowed.constraint
            } else {
                partition.constraint.clone()
            },
            ..asked.jobspec_on(nodes, false)
        };
        (held, jobspec, fits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each is nodes or a count, cores, GPUs and memory. The result has no memory, but its kinds.
    fn request(size: [u64; 4], kinds: &[[u64; 4]]) -> Option<([u64; 3], Vec<usize>)> {
        let kind = |&[count, cores, gpus, bytes]: &[u64; 4]| TaskNodes {
            cores,
            gpus,
            bytes,
            count,
        };
        let [nodes, cores, gpus, bytes] = size;
        let size = TaskSize {
            nodes,
            cores,
            gpus,
            bytes,
        };
        let found = TaskRequest::new(size, &Vec::from_iter(kinds.iter().map(kind)))?;
        Some(([found.nodes, found.cores, found.gpus], found.kinds))
    }

    #[test]
    fn a_task_takes_the_fewest_nodes_that_hold_equal_parts_of_it() {
        let like = [[2, 6, 1, 0]];
        assert_eq!(request([0, 4, 0, 0], &like), Some(([1, 4, 0], vec![0])));
        assert_eq!(request([0, 7, 0, 0], &like), Some(([0, 7, 0], vec![0])));
        assert_eq!(request([0, 8, 1, 0], &like), Some(([2, 4, 1], vec![0])));
        assert_eq!(request([2, 0, 0, 0], &like), Some(([2, 0, 0], vec![0])));
        assert_eq!(request([0, 13, 0, 0], &like), None);
        assert_eq!(request([0, 8, 1, 0], &[[1, 4, 1, 0], [1, 8, 0, 0]]), None);
    }

    #[test]
    fn a_task_holds_the_cores_that_go_with_its_memory() {
        assert_eq!(
            request([0, 1, 0, 32], &[[2, 6, 0, 64]]),
            Some(([1, 3, 0], vec![0]))
        );
        assert_eq!(
            request([0, 1, 0, 32], &[[2, 6, 0, 0]]),
            Some(([1, 1, 0], vec![0]))
        );
        assert_eq!(request([0, 1, 0, 65], &[[2, 6, 0, 64]]), None);
        let thin_and_fat = [[8, 32, 0, 128], [1, 32, 0, 1024]];
        assert_eq!(
            request([0, 1, 0, 64], &thin_and_fat),
            Some(([1, 16, 0], vec![0, 1]))
        );
        assert_eq!(
            request([0, 1, 0, 256], &thin_and_fat),
            Some(([1, 8, 0], vec![1]))
        );
    }
}
