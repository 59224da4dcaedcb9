//! Gives the rows of one trace their labels.

use hiersim_base::labels::Labels;
use rustc_hash::FxHashMap;

/// Labels are never freed, and in some logs every job has a name of its own.
const MOST_COMBINATIONS: usize = 100_000;

#[derive(Default)]
pub(super) struct Labeller {
    /// By the three names, joined. It saves taking the lock of the process's own table for each row.
    known: FxHashMap<String, Labels>,
    key: String,
    has_dropped_classes: bool,
}

impl Labeller {
    pub(super) fn labels(&mut self, class: &str, user: &str, queue: &str) -> Labels {
        self.key.clear();
        self.key.extend([class, "\0", user, "\0", queue]);
        if let Some(&labels) = self.known.get(&self.key) {
            return labels;
        } else if self.known.len() >= MOST_COMBINATIONS && !class.is_empty() {
            self.has_dropped_classes = true;
            return self.labels("", user, queue);
        }
        let labels = Labels::new(class, user, queue);
        self.known.insert(self.key.clone(), labels);
        labels
    }

    pub(super) fn note(&self) -> Option<String> {
        self.has_dropped_classes.then(|| {
            format!("the trace is over the limit of {MOST_COMBINATIONS} combinations of class, user and queue, so jobs with further ones have no class")
        })
    }
}
