//! What finished runs mean: their ranking, their diagnosis and the statistics behind both.

mod account;
mod bottleneck;
mod confidence;
pub(crate) mod diagnosis;
mod json;
mod objective;
pub mod ranking;
mod rerun;
pub(crate) mod shift;
mod verdict;

pub use account::account;
pub use ranking::{Entrant, rankings, rankings_of_all_sizes};
pub use rerun::Reruns;
pub(crate) use rerun::run_quietly;
pub use verdict::{bottleneck, bottleneck_name};
