//! GRUG: a small graph, the recipe, that says how to generate a large one.

mod describe;
mod expand;
mod read;
mod recipe;
mod shorthand;
mod write;

pub(crate) use recipe::Recipe;
pub(crate) use write::{GRAPHML_OPENING, dot_string};
