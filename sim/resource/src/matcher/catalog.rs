//! Facts about a machine's resource types, worked out once and shared by every instance.

use std::sync::Arc;

use hiersim_base::input::InputError;

use super::options::{PruneFilters, Subsystems};
use crate::machine::{Machine, ResourceType, Subsystem, Supply, VertexId};

/// How many types the pruning filters may total.
pub(super) const MOST_COLUMNS: usize = 6;

/// An amount of each totalled type.
pub(super) type Amounts = [u64; MOST_COLUMNS];

#[derive(Debug)]
pub struct Catalog {
    pub machine: Arc<Machine>,
    /// The type that stands for an amount. Flux has no such vertices, so no walk is charged for them.
    pub amount: Option<ResourceType>,
    dominant: usize,
    /// One for each auxiliary subsystem.
    pub(crate) supplies: Vec<Supply>,
    pub core: Option<ResourceType>,
    pub node: Option<ResourceType>,
    storage_node: Option<ResourceType>,
    /// The totalled types. Their indices are the columns of [`Amounts`].
    pub(super) columns: Vec<ResourceType>,
    pub(super) core_column: Option<usize>,
    facts: Vec<KindFacts>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct KindFacts {
    /// By kind: whether it occurs anywhere beneath a vertex of this kind.
    beneath: Vec<bool>,
    /// Both 0 if the dominant subsystem has no such vertex.
    pub(super) smallest_size: u64,
    pub(super) largest_size: u64,
    pub(super) is_ever_leaf: bool,
    /// Whether every vertex of the kind is a leaf of size 1.
    pub(super) is_unit_leaf: bool,
    /// Whether some vertex of the kind neither is a core nor has one beneath it.
    pub(super) is_ever_coreless: bool,
    pub(super) holds_nodes: bool,
    pub(super) column: Option<usize>,
    /// The columns that a filter totals at vertices of this kind.
    pub(super) filtered: [bool; MOST_COLUMNS],
    /// The column whose free amount becomes a vertex's weight under an early-stop policy.
    pub(super) gauge: Option<usize>,
}

impl KindFacts {
    pub(super) fn has_beneath(&self, kind: ResourceType) -> bool {
        self.beneath[kind.index()]
    }
}

impl Catalog {
    pub fn new(
        machine: Arc<Machine>,
        subsystems: Subsystems,
        filters: &PruneFilters,
    ) -> Result<Catalog, InputError> {
        let supply = |name: &&str| Ok(Supply::new(&machine, machine.require_subsystem(name)?));
        let kinds = machine.kind_names().len();
        let blank = KindFacts {
            beneath: vec![false; kinds],
            ..KindFacts::default()
        };
        let mut catalog = Catalog {
            dominant: machine.require_subsystem(subsystems.dominant)?,
            supplies: (subsystems.auxiliary.iter().map(supply))
                .collect::<Result<_, InputError>>()?,
            amount: machine.amount_kind(),
            core: machine.kind_named("core"),
            node: machine.kind_named("node"),
            storage_node: machine.kind_named("storage_node"),
            columns: Vec::new(),
            core_column: None,
            facts: Vec::new(),
            machine,
        };
        let mut facts = vec![blank; kinds];
        catalog.survey(catalog.root(), &mut Vec::new(), &mut facts);
        for fact in &mut facts {
            fact.holds_nodes = catalog.node.is_some_and(|node| fact.has_beneath(node));
        }
        catalog.facts = facts;
        catalog.install(filters)?;
        Ok(catalog)
    }

    pub(crate) fn dominant(&self) -> &Subsystem {
        &self.machine.subsystems()[self.dominant]
    }

    pub(super) fn root(&self) -> VertexId {
        (self.dominant().root()).expect("a required subsystem has a root")
    }

    pub(super) fn facts(&self, kind: ResourceType) -> &KindFacts {
        &self.facts[kind.index()]
    }

    /// Whether constraints apply to vertices of the kind.
    pub(crate) fn is_host(&self, kind: ResourceType) -> bool {
        Some(kind) == self.node || Some(kind) == self.storage_node
    }

    /// Whether a pruning filter totals nodes.
    pub(crate) fn totals_nodes(&self) -> bool {
        self.node.is_some_and(|node| self.columns.contains(&node))
    }

    /// By vertex: each core's position among all cores, in preorder.
    pub fn number_cores(&self) -> Vec<u32> {
        let mut numbers = vec![u32::MAX; self.machine.vertex_count()];
        let (mut pending, mut next) = (vec![self.root()], 0);
        while let Some(vertex) = pending.pop() {
            let number = &mut numbers[vertex.0 as usize];
            if Some(self.machine.kind(vertex)) == self.core && *number == u32::MAX {
                (*number, next) = (next, next + 1);
            }
            let first_child = pending.len();
            pending.extend(self.dominant().children(vertex));
            pending[first_child..].reverse();
        }
        numbers
    }

    /// Returns whether the vertex is or holds a core.
    fn survey(
        &self,
        vertex: VertexId,
        above: &mut Vec<ResourceType>,
        facts: &mut [KindFacts],
    ) -> bool {
        let template = self.machine.template(vertex);
        let kind = template.kind;
        for ancestor in above.iter() {
            facts[ancestor.index()].beneath[kind.index()] = true;
        }
        let mut has_core = Some(kind) == self.core;
        let mut previous_leaf = None;
        above.push(kind);
        for child in self.dominant().children(vertex) {
            // A row of like leaves has nothing more to tell after its first.
            let leaf = (self.dominant().is_leaf(child)).then(|| self.machine.template_id(child));
            if leaf.is_none() || leaf != previous_leaf {
                has_core |= self.survey(child, above, facts);
            }
            previous_leaf = leaf;
        }
        above.pop();
        let fact = &mut facts[kind.index()];
        let is_first = fact.largest_size == 0;
        if is_first || template.size < fact.smallest_size {
            fact.smallest_size = template.size;
        }
        fact.largest_size = fact.largest_size.max(template.size);
        fact.is_ever_leaf |= self.dominant().is_leaf(vertex);
        fact.is_ever_coreless |= !has_core;
        fact.is_unit_leaf = (fact.smallest_size, fact.largest_size) == (1, 1)
            && self.dominant().is_leaf(vertex)
            && (is_first || fact.is_unit_leaf);
        has_core
    }

    fn install(&mut self, filters: &PruneFilters) -> Result<(), InputError> {
        let machine = Arc::clone(&self.machine);
        let mut installed: Vec<(Option<ResourceType>, ResourceType)> = Vec::new();
        for filter in &filters.0 {
            // The defaults name these two, and must work on a machine that lacks either.
            let is_default = ["core", "node"].contains(&filter.totalled.as_str());
            if is_default && machine.kind_named(&filter.totalled).is_none() {
                continue;
            }
            let require = |name: &str| {
                machine.require_kind(name).map_err(|error| {
                    InputError::new(
                        format!("bad prune filter: {}", error.problem()),
                        error.remedy(),
                    )
                })
            };
            let at = filter.at.as_deref().map(require).transpose()?;
            installed.push((at, require(&filter.totalled)?));
        }
        self.columns = installed.iter().map(|&(_, totalled)| totalled).collect();
        (self.columns).sort_by_key(|&kind| gauge_order(&machine, kind));
        self.columns.dedup();
        if self.columns.len() > MOST_COLUMNS {
            return Err(InputError::new(
                format!("the prune filters are over the limit of {MOST_COLUMNS} totalled types"),
                "keep those that jobs run short of",
            ));
        }
        let column =
            |kind: ResourceType| self.columns.iter().position(|&totalled| totalled == kind);
        self.core_column = self.core.and_then(column);
        for (index, fact) in self.facts.iter_mut().enumerate() {
            let kind = ResourceType(index as u16);
            let columns_at = |at: Option<ResourceType>| {
                let here = installed
                    .iter()
                    .filter(move |filter| filter.0 == at && filter.1 != kind);
                here.filter_map(|filter| column(filter.1))
            };
            fact.column = column(kind);
            fact.gauge = columns_at(None).max().or(columns_at(Some(kind)).max());
            for column in columns_at(None).chain(columns_at(Some(kind))) {
                fact.filtered[column] = true;
            }
        }
        Ok(())
    }
}

/// Fluxion orders five well-known types first, and the rest as the machine shows them.
fn gauge_order(machine: &Machine, kind: ResourceType) -> usize {
    const WELL_KNOWN: [&str; 5] = ["core", "socket", "gpu", "node", "rack"];
    let known = WELL_KNOWN
        .iter()
        .position(|&name| name == machine.kind_name(kind));
    known.unwrap_or(WELL_KNOWN.len() + kind.index())
}
