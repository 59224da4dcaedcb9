//! What failed searches have shown of how few nodes have room, so that a pass need not search again
//! for each waiting job. The totals cannot say this, as free cores may lie a few on each node.

use hiersim_base::time::{Time, Window};

use crate::{
    jobspec::Constraint,
    matcher::{Request, catalog::Catalog, request::Leaves},
};

/// Beyond this many, no more are noted, as each is read for every job that is tried.
const MOST_COUNTS: usize = 32;

/// It holds until anything is released or cancelled, or comes up.
#[derive(Debug, Default)]
pub(in crate::matcher) struct NodeCounts(Vec<Count>);

#[derive(Debug)]
struct Count {
    /// No more than these nodes meet the constraint and have the leaves free.
    nodes: u64,
    leaves: Leaves,
    constraint: Option<Constraint>,
    now: Time,
    /// The start of the last reservation that was in the way. Only windows that reach it are concerned.
    last_reserved: Time,
}

impl NodeCounts {
    pub(in crate::matcher) fn clear(&mut self) {
        self.0.clear();
    }

    /// `nodes` are all that fit the request's first entry, which shares them and takes leaves at any depth.
    pub(in crate::matcher) fn note(
        &mut self,
        request: &Request,
        nodes: u64,
        now: Time,
        last_reserved: Time,
    ) {
        self.0.retain(|count| count.now == now);
        if self.0.len() < MOST_COUNTS {
            self.0.push(Count {
                nodes,
                leaves: request.entries[request.top.start].leaves.clone(),
                constraint: request.constraint.clone(),
                now,
                last_reserved,
            });
        }
    }

    /// For a window that starts at present.
    pub(in crate::matcher) fn rules_out(
        &self,
        catalog: &Catalog,
        request: &Request,
        window: Window,
    ) -> bool {
        let Some((entry, needed)) = request.nodes_at_top(catalog) else {
            return false;
        };
        let is_asked_for = |&(kind, count): &_| {
            (entry.leaves.iter()).any(|&(other, asked)| other == kind && asked >= count)
        };
        self.0.iter().any(|count| {
            count.nodes < needed
                && count.now == window.start
                && count.last_reserved < window.end
                && count.leaves.iter().all(is_asked_for)
                && count.constraint == request.constraint
        })
    }
}
