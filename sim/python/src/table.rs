//! Turns a CSV table into typed columns, in buffers that NumPy takes as they are.
//!
//! `pandas.read_csv` would take the shape `1` and the job `007` for numbers, and the class `NA` for
//! a missing value. It also takes longer than the simulation.

use hiersim_base::input::{InputError, table::unescape_formula};
use rustc_hash::FxHashMap;

/// These hold names, even where all of them look like numbers or none is given.
const NAMES: [&str; 22] = [
    "allocated_resources",
    "case",
    "class",
    "columns",
    "cost",
    "events",
    "instance",
    "machine",
    "objective",
    "objective_classes",
    "order",
    "outlier",
    "parent",
    "pool",
    "queue",
    "reason",
    "shape",
    "subsystem",
    "unit",
    "user",
    "workload",
    "workload_name",
];
/// Columns that end so hold measures, even where all of them are whole.
const MEASURES: [&str; 7] = [
    "_s",
    "_time",
    "_hours",
    "_load",
    "_use",
    "slowdown",
    "utilization",
];

pub(crate) enum Column {
    Whole(Vec<i64>),
    /// An empty cell is NaN.
    Real(Vec<f64>),
    Text(Texts),
}

/// Most columns of text have few distinct cells, and Python then makes each string once.
#[derive(Default)]
pub(crate) struct Texts {
    /// For each row: an index of the distinct cells, or -1 if it is empty.
    pub(crate) codes: Vec<i32>,
    known: FxHashMap<Box<[u8]>, i32>,
}

impl Texts {
    fn push(&mut self, cell: &[u8]) {
        let code = match self.known.get(cell) {
            _ if cell.is_empty() => -1,
            Some(&code) => code,
            None => {
                let code = self.known.len() as i32;
                self.known.insert(cell.into(), code);
                code
            }
        };
        self.codes.push(code);
    }

    pub(crate) fn distinct(&self) -> Vec<String> {
        let mut all = vec![String::new(); self.known.len()];
        for (cell, &code) in &self.known {
            all[code as usize] = unescape_formula(&String::from_utf8_lossy(cell)).to_owned();
        }
        all
    }
}

/// Only one that would be written in the same way, so that `007` stays a name.
fn whole(cell: &[u8]) -> Option<i64> {
    let digits = cell.strip_prefix(b"-").unwrap_or(cell);
    let is_plain = matches!(digits, [b'0'] | [b'1'..=b'9', ..]);
    str::from_utf8(cell).ok().filter(|_| is_plain)?.parse().ok()
}

fn real(cell: &[u8]) -> Option<f64> {
    match cell {
        [] => Some(f64::NAN),
        [b'0'..=b'9' | b'-', ..] => str::from_utf8(cell).ok()?.parse().ok(),
        _ => None,
    }
}

impl Column {
    fn for_heading(heading: &str, is_name: bool) -> Column {
        if is_name || NAMES.contains(&heading) {
            Column::Text(Texts::default())
        } else if MEASURES.iter().any(|end| heading.ends_with(end)) {
            Column::Real(Vec::new())
        } else {
            Column::Whole(Vec::new())
        }
    }

    /// `None` if the cell shows that the column is text. An id is never a fraction.
    fn push(&mut self, cell: &[u8], is_id: bool) -> Option<()> {
        match self {
            Column::Text(texts) => texts.push(cell),
            Column::Real(numbers) => numbers.push(real(cell)?),
            Column::Whole(numbers) => match whole(cell) {
                Some(number) => numbers.push(number),
                None if is_id => return None,
                None => {
                    let earlier = numbers.iter().map(|&number| number as f64);
                    *self = Column::Real(earlier.chain([real(cell)?]).collect());
                }
            },
        }
        Some(())
    }
}

/// `names` are the headings of any further columns of text.
pub(crate) fn read(table: &[u8], names: &[&str]) -> Result<Vec<(String, Column)>, InputError> {
    let damaged = |cause: csv::Error| {
        let problem = format!("a table of the results is damaged: {cause}");
        InputError::new(problem, "restore the file, or run it again")
    };
    let mut reader = csv::Reader::from_reader(table);
    let headings = Vec::from_iter(reader.headers().map_err(damaged)?.iter().map(str::to_owned));
    let is_id = Vec::from_iter(headings.iter().map(|it| it == "job_id" || it == "seed"));
    let new = |heading: &String| Some(Column::for_heading(heading, names.contains(&&**heading)));
    let mut columns: Vec<Option<Column>> = headings.iter().map(new).collect();
    let mut row = csv::ByteRecord::new();
    while reader.read_byte_record(&mut row).map_err(damaged)? {
        for ((column, cell), &is_id) in columns.iter_mut().zip(&row).zip(&is_id) {
            column.take_if(|column| column.push(cell, is_id).is_none());
        }
    }

    // Those that began as numbers have lost their earlier cells, and are read again.
    let lost = (0..columns.len()).filter(|&at| columns[at].is_none());
    let mut again = Vec::from_iter(lost.map(|at| (at, Texts::default())));
    let mut reader = csv::Reader::from_reader(table);
    while !again.is_empty() && reader.read_byte_record(&mut row).map_err(damaged)? {
        (again.iter_mut()).for_each(|(at, texts)| texts.push(&row[*at]));
    }
    for (at, texts) in again {
        columns[at] = Some(Column::Text(texts));
    }
    let columns = columns.into_iter().flatten();
    Ok(headings.into_iter().zip(columns).collect())
}
