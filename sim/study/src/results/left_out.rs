//! The combinations of a sweep that do not fit the machine, and so have no run.

use serde::{Deserialize, Serialize};

const MOST_NAMED: usize = 6;

/// How many combinations do not fit, with the names of the first few.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct LeftOut {
    /// Each is a tree on some nodes of a machine, however many runs it would have had.
    pub count: usize,
    first: Vec<String>,
}

impl LeftOut {
    pub(crate) fn add(&mut self, name: String) {
        self.count += 1;
        if self.first.len() < MOST_NAMED {
            self.first.push(name);
        }
    }

    /// A sentence. `None` if all fit.
    pub fn note(&self) -> Option<String> {
        let opening = match self.count {
            0 => return None,
            1 => "1 combination does not fit the machine, and is".to_owned(),
            count => format!("{count} combinations do not fit the machine, and are"),
        };
        let rest = match self.count.saturating_sub(self.first.len()) {
            0 => String::new(),
            more => format!("; and {more} more"),
        };
        Some(format!(
            "{opening} left out: {}{rest}.",
            self.first.join("; ")
        ))
    }
}
