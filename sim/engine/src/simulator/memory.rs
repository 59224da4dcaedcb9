//! The memory that the brokers of all instances take on each node.

use hiersim_resource::machine::{Machine, VertexId};
use rustc_hash::FxHashMap;

use super::{instance::Instances, tree::Tree};
use crate::{cost::Brokers, settings::Simulation};

const MIB_IN_GIB: f64 = 1024.0;

/// The most MiB on any node, and a warning if a node has less than its brokers take. Instances
/// grow until they shut down, which they do together, so their own peaks are added up.
pub(super) fn broker_memory(
    simulation: &Simulation,
    tree: &Tree,
    instances: &Instances,
) -> (Option<f64>, Option<String>) {
    let mut taken: FxHashMap<VertexId, f64> = FxHashMap::default();
    for id in tree.ids() {
        let (instance, memory) = (&instances[id], &tree[id].settings.costs.memory);
        let (validators, jobs) = instance.most_validators_and_jobs();
        let rank0 = memory.rank0_mib(tree[id].nodes.into(), validators, jobs.into());
        if rank0 + memory.broker_mib() == 0.0 {
            continue;
        }
        let (graph, catalog) = (instance.matcher().graph(), instance.matcher().catalog());
        let brokers = match simulation.brokers {
            Brokers::PerNode => usize::MAX,
            Brokers::PerInstance => 1,
        };
        for (rank, node) in graph.of_kind(catalog.node).take(brokers).enumerate() {
            *taken.entry(graph.vertex(node)).or_default() += if rank == 0 {
                rank0
            } else {
                memory.broker_mib()
            };
        }
    }
    let machine = &simulation.machine;
    let peak = taken.values().copied().reduce(f64::max);
    if machine.kind_named("memory").is_none() {
        return (peak, None);
    }
    let stated = taken
        .iter()
        .map(|(&node, &mib)| (node, mib, stated_mib(machine, node)));
    let over: Vec<_> = stated
        .filter(|&(_, mib, stated)| stated > 0.0 && mib > stated)
        .collect();
    let worst = over
        .iter()
        .max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0)));
    let warning = worst.map(|&(node, mib, stated)| {
        format!(
            "on {} of the nodes, brokers take more memory than there is: {:.1} GiB on {}, which has {:.1}. \
             Put fewer instances on a node, or give each fewer jobs",
            over.len(),
            mib / MIB_IN_GIB,
            machine.vertex_name(node),
            stated / MIB_IN_GIB
        )
    });
    (peak, warning)
}

/// 0 if the node states none. Fluxion's own unit is GB, and means 1,024 MB.
fn stated_mib(machine: &Machine, node: VertexId) -> f64 {
    let memory = machine.kind_named("memory");
    let tree = machine.containment().ok();
    let pools = tree
        .iter()
        .flat_map(|tree| tree.subtree(node))
        .map(|vertex| machine.template(vertex));
    let mib = |unit: &str| match unit.to_lowercase().chars().next() {
        Some('b') => 1.0 / (1024.0 * 1024.0),
        Some('k') => 1.0 / 1024.0,
        Some('m') => 1.0,
        Some('t') => 1024.0 * MIB_IN_GIB,
        _ => MIB_IN_GIB,
    };
    pools
        .filter(|pool| Some(pool.kind) == memory)
        .map(|pool| pool.size as f64 * mib(&pool.unit))
        .sum()
}
