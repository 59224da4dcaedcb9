//! What finished runs mean: their ranking, their diagnosis and the statistics behind both.

mod bottleneck;
mod confidence;
mod core_time;
pub(crate) mod diagnosis;
mod json;
mod objective;
pub mod ranking;
mod rerun;
pub(crate) mod shift;
mod verdict;

pub use core_time::core_time;
pub use ranking::{Configuration, rankings, rankings_of_all_sizes};
pub use rerun::Reruns;
pub(crate) use rerun::run_quietly;
pub use verdict::{bottleneck, bottleneck_name};
