//! All that lies outside the schedulers: arrivals, clients, the nodes that run jobs, and outages.

mod arrivals;
mod clients;
mod jobs_by_node;
mod nodes;
mod occupancy;
mod outages;
mod profiles;
mod setbacks;

pub(super) use arrivals::Arrivals;
pub(super) use clients::{Submitters, needs_client};
pub(super) use nodes::Nodes;
pub(super) use outages::Outages;
pub(super) use profiles::cost_warnings;
