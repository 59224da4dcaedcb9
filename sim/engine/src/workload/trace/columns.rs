//! The names of a native trace's columns, and `--columns`, which gives them other names or units,
//! or leaves them out.

use std::{collections::BTreeMap, fmt, str::FromStr};

use hiersim_base::input::{
    InputError, choose, suggest,
    table::{Column, Table},
};

use super::units::Unit;

/// In the order that they are written.
pub(in crate::workload) const WRITTEN: [&str; 16] = [
    "job_id", "submit", "runtime", "limit", "nodes", "cores", "gpus", "memory", "urgency", "after",
    "barrier", "cancel", "demands", "class", "user", "queue",
];
const ONLY_READ: [&str; 4] = ["start", "end", "suspended", "command"];
/// What a log of any format can do without.
const DISPENSABLE: [&str; 6] = ["limit", "gpus", "memory", "class", "user", "queue"];

pub(super) fn ours() -> Vec<&'static str> {
    [&WRITTEN[..], &ONLY_READ].concat()
}

/// What `--columns` says of one column. With neither part, the column is left out.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Statement {
    /// Empty if it has its usual name.
    heading: String,
    unit: Option<Unit>,
    /// As it was given.
    text: String,
}

impl Statement {
    fn parse(ours: &str, text: &str) -> Result<Statement, InputError> {
        let (heading, unit) = match text.rsplit_once(':') {
            Some((heading, word)) => match Unit::parse(ours, word) {
                Some(unit) => (heading, Some(unit)),
                None if heading.trim().is_empty() => {
                    let problem = format!("`{word}` is not a unit of `{ours}`");
                    return Err(InputError::new(problem, Unit::choices(ours)));
                }
                // A heading may have a colon of its own.
                None => (text, None),
            },
            None => (text, None),
        };
        Ok(Statement {
            heading: heading.trim().to_owned(),
            unit,
            text: text.to_owned(),
        })
    }
}

/// What a table calls some of our columns, and in what units it has them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ColumnNames(BTreeMap<&'static str, Statement>);

impl ColumnNames {
    /// Adds the names of `later`, which win.
    pub fn merge(mut self, later: &ColumnNames) -> ColumnNames {
        self.0.extend(later.0.clone());
        self
    }

    /// Whether the table has names of its own, and so is not ours.
    pub(super) fn renames_any(&self) -> bool {
        self.theirs().next().is_some()
    }

    pub(super) fn names(&self, ours: &str) -> bool {
        !self.heading(ours).is_empty()
    }

    /// Empty if it has its usual name.
    pub(super) fn heading(&self, ours: &str) -> &str {
        self.0.get(ours).map_or("", |stated| &stated.heading)
    }

    pub(super) fn leaves_out(&self, ours: &str) -> bool {
        (self.0.get(ours)).is_some_and(|stated| stated.text.is_empty())
    }

    pub(super) fn leaves_out_any(&self) -> bool {
        self.0.values().any(|stated| stated.text.is_empty())
    }

    pub(super) fn theirs(&self) -> impl Iterator<Item = &str> {
        (self.0.values().map(|stated| &*stated.heading)).filter(|heading| !heading.is_empty())
    }

    /// The unit that was stated, or else the one that the named heading ends in.
    pub(super) fn unit(&self, ours: &str) -> Option<Unit> {
        let stated = self.0.get(ours)?;
        (stated.unit).or_else(|| Unit::of_heading(ours, &stated.heading))
    }

    /// The column that the user named for `ours`, or else the first of `usual` that the table has.
    pub(super) fn find(
        &self,
        table: &Table,
        ours: &str,
        usual: &[&str],
    ) -> Result<Option<Column>, InputError> {
        if self.leaves_out(ours) {
            // Looking it up spares it the note on columns that are ignored.
            table.column(usual).ok();
            return Ok(None);
        }
        let Some(Statement { heading, .. }) = self.0.get(ours) else {
            return table.column(usual);
        };
        let named = [heading.as_str()];
        let (names, theirs) = match named {
            [""] => (usual, ours),
            [theirs] => (&named[..], theirs),
        };
        let missing = || {
            let problem = format!("--columns names `{theirs}`, and there is no such column");
            let remedy = match theirs.rsplit_once(':') {
                Some((heading, _)) if table.has(heading) => Unit::choices(ours).to_owned(),
                _ => suggest(theirs, table.headings()),
            };
            table.at_header(InputError::new(problem, remedy))
        };
        table.column(names)?.ok_or_else(missing).map(Some)
    }

    /// As `find`, and tells the table the unit of a column of times.
    pub(super) fn find_with_unit(
        &self,
        table: &mut Table,
        ours: &str,
        usual: &[&str],
    ) -> Result<Option<Column>, InputError> {
        let column = self.find(table, ours, usual)?;
        if let Some((column, unit)) = column.zip(self.unit(ours).and_then(Unit::time)) {
            table.set_time_unit(column, unit);
        }
        Ok(column)
    }

    /// Refuses what would silently do nothing to a log: a name or a unit that is not among those
    /// that its reader takes.
    pub(super) fn check_among(
        &self,
        renamed: &[&str],
        with_units: &[&str],
        what: &str,
    ) -> Result<(), InputError> {
        let applies = |ours: &str, stated: &Statement| match &*stated.text {
            "" => DISPENSABLE.contains(&ours) || renamed.contains(&ours),
            _ => {
                (stated.heading.is_empty() || renamed.contains(&ours))
                    && (stated.unit.is_none() || with_units.contains(&ours))
            }
        };
        let idle = (self.0.iter()).find(|(ours, stated)| !applies(ours, stated));
        idle.map_or(Ok(()), |(ours, stated)| {
            Err(inapplicable(ours, stated, what))
        })
    }

    pub(in crate::workload) fn check_unused(&self, what: &str) -> Result<(), InputError> {
        let first = self.0.first_key_value();
        first.map_or(Ok(()), |(ours, stated)| {
            Err(inapplicable(ours, stated, what))
        })
    }
}

fn inapplicable(ours: &str, stated: &Statement, what: &str) -> InputError {
    InputError::new(
        format!("--columns {ours}={} does not apply to {what}", stated.text),
        "leave it out: it describes the columns of a table of jobs",
    )
}

/// Reads `submit=submit_time`, `limit=time_limit:min` or `memory=`, or several such with commas
/// between them.
impl FromStr for ColumnNames {
    type Err = InputError;

    fn from_str(text: &str) -> Result<ColumnNames, InputError> {
        let choices: Vec<_> = ours().into_iter().map(|name| (name, name)).collect();
        let read = |pair: &str| {
            let (ours, theirs) = pair.split_once('=').ok_or_else(|| {
                InputError::new(
                    format!("`{pair}` does not name a column"),
                    "give ours and then the file's, as in submit=submit_time",
                )
            })?;
            let ours = choose("column", ours, &choices)?;
            Ok((ours, Statement::parse(ours, theirs.trim())?))
        };
        let pairs = text.split(',').filter(|pair| !pair.trim().is_empty());
        pairs.map(read).collect::<Result<_, _>>().map(ColumnNames)
    }
}

impl fmt::Display for ColumnNames {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let pairs: Vec<_> = (self.0.iter())
            .map(|(ours, stated)| format!("{ours}={}", stated.text))
            .collect();
        out.write_str(&pairs.join(","))
    }
}
