//! The part of the dominant subsystem that one matcher schedules, laid out in preorder.
//!
//! A vertex with two parents gets a place under each, so the layout is always a tree and a subtree
//! is always a range. Such twins share their state through the first of them.

mod build;
mod vertices;

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use vertices::Vertices;

use super::catalog::Catalog;
use crate::machine::{ResourceType, VertexId};

/// A position in a graph's preorder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place(pub(super) u32);

impl Place {
    pub const ROOT: Place = Place(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

const NONE: u32 = u32::MAX;

/// A list that most of 100,000 matchers never make. The second box keeps its length out of them.
pub(super) type Rare<T> = OnceLock<Box<Box<[T]>>>;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Site {
    parent: u32,
    /// The first place after the subtree.
    end: u32,
    /// An index of `branches`, or `NONE` for a leaf.
    branch: u32,
    kind: ResourceType,
    /// Some of the vertex's subtree belongs to another instance, so no job here can have it all.
    partial: bool,
    /// How many leaves of its run there are from it on, up to 64. It is 1 for a vertex with children.
    row: u8,
}

/// What only a vertex with children has.
#[derive(Clone, Debug, Default, PartialEq)]
struct Branch {
    runs: Range<u32>,
    children: u32,
}

/// Consecutive children that are alike, with rising ids and serials: a row that needs no sorting.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Run {
    pub(super) kind: ResourceType,
    pub(super) first: Place,
    pub(super) count: u32,
    /// The size of each one's subtree: 1 for leaves.
    pub(super) stride: u32,
}

impl Run {
    /// Its vertices and all beneath them.
    pub(super) fn range(self) -> Range<Place> {
        self.first..Place(self.first.0 + self.count * self.stride)
    }

    /// `count` of its vertices, from `first` on.
    pub(super) fn part(self, first: Place, count: u32) -> Run {
        Run {
            first,
            count,
            ..self
        }
    }

    pub(super) fn places(self) -> impl DoubleEndedIterator<Item = Place> {
        (0..self.count).map(move |index| Place(self.first.0 + index * self.stride))
    }
}

/// All of a graph but which vertices it has, so that like instances can share it.
#[derive(Debug, Default, PartialEq)]
struct Layout {
    sites: Vec<Site>,
    branches: Vec<Branch>,
    runs: Vec<Run>,
    /// By branch, then column: the amount strictly beneath.
    totals: Vec<u64>,
    columns: usize,
    /// By place: the first place of the same vertex. Empty if no vertex has two parents.
    first_twins: Vec<Place>,
    core_row: Option<CoreRow>,
}

/// A graph's cores, if they are one row, so that a walk for one has no choice on its way down.
#[derive(Debug, PartialEq)]
pub(super) struct CoreRow {
    pub(super) places: Range<Place>,
    /// From the root down.
    pub(super) above: Box<[RowAncestor]>,
}

/// All that the ledger needs to enter a core beneath a vertex.
#[derive(Debug, PartialEq)]
pub(super) struct RowAncestor {
    pub(super) branch: u32,
    /// Indices of the totals: that of its cores, and that which gives its weight.
    pub(super) cores: u32,
    pub(super) gauge: Option<u32>,
    /// The vertices that a walk no longer visits once it has no free core.
    pub(super) pruned: u32,
}

#[derive(Debug)]
pub struct Graph {
    layout: Arc<Layout>,
    vertices: Vertices,
    by_vertex: Rare<(VertexId, Place)>,
}

impl Graph {
    pub(super) fn share_layout_with(&mut self, other: &Graph) {
        if self.layout == other.layout {
            self.layout = Arc::clone(&other.layout);
        }
    }

    pub fn len(&self) -> usize {
        self.layout.sites.len()
    }

    pub fn places(&self) -> impl DoubleEndedIterator<Item = Place> + use<> {
        (0..self.layout.sites.len() as u32).map(Place)
    }

    pub fn vertex(&self, place: Place) -> VertexId {
        self.vertices.at(place)
    }

    pub fn kind(&self, place: Place) -> ResourceType {
        self.layout.sites[place.index()].kind
    }

    #[inline]
    pub fn size(&self, catalog: &Catalog, place: Place) -> u64 {
        let facts = catalog.facts(self.kind(place));
        if facts.smallest_size == facts.largest_size {
            facts.largest_size
        } else {
            catalog.machine.template(self.vertex(place)).size
        }
    }

    pub fn parent(&self, place: Place) -> Option<Place> {
        Some(Place(self.layout.sites[place.index()].parent)).filter(|parent| parent.0 != NONE)
    }

    /// Nearest first.
    pub(crate) fn ancestors(&self, place: Place) -> impl Iterator<Item = Place> + '_ {
        std::iter::successors(self.parent(place), |&above| self.parent(above))
    }

    /// The first place after the subtree.
    pub fn end(&self, place: Place) -> Place {
        Place(self.layout.sites[place.index()].end)
    }

    /// A place and everything beneath it.
    pub fn subtree(&self, place: Place) -> impl Iterator<Item = Place> + use<> {
        (place.0..self.end(place).0).map(Place)
    }

    pub fn children(&self, place: Place) -> impl Iterator<Item = Place> + '_ {
        let inside = move |child: Place| Some(child).filter(|&child| child < self.end(place));
        std::iter::successors(inside(Place(place.0 + 1)), move |&c| inside(self.end(c)))
    }

    /// How many like leaves lie side by side from a place on, up to 64, or 1 if it is no leaf.
    pub(super) fn row_from(&self, place: Place) -> u32 {
        self.layout.sites[place.index()].row.into()
    }

    pub fn is_partial(&self, place: Place) -> bool {
        self.layout.sites[place.index()].partial
    }

    /// An index for state that only vertices with children have. Twins share it.
    pub(super) fn branch(&self, place: Place) -> Option<usize> {
        let branch = self.layout.sites[place.index()].branch;
        (branch != NONE).then_some(branch as usize)
    }

    pub(super) fn branch_count(&self) -> usize {
        self.layout.branches.len()
    }

    pub(super) fn child_count(&self, branch: usize) -> u32 {
        self.layout.branches[branch].children
    }

    /// Only for graphs without twins.
    #[inline]
    pub(super) fn runs(&self, place: Place) -> &[Run] {
        let range = self
            .branch(place)
            .map_or(0..0, |b| self.layout.branches[b].runs.clone());
        &self.layout.runs[range.start as usize..range.end as usize]
    }

    #[inline]
    pub(super) fn core_row(&self) -> Option<&CoreRow> {
        self.layout.core_row.as_ref()
    }

    /// By branch, then column.
    pub(super) fn all_totals(&self) -> &[u64] {
        &self.layout.totals
    }

    pub(super) fn totals(&self, branch: usize) -> &[u64] {
        &self.layout.totals[branch * self.layout.columns..][..self.layout.columns]
    }

    pub(super) fn has_twins(&self) -> bool {
        !self.layout.first_twins.is_empty()
    }

    pub(crate) fn first_twin(&self, place: Place) -> Place {
        *self.layout.first_twins.get(place.index()).unwrap_or(&place)
    }

    /// The first place of a vertex, if the graph has it.
    pub fn place_of(&self, vertex: VertexId) -> Option<Place> {
        let index = self.by_vertex.get_or_init(|| {
            let mut index: Vec<_> = self.places().map(|p| (self.vertex(p), p)).collect();
            index.sort_unstable();
            Box::new(index.into())
        });
        let found = index.get(index.partition_point(|&(other, _)| other < vertex))?;
        (found.0 == vertex).then_some(found.1)
    }

    /// The nearest place of a kind at or above `place`.
    pub fn enclosing(&self, place: Place, kind: Option<ResourceType>) -> Option<Place> {
        let mut upwards = std::iter::once(place).chain(self.ancestors(place));
        upwards.find(|&above| Some(self.kind(above)) == kind)
    }

    /// How many [`Graph::of_kind`] gives.
    pub fn count_of(&self, kind: Option<ResourceType>) -> u32 {
        if self.has_twins() {
            return self.of_kind(kind).count() as u32;
        }
        let runs = self.layout.runs.iter().filter(|run| Some(run.kind) == kind);
        runs.map(|run| run.count).sum::<u32>() + u32::from(Some(self.kind(Place::ROOT)) == kind)
    }

    /// Each vertex of a kind, once, in preorder.
    pub fn of_kind(&self, kind: Option<ResourceType>) -> impl Iterator<Item = Place> + '_ {
        (self.places()).filter(move |&p| Some(self.kind(p)) == kind && self.first_twin(p) == p)
    }
}
