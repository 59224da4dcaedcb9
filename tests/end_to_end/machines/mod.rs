//! Machines, as sites describe them.

mod formats;
mod sites;
