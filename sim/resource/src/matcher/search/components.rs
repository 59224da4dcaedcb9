//! Places the components of a heterogeneous job together, each on nodes of its own, as Slurm does.

use rustc_hash::FxHashSet;

use super::{Visits, probe::Probe, walk};
use crate::matcher::{Request, Selection, graph::Place};

/// Each component takes the nodes that the policy likes best. One that then finds none goes first
/// in the next round.
pub(super) fn search(probe: Probe, top: Place, visits: &mut Visits) -> Option<Selection> {
    let mut order: Vec<&Request> = probe.request.components.iter().collect();
    for _ in 0..order.len() {
        match in_order(probe, &order, top, visits) {
            Ok(selection) => return Some(selection),
            Err(0) => break,
            Err(stuck) => order[..=stuck].rotate_right(1),
        }
    }
    None
}

/// The error is the position of the component that found no nodes.
fn in_order(
    probe: Probe,
    order: &[&Request],
    top: Place,
    visits: &mut Visits,
) -> Result<Selection, usize> {
    let gpu = probe.catalog.machine.kind_named("gpu");
    let node_of = |place| probe.graph.enclosing(place, probe.catalog.node);
    let (mut words, mut used) = (Vec::new(), FxHashSet::default());
    for (position, component) in order.iter().enumerate() {
        let mut without =
            |nodes: &FxHashSet<Place>| walk(probe.of_component(component, nodes), top, visits);
        // A job that has a component for its GPUs means the others for nodes that have none.
        let mut selection = None;
        if component.least(gpu) == 0 && probe.request.least(gpu) > 0 {
            let gpus =
                (probe.graph.subtree(top)).filter(|&place| Some(probe.graph.kind(place)) == gpu);
            selection = without(
                &gpus
                    .filter_map(node_of)
                    .chain(used.iter().copied())
                    .collect(),
            );
        }
        let selection = selection.or_else(|| without(&used)).ok_or(position)?;
        let held = selection.words().iter().flat_map(|word| word.places());
        used.extend(held.filter_map(node_of));
        words.extend_from_slice(selection.words());
    }
    Ok(Selection::from_words(&mut words))
}

/// Says why [`search`] fails.
pub(super) fn explain(probe: Probe) -> String {
    let none = FxHashSet::default();
    let alone =
        (probe.request.components.iter()).map(|component| probe.of_component(component, &none));
    let mut failing =
        alone.filter(|&alone| walk(alone, Place::ROOT, &mut Visits::default()).is_none());
    match failing.next() {
        Some(alone) => format!(
            "of one of its components, {}",
            super::explain::explain(alone)
        ),
        None => "its components do not fit together, each on nodes of its own".to_owned(),
    }
}
