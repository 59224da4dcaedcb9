//! `hiersim measure`.

use std::num::NonZeroU32;

use hiersim_base::input::Inputs;
use hiersim_study::measure::script;

use super::{Destination, Failure, emit};

/// Write a batch script that measures the overheads of your Flux
///
/// The script takes a few minutes in a small allocation, and leaves one file for `calibrate`.
#[derive(clap::Args)]
pub(super) struct MeasureArgs {
    /// The nodes to ask for. With one, `flux batch` and the network are not measured
    #[arg(long, value_name = "N", default_value = "2")]
    nodes: NonZeroU32,
    #[command(flatten)]
    destination: Destination,
}

impl MeasureArgs {
    pub(super) fn run(self) -> Result<(), Failure> {
        emit(&self.destination, &Inputs::default(), &script(self.nodes))
    }
}
