//! One run: a [`workload`] goes through a [`hierarchy`] of instances, in the [`simulator`].

pub mod cost;
pub mod hierarchy;
pub mod migrate;
pub mod policy;
pub mod queue;
pub mod routing;
pub mod settings;
pub mod simulator;
pub mod workload;
