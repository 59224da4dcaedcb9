//! Which instances may have which nodes. `accepts` binds a node to the jobs that its first holder takes.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    hierarchy::Accepts,
    simulator::{
        ids::{ByInstance, InstanceId},
        tree::Tree,
    },
};

/// One step by which the jobs that reach an instance are fewer than those that reach its parent.
#[derive(PartialEq, Eq, Hash)]
enum Narrowing<'a> {
    To(&'a Accepts),
    /// What these siblings do not ask for.
    Except(Vec<&'a Accepts>),
    /// What any child of this parent takes, for the nodes that it has given to none.
    Within(InstanceId),
}

/// A *filter* stands for the jobs that pass a chain of narrowings. Filter 0 passes all.
pub(super) struct NodeAccess {
    /// That of the nodes that began in the instance. It is empty in a tree without `accepts`.
    filters: ByInstance<u32>,
    /// An instance, and a filter that passes all that some leaf in or beneath it takes.
    permitted: FxHashSet<(InstanceId, u32)>,
}

impl NodeAccess {
    pub(super) fn new(tree: &Tree) -> NodeAccess {
        let accepts = |id: InstanceId| &tree[id].settings.accepts;
        let mut is_divided = tree.map(|_| false);
        for restricted in tree.ids().filter(|&id| !accepts(id).is_empty()) {
            (tree.upwards(restricted).skip(1)).for_each(|above| is_divided[above] = true);
        }
        let (mut filters, mut permitted) = (ByInstance(Vec::new()), FxHashSet::default());
        if !is_divided[InstanceId::ROOT] {
            return NodeAccess { filters, permitted };
        }
        let mut numbers = FxHashMap::default();
        let mut narrow = |filter: u32, by| {
            let next = numbers.len() as u32 + 1;
            *numbers.entry((filter, by)).or_insert(next)
        };
        let mut reaching = tree.map(|_| 0);
        for id in tree.ids() {
            let own = reaching[id];
            let restricted =
                Vec::from_iter(tree.children(id).map(accepts).filter(|it| !it.is_empty()));
            let rest = (!restricted.is_empty()).then(|| narrow(own, Narrowing::Except(restricted)));
            for child in tree.children(id) {
                reaching[child] = if accepts(child).is_empty() {
                    rest.unwrap_or(own)
                } else {
                    narrow(own, Narrowing::To(accepts(child)))
                };
            }
            let within = is_divided[id].then(|| narrow(own, Narrowing::Within(id)));
            filters.0.push(within.unwrap_or(own));
        }
        for leaf in tree.ids().filter(|&id| tree[id].children.is_empty()) {
            for filter in (tree.upwards(leaf)).flat_map(|id| [reaching[id], filters[id]]) {
                permitted.extend(tree.upwards(leaf).map(|id| (id, filter)));
            }
        }
        NodeAccess { filters, permitted }
    }

    /// Whether an instance may be lent a node that began in `home`.
    pub(super) fn may_have(&self, id: InstanceId, home: InstanceId) -> bool {
        self.filters.0.is_empty() || self.permitted.contains(&(id, self.filters[home]))
    }
}
