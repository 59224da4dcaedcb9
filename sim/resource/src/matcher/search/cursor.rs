//! Yields some of a vertex's children in the order that a policy wants, doing no more than is used.

use std::collections::BinaryHeap;

use super::{
    buckets::{Members, merge_until},
    index::Turn,
    probe::Probe,
};
use crate::{
    machine::ResourceType,
    matcher::graph::{Place, Run},
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    /// As the edges were made.
    Walk,
    /// Ties keep walk order.
    LowIds,
    HighIds,
    /// By descending weight, then descending serial.
    Weight,
}

pub(super) enum Cursor<'a> {
    /// One run, which is in order as it lies. `step` wraps around to go backwards.
    Row {
        next: u32,
        step: u32,
        left: u32,
    },
    Sorted(BinaryHeap<Turn>),
    /// A wide vertex's open and closed children, merged. They may be of any kind.
    Queued {
        children: &'a [Place],
        sides: [Members<'a>; 2],
        /// A bit for each rank that fails the constraint.
        barred: &'a [u64],
    },
}

impl<'a> Cursor<'a> {
    /// With `only_open`, closed children may be left out, and so may the `unusable` ranks. `spare` lends a buffer.
    pub(super) fn new(
        probe: &Probe<'a>,
        parent: Place,
        is_wanted: impl Fn(ResourceType) -> bool,
        (order, only_open): (Order, bool),
        unusable: &'a [u64],
        spare: &mut Vec<Vec<Turn>>,
    ) -> Cursor<'a> {
        let graph = probe.graph;
        let runs = || graph.runs(parent).iter().filter(|run| is_wanted(run.kind));
        let mut wanted = runs();
        if let (Some(run), None) = (wanted.next(), wanted.next())
            && (order != Order::Weight || run.stride == 1 || run.count == 1)
        {
            let (next, step) = match order {
                Order::Walk | Order::LowIds => (run.first.0, run.stride),
                Order::HighIds | Order::Weight => (
                    run.first.0 + (run.count - 1) * run.stride,
                    run.stride.wrapping_neg(),
                ),
            };
            let left = run.count;
            return Cursor::Row { next, step, left };
        }
        if order == Order::Weight
            && let Some(queue) = probe
                .matcher
                .index
                .as_ref()
                .and_then(|index| index.queue(parent))
            && runs().all(|run| run.stride > 1)
        {
            let barred = probe.admitted.map_or(&[][..], |it| &it.barred_ranks);
            let [unusable, barred] = [unusable, barred]
                .map(|ranks| ranks.get(queue.first_rank as usize / 64..).unwrap_or(&[]));
            let closed = (!only_open).then(|| queue.closed.iter(unusable));
            return Cursor::Queued {
                children: &queue.children,
                sides: [queue.open.iter(unusable), closed.unwrap_or_default()],
                barred,
            };
        }
        Cursor::sorted(probe, &mut runs(), (order, only_open), spare)
    }

    fn sorted(
        probe: &Probe,
        runs: &mut dyn Iterator<Item = &Run>,
        (order, only_open): (Order, bool),
        spare: &mut Vec<Vec<Turn>>,
    ) -> Cursor<'a> {
        let Probe { graph, ledger, .. } = *probe;
        let id = |child| i64::from(probe.catalog.machine.id(graph.vertex(child)));
        let turn = |child: Place| match order {
            Order::Walk => Turn::new(0, !child.0, child),
            Order::LowIds => Turn::new(((1 << 32) - id(child)) as u64, !child.0, child),
            Order::HighIds => Turn::new(((1 << 32) + id(child)) as u64, !child.0, child),
            Order::Weight => Turn::by_weight(graph, ledger, child),
        };
        let mut turns = spare.pop().unwrap_or_default();
        for run in runs {
            let children = run
                .places()
                .filter(|&c| !(only_open && ledger.is_closed(graph, c)));
            turns.extend(children.map(turn));
        }
        Cursor::Sorted(turns.into())
    }

    /// Hands back the borrowed buffer.
    #[inline]
    pub(super) fn finish(self, spare: &mut Vec<Vec<Turn>>) {
        if let Cursor::Sorted(mut heap) = self {
            heap.clear();
            spare.push(heap.into_vec());
        }
    }

    /// Whether the index ranks these children, so that unusable ones can be marked.
    pub(super) fn is_ranked(&self) -> bool {
        matches!(self, Cursor::Queued { .. })
    }

    /// Visits the children until `is_enough` says so.
    // It is part of the innermost loop of `plain::Walk::visit_children`, which gives the gain.
    #[inline(always)]
    pub(super) fn until(&mut self, mut is_enough: impl FnMut(Place) -> bool) {
        match self {
            &mut Cursor::Row { next, step, left } => {
                let row = (0..left).map(|index| next.wrapping_add(step.wrapping_mul(index)));
                row.map(Place).any(is_enough);
            }
            Cursor::Sorted(heap) => {
                while heap.pop().is_some_and(|turn| !is_enough(turn.place())) {}
            }
            Cursor::Queued {
                children,
                sides,
                barred,
            } => merge_until(
                *sides,
                barred,
                #[inline(always)]
                |rank| is_enough(children[rank]),
            ),
        }
    }
}
