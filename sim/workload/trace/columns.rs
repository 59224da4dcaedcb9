//! The names of a native trace's columns, and `--columns`, which gives them other names.

use std::{collections::BTreeMap, fmt, str::FromStr};

use crate::input::{
    InputError, choose, suggest,
    table::{Column, Table},
};

/// In the order that they are written.
pub(in crate::workload) const WRITTEN: [&str; 16] = [
    "job_id", "submit", "runtime", "limit", "nodes", "cores", "gpus", "memory", "urgency", "after",
    "barrier", "cancel", "demands", "class", "user", "queue",
];
const ONLY_READ: [&str; 3] = ["start", "end", "command"];

pub(super) fn ours() -> Vec<&'static str> {
    [&WRITTEN[..], &ONLY_READ].concat()
}

/// What a table calls some of our columns.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ColumnNames(BTreeMap<&'static str, String>);

impl ColumnNames {
    /// Adds the names of `later`, which win.
    pub(crate) fn merge(mut self, later: &ColumnNames) -> ColumnNames {
        self.0.extend(later.0.clone());
        self
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn names(&self, ours: &str) -> bool {
        self.0.contains_key(ours)
    }

    pub(super) fn theirs(&self) -> impl Iterator<Item = &str> {
        self.0.values().map(String::as_str)
    }

    /// The column that the user named for `ours`, or else the first of `usual` that the table has.
    pub(super) fn find(
        &self,
        table: &Table,
        ours: &str,
        usual: &[&str],
    ) -> Result<Option<Column>, InputError> {
        let Some(theirs) = self.0.get(ours) else {
            return table.column(usual);
        };
        let missing = || {
            let problem = format!("--columns names `{theirs}`, and there is no such column");
            table.at_header(InputError::new(problem, suggest(theirs, table.headings())))
        };
        table.column(&[theirs])?.ok_or_else(missing).map(Some)
    }

    /// Refuses a name that is not among those `read`, which would silently do nothing.
    pub(super) fn check_among(&self, read: &[&str], what: &str) -> Result<(), InputError> {
        match self.0.keys().find(|ours| !read.contains(ours)) {
            None => Ok(()),
            Some(ours) => Err(InputError::new(
                format!("--columns {ours}=... does not apply to {what}"),
                "leave it out: it names the columns of a table of jobs",
            )),
        }
    }

    pub(in crate::workload) fn check_unused(&self, what: &str) -> Result<(), InputError> {
        self.check_among(&[], what)
    }
}

/// Reads `submit=submit_time`, or several such with commas between them.
impl FromStr for ColumnNames {
    type Err = InputError;

    fn from_str(text: &str) -> Result<ColumnNames, InputError> {
        let choices: Vec<_> = ours().into_iter().map(|name| (name, name)).collect();
        let read = |pair: &str| match pair.split_once('=') {
            Some((ours, theirs)) if !theirs.trim().is_empty() => {
                Ok((choose("column", ours, &choices)?, theirs.trim().to_owned()))
            }
            _ => Err(InputError::new(
                format!("`{pair}` does not name a column"),
                "give ours and then the file's, as in submit=submit_time",
            )),
        };
        let pairs = text.split(',').filter(|pair| !pair.trim().is_empty());
        pairs.map(read).collect::<Result<_, _>>().map(ColumnNames)
    }
}

impl fmt::Display for ColumnNames {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let pairs: Vec<_> = (self.0.iter())
            .map(|(ours, theirs)| format!("{ours}={theirs}"))
            .collect();
        out.write_str(&pairs.join(","))
    }
}
