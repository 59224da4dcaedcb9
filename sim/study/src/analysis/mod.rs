//! What finished runs mean: their ranking, their diagnosis and the statistics behind both.

mod bottleneck;
mod confidence;
mod core_time;
pub(crate) mod diagnosis;
mod grouping;
mod json;
mod notes;
mod objective;
pub mod ranking;
mod rerun;
mod samples;
pub(crate) mod shift;
mod verdict;
mod winners;

pub use core_time::core_time;
pub use ranking::{Configuration, rankings, rankings_of_all_sizes};
pub use rerun::Reruns;
pub(crate) use rerun::run_quietly;
pub use samples::Lead;
pub use verdict::{bottleneck, bottleneck_name};
pub use winners::{Winner, winners};
