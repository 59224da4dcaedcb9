//! Which instances a job may go to, in a tree whose children accept only some labels.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::{
    engine::{
        ids::InstanceId,
        tree::{Role, Tree},
    },
    labels::Labels,
};

/// An audience is the set of instances that are open to a job. Jobs have the same one if every
/// `accepts` in the tree treats them alike. In a tree without any, all have audience 0.
pub(super) struct Audiences {
    /// Those that have an `accepts`.
    choosy: Vec<Rc<Role>>,
    by_labels: FxHashMap<Labels, u32>,
    /// By whether each of `choosy` asks for the job.
    by_answers: FxHashMap<Vec<bool>, u32>,
    /// By audience and instance.
    open: Vec<Vec<bool>>,
}

impl Audiences {
    pub(super) fn new(tree: &Tree) -> Audiences {
        let roles = tree.0.iter().map(|member| &member.role);
        let mut choosy: Vec<_> = roles
            .filter(|role| !role.accepts.is_empty())
            .cloned()
            .collect();
        choosy.sort_by_key(Rc::as_ptr);
        choosy.dedup_by_key(|role| Rc::as_ptr(role));
        Audiences {
            choosy,
            by_labels: FxHashMap::default(),
            by_answers: FxHashMap::default(),
            open: Vec::new(),
        }
    }

    /// Whether any child has an `accepts`.
    #[inline(always)]
    pub(super) fn differ(&self) -> bool {
        !self.choosy.is_empty()
    }

    #[inline(always)]
    pub(super) fn of(&mut self, labels: Labels, tree: &Tree) -> u32 {
        if self.differ() {
            self.find(labels, tree)
        } else {
            0
        }
    }

    fn find(&mut self, labels: Labels, tree: &Tree) -> u32 {
        *self.by_labels.entry(labels).or_insert_with(|| {
            let answers = self.choosy.iter().map(|role| role.accepts.asks_for(labels));
            *self.by_answers.entry(answers.collect()).or_insert_with(|| {
                self.open.push(open_to(labels, tree));
                self.open.len() as u32 - 1
            })
        })
    }

    /// Only for a tree in which audiences [differ](Audiences::differ).
    pub(super) fn includes(&self, audience: u32, id: InstanceId) -> bool {
        self.open[audience as usize][id.0 as usize]
    }
}

/// A child is open to a job that it asks for or, if it has no `accepts`, that no sibling asks for.
/// A parent is open only if some child is.
fn open_to(labels: Labels, tree: &Tree) -> Vec<bool> {
    let mut open = vec![true; tree.0.len()];
    // Children are numbered after their parent, so they are settled first.
    for parent in tree.ids().rev().filter(|&id| !tree[id].children.is_empty()) {
        let accepts = |child: InstanceId| &tree[child].role.accepts;
        let is_asked_for = tree
            .children(parent)
            .any(|child| accepts(child).asks_for(labels));
        for child in tree.children(parent) {
            open[child.0 as usize] &= match is_asked_for {
                true => accepts(child).asks_for(labels),
                false => accepts(child).is_empty(),
            };
        }
        open[parent.0 as usize] = tree.children(parent).any(|child| open[child.0 as usize]);
    }
    open
}
