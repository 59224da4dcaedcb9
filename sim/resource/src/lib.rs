//! When, and which resources? This is Fluxion's half of hiersim, and is useful alone.
//!
//! A [`planner`] says when units are free. The [`matcher`] selects the part of a [`machine`] that a
//! [`jobspec`] asks for, and [`query`] drives it as Fluxion's `resource-query` does.

pub mod jobspec;
pub mod machine;
pub mod matcher;
pub mod planner;
pub mod query;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
