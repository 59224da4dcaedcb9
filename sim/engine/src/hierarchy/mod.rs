//! Who owns what? The shape of a tree of instances, and each one's share of the machine.

mod accepts;
mod dealing;
mod file;
mod group;
mod own_child;
mod packing;
mod partitions;
mod per_level;
mod regular;
mod sections;
mod shape;
mod shares;

pub(crate) use accepts::Accepts;
pub use group::Group;
pub(crate) use group::NodeBounds;
pub use own_child::{NodePart, OwnChild};
pub use per_level::PerLevel;
pub use regular::Regular;
pub(crate) use sections::sections;
pub use shape::Shape;
pub(crate) use shares::{Round, plan_shares, root_share};

/// The name of the root instance. A child has its parent's name, a dot and its position from 0, as
/// in `root.1.0`. It starts with a letter so that no reader of a table takes it for a number.
pub const ROOT_NAME: &str = "root";
