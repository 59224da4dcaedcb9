//! Seeded randomness: distributions, their written form, and streams of numbers.

mod distribution;
mod read;
mod stream;
#[cfg(test)]
mod tests;

pub use distribution::{Distribution, Weights};
pub use stream::random_stream;
