//! Lines up columns for a terminal.

use std::fmt;

use hiersim_base::{
    input::printable,
    time::{TIME_UNITS, three_digits, time_unit},
};

/// Columns of names, some of which look like numbers.
const OF_NAMES: [&str; 3] = ["shape", "case", "best"];
/// A column of times takes a larger unit where its longest would be this many.
const MOST_UNITS: f64 = 1e4;

/// The one unit of a column of times.
#[derive(Clone, Copy)]
pub(super) struct TimeUnit {
    seconds: f64,
    pub(super) name: &'static str,
}

impl TimeUnit {
    /// That of the shortest time, or the first larger one that leaves the longest easy to read.
    pub(super) fn of(times: impl IntoIterator<Item = f64>) -> TimeUnit {
        let times = Vec::from_iter(times.into_iter().filter(|&time| time > 0.0));
        let longest = times.iter().copied().fold(0.0, f64::max);
        let (smallest, _) = time_unit(times.into_iter().fold(longest, f64::min));
        let mut units = TIME_UNITS
            .into_iter()
            .map(|(_, seconds, name)| (seconds, name));
        let suits =
            |&(seconds, _): &(f64, &str)| seconds >= smallest && longest < MOST_UNITS * seconds;
        let (seconds, name) = units.rfind(suits).unwrap_or(time_unit(longest));
        TimeUnit { seconds, name }
    }

    /// The number alone.
    pub(super) fn count(self, seconds: f64) -> String {
        three_digits(seconds / self.seconds)
    }

    pub(super) fn show(self, seconds: f64) -> String {
        format!("{} {}", self.count(seconds), self.name)
    }
}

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
                let figure = cell
                    .trim_start_matches('>')
                    .split(' ')
                    .next()
                    .unwrap_or(cell);
                matches!(cell, "" | "-")
                    || figure.trim_end_matches(['%', '=']).parse::<f64>().is_ok()
            };
            let is_numeric =
                !OF_NAMES.contains(&&*self.rows[0][column]) && cells().skip(1).all(is_number);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_of_times_has_one_unit() {
        for (times, shown) in [
            (&[119.0, 272.4][..], "119 s, 272 s"),
            (&[272.4, 0.0, 88.0], "272 s, 0 s, 88 s"),
            (&[7140.0, 7260.0], "119 min, 121 min"),
            (&[2.0, 86_400.0], "0.0333 min, 1440 min"),
            (&[0.004, 3.0, 600.0], "0.004 s, 3 s, 600 s"),
            (&[0.0], "0 s"),
        ] {
            let unit = TimeUnit::of(times.iter().copied());
            let cells = times.iter().map(|&time| unit.show(time));
            assert_eq!(Vec::from_iter(cells).join(", "), shown);
        }
    }
}
