//! Reads the nodes and partitions of a `slurm.conf` (slurm.conf(5)).

mod file;
mod node;
mod partition;
mod syntax;

pub(super) use file::read;
