//! The fast traversal of what a site's log asks for: so many nodes, each with so many cores and
//! perhaps GPUs or memory.
//!
//! Neighbouring nodes are mostly alike and used alike, so what is found for one serves for many.
//!
//! Without this walk, `log/nodes-and-cores` of `benches/whole_runs.py` takes several times as long.

use super::{
    Visits,
    cursor::{Cursor, Order},
    fast::Scratch,
    in_node::{InNode, branches_beneath},
    index::{Ranking, Turn},
    probe::{Probe, When},
};
use crate::{
    machine::ResourceType,
    matcher::{
        Selection,
        bits::{Taken, Word},
        graph::{Place, Run},
        node_runs::NodeRuns,
        policy::ById,
        request::Entry,
    },
};

/// At present, the index finds a job's nodes sooner than a scan does, unless it takes one in this many.
const NODES_SCANNED_FOR_EACH: u64 = if cfg!(test) { 4 } else { 16 };

/// To compare nodes of more places takes longer than to count the cores of a busy one.
const MOST_PLACES_TO_COMPARE: u32 = if cfg!(test) { 80 } else { 192 };

/// The last node that was tested, whose answer holds for its like neighbours.
#[derive(Clone, Copy)]
struct Sample {
    run: Run,
    node: Place,
    fits: bool,
}

struct Walk<'a> {
    probe: &'a Probe<'a>,
    entry: &'a Entry,
    node: ResourceType,
    in_node: InNode<'a>,
    node_runs: &'a NodeRuns,
    /// Whether the job has each node to itself.
    is_alone: bool,
    /// Whether a node can be down, or short of power.
    tests_each_node: bool,
    known_unusable: &'a [u64],
    sample: Option<Sample>,
    /// In walk order. The nodes of one are of one run of like nodes, and have the same places taken.
    parts: &'a mut Vec<Run>,
    found: u64,
    visits: &'a mut Visits,
}

/// The outer `None` says that the search is not of this kind.
pub(super) fn search(
    probe: &Probe,
    scoring: ById,
    scratch: &mut Scratch,
    visits: &mut Visits,
) -> Option<Option<Selection>> {
    let (request, node) = (probe.request, probe.catalog.node?);
    let entry = request.entries.get(request.top.start)?;
    let is_alone = entry.exclusive || probe.whole_nodes;
    let is_of_this_kind = request.top.len() == 1
        && entry.kind == Some(node)
        && entry.count.min() == entry.count.largest()
        && entry.count.min() > 0
        // The other walks look at fewer nodes for a child's share.
        && !request.is_share
        // The other walks are as quick for bare nodes that nothing restricts.
        && (!entry.with.is_empty() || (is_alone && !probe.is_unrestricted()))
        && probe.catalog.facts(node).largest_size == 1
        && probe.graph.kind(Place::ROOT) != node
        && probe.are_only_nodes_down()
        && request.allowed_shares.is_none()
        && probe.matcher.survey(node).is_orderly_within;
    let ranking = (probe.matcher.index.as_ref()).and_then(|index| index.ranking(request));
    if !is_of_this_kind || (ranking.is_none() && !probe.matcher.policy.early_stop) {
        return None;
    }
    let taken = match probe.when {
        When::Idle => Taken::nothing(&mut scratch.zeros, probe.graph.len()),
        _ => probe.taken()?,
    };
    let node_runs = probe.matcher.node_runs(request)?;
    let index = probe.matcher.index.as_ref().filter(|_| probe.is_present());
    scratch.parts.clear();
    let mut walk = Walk {
        probe,
        entry,
        node,
        in_node: InNode::new(
            probe,
            (&entry.with, &entry.leaves),
            entry.with_any_depth,
            taken,
        )?,
        node_runs: &node_runs,
        is_alone,
        tests_each_node: probe.has_changing_restrictions(),
        known_unusable: index.map_or(&[], |index| index.unusable(request)),
        sample: None,
        parts: &mut scratch.parts,
        found: 0,
        visits,
    };
    match ranking {
        Some((ranking, _)) => walk.go_down(ranking, &mut scratch.unusable),
        None => walk.visit(Place::ROOT, &mut scratch.spare_turns, &mut scratch.unusable),
    }
    if walk.found < entry.count.min() {
        return Some(None);
    }
    walk.keep_best(scoring);
    Some(Some(walk.select(&mut scratch.words, &mut scratch.pattern)))
}

impl Walk<'_> {
    fn go_down(&mut self, ranking: &Ranking, unusable: &mut Vec<Place>) {
        let (probe, graph) = (self.probe, self.probe.graph);
        let only_open = probe.skips_closed(self.entry);
        // The last parent, and whether the way down to it is clear.
        let (mut from, mut way) = (0, (None, false));
        while self.found < self.entry.count.min()
            && let Some(rank) = ranking.next(from, only_open.then_some(self.known_unusable))
        {
            from = rank + 1;
            let node = ranking.places[rank];
            if way.0 != graph.parent(node) {
                let is_clear = (graph.ancestors(node)).all(|a| probe.obstacle(a, None).is_none());
                way = (graph.parent(node), is_clear);
            }
            if way.1 && !self.take_if_fit(node) && only_open {
                self.note_unusable(node, unusable);
            }
        }
    }

    fn note_unusable(&self, place: Place, unusable: &mut Vec<Place>) {
        if self.probe.notes_unusable && self.probe.graph.branch(place).is_some() {
            unusable.push(place);
        }
    }

    /// For a vertex above the nodes. It aims at the full count, whatever its siblings have found.
    fn visit(&mut self, parent: Place, spare: &mut Vec<Vec<Turn>>, unusable: &mut Vec<Place>) {
        let (probe, node) = (self.probe, self.node);
        self.visits.seen += 1;
        if probe.obstacle(parent, None).is_some()
            || !probe.may_have(parent, &self.entry.needs_with_self)
        {
            return;
        }
        self.visits.entered += 1;
        let leads_on = |kind| probe.catalog.facts(kind).holds_nodes;
        let runs = probe.graph.runs(parent);
        if !runs.iter().any(|run| leads_on(run.kind)) && self.take_all_beneath(parent) {
            return;
        }
        let has_only_nodes = runs.iter().all(|run| run.kind == node);
        let goal = self.found + self.entry.count.min();
        let order = (
            Order::Weight,
            probe.is_present() && self.entry.needs_free_core,
        );
        let is_wanted = |kind| kind == node || leads_on(kind);
        let mut children = Cursor::new(probe, parent, is_wanted, order, self.known_unusable, spare);
        let is_ranked = children.is_ranked();
        children.until(|child| {
            let before = self.found;
            if has_only_nodes || probe.graph.kind(child) == node {
                self.take_if_fit(child);
            } else if leads_on(probe.graph.kind(child)) {
                self.visit(child, spare, unusable);
            }
            if is_ranked && self.found == before {
                self.note_unusable(child, unusable);
            }
            self.found >= goal
        });
        children.finish(spare);
    }

    /// If no more of a vertex's nodes fit than the full count, their order cannot matter, and this
    /// takes them all. Returns whether it did.
    fn take_all_beneath(&mut self, parent: Place) -> bool {
        let (probe, wanted) = (self.probe, self.entry.count.min());
        let node_runs = self.node_runs.within(parent..probe.graph.end(parent));
        let children = (probe.graph.branch(parent)).map_or(0, |it| probe.graph.child_count(it));
        if self.tests_each_node
            || node_runs
                .first()
                .is_some_and(|it| it.stride > MOST_PLACES_TO_COMPARE)
            || (probe.is_present() && u64::from(children) / NODES_SCANNED_FOR_EACH > wanted)
            || !probe.matcher.survey(self.node).scores_rise
        {
            return false;
        }
        let (parts, found) = (self.parts.len(), self.found);
        for &run in node_runs {
            for part in self.in_node.taken.like_parts(run) {
                self.visits.seen += u64::from(part.count);
                if !self.fits(part) {
                    continue;
                }
                self.found += u64::from(part.count);
                if self.found > found + wanted {
                    self.parts.truncate(parts);
                    self.found = found;
                    return false;
                }
                self.parts.push(part);
            }
        }
        self.visits.entered += self.found - found;
        true
    }

    /// Whether the jobs on the first node of a part leave enough of it.
    fn fits(&self, part: Run) -> bool {
        let (node, taken) = (part.first, self.in_node.taken);
        let is_open = if self.is_alone {
            !(taken.has_any_of(part.part(node, 1).range())
                || self.entry.exclusive && self.probe.graph.is_partial(node))
        } else {
            !taken.contains(node)
        };
        is_open && self.in_node.has_enough(node)
    }

    #[inline]
    fn take_if_fit(&mut self, node: Place) -> bool {
        self.visits.seen += 1;
        if !self.tests_each_node && self.extend_last_part(node) {
            return true;
        }
        let near = self.sample.filter(|it| it.run.range().contains(&node));
        let taken = self.in_node.taken;
        let like = near.filter(|it| {
            it.run.stride <= MOST_PLACES_TO_COMPARE
                && taken.is_same_at(it.node, node, it.run.stride)
        });
        let Some(Sample { run, fits, .. }) = like.or_else(|| self.test(node, near)) else {
            return false;
        };
        if !fits || (self.tests_each_node && self.probe.obstacle(node, Some(self.entry)).is_some())
        {
            return false;
        }
        if !(self.tests_each_node && self.extend_last_part(node)) {
            self.visits.entered += 1;
            self.found += 1;
            self.parts.push(run.part(node, 1));
        }
        true
    }

    /// Takes a node that is like the one after it, if that was the last to be taken. Nodes mostly
    /// come from the last to the first.
    #[inline]
    fn extend_last_part(&mut self, node: Place) -> bool {
        let (Some(last), Some(Sample { run, .. })) = (self.parts.last_mut(), &self.sample) else {
            return false;
        };
        let is_like = last.first.0 == node.0 + last.stride
            && run.first <= node
            && last.first.0 < run.first.0 + run.count * run.stride
            && (self.in_node.taken).is_same_at(last.first, node, last.stride);
        if is_like {
            (last.first, last.count) = (node, last.count + 1);
            self.visits.entered += 1;
            self.found += 1;
        }
        is_like
    }

    /// `None` if the node does not meet the constraint.
    #[inline(never)]
    fn test(&mut self, node: Place, near: Option<Sample>) -> Option<Sample> {
        let run = near.map(|it| it.run).or_else(|| self.node_runs.of(node))?;
        let fits = self.fits(run.part(node, 1));
        Some(*self.sample.insert(Sample { run, node, fits }))
    }

    /// Leaves as many nodes as are wanted, in preorder.
    fn keep_best(&mut self, scoring: ById) {
        let Probe { catalog, graph, .. } = *self.probe;
        let mut surplus = self.found - self.entry.count.min();
        if surplus > 0 && !self.probe.matcher.survey(self.node).scores_rise {
            let singles = |part: Run| part.places().rev().map(move |node| part.part(node, 1));
            *self.parts = self.parts.iter().copied().flat_map(singles).collect();
            let id = |part: &Run| catalog.machine.id(graph.vertex(part.first));
            (self.parts).sort_by_key(|part| scoring.score(id(part), 0));
            self.parts.truncate(self.entry.count.min() as usize);
            surplus = 0;
        }
        self.parts.sort_unstable_by_key(|part| part.first);
        let mut trim = |part: &mut Run| {
            let dropped = surplus.min(part.count.into()) as u32;
            let skipped = if scoring.low { 0 } else { dropped };
            *part = part.part(
                Place(part.first.0 + skipped * part.stride),
                part.count - dropped,
            );
            surplus -= u64::from(dropped);
        };
        if scoring.low {
            self.parts.iter_mut().rev().for_each(&mut trim);
        } else {
            self.parts.iter_mut().for_each(&mut trim);
        }
        self.parts.retain(|part| part.count > 0);
    }

    /// `pattern` is a buffer for what is chosen in one node.
    fn select(&self, words: &mut Vec<Word>, pattern: &mut Vec<u64>) -> Selection {
        words.clear();
        // The node that the pattern is of.
        let mut model: Option<Place> = None;
        let (mut run, mut weighed) = (Place::ROOT..Place::ROOT, 0);
        for &part in self.parts.iter() {
            if self.is_alone {
                words.extend(Word::covering(part.range()));
                continue;
            } else if !run.contains(&part.first) {
                run = self.node_runs.of(part.first).unwrap_or(part).range();
                model = None;
                if self.probe.matcher.policy.early_stop {
                    weighed = branches_beneath(self.probe.graph, part.first);
                }
            }
            model.take_if(|it| !self.in_node.taken.is_same_at(*it, part.first, part.stride));
            for node in part.places() {
                if !model.is_some_and(|it| self.in_node.have_same_weights(it, node, weighed)) {
                    self.in_node.choose(node, pattern);
                    model = Some(node);
                }
                Word::append_pattern(words, node, pattern);
            }
        }
        Selection::from_words(words)
    }
}
