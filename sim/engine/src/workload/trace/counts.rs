//! Accounts for every row of a trace.

use std::{collections::BTreeMap, fmt};

use serde::Serialize;

/// `rows` is `used` plus the sum of `skipped`. A repaired row is a used one, and counts once under
/// each rule that changed it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct RowCounts {
    pub(crate) format: &'static str,
    pub(crate) rows: u64,
    pub(crate) used: u64,
    pub repaired: BTreeMap<&'static str, u64>,
    pub skipped: BTreeMap<&'static str, u64>,
}

impl RowCounts {
    /// For a row that was counted as used, with its `repairs`.
    pub(super) fn skip_after_all(&mut self, rule: &'static str, repairs: &[&'static str]) {
        self.used -= 1;
        *self.skipped.entry(rule).or_default() += 1;
        for repair in repairs {
            self.repaired.entry(repair).and_modify(|count| *count -= 1);
        }
        self.repaired.retain(|_, count| *count > 0);
    }
}

impl fmt::Display for RowCounts {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let RowCounts {
            format, rows, used, ..
        } = self;
        write!(
            out,
            "{format} trace: {rows} rows, {used} used, {} skipped",
            rows - used
        )?;
        for (verdict, rules) in [("repaired", &self.repaired), ("skipped", &self.skipped)] {
            for (rule, count) in rules {
                write!(out, "\n  {verdict} {count}: {rule}")?;
            }
        }
        Ok(())
    }
}
