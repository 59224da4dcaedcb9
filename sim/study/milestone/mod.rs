//! The charts of the 2017 Flux scheduler milestone.
