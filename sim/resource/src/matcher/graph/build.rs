//! Lays out a graph, of a whole machine or of a share.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::{Branch, CoreRow, Graph, Layout, NONE, Place, RowAncestor, Run, Site, Vertices};
use crate::{
    machine::VertexId,
    matcher::{
        Selection,
        catalog::{Amounts, Catalog},
    },
};

impl Graph {
    pub(in crate::matcher) fn whole(catalog: &Catalog) -> Graph {
        let mut draft = Draft::new(catalog, catalog.dominant().edge_count() + 1);
        draft.lay_out(catalog.root(), NONE);
        let mut seen = vec![false; catalog.machine.vertex_count()];
        let is_repeat = |vertex: &VertexId| std::mem::replace(&mut seen[vertex.0 as usize], true);
        let has_twins = draft.vertices.iter().any(is_repeat);
        draft.finish(has_twins, None)
    }

    /// What a selection holds, beneath the ancestors that it shares.
    pub(in crate::matcher) fn share(&self, catalog: &Catalog, selection: &Selection) -> Graph {
        let picks = selection.picks(self);
        let mut draft = Draft::new(catalog, picks.len());
        let sites = &mut draft.layout.sites;
        // The ancestors of the pick at hand: their end in `self`, and their place in the share.
        let mut open: Vec<(u32, u32)> = Vec::new();
        for pick in &picks {
            let site = self.layout.sites[pick.place().index()];
            while open.pop_if(|(end, _)| *end <= pick.place().0).is_some() {}
            let here = sites.len() as u32;
            draft.vertices.push(self.vertex(pick.place()));
            sites.push(Site {
                parent: open.last().map_or(NONE, |&(_, parent)| parent),
                branch: NONE,
                partial: site.partial || !pick.is_held(),
                ..site
            });
            open.push((site.end, here));
            for &(_, ancestor) in &open {
                sites[ancestor as usize].end = here + 1;
            }
        }
        let places: Vec<Place> = picks.iter().map(|pick| pick.place()).collect();
        draft.finish(self.has_twins(), self.vertices.of_part(&places))
    }
}

struct Draft<'a> {
    catalog: &'a Catalog,
    layout: Layout,
    vertices: Vec<VertexId>,
}

impl<'a> Draft<'a> {
    fn new(catalog: &'a Catalog, places: usize) -> Draft<'a> {
        Draft {
            catalog,
            layout: Layout {
                sites: Vec::with_capacity(places),
                columns: catalog.columns.len(),
                ..Layout::default()
            },
            vertices: Vec::with_capacity(places),
        }
    }

    fn lay_out(&mut self, vertex: VertexId, parent: u32) {
        let (here, subsystem) = (self.add(vertex, parent), self.catalog.dominant());
        for child in subsystem.children(vertex) {
            if subsystem.is_leaf(child) {
                self.add(child, here);
            } else {
                self.lay_out(child, here);
            }
        }
        self.layout.sites[here as usize].end = self.vertices.len() as u32;
    }

    /// As a leaf, for now.
    #[inline]
    fn add(&mut self, vertex: VertexId, parent: u32) -> u32 {
        let here = self.vertices.len() as u32;
        self.vertices.push(vertex);
        self.layout.sites.push(Site {
            parent,
            end: here + 1,
            branch: NONE,
            kind: self.catalog.machine.kind(vertex),
            partial: false,
            row: 1,
        });
        here
    }

    /// `shared` are the same vertices as the draft has, in less room.
    fn finish(mut self, may_have_twins: bool, shared: Option<Vertices>) -> Graph {
        if may_have_twins {
            let mut first = FxHashMap::default();
            let twin = |(&vertex, place)| *first.entry(vertex).or_insert(Place(place));
            let twins = self.vertices.iter().zip(0..).map(twin).collect();
            if first.len() < self.vertices.len() {
                self.layout.first_twins = twins;
            }
        }
        self.describe(Place::ROOT);
        self.layout.core_row = self.core_row();
        Graph {
            layout: Arc::new(self.layout),
            vertices: shared.unwrap_or_else(|| Vertices::of_list(&self.vertices)),
            by_vertex: OnceLock::new(),
        }
    }

    /// `None` also where the ledger's general rules are needed: for twins, for cores that are not
    /// totalled or not of size 1, and for a weight that has nothing to go by.
    fn core_row(&self) -> Option<CoreRow> {
        let (catalog, layout, core) = (self.catalog, &self.layout, self.catalog.core?);
        let is_simple = layout.first_twins.is_empty() && catalog.facts(core).is_unit_leaf;
        let column = catalog.core_column.filter(|_| is_simple)?;
        let leads_on = |run: &&Run| run.kind == core || catalog.facts(run.kind).has_beneath(core);
        let (mut site, mut above) = (layout.sites[0], Vec::new());
        loop {
            let Branch { runs, children } = layout.branches.get(site.branch as usize)?;
            let (facts, totals) = (
                catalog.facts(site.kind),
                site.branch as usize * layout.columns,
            );
            if (facts.gauge).is_some_and(|gauge| layout.totals[totals + gauge] == 0) {
                return None;
            }
            above.push(RowAncestor {
                branch: site.branch,
                cores: (totals + column) as u32,
                gauge: facts.gauge.map(|gauge| (totals + gauge) as u32),
                pruned: if facts.holds_nodes { 0 } else { *children },
            });
            let runs = &layout.runs[runs.start as usize..runs.end as usize];
            let mut ways = runs.iter().filter(leads_on);
            let only = ways.next().filter(|_| ways.next().is_none())?;
            if only.kind == core {
                let (places, above) = (only.range(), above.into());
                return Some(CoreRow { places, above });
            }
            site = (only.count == 1).then_some(layout.sites[only.first.index()])?;
        }
    }

    /// Finds the runs and totals of a subtree, and returns the amounts strictly beneath its top.
    fn describe(&mut self, place: Place) -> Amounts {
        let mut beneath = Amounts::default();
        if self.layout.sites[place.index()].end == place.0 + 1 {
            return beneath;
        }
        let first_run = self.layout.runs.len();
        let children = self.find_runs(place);
        let runs = first_run as u32..self.layout.runs.len() as u32;
        for index in runs.clone() {
            let run = self.layout.runs[index as usize];
            let facts = self.catalog.facts(run.kind);
            let size = |child: Place| {
                self.catalog
                    .machine
                    .template(self.vertices[child.index()])
                    .size
            };
            if let Some(column) = facts.column {
                beneath[column] += if facts.smallest_size == facts.largest_size {
                    facts.largest_size * u64::from(run.count)
                } else {
                    run.places().map(size).sum()
                };
            }
            if run.stride == 1 {
                let row = &mut self.layout.sites[run.first.index()..][..run.count as usize];
                (row.iter_mut().rev().zip(1_u32..))
                    .for_each(|(site, rest)| site.row = rest.min(64) as u8);
            }
            for child in run.places().take_while(|_| run.stride > 1) {
                let deeper = self.describe(child);
                (beneath.iter_mut().zip(deeper)).for_each(|(sum, more)| *sum += more);
            }
        }
        let layout = &mut self.layout;
        layout.sites[place.index()].branch = match layout.first_twins.get(place.index()) {
            Some(&first) if first != place => layout.sites[first.index()].branch,
            _ => {
                layout.branches.push(Branch { runs, children });
                layout.totals.extend(&beneath[..layout.columns]);
                layout.branches.len() as u32 - 1
            }
        };
        beneath
    }

    /// Returns the number of children that a walk is charged for.
    fn find_runs(&mut self, parent: Place) -> u32 {
        let Layout { sites, runs, .. } = &mut self.layout;
        let (mut next, mut children) = (parent.0 + 1, 0);
        let mut previous: Option<(VertexId, i32)> = None;
        while next < sites[parent.index()].end {
            let (site, vertex) = (sites[next as usize], self.vertices[next as usize]);
            let (stride, id) = (site.end - next, self.catalog.machine.id(vertex));
            let rises = previous.is_some_and(|before| before.0 < vertex && before.1 < id);
            match runs.last_mut() {
                Some(run) if rises && run.kind == site.kind && run.stride == stride => {
                    run.count += 1
                }
                _ => runs.push(Run {
                    kind: site.kind,
                    first: Place(next),
                    count: 1,
                    stride,
                }),
            }
            (previous, next) = (Some((vertex, id)), site.end);
            children += u32::from(Some(site.kind) != self.catalog.amount);
        }
        children
    }
}
