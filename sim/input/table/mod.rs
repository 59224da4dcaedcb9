//! The one reader of tables, however they were saved: any delimiter, case and column order.

mod dates;
mod formulas;
mod header;
mod numbers;
mod records;
mod rows;
#[cfg(test)]
mod tests;
mod values;

pub(crate) use dates::clock_length;
pub(crate) use formulas::{inert, original};
pub(crate) use header::Column;
pub(crate) use rows::Table;
pub(crate) use values::{Instant, is_endless, is_missing, length_in};
