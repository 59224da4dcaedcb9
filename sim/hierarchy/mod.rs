//! Who owns what? The shape of a tree of instances, and each one's share of the machine.

mod file;
mod per_level;
mod shape;
mod shares;

pub(crate) use per_level::PerLevel;
pub(crate) use shape::Group;
pub use shape::Shape;
pub(crate) use shares::plan_shares;
