//! Finds resources for a request at one time. A search changes nothing.
//!
//! `walk` takes the first of these that serves the request. All select what `exhaustive` does.
//!
//! | Walk | Serves |
//! | --- | --- |
//! | `plain` | So many cores or whole nodes, under an early stop |
//! | `nodes` | So many nodes, each with so many cores, GPUs and memory |
//! | `scattered` | Totals of several types on any nodes, under an early stop |
//! | `fast` | Any other request under a policy that scores by id |
//! | `ranked` | `locality` and `variation` |
//! | `exhaustive` | Everything |

mod bitset;
mod buckets;
mod components;
mod cursor;
mod exhaustive;
mod explain;
mod failure_reasons;
mod fast;
mod in_node;
mod index;
mod nodes;
mod offers;
mod or_slots;
mod plain;
mod pool_limits;
mod probe;
mod ranked;
mod scattered;
mod unusable;

use std::cell::RefCell;

pub(super) use index::Index;
use index::Ranking;
pub(super) use probe::{Probe, When};
use ranked::RankedWalk;
use rustc_hash::FxHashSet;

use super::{
    Graph, Matcher, Request, Selection,
    graph::Place,
    selection::{Choice, Siblings},
    state::Draws,
};

/// How much of the graph a search looked at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Visits {
    pub seen: u64,
    /// Those that it did not turn away from.
    pub(crate) entered: u64,
}

impl std::ops::AddAssign for Visits {
    fn add_assign(&mut self, more: Visits) {
        self.seen += more.seen;
        self.entered += more.entered;
    }
}

thread_local! {
    /// One for each thread, and not for each matcher, of which there can be 100,000. No search
    /// leaves anything in it for the next.
    static SCRATCH: RefCell<fast::Scratch> = RefCell::default();
}

/// Searches at and beneath `top`, within what the auxiliary pools allow.
#[inline]
pub(super) fn search(probe: Probe, top: Place, visits: &mut Visits) -> Option<(Selection, Draws)> {
    if !probe.graph.has_twins() && !probe.has_totals(top) {
        visits.seen += 1;
        return None;
    } else if !probe.request.components.is_empty() {
        return Some((components::search(probe, top, visits)?, Draws::new()));
    }
    let admitted =
        (probe.request.constraint.as_ref()).and_then(|_| probe.matcher.node_runs(probe.request));
    let mut probe = probe;
    probe.admitted = admitted.as_deref();
    if probe.request.demands.is_empty() {
        return Some((walk(probe, top, visits)?, Draws::new()));
    }
    pool_limits::search(probe, &mut FxHashSet::default(), |probe| {
        walk(probe, top, visits)
    })
}

/// Has the index rank the candidates for a request, if it can and has not yet.
#[inline]
pub(super) fn prepare_ranking(matcher: &mut Matcher, request: &Request) {
    let is_by_id = matcher.fast_scoring.is_some();
    let lacks = |index: &Index| index.lacks_ranking(request, is_by_id);
    if !matcher.policy.early_stop && matcher.index.as_deref().is_some_and(lacks) {
        let (probe, mut visitor) = (
            Probe::new(matcher, request, When::Idle),
            matcher.policy.visitor(),
        );
        let ranking = Ranking::new(&probe, |place, bias| match matcher.fast_scoring {
            Some(by_id) => by_id.score(probe.catalog.machine.id(probe.graph.vertex(place)), bias),
            None => visitor.post_order(&exhaustive::view(&probe, place)),
        });
        if let (Some(index), Some(ranking)) = (&mut matcher.index, ranking) {
            index.add(ranking);
        }
    }
}

/// Enters in the index what a search with [`Probe::notes_unusable`] has listed.
#[inline]
pub(super) fn mark_unusable(index: &mut Index, graph: &Graph, request: &Request) {
    SCRATCH.with_borrow_mut(|scratch| {
        if !scratch.unusable.is_empty() {
            index.mark_unusable(graph, request, &scratch.unusable);
            scratch.unusable.clear();
        }
    });
}

/// Says why [`search`] fails.
pub(super) fn explain(probe: Probe) -> String {
    if !probe.request.components.is_empty() {
        return components::explain(probe);
    }
    let mut excluded_nodes = FxHashSet::default();
    pool_limits::search(probe, &mut excluded_nodes, |p| {
        walk(p, Place::ROOT, &mut Visits::default())
    });
    let mut probe = probe;
    probe.excluded_nodes = Some(&excluded_nodes);
    explain::explain(probe)
}

fn walk(probe: Probe, top: Place, visits: &mut Visits) -> Option<Selection> {
    let Probe {
        catalog,
        graph,
        request,
        whole_nodes,
        ..
    } = probe;
    let select = |choices: &mut dyn Iterator<Item = Choice>| {
        Selection::from_choices(
            (catalog, graph),
            request,
            whole_nodes,
            choices,
            &mut Vec::new(),
        )
    };
    let Some(scoring) = probe
        .matcher
        .fast_scoring
        .filter(|_| !request.needs_exhaustive_walk)
    else {
        let mut walk = exhaustive::Walk::new(probe);
        let ranked = SCRATCH.with_borrow_mut(|scratch| {
            let ranked = RankedWalk::new(probe, &mut walk, &mut scratch.unusable);
            ranked
                .filter(|_| top == Place::ROOT)
                .map(RankedWalk::search)
        });
        let choices = ranked.unwrap_or_else(|| walk.search(top));
        *visits += walk.visits;
        return select(&mut choices?.into_iter());
    };
    SCRATCH.with_borrow_mut(|scratch| {
        let fast::Scratch {
            words,
            spare_turns,
            zeros,
            ..
        } = scratch;
        if let Some(mut walk) = plain::Walk::new(&probe, words, spare_turns, zeros) {
            let is_found = walk.search(top, scoring);
            *visits += walk.visits;
            if !is_found || words.is_empty() {
                return None;
            } else if !whole_nodes {
                return Some(Selection::from_words(words));
            }
            let leaves = words.iter().flat_map(|word| word.places());
            return select(&mut leaves.map(|leaf| Choice {
                row: Siblings::of(leaf),
                entry: 0,
            }));
        }
        if top == Place::ROOT
            && let Some(found) = nodes::search(&probe, scoring, scratch, visits)
                .or_else(|| scattered::search(&probe, scoring, scratch, visits))
        {
            return found;
        }
        let mut walk = fast::Walk::new(probe, scoring, scratch);
        let selection = walk.search(top);
        *visits += walk.visits;
        selection
    })
}
