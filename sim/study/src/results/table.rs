//! How rows of text are written as CSV.

use std::{borrow::Borrow, io, path::Path};

use hiersim_base::input::table::inert;

use super::{Row, WriteError};

/// To the nanosecond, or to as many places for a ratio, without trailing zeros. Empty for `None`.
pub(super) fn decimal(number: impl Into<Option<f64>>) -> String {
    let Some(number) = number.into() else {
        return String::new();
    };
    // The shortest form that reads back the same is exact where nine places would show noise.
    let (shortest, rounded) = (number.to_string(), format!("{number:.9}"));
    if shortest.len() <= rounded.len() {
        shortest
    } else {
        rounded
            .trim_end_matches('0')
            .trim_end_matches('.')
            .to_owned()
    }
}

/// The first row's columns are those of all.
pub fn write_rows(
    path: &Path,
    rows: impl IntoIterator<Item = impl Borrow<Row>>,
) -> Result<(), WriteError> {
    let write = || {
        let mut writer = csv::Writer::from_path(path)?;
        for (index, row) in rows.into_iter().enumerate() {
            let row: &Row = row.borrow();
            if index == 0 {
                writer.write_record(row.cells().map(|(column, _)| column))?;
            }
            let cells: Vec<_> = row.cells().map(|(_, value)| inert(value)).collect();
            writer.write_record(cells.iter().map(|cell| cell.as_bytes()))?;
        }
        Ok(writer.flush()?)
    };
    write().map_err(|error| WriteError::new(path, io_cause(error)))
}

/// Keeps the kind of an I/O error, which chooses the remedy.
pub(super) fn io_cause(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    }
}
