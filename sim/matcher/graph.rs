//! The part of the dominant subsystem that one matcher schedules, laid out in preorder.
//!
//! A vertex with two parents gets a place under each, so the layout is always a tree and a subtree
//! is always a range. Such twins share their state through the first of them.

use std::{ops::Range, sync::OnceLock};

use rustc_hash::FxHashMap;

use super::{
    Selection,
    catalog::{Amounts, Catalog},
};
use crate::machine::{Kind, VertexId};

/// A position in a graph's preorder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Place(pub(super) u32);

impl Place {
    pub(crate) const ROOT: Place = Place(0);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct Site {
    vertex: VertexId,
    parent: u32,
    /// The first place after the subtree.
    end: u32,
    /// An index of `branches`, or `NONE` for a leaf.
    branch: u32,
    kind: Kind,
    /// Some of the vertex's subtree belongs to another instance, so no job here can have it all.
    partial: bool,
}

/// What only a vertex with children has.
#[derive(Clone, Debug, Default)]
struct Branch {
    runs: Range<u32>,
    children: u32,
}

/// Consecutive children that are alike, with rising ids and serials: a row that needs no sorting.
#[derive(Clone, Copy, Debug)]
pub(super) struct Run {
    pub(super) kind: Kind,
    pub(super) first: Place,
    pub(super) count: u32,
    /// The size of each one's subtree: 1 for leaves.
    pub(super) stride: u32,
}

impl Run {
    pub(super) fn places(self) -> impl DoubleEndedIterator<Item = Place> {
        (0..self.count).map(move |index| Place(self.first.0 + index * self.stride))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Graph {
    sites: Vec<Site>,
    branches: Vec<Branch>,
    runs: Vec<Run>,
    /// By branch, then column: the amount strictly beneath.
    totals: Vec<u64>,
    columns: usize,
    /// By place: the first place of the same vertex. Empty if no vertex has two parents.
    first_twins: Vec<Place>,
    by_vertex: OnceLock<Vec<(VertexId, Place)>>,
}

impl Graph {
    pub(super) fn whole(catalog: &Catalog) -> Graph {
        let mut graph = Graph::default();
        graph
            .sites
            .reserve_exact(catalog.dominant().edge_count() + 1);
        graph.lay_out(catalog, catalog.root(), NONE);
        let mut seen = vec![false; catalog.machine.vertex_count()];
        let mut is_repeat =
            |site: &Site| std::mem::replace(&mut seen[site.vertex.0 as usize], true);
        let has_twins = graph.sites.iter().any(&mut is_repeat);
        graph.finish(catalog, has_twins)
    }

    /// What a selection holds, beneath the ancestors that it shares.
    pub(super) fn share(&self, catalog: &Catalog, selection: &Selection) -> Graph {
        let mut graph = Graph::default();
        graph.sites.reserve_exact(selection.picks().len());
        // The ancestors of the pick at hand: their end in `self`, and their place in the share.
        let mut open: Vec<(u32, u32)> = Vec::new();
        for pick in selection.picks() {
            let site = self.sites[pick.place().index()];
            while open.pop_if(|(end, _)| *end <= pick.place().0).is_some() {}
            let here = graph.sites.len() as u32;
            graph.sites.push(Site {
                parent: open.last().map_or(NONE, |&(_, parent)| parent),
                branch: NONE,
                partial: site.partial || !pick.is_held(),
                ..site
            });
            open.push((site.end, here));
            for &(_, ancestor) in &open {
                graph.sites[ancestor as usize].end = here + 1;
            }
        }
        graph.finish(catalog, self.has_twins())
    }

    fn lay_out(&mut self, catalog: &Catalog, vertex: VertexId, parent: u32) {
        let site = |vertex, parent, place: usize| Site {
            vertex,
            parent,
            end: place as u32 + 1,
            branch: NONE,
            kind: catalog.machine.kind(vertex),
            partial: false,
        };
        let here = self.sites.len();
        self.sites.push(site(vertex, parent, here));
        let subsystem = catalog.dominant();
        for child in subsystem.children(vertex) {
            match subsystem.is_leaf(child) {
                true => self.sites.push(site(child, here as u32, self.sites.len())),
                false => self.lay_out(catalog, child, here as u32),
            }
        }
        self.sites[here].end = self.sites.len() as u32;
    }

    fn finish(mut self, catalog: &Catalog, may_have_twins: bool) -> Graph {
        self.columns = catalog.columns.len();
        if may_have_twins {
            let mut first = FxHashMap::default();
            let twin = |place| *first.entry(self.vertex(place)).or_insert(place);
            let twins = self.places().map(twin).collect();
            self.first_twins = if first.len() < self.len() {
                twins
            } else {
                Vec::new()
            };
        }
        self.describe(catalog, Place::ROOT);
        self
    }

    /// Finds the runs and totals of a subtree, and returns the amounts strictly beneath its top.
    fn describe(&mut self, catalog: &Catalog, place: Place) -> Amounts {
        let mut beneath = Amounts::default();
        if self.end(place).0 == place.0 + 1 {
            return beneath;
        }
        let first_run = self.runs.len();
        let children = self.find_runs(catalog, place);
        let runs = first_run as u32..self.runs.len() as u32;
        for index in runs.clone() {
            let run = self.runs[index as usize];
            let facts = catalog.facts(run.kind);
            if let Some(column) = facts.column {
                beneath[column] += match facts.smallest_size == facts.largest_size {
                    true => facts.largest_size * u64::from(run.count),
                    false => run.places().map(|child| self.size(catalog, child)).sum(),
                };
            }
            for child in run.places().take_while(|_| run.stride > 1) {
                let deeper = self.describe(catalog, child);
                (beneath.iter_mut().zip(deeper)).for_each(|(sum, more)| *sum += more);
            }
        }
        self.sites[place.index()].branch = match self.first_twin(place) {
            first if first != place => self.sites[first.index()].branch,
            _ => {
                self.branches.push(Branch { runs, children });
                self.totals.extend(&beneath[..self.columns]);
                self.branches.len() as u32 - 1
            }
        };
        beneath
    }

    /// Returns the number of children.
    fn find_runs(&mut self, catalog: &Catalog, parent: Place) -> u32 {
        let (mut next, mut children) = (parent.0 + 1, 0);
        let mut previous: Option<(VertexId, i32)> = None;
        while next < self.end(parent).0 {
            let site = self.sites[next as usize];
            let (stride, id) = (site.end - next, catalog.machine.id(site.vertex));
            let rises = previous.is_some_and(|before| before.0 < site.vertex && before.1 < id);
            match self.runs.last_mut() {
                Some(run) if rises && run.kind == site.kind && run.stride == stride => {
                    run.count += 1
                }
                _ => self.runs.push(Run {
                    kind: site.kind,
                    first: Place(next),
                    count: 1,
                    stride,
                }),
            }
            (previous, next) = (Some((site.vertex, id)), site.end);
            children += 1;
        }
        children
    }

    pub(crate) fn len(&self) -> usize {
        self.sites.len()
    }

    pub(crate) fn places(&self) -> impl DoubleEndedIterator<Item = Place> + use<> {
        (0..self.sites.len() as u32).map(Place)
    }

    pub(crate) fn vertex(&self, place: Place) -> VertexId {
        self.sites[place.index()].vertex
    }

    pub(crate) fn kind(&self, place: Place) -> Kind {
        self.sites[place.index()].kind
    }

    pub(crate) fn size(&self, catalog: &Catalog, place: Place) -> u64 {
        let facts = catalog.facts(self.kind(place));
        match facts.smallest_size == facts.largest_size {
            true => facts.largest_size,
            false => catalog.machine.template(self.vertex(place)).size,
        }
    }

    pub(crate) fn parent(&self, place: Place) -> Option<Place> {
        Some(Place(self.sites[place.index()].parent)).filter(|parent| parent.0 != NONE)
    }

    /// Nearest first.
    pub(crate) fn ancestors(&self, place: Place) -> impl Iterator<Item = Place> + '_ {
        std::iter::successors(self.parent(place), |&above| self.parent(above))
    }

    /// The first place after the subtree.
    pub(crate) fn end(&self, place: Place) -> Place {
        Place(self.sites[place.index()].end)
    }

    /// A place and everything beneath it.
    pub(crate) fn subtree(&self, place: Place) -> impl Iterator<Item = Place> + use<> {
        (place.0..self.end(place).0).map(Place)
    }

    pub(crate) fn children(&self, place: Place) -> impl Iterator<Item = Place> + '_ {
        let inside = move |child: Place| Some(child).filter(|&child| child < self.end(place));
        std::iter::successors(inside(Place(place.0 + 1)), move |&c| inside(self.end(c)))
    }

    pub(crate) fn is_partial(&self, place: Place) -> bool {
        self.sites[place.index()].partial
    }

    /// An index for state that only vertices with children have. Twins share it.
    pub(super) fn branch(&self, place: Place) -> Option<usize> {
        let branch = self.sites[place.index()].branch;
        (branch != NONE).then_some(branch as usize)
    }

    pub(super) fn branch_count(&self) -> usize {
        self.branches.len()
    }

    pub(super) fn child_count(&self, branch: usize) -> u32 {
        self.branches[branch].children
    }

    /// Only for graphs without twins.
    pub(super) fn runs(&self, place: Place) -> &[Run] {
        let range = self
            .branch(place)
            .map_or(0..0, |b| self.branches[b].runs.clone());
        &self.runs[range.start as usize..range.end as usize]
    }

    /// By branch, then column.
    pub(super) fn all_totals(&self) -> &[u64] {
        &self.totals
    }

    pub(super) fn totals(&self, branch: usize) -> &[u64] {
        &self.totals[branch * self.columns..][..self.columns]
    }

    pub(super) fn has_twins(&self) -> bool {
        !self.first_twins.is_empty()
    }

    pub(crate) fn first_twin(&self, place: Place) -> Place {
        *self.first_twins.get(place.index()).unwrap_or(&place)
    }

    /// The first place of a vertex, if the graph has it.
    pub(crate) fn place_of(&self, vertex: VertexId) -> Option<Place> {
        let index = self.by_vertex.get_or_init(|| {
            let mut index: Vec<_> = self.places().map(|p| (self.vertex(p), p)).collect();
            index.sort_unstable();
            index
        });
        let found = index.get(index.partition_point(|&(other, _)| other < vertex))?;
        (found.0 == vertex).then_some(found.1)
    }

    /// The nearest place of a kind at or above `place`.
    pub(crate) fn enclosing(&self, place: Place, kind: Option<Kind>) -> Option<Place> {
        let mut upwards = std::iter::once(place).chain(self.ancestors(place));
        upwards.find(|&above| Some(self.kind(above)) == kind)
    }

    /// Each vertex of a kind, once, in preorder.
    pub(crate) fn of_kind(&self, kind: Option<Kind>) -> impl Iterator<Item = Place> + '_ {
        (self.places()).filter(move |&p| Some(self.kind(p)) == kind && self.first_twin(p) == p)
    }
}
