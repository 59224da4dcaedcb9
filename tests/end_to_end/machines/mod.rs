//! Machines, as sites describe them.

mod formats;
mod memory;
mod sites;
