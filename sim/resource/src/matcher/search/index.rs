//! Orders that the fast traversal keeps up to date, so that it need not scan what is busy.
//!
//! Without the queues, `growth/twelve-cores` of `benches/whole_runs.py` takes over ten times as long.
//! Without the rankings, `fill-2592-high` of `benches/matcher.rs` takes 60% more instructions.

use rustc_hash::FxHashMap;

use super::{bitset::BitSet, buckets::Buckets, probe::Probe, unusable::UnusableVertices};
use crate::{
    machine::ResourceType,
    matcher::{
        Selection,
        catalog::Catalog,
        graph::{Graph, Place},
        request::Request,
        state::{BranchState, Change, Ledger},
    },
};

/// Up to this many children are quicker to sort on the spot than to keep sorted.
const WIDE: u32 = 12;

/// A child's turn in an early-stop walk, largest first: weight, then serial. It ends in the place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Turn(u128);

impl Turn {
    pub(super) fn new(major: u64, minor: u32, place: Place) -> Turn {
        Turn(u128::from(major) << 64 | u128::from(minor) << 32 | u128::from(place.0))
    }

    pub(super) fn by_weight(graph: &Graph, ledger: &Ledger, place: Place) -> Turn {
        Turn::new(ledger.weight(graph, place), graph.vertex(place).0, place)
    }

    pub(super) fn place(self) -> Place {
        Place(self.0 as u32)
    }
}

/// The children of one wide vertex that have children themselves.
#[derive(Debug, Default)]
pub(super) struct Queue {
    /// By descending serial. The buckets hold indices of these.
    pub(super) children: Vec<Place>,
    /// Where its ranks start in the bit sets of unusable vertices: a multiple of 64.
    pub(super) first_rank: u32,
    pub(super) open: Buckets,
    pub(super) closed: Buckets,
}

impl Queue {
    fn side(&mut self, closed: bool) -> &mut Buckets {
        if closed {
            &mut self.closed
        } else {
            &mut self.open
        }
    }
}

/// Where a branch is filed.
#[derive(Clone, Copy, Debug)]
struct Filing {
    queue: u32,
    rank: u32,
    weight: u64,
    closed: bool,
}

/// All the candidates that a top-level entry could have, best first.
#[derive(Debug)]
pub(super) struct Ranking {
    kind: ResourceType,
    slotted: bool,
    pub(super) places: Vec<Place>,
    /// By place: the index in `places`, or `u32::MAX`.
    ranks: Vec<u32>,
    /// The ranks that are not closed at present.
    pub(super) open: BitSet,
}

#[derive(Debug, Default)]
pub(in crate::matcher) struct Index {
    queues: Vec<Queue>,
    queue_of: FxHashMap<Place, u32>,
    /// By branch. Empty if no vertex is wide.
    filings: Vec<Option<Filing>>,
    rankings: Vec<Ranking>,
    unusable: Option<Box<UnusableVertices>>,
}

impl Index {
    /// For an early-stop policy on an untouched graph. `None` if no vertex is wide.
    pub(in crate::matcher) fn by_weight(graph: &Graph) -> Option<Index> {
        let mut index = Index::default();
        let mut pending = vec![Place::ROOT];
        while let Some(parent) = pending.pop() {
            let first = pending.len();
            let runs = graph.runs(parent).iter().filter(|run| run.stride > 1);
            pending.extend(runs.flat_map(|run| run.places()));
            let children = &pending[first..];
            if children.len() as u32 <= WIDE {
                continue;
            }
            let mut queue = Queue {
                children: children.to_vec(),
                first_rank: (index.queues.last()).map_or(0, |last| {
                    last.first_rank + last.children.len().next_multiple_of(64) as u32
                }),
                ..Queue::default()
            };
            (queue.children).sort_by_key(|&child| std::cmp::Reverse(graph.vertex(child)));
            index.filings.resize(graph.branch_count(), None);
            for (rank, &child) in queue.children.iter().enumerate() {
                index.filings[graph.branch(child)?] = Some(Filing {
                    queue: index.queues.len() as u32,
                    rank: rank as u32,
                    weight: u64::MAX,
                    closed: false,
                });
                queue.open.insert(u64::MAX, rank, queue.children.len());
            }
            index.queue_of.insert(parent, index.queues.len() as u32);
            index.queues.push(queue);
        }
        (!index.queues.is_empty()).then_some(index)
    }

    pub(super) fn queue(&self, parent: Place) -> Option<&Queue> {
        (self.queue_of.get(&parent)).map(|&queue| &self.queues[queue as usize])
    }

    /// The ranking that serves a request, with the entry that its vertices are candidates for.
    pub(super) fn ranking(&self, request: &Request) -> Option<(&Ranking, usize)> {
        let (entry, kind, slotted) = ranked_entry(request)?;
        let mut rankings = self.rankings.iter();
        Some((
            rankings.find(|r| (r.kind, r.slotted) == (kind, slotted))?,
            entry,
        ))
    }

    /// Whether a request can have a ranking and has none yet. Only scores by id can rank slots.
    #[inline]
    pub(super) fn lacks_ranking(&self, request: &Request, ranks_slots: bool) -> bool {
        ranked_entry(request).is_some_and(|(_, _, slotted)| ranks_slots || !slotted)
            && self.ranking(request).is_none()
    }

    pub(super) fn add(&mut self, ranking: Ranking) {
        self.rankings.push(ranking);
    }

    /// Scores that depend on properties are about to change.
    pub(in crate::matcher) fn forget_rankings(&mut self) {
        self.rankings.clear();
    }

    /// The ranks of the vertices that are known to offer a request nothing at present.
    #[inline]
    pub(super) fn unusable(&self, request: &Request) -> &[u64] {
        let known = self.unusable.as_ref().zip(request.shape.as_ref());
        known.map_or(&[], |(unusable, shape)| unusable.of(shape))
    }

    /// The places must have children, and be in a queue or in the request's ranking.
    pub(super) fn mark_unusable(&mut self, graph: &Graph, request: &Request, places: &[Place]) {
        let Some(shape) = &request.shape else { return };
        let mut unusable = self.unusable.take().unwrap_or_default();
        let ranking = self.ranking(request);
        let ranked = places.iter().map(|&place| {
            let branch = graph.branch(place).expect("only branches are marked");
            let rank = match ranking {
                Some((ranking, _)) => ranking.ranks[place.index()],
                None => {
                    let filing = self.filings[branch].expect("it is in a queue");
                    self.queues[filing.queue as usize].first_rank + filing.rank
                }
            };
            (branch as u32, rank)
        });
        unusable.mark(shape, ranked);
        self.unusable = Some(unusable);
    }

    /// A bit for the rank of each of the places that is in a queue.
    pub(in crate::matcher) fn ranks_of(&self, graph: &Graph, places: &[Place]) -> Vec<u64> {
        let mut ranks = Vec::new();
        let filing = |&place: &Place| *self.filings.get(graph.branch(place)?)?;
        for filing in places.iter().filter_map(filing) {
            let rank = (self.queues[filing.queue as usize].first_rank + filing.rank) as usize;
            ranks.resize(ranks.len().max(rank / 64 + 1), 0);
            ranks[rank / 64] |= 1 << (rank % 64);
        }
        ranks
    }

    /// Something has come up, and so any vertex may have more to offer.
    pub(in crate::matcher) fn forget_unusable(&mut self) {
        self.unusable = None;
    }

    /// Catches up with the ledger's new state of a branch.
    pub(in crate::matcher) fn refile(
        &mut self,
        (place, branch): (Place, usize),
        &BranchState { weight, closed, .. }: &BranchState,
        change: Change,
    ) {
        for ranking in &mut self.rankings {
            ranking.set_open(place, !closed);
        }
        if let Some(unusable) = self.unusable.as_mut().filter(|_| change == Change::Unbook) {
            unusable.unmark(branch);
        }
        if let Some(Some(filing)) = self.filings.get_mut(branch)
            && (weight, closed) != (filing.weight, filing.closed)
        {
            let queue = &mut self.queues[filing.queue as usize];
            let (rank, ranks) = (filing.rank as usize, queue.children.len());
            queue.side(filing.closed).remove(filing.weight, rank);
            queue.side(closed).insert(weight, rank, ranks);
            (filing.weight, filing.closed) = (weight, closed);
        }
    }

    /// Catches up with the leaves of an allocation.
    #[inline]
    pub(in crate::matcher) fn refile_leaves(
        &mut self,
        (catalog, graph): (&Catalog, &Graph),
        selection: &Selection,
        change: Change,
    ) {
        let has_leaves = |ranking: &&mut Ranking| catalog.facts(ranking.kind).is_ever_leaf;
        for ranking in self.rankings.iter_mut().filter(has_leaves) {
            (selection
                .held()
                .filter(|&place| graph.branch(place).is_none()))
            .for_each(|leaf| ranking.set_open(leaf, change == Change::Unbook));
        }
    }
}

impl Ranking {
    /// `score` is given a place, and what its node adds under a policy that scores by id.
    pub(super) fn new(probe: &Probe, mut score: impl FnMut(Place, i64) -> i64) -> Option<Ranking> {
        let Probe {
            catalog,
            graph,
            ledger,
            ..
        } = *probe;
        let (_, kind, slotted) = ranked_entry(probe.request)?;
        let mut scored = Vec::new();
        let mut pending = vec![(Place::ROOT, 0)];
        while let Some((place, mut bias)) = pending.pop() {
            if !slotted && graph.kind(place) == kind {
                scored.push((score(place, bias), place));
                continue;
            }
            if let Some(scoring) = probe.matcher.fast_scoring
                && Some(graph.kind(place)) == catalog.node
            {
                bias = scoring.bias(&catalog.machine, graph.vertex(place));
            }
            // A slot forms at the first vertex that has such children, and never deeper.
            let hosts = slotted && graph.runs(place).iter().any(|run| run.kind == kind);
            for run in graph.runs(place) {
                if run.kind == kind {
                    scored.extend(run.places().map(|child| (score(child, bias), child)));
                } else if !hosts && catalog.facts(run.kind).has_beneath(kind) {
                    pending.extend(run.places().map(|child| (child, bias)));
                }
            }
        }
        scored.sort_unstable();
        let mut ranking = Ranking {
            kind,
            slotted,
            places: scored.iter().map(|&(_, place)| place).collect(),
            ranks: vec![u32::MAX; graph.len()],
            open: BitSet::new(scored.len()),
        };
        for (rank, &(_, place)) in scored.iter().enumerate() {
            ranking.ranks[place.index()] = rank as u32;
            ranking.open.set(rank, !ledger.is_closed(graph, place));
        }
        Some(ranking)
    }

    /// The first rank from `from` on. Given `unusable` ranks, it leaves out those and the closed ones.
    #[inline]
    pub(super) fn next(&self, from: usize, unusable: Option<&[u64]>) -> Option<usize> {
        match unusable {
            Some(unusable) => self.open.first_outside(from, unusable),
            None => Some(from).filter(|&rank| rank < self.places.len()),
        }
    }

    fn set_open(&mut self, place: Place, is_open: bool) {
        let rank = self.ranks[place.index()];
        if rank != u32::MAX {
            self.open.set(rank as usize, is_open);
        }
    }
}

/// A ranking serves one top-level entry, or slots of one vertex each, which behave like it.
/// Returns that entry, its kind, and whether it is in a slot.
fn ranked_entry(request: &Request) -> Option<(usize, ResourceType, bool)> {
    let only = |level: &std::ops::Range<usize>| (level.len() == 1).then_some(level.start);
    let top = only(&request.top)?;
    if let Some(kind) = request.entries[top].kind {
        return Some((top, kind, false));
    }
    let member = only(&request.entries[top].with)?;
    let entry = &request.entries[member];
    (entry.count.largest() == 1).then_some((member, entry.kind?, true))
}
