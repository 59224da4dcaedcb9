//! Reads the nodes of a `slurm.conf` (slurm.conf(5), "Node configuration").

mod file;
mod node;
mod syntax;

pub(super) use file::read;
