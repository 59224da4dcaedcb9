//! Sweeps: settings that each have one or several values, and a run for every combination.
//!
//! `settings` and `definition` hold what was asked for, and `plan` lists the runs, with the help of
//! `trees`, `windows` and `repeats`. `execute` carries them out. It hands each to a store: memory, or under `streaming` a folder.

mod axes;
mod cases;
mod definition;
mod execute;
mod identity;
mod input_notes;
mod job_array;
mod leaders;
mod plan;
mod repeats;
mod settings;
pub(crate) mod shapes;
mod streaming;
mod trees;
mod windows;

pub use definition::Study;
pub use execute::{run, sweep};
pub use input_notes::InputNote;
pub use job_array::{JobArray, JobArrayOptions};
pub use plan::Plan;
pub(crate) use plan::Run;
pub use settings::Settings;
pub use streaming::Streaming;

pub use crate::results::Layout;
