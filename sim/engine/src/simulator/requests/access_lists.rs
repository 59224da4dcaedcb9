//! Which instances a job may go to, in a tree whose children accept only some labels.

use std::{rc::Rc, sync::Arc};

use hiersim_base::labels::Labels;
use hiersim_resource::matcher::{Access, AllowedShares, Grant};
use rustc_hash::FxHashMap;

use crate::{
    hierarchy::Accepts,
    simulator::{
        ids::{ByInstance, InstanceId},
        instance::Instances,
        tree::{GroupSettings, Tree},
    },
};

/// An access list is the set of instances that are open to a job. Jobs have the same one if every
/// `accepts` in the tree treats them alike. In a tree without any, all have access list 0.
pub(super) struct AccessLists {
    /// The groups that have an `accepts`.
    with_accepts: Vec<Rc<GroupSettings>>,
    /// An index of `with_accepts`, if the instance's group is there.
    groups: ByInstance<Option<u32>>,
    /// By label and name: those of `with_accepts` that state it under the first label that they state.
    by_name: [FxHashMap<String, Vec<u32>>; 3],
    by_labels: FxHashMap<Labels, u32>,
    /// By those of `with_accepts` that ask for the job.
    by_acceptors: FxHashMap<Vec<u32>, u32>,
    /// By access list and instance.
    access: Vec<Arc<[Access]>>,
    /// By access list and parent, where it is not 0.
    sections: FxHashMap<(u32, InstanceId), u32>,
    /// By vertex: the deepest instance that has all of it.
    owners: Arc<[u32]>,
}

impl AccessLists {
    /// `shares` are those of all instances but the root, in order.
    pub(super) fn new(tree: &Tree, instances: &Instances, shares: &[Grant]) -> AccessLists {
        let mut access_lists = AccessLists {
            with_accepts: Vec::new(),
            groups: ByInstance(Vec::new()),
            by_name: Default::default(),
            by_labels: FxHashMap::default(),
            by_acceptors: FxHashMap::default(),
            access: Vec::new(),
            sections: FxHashMap::default(),
            owners: Arc::default(),
        };
        if tree.0.iter().any(|info| !info.settings.accepts.is_empty()) {
            access_lists.index_groups(tree);
            access_lists.owners = owners(tree, instances, shares).into();
        }
        access_lists
    }

    fn index_groups(&mut self, tree: &Tree) {
        let mut indices = FxHashMap::default();
        for group in tree.0.iter().map(|info| &info.settings) {
            let mut labels = group.accepts.names().into_iter().zip(&mut self.by_name);
            let first = labels.find(|(names, _)| !names.is_empty());
            self.groups.0.push(first.map(|(names, by_name)| {
                *indices.entry(Rc::as_ptr(group)).or_insert_with(|| {
                    let index = self.with_accepts.len() as u32;
                    self.with_accepts.push(Rc::clone(group));
                    for name in names {
                        by_name.entry(name.clone()).or_default().push(index);
                    }
                    index
                })
            }));
        }
    }

    /// Whether any child has an `accepts`.
    #[inline]
    pub(super) fn differ(&self) -> bool {
        !self.with_accepts.is_empty()
    }

    #[inline]
    pub(super) fn of(&mut self, labels: Labels, tree: &Tree) -> u32 {
        if self.differ() {
            self.find(labels, tree)
        } else {
            0
        }
    }

    fn find(&mut self, labels: Labels, tree: &Tree) -> u32 {
        if let Some(&known) = self.by_labels.get(&labels) {
            return known;
        }
        let names = Accepts::names_of(labels).into_iter().zip(&self.by_name);
        let named = names.filter_map(|(name, by_name)| by_name.get(name?));
        let asks = |&group: &u32| self.with_accepts[group as usize].accepts.asks_for(labels);
        let acceptors: Vec<u32> = named.flatten().copied().filter(asks).collect();
        let new = self.access.len() as u32;
        let access_list = *self.by_acceptors.entry(acceptors.clone()).or_insert(new);
        if access_list == new {
            let mut access = vec![Access::Closed; tree.0.len()];
            self.open(InstanceId::ROOT, &acceptors, &mut access, tree);
            self.access.push(access.into());
        }
        self.by_labels.insert(labels, access_list);
        access_list
    }

    /// Settles the next access list's access to a subtree. A child is open to a job that it asks for
    /// or, if it has no `accepts`, that no sibling asks for. A parent is open only if some child is.
    fn open(&mut self, id: InstanceId, acceptors: &[u32], access: &mut [Access], tree: &Tree) {
        let children = &tree[id].children;
        let groups = &self.groups.0[children.start as usize..children.end as usize];
        let taking = |is_taker: &dyn Fn(Option<u32>) -> bool| {
            let takers = groups.iter().zip(children.clone());
            Vec::from_iter(takers.filter_map(|(&group, id)| is_taker(group).then_some(id)))
        };
        let mut takers = taking(&|group| group.is_some_and(|group| acceptors.contains(&group)));
        if takers.is_empty() {
            takers = taking(&|group| group.is_none());
        }
        let (mut full, mut first_open) = (0, None);
        for child in takers.into_iter().map(InstanceId) {
            self.open(child, acceptors, access, tree);
            full += usize::from(access[child.0 as usize] == Access::Full);
            first_open =
                first_open.or((access[child.0 as usize] != Access::Closed).then_some(child));
        }
        access[id.0 as usize] = match first_open {
            _ if full == children.len() => Access::Full,
            Some(_) => Access::Partial,
            None => Access::Closed,
        };
        if let Some(section @ 1..) = first_open.map(|child| tree[child].section) {
            self.sections
                .insert((self.access.len() as u32, id), section);
        }
    }

    /// Only for a tree in which access lists [differ](AccessLists::differ).
    pub(super) fn access(&self, access_list: u32, id: InstanceId) -> Access {
        self.access[access_list as usize][id.0 as usize]
    }

    pub(super) fn section(&self, access_list: u32, parent: InstanceId) -> u32 {
        self.sections
            .get(&(access_list, parent))
            .copied()
            .unwrap_or(0)
    }

    /// `None` if the access list is the whole tree.
    pub(super) fn restriction(&self, access_list: u32) -> Option<AllowedShares> {
        let access = self.access.get(access_list as usize)?;
        (access[0] != Access::Full).then(|| AllowedShares {
            owners: Arc::clone(&self.owners),
            access: Arc::clone(access),
        })
    }
}

/// A child's own graph would lack the cores that it reserves, so this goes by its parent's grant.
fn owners(tree: &Tree, instances: &Instances, shares: &[Grant]) -> Vec<u32> {
    let mut owners = vec![0; instances.root().matcher().machine().vertex_count()];
    let children = tree.ids().filter_map(|id| Some((id, tree[id].parent?)));
    // Children are numbered after their parent, so the deepest is the last to claim a vertex.
    for ((id, parent), share) in children.zip(shares) {
        let matcher = instances[parent].matcher();
        for place in matcher.selection(share).occupied(matcher.graph()) {
            owners[matcher.graph().vertex(place).0 as usize] = id.0;
        }
    }
    owners
}
