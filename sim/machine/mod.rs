//! What exists? An immutable graph of resources in one or several subsystems.

mod builder;
mod edit;
mod flux_config;
mod flux_queues;
mod format;
mod graph;
pub(crate) mod grug;
mod hosts;
mod hwloc;
mod jgf;
mod job_resources;
mod json;
mod load;
mod node_size;
mod paths;
mod resource_set;
mod site;
mod slurm;
mod supply;
#[cfg(test)]
mod tests;
mod xml;

pub use graph::Machine;
pub(crate) use graph::{CONTAINMENT, NodeSize, Properties, ResourceType, Subsystem, VertexId};
pub(crate) use job_resources::JobResources;
pub(crate) use load::{LoadFormat, LoadOptions, MachineSource};
pub(crate) use paths::PathIndex;
pub(crate) use site::{NodeKind, Partition, Site};
pub(crate) use supply::{PoolId, Supply};
