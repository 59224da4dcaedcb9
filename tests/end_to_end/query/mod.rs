//! `query` and `grug`: the matcher, as Fluxion's `resource-query` offers it.

mod changes;
mod commands;
mod mistakes;
mod transcripts;
