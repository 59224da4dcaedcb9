//! The library's way to run a simulation.

use super::{Summary, records::NoRecords};
use crate::{input::InputError, settings::Simulation};

impl Simulation {
    /// Simulates until every job has ended and the tree has shut down.
    ///
    /// Fails if the shape does not fit the machine, or a job names a type that the machine lacks.
    pub fn run(&self) -> Result<Summary, InputError> {
        Ok(self.run_with(&mut NoRecords)?.summary)
    }
}
