//! Synthetic workloads: definitions, and the jobs drawn from them.

mod arrivals;
mod class;
mod definition;
mod generator;
mod lublin;
mod mix;
mod sampler;

pub(super) use definition::Definition;
pub(super) use generator::Generator;
