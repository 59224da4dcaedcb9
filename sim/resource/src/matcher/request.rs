//! A jobspec, checked against a machine and compiled for searching.

use std::{
    ops::Range,
    sync::atomic::{AtomicU64, Ordering},
};

use hiersim_base::input::InputError;
use smallvec::SmallVec;

use super::{
    AllowedShares,
    catalog::{Amounts, Catalog},
};
use crate::{
    jobspec::{Constraint, Count, Jobspec, Resource, SlotConfig},
    machine::ResourceType,
};

/// Sibling entries, which are consecutive.
pub(super) type Level = Range<usize>;

/// Equal for requests that ask the same of each vertex, however many vertices they want at the top.
pub(super) type Shape = (Box<[[u64; 3]]>, Option<Constraint>);

/// For each type that is ever a leaf: a lower bound on a number of vertices.
pub(super) type Leaves = SmallVec<[(ResourceType, u64); 3]>;

/// Serials are only compared for equality, so those given out earlier change no result.
static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);

/// Says what, and not for how long, so that jobs of one size share it.
#[derive(Clone, Debug)]
pub struct Request {
    pub(super) entries: Vec<Entry>,
    pub(super) top: Level,
    /// Only its clones have the same.
    pub(super) serial: u64,
    pub(super) leaves: Leaves,
    /// Whether what fails still fails with less free. A range of counts, pools of unlike sizes and
    /// shared pools can each make a job fit only once something is taken.
    pub(super) is_monotone: bool,
    /// Set if vertices that offer it nothing are worth remembering.
    pub(super) shape: Option<Shape>,
    /// A lower bound on what the whole request takes.
    pub(super) needs: Amounts,
    pub(super) constraint: Option<Constraint>,
    pub(super) allowed_shares: Option<Box<AllowedShares>>,
    /// Those of a heterogeneous job, which are searched for in place of its entries, their totals.
    pub(super) components: Vec<Request>,
    /// The amount for each node, by index of the catalog's supplies.
    pub(super) demands: Vec<(usize, u64)>,
    /// Whether it is for a child instance's share, which a whole-node policy must not widen.
    pub(super) is_share: bool,
    /// Whether only the exhaustive walk will do, as when a slot has several configurations.
    pub(super) needs_exhaustive_walk: bool,
    /// Set if it only asks for a fixed number of leaves of size 1, such as cores, to itself.
    pub(super) unit_leaves: Option<ResourceType>,
    /// Whether those are one core, on any node, and it draws on no pool.
    pub(super) is_one_core: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    /// `None` for a slot.
    pub(super) kind: Option<ResourceType>,
    pub(super) count: Count,
    /// Marked so, in a slot, or beneath an exclusive entry.
    pub(super) exclusive: bool,
    /// Some entry of the type says `exclusive: true`, so a chosen vertex brings its subtree.
    pub(super) brings_subtree: bool,
    pub(super) with: Level,
    pub(super) with_any_depth: bool,
    /// For a slot that can be filled in several ways, each with some of its members.
    pub(super) configs: Box<[SlotConfig]>,
    /// A lower bound on what lies beneath one candidate, or in one slot.
    pub(super) needs: Amounts,
    /// The same in leaves, whatever the pruning filters total.
    pub(super) leaves: Leaves,
    /// The same with the candidate itself: what a subtree must have to offer one.
    pub(super) needs_with_self: Amounts,
    /// Whether a subtree with all its cores held can offer no candidate.
    pub(super) needs_free_core: bool,
}

impl Request {
    pub fn new(catalog: &Catalog, jobspec: &Jobspec) -> Result<Request, InputError> {
        let request = Request::of_resources(catalog, jobspec)?;
        if jobspec.components.is_empty() {
            return Ok(request);
        }
        let component = |jobspec| Request::new(catalog, jobspec).map(Request::for_plain_walk);
        Ok(Request {
            components: jobspec
                .components
                .iter()
                .map(component)
                .collect::<Result<_, _>>()?,
            ..request.for_plain_walk()
        })
    }

    /// Without the shortcuts that take a search to depend only on the request and on what is free.
    fn for_plain_walk(self) -> Request {
        Request {
            is_monotone: false,
            shape: None,
            needs_exhaustive_walk: true,
            unit_leaves: None,
            is_one_core: false,
            ..self
        }
    }

    fn of_resources(catalog: &Catalog, jobspec: &Jobspec) -> Result<Request, InputError> {
        let mut compiler = Compiler {
            catalog,
            jobspec,
            entries: Vec::new(),
        };
        let top = compiler.level(&jobspec.resources, false)?;
        let mut demands = Vec::new();
        for demand in &jobspec.demands {
            let subsystem = (catalog.machine.require_subsystem(&demand.subsystem))
                .map_err(|error| jobspec.locate(demand.line, error))?;
            let supply = catalog
                .supplies
                .iter()
                .position(|s| s.subsystem == subsystem);
            if supply.is_some_and(|supply| catalog.supplies[supply].pools().is_empty()) {
                let error = InputError::new(
                    format!("`{}` has no pool for a demand to draw on", demand.subsystem),
                    "remove the demand; `hiersim grug info` counts each subsystem's pools",
                );
                return Err(jobspec.locate(demand.line, error));
            }
            demands.extend(supply.map(|supply| (supply, demand.per_node)));
        }
        let unit_leaves = match &compiler.entries[..] {
            [only] if only.exclusive && only.count.min() == only.count.largest() => only.kind,
            _ => None,
        };
        let unit_leaves = unit_leaves.filter(|&kind| catalog.facts(kind).is_unit_leaf);
        let is_rigid = |entry: &Entry| {
            let facts = entry.kind.map(|kind| catalog.facts(kind));
            entry.count.min() == entry.count.largest()
                && entry.configs.is_empty()
                && facts.is_none_or(|facts| facts.smallest_size == facts.largest_size)
        };
        let is_monotone = demands.is_empty() && compiler.entries.iter().all(is_rigid);
        let has_shape = is_monotone && unit_leaves.is_none() && top.len() == 1;
        let is_one_core = unit_leaves.is_some_and(|kind| Some(kind) == catalog.core)
            && compiler.entries[0].count.min() == 1
            && jobspec.constraint.is_none()
            && demands.is_empty();
        Ok(Request {
            is_one_core,
            serial: Request::next_serial(),
            leaves: compiler.leaves_of(top.clone()),
            is_monotone,
            shape: has_shape.then(|| compiler.shape(top.start)),
            unit_leaves,
            needs: compiler.needs_of(top.clone()),
            needs_exhaustive_walk: compiler
                .entries
                .iter()
                .any(|entry| !entry.configs.is_empty()),
            entries: compiler.entries,
            top,
            constraint: jobspec.constraint.clone(),
            allowed_shares: None,
            components: Vec::new(),
            demands,
            is_share: false,
        })
    }

    pub(super) fn next_serial() -> u64 {
        NEXT_SERIAL.fetch_add(1, Ordering::Relaxed)
    }

    pub fn for_share(catalog: &Catalog, resources: Vec<Resource>) -> Request {
        let request = Request::new(catalog, &Jobspec::of(resources));
        Request {
            is_share: true,
            shape: None,
            ..request.expect("a share names only the machine's own types")
        }
    }

    /// The slot, if the level is one.
    pub(super) fn slot_at(&self, level: &Level) -> Option<usize> {
        Some(level.start).filter(|&first| !level.is_empty() && self.entries[first].kind.is_none())
    }

    pub(super) fn entry_for(&self, level: &Level, kind: ResourceType) -> Option<usize> {
        level
            .clone()
            .find(|&index| self.entries[index].kind == Some(kind))
    }

    /// The type, if it only asks for a fixed number of vertices of size 1, each with its subtree.
    pub(super) fn whole_subtrees(&self, catalog: &Catalog) -> Option<ResourceType> {
        let [only] = &self.entries[..] else {
            return None;
        };
        let is_whole = only.brings_subtree && self.is_monotone;
        (only.kind).filter(|&kind| is_whole && catalog.facts(kind).largest_size == 1)
    }

    /// The entry for nodes, and how many it needs, if that or a slot of it comes first.
    pub(super) fn nodes_at_top(&self, catalog: &Catalog) -> Option<(&Entry, u64)> {
        let top = self
            .entries
            .get(self.top.start)
            .filter(|_| !self.needs_exhaustive_walk)?;
        let (entry, slots) = match top.kind {
            Some(_) => (top, 1),
            None => (&self.entries[top.with.start], top.count.min()),
        };
        let node = catalog.facts(entry.kind.filter(|&kind| Some(kind) == catalog.node)?);
        let each = entry.count.min().div_ceil(node.largest_size.max(1));
        let needed = each.saturating_mul(slots);
        (needed > 0 && !node.holds_nodes).then_some((entry, needed))
    }

    /// Whether any entry is exclusive. If none is, only a whole-node policy gives it anything.
    pub(crate) fn holds_something(&self) -> bool {
        self.entries.iter().any(|entry| entry.exclusive)
    }

    /// Whether it can tell apart graphs that have the same form.
    pub fn depends_on_identity(&self) -> bool {
        self.constraint.is_some()
            || self.allowed_shares.is_some()
            || !self.demands.is_empty()
            || self.components.iter().any(Request::depends_on_identity)
    }

    /// Whether its counts are fixed, and it is indifferent to which nodes it gets.
    pub fn is_fixed_and_anywhere(&self, catalog: &Catalog) -> bool {
        let is_plain = |entry: &Entry| {
            entry.count.min() == entry.count.largest()
                && (entry.kind).is_none_or(|kind| !catalog.facts(kind).holds_nodes)
        };
        !self.depends_on_identity() && self.entries.iter().all(is_plain)
    }

    /// Whether it only asks for leaves of size 1, such as cores, that need not lie together.
    pub fn is_loose_leaves(&self, catalog: &Catalog) -> bool {
        let is_single_leaf = |entry: &Entry| {
            entry.count.largest() == 1
                && (entry.kind).is_some_and(|kind| catalog.facts(kind).is_unit_leaf)
        };
        self.unit_leaves.is_some()
            || matches!(&self.entries[..], [leaf, slot] if slot.kind.is_none() && is_single_leaf(leaf))
    }

    /// Multiplies minimum counts down the request, as Fluxion does before it searches.
    pub fn least(&self, kind: Option<ResourceType>) -> u64 {
        self.least_in(self.top.clone(), kind)
    }

    fn least_in(&self, level: Level, kind: Option<ResourceType>) -> u64 {
        let of_entry = |entry: &Entry| {
            if entry.kind.is_some() && entry.kind == kind {
                entry.count.min()
            } else {
                (entry.count.min()).saturating_mul(self.least_in(entry.with.clone(), kind))
            }
        };
        self.entries[level]
            .iter()
            .map(of_entry)
            .fold(0, u64::saturating_add)
    }
}

struct Compiler<'a> {
    catalog: &'a Catalog,
    jobspec: &'a Jobspec,
    entries: Vec<Entry>,
}

impl Compiler<'_> {
    /// Deeper levels are appended first, so that each level stays in one piece.
    fn level(
        &mut self,
        resources: &[Resource],
        within_exclusive: bool,
    ) -> Result<Level, InputError> {
        let compile = |resource| self.entry(resource, within_exclusive);
        let level: Vec<Entry> = resources.iter().map(compile).collect::<Result<_, _>>()?;
        let first = self.entries.len();
        self.entries.extend(level);
        Ok(first..self.entries.len())
    }

    fn entry(&mut self, resource: &Resource, within_exclusive: bool) -> Result<Entry, InputError> {
        let catalog = self.catalog;
        let kind = (!resource.is_slot()).then(|| catalog.machine.require_kind(&resource.type_name));
        let kind = (kind.transpose()).map_err(|e| self.jobspec.locate(resource.line, e))?;
        let brings_subtree = says_exclusive(&self.jobspec.resources, &resource.type_name);
        let exclusive = within_exclusive || brings_subtree || resource.is_slot();
        let with = self.level(&resource.with, exclusive)?;

        let needs = self.needs_of(with.clone());
        let mut needs_with_self = needs;
        let facts = kind.map(|kind| catalog.facts(kind));
        if let Some(column) = facts.and_then(|facts| facts.column) {
            needs_with_self[column] = needs_with_self[column].saturating_add(1);
        }
        let needs_free_core = (kind.is_some() && kind == catalog.core)
            || (exclusive && facts.is_some_and(|facts| !facts.is_ever_coreless))
            || self.entries[with.clone()]
                .iter()
                .any(|inner| inner.needs_free_core && resource.configs.is_empty());
        Ok(Entry {
            leaves: if resource.configs.is_empty() {
                self.leaves_of(with.clone())
            } else {
                Leaves::new()
            },
            kind,
            count: resource.count,
            exclusive,
            brings_subtree,
            with,
            with_any_depth: resource.with_any_depth,
            configs: resource.configs.as_slice().into(),
            needs,
            needs_with_self,
            needs_free_core,
        })
    }

    fn leaves_of(&self, level: Level) -> Leaves {
        let mut total = Leaves::new();
        for entry in &self.entries[level] {
            let facts = entry.kind.map(|kind| self.catalog.facts(kind));
            let largest = facts.map_or(1, |facts| facts.largest_size.max(1));
            let candidates = entry.count.min().div_ceil(largest);
            let itself = entry
                .kind
                .filter(|_| facts.is_some_and(|facts| facts.is_ever_leaf));
            for (kind, each) in (entry.leaves.iter().copied()).chain(itself.map(|kind| (kind, 1))) {
                let count = candidates.saturating_mul(each);
                match total.iter_mut().find(|(other, _)| *other == kind) {
                    Some((_, sum)) => *sum = sum.saturating_add(count),
                    None if count > 0 => total.push((kind, count)),
                    None => {}
                }
            }
        }
        total
    }

    fn shape(&self, top: usize) -> Shape {
        let describe = |(index, entry): (usize, &Entry)| {
            let kind = entry.kind.map_or(0, |kind| kind.index() as u64 + 1);
            [
                kind << 2 | u64::from(entry.exclusive) << 1 | u64::from(entry.with_any_depth),
                if index == top { 0 } else { entry.count.min() },
                (entry.with.start as u64) << 32 | entry.with.end as u64,
            ]
        };
        let entries = self.entries.iter().enumerate().map(describe).collect();
        (entries, self.jobspec.constraint.clone())
    }

    fn needs_of(&self, level: Level) -> Amounts {
        let mut total = Amounts::default();
        for entry in &self.entries[level] {
            let facts = entry.kind.map(|kind| self.catalog.facts(kind));
            let largest = facts.map_or(1, |facts| facts.largest_size.max(1));
            let candidates = entry.count.min().div_ceil(largest);
            for (sum, each) in total.iter_mut().zip(entry.needs) {
                *sum = sum.saturating_add(each.saturating_mul(candidates));
            }
            if let Some(column) = facts.and_then(|facts| facts.column) {
                total[column] = total[column].saturating_add(entry.count.min());
            }
        }
        total
    }
}

fn says_exclusive(resources: &[Resource], type_name: &str) -> bool {
    resources.iter().any(|resource| {
        (resource.exclusive && resource.type_name == type_name)
            || says_exclusive(&resource.with, type_name)
    })
}
