//! A job's labels: its class, its user and its queue.

use std::{
    collections::BTreeMap,
    hash::{Hash, Hasher},
    sync::{Mutex, PoisonError},
};

/// The class, the user and the queue. An empty name is no label.
type Names = [Box<str>; 3];

/// Each combination is stored once and never freed, which is what lets [`Labels`] be `Copy` and a
/// queue hold it in one word. What was stored earlier can change no result: labels compare, sort and
/// hash as their names do, and nothing can list this table.
static INTERNED: Mutex<BTreeMap<&'static Names, Labels>> = Mutex::new(BTreeMap::new());

/// The class, user and queue of a job, each of which it may lack.
///
/// It is the size of a pointer, and the default has no labels.
#[derive(Clone, Copy, Debug, Default, Eq, PartialOrd, Ord)]
pub struct Labels(Option<&'static Names>);

impl Labels {
    /// An empty name is no label. Each distinct combination stays in memory until the process ends.
    pub fn new(class: &str, user: &str, queue: &str) -> Labels {
        if [class, user, queue] == [""; 3] {
            return Labels(None);
        }
        let names: Names = [class.into(), user.into(), queue.into()];
        let mut interned = INTERNED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&labels) = interned.get(&names) {
            return labels;
        }
        let names: &'static Names = Box::leak(Box::new(names));
        *interned.entry(names).or_insert(Labels(Some(names)))
    }

    /// The name of its class in a workload definition, or its job name in a log.
    pub fn class(self) -> Option<&'static str> {
        self.name(0)
    }

    /// Who submitted it.
    pub fn user(self) -> Option<&'static str> {
        self.name(1)
    }

    /// The queue, or Slurm partition, that it was submitted to.
    pub fn queue(self) -> Option<&'static str> {
        self.name(2)
    }

    fn name(self, index: usize) -> Option<&'static str> {
        Some(&*self.0?[index]).filter(|name| !name.is_empty())
    }
}

/// Each combination is stored once, so its address tells it from the others.
impl PartialEq for Labels {
    #[inline]
    fn eq(&self, other: &Labels) -> bool {
        self.0.map(std::ptr::from_ref) == other.0.map(std::ptr::from_ref)
    }
}

/// By the names, as an address would put a hash table in another order in each process.
impl Hash for Labels {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::Labels;

    #[test]
    fn an_empty_name_is_no_label() {
        let labels = Labels::new("sim", "", "batch");
        assert_eq!(
            (labels.class(), labels.user(), labels.queue()),
            (Some("sim"), None, Some("batch"))
        );
        assert_eq!(Labels::new("", "", ""), Labels::default());
    }
}
