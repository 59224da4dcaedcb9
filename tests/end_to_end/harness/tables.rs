//! Reads CSV tables and JSON lists.

use std::{collections::BTreeMap, fs::File, io::Read, path::Path};

use flate2::read::GzDecoder;
use serde_json::Value;

pub(crate) type Row = BTreeMap<String, String>;

fn parse(table: impl Read) -> Vec<Row> {
    let rows = csv::Reader::from_reader(table).into_deserialize();
    rows.map(Result::unwrap).collect()
}

/// Reads a CSV file, which may be gzipped.
#[track_caller]
pub(crate) fn rows(path: &Path) -> Vec<Row> {
    let file = File::open(path).unwrap();
    if path.extension().is_some_and(|extension| extension == "gz") {
        parse(GzDecoder::new(file))
    } else {
        parse(file)
    }
}

/// The cells of each row in some columns, joined by commas. Spaces separate the `columns`.
pub(crate) fn pick(table: &str, columns: &str) -> Vec<String> {
    let cells = |row: &Row| {
        let cells: Vec<&str> = columns.split(' ').map(|name| &*row[name]).collect();
        cells.join(",")
    };
    parse(table.as_bytes()).iter().map(cells).collect()
}

#[track_caller]
pub(crate) fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

pub(crate) fn numbers(rows: &[Row], column: &str) -> Vec<f64> {
    rows.iter().map(|row| number(row, column)).collect()
}

/// One field of each object in a list.
#[track_caller]
pub(crate) fn each(list: &Value, field: &str) -> Value {
    let items = list.as_array().unwrap();
    items.iter().map(|item| item[field].clone()).collect()
}

/// Within 5%.
#[track_caller]
pub(crate) fn assert_near(found: f64, expected: f64) {
    assert!(
        (found / expected - 1.0).abs() < 0.05,
        "{found} is not {expected}"
    );
}
