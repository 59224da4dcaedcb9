//! The one reader of tables, however they were saved: any delimiter, case and column order.

mod dates;
mod header;
mod numbers;
mod records;
mod rows;
#[cfg(test)]
mod tests;
mod values;

pub(crate) use dates::clock_length;
pub(crate) use header::Column;
pub(crate) use rows::Table;
pub(crate) use values::{Instant, is_missing};
