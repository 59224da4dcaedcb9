//! Lines up columns for a terminal.

use std::fmt;

use hiersim_base::input::printable;

/// Columns of numbers are set to the right, and all others to the left.
pub(super) struct Table {
    rows: Vec<Vec<String>>,
}

impl Table {
    pub(super) fn new<'a>(headings: impl IntoIterator<Item = &'a str>) -> Table {
        Table {
            rows: vec![headings.into_iter().map(str::to_owned).collect()],
        }
    }

    pub(super) fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        // Spelt out first, so that widths are those that will be printed.
        let on_one_line = |cell: String| printable(&cell).replace(['\n', '\t'], " ");
        self.rows.push(cells.into_iter().map(on_one_line).collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let layout = |column: usize| {
            let cells = || self.rows.iter().map(move |row| row[column].as_str());
            let is_number = |cell: &str| {
                // A time has its unit after a space.
                let figure = cell.split(' ').next().unwrap_or(cell);
                matches!(cell, "" | "-")
                    || figure.trim_end_matches(['%', '=']).parse::<f64>().is_ok()
            };
            let is_numeric = !matches!(&*self.rows[0][column], "shape" | "problem")
                && cells().skip(1).all(is_number);
            (
                cells().map(|cell| cell.chars().count()).max().unwrap_or(0),
                is_numeric,
            )
        };
        let layouts: Vec<_> = (0..self.rows[0].len()).map(layout).collect();
        for row in &self.rows {
            let cells = row
                .iter()
                .zip(&layouts)
                .map(|(cell, &(width, is_numeric))| {
                    if is_numeric {
                        format!("{cell:>width$}")
                    } else {
                        format!("{cell:<width$}")
                    }
                });
            writeln!(out, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }
}
