//! What finished runs mean: their ranking, their diagnosis and the statistics behind both.

mod confidence;
pub(crate) mod diagnosis;
mod json;
mod objective;
pub(crate) mod ranking;
pub(crate) mod shift;

pub(crate) use diagnosis::{account, bottleneck};
pub(crate) use ranking::{Entrant, rankings, rankings_of_all_sizes};
