//! What exists? An immutable graph of resources in one or several subsystems.

mod allocation;
mod builder;
mod edit;
mod flux_config;
mod flux_queues;
mod for_fluxion;
mod format;
mod grain;
mod graph;
pub(crate) mod grug;
mod hosts;
mod hwloc;
mod jgf;
mod job_resources;
mod json;
mod load;
mod node_size;
mod node_use;
mod paths;
mod resource_set;
mod site;
mod slurm;
mod supply;
#[cfg(test)]
mod tests;
mod xml;

pub use graph::{CONTAINMENT, Machine, NodeSize, ResourceType, VertexId};
pub(crate) use graph::{Properties, Subsystem};
pub(crate) use job_resources::JobResources;
pub(crate) use load::LoadFormat;
pub use load::{LoadOptions, MachineSource};
pub use node_use::{NodeNeed, NodeOrder, NodeUse};
pub(crate) use paths::PathIndex;
pub use site::{NodeKind, Partition, Site, SiteSetting};
pub use supply::{PoolId, Supply};
