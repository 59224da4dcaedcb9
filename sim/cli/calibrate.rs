//! `hiersim calibrate`.

use super::Failure;

/// Fits a cost profile to measurements of real Flux
#[derive(clap::Args)]
pub(super) struct CalibrateArgs {}

impl CalibrateArgs {
    pub(super) fn run(self) -> Result<(), Failure> {
        Err(Failure::Verdict("`calibrate` is not built yet".to_owned()))
    }
}
