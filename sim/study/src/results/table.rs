//! How rows of text are written as CSV.

use std::{borrow::Borrow, io, path::Path};

use hiersim_base::input::table::escape_formula;
use hiersim_engine::simulator::Field;
use serde::{Deserialize, Serialize};

use super::WriteError;

/// One row on its way to or from a file: each cell with the heading of its column, in order.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct NamedCells(pub(super) Vec<(String, String)>);

impl NamedCells {
    pub fn push(&mut self, column: &str, value: impl ToString) {
        self.0.push((column.to_owned(), value.to_string()));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(column, cell)| (&**column, &**cell))
    }

    pub(crate) fn get(&self, column: &str) -> Option<&str> {
        let found = self.iter().find(|&(known, _)| known == column);
        found.map(|(_, cell)| cell)
    }

    /// `None` if there is no such column, or its cell is no `T`.
    pub(crate) fn field<T: Field>(&self, column: &str) -> Option<T> {
        T::parse(self.get(column)?)
    }
}

/// As a cell has it. Empty for `None`.
pub(crate) fn decimal(number: impl Into<Option<f64>>) -> String {
    number.into().value().to_string()
}

/// The number that its cell is read back as.
pub(super) fn rounded(number: f64) -> f64 {
    decimal(number).parse().unwrap_or(number)
}

pub fn write_rows(
    path: &Path,
    rows: impl IntoIterator<Item = impl Borrow<NamedCells>>,
) -> Result<(), WriteError> {
    let write = || put_rows(csv::Writer::from_path(path)?, rows);
    write().map_err(|error| WriteError::new(path, io_cause(error)))
}

/// The first row's columns are those of all.
pub(super) fn put_rows(
    mut writer: csv::Writer<impl io::Write>,
    rows: impl IntoIterator<Item = impl Borrow<NamedCells>>,
) -> csv::Result<()> {
    for (index, row) in rows.into_iter().enumerate() {
        let row: &NamedCells = row.borrow();
        if index == 0 {
            writer.write_record(row.iter().map(|(column, _)| column))?;
        }
        let cells: Vec<_> = row.iter().map(|(_, value)| escape_formula(value)).collect();
        writer.write_record(cells.iter().map(|cell| cell.as_bytes()))?;
    }
    Ok(writer.flush()?)
}

/// Keeps the kind of an I/O error, which chooses the remedy.
pub(super) fn io_cause(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    }
}
