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

pub use dates::clock_length;
pub use formulas::{escape_formula, unescape_formula};
pub use header::Column;
pub use rows::Table;
pub use values::{Instant, is_endless, is_missing, length_in};
