//! The fast traversal of totals that may lie on any nodes, such as 100 cores and 300 GB, under an
//! early stop. A log's job asks for those when they do not divide among its nodes.
//!
//! Without this walk, `log/uneven-totals` of `benches/whole_runs.py` takes ten times as long.

use smallvec::SmallVec;

use super::{
    Visits,
    cursor::{Cursor, Order},
    fast::Scratch,
    in_node::{InNode, Offered},
    index::Turn,
    probe::{Probe, When},
};
use crate::matcher::{
    Selection,
    bits::{Taken, Word},
    graph::Place,
    policy::ById,
};

struct Walk<'a> {
    probe: &'a Probe<'a>,
    in_node: InNode<'a>,
    /// By type, as the request lists its leaves.
    offers: SmallVec<[Offered; 3]>,
    only_open: bool,
    visits: Visits,
}

/// The outer `None` says that the search is not of this kind.
pub(super) fn search(
    probe: &Probe,
    scoring: ById,
    scratch: &mut Scratch,
    visits: &mut Visits,
) -> Option<Option<Selection>> {
    let (request, node) = (probe.request, probe.catalog.node?);
    let is_of_this_kind = probe.matcher.policy.early_stop
        && request.top.len() > 1
        && !probe.whole_nodes
        && request.allowed_shares.is_none()
        && probe.are_only_nodes_down()
        && probe.matcher.survey(node).is_orderly_within
        && (request.leaves.iter()).all(|&(kind, _)| !probe.matcher.survey(kind).is_outside_nodes);
    if !is_of_this_kind {
        return None;
    }
    let taken = match probe.when {
        When::Idle => Taken::nothing(&mut scratch.zeros, probe.graph.len()),
        _ => probe.taken()?,
    };
    let mut walk = Walk {
        probe,
        in_node: InNode::new(probe, (&request.top, &request.leaves), true, taken)?,
        offers: request.leaves.iter().map(|_| Offered::default()).collect(),
        only_open: probe.is_present() && request.entries.iter().all(|it| it.needs_free_core),
        visits: Visits::default(),
    };
    walk.visit(Place::ROOT, &mut scratch.spare_turns);
    *visits += walk.visits;
    scratch.words.clear();
    for (offered, &(_, wanted)) in walk.offers.iter().zip(&request.leaves) {
        if offered.count < wanted {
            return Some(None);
        }
        take_best(probe, scoring, (&offered.words, wanted), &mut scratch.words)?;
    }
    Some(Some(Selection::from_words(&mut scratch.words)))
}

impl Walk<'_> {
    /// A vertex aims at the full counts, whatever its siblings have found.
    fn visit(&mut self, place: Place, spare: &mut Vec<Vec<Turn>>) {
        let probe = self.probe;
        self.visits.seen += 1;
        if probe.obstacle(place, None).is_some() {
            return;
        }
        self.visits.entered += 1;
        if Some(probe.graph.kind(place)) == probe.catalog.node {
            return self.in_node.offer(place, &mut self.offers);
        }
        let goals = self.in_node.goals(&self.offers);
        let leads_on =
            |kind| Some(kind) == probe.catalog.node || probe.catalog.facts(kind).holds_nodes;
        let order = (Order::Weight, self.only_open);
        let mut children = Cursor::new(probe, place, leads_on, order, &[], spare);
        children.until(|child| {
            self.visit(child, spare);
            Offered::reach(&self.offers, &goals)
        });
        children.finish(spare);
    }
}

/// Each offered word is of one row, in which scores rise or fall. `None` if the scores of two
/// words interleave where that could matter.
fn take_best(
    probe: &Probe,
    scoring: ById,
    (offered, mut wanted): (&[Word], u64),
    chosen: &mut Vec<Word>,
) -> Option<()> {
    let scored = |&word: &Word| {
        let bias = probe.bias_above(word.last(), scoring);
        let score =
            |place| scoring.score(probe.catalog.machine.id(probe.graph.vertex(place)), bias);
        let ends = [word.lowest(1).last(), word.last()].map(score);
        (ends[0].min(ends[1]), ends[0].max(ends[1]), word)
    };
    let mut ranked: Vec<_> = offered.iter().map(scored).collect();
    ranked.sort_unstable_by_key(|&(best, ..)| best);
    let mut worst_taken = i64::MIN;
    for (best, worst, word) in ranked {
        let count = word.len().min(wanted);
        if count < word.len() && best <= worst_taken {
            return None;
        } else if count == 0 {
            break;
        }
        chosen.push(if scoring.low {
            word.lowest(count)
        } else {
            word.highest(count)
        });
        (wanted, worst_taken) = (wanted - count, worst_taken.max(worst));
    }
    Some(())
}
