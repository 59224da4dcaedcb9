//! `hiersim run`, `sweep`, `query` and `grug`, from the command line.

mod mistakes;
mod query;
mod queues;
mod reference;
mod sandbox;
mod simulate;
