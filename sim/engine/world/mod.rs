//! All that lies outside the schedulers: the workload's arrivals, the nodes that run jobs, and outages.

mod arrivals;
mod nodes;
mod occupancy;
mod outages;

pub(super) use arrivals::Arrivals;
pub(super) use nodes::Nodes;
pub(super) use outages::Outages;
