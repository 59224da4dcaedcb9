//! What finished runs mean: their ranking, their diagnosis and the statistics behind both.

mod account;
mod bottleneck;
mod confidence;
pub(crate) mod diagnosis;
mod json;
mod objective;
pub(crate) mod ranking;
mod rerun;
pub(crate) mod shift;
mod verdict;

pub(crate) use account::account;
pub(crate) use ranking::{Entrant, rankings, rankings_of_all_sizes};
pub(crate) use rerun::{Reruns, run_quietly};
pub(crate) use verdict::{bottleneck, bottleneck_name};
