//! `hiersim validate`.

use super::Failure;

/// Sets predictions beside measurements of real Flux
#[derive(clap::Args)]
pub(super) struct ValidateArgs {}

impl ValidateArgs {
    pub(super) fn run(self) -> Result<(), Failure> {
        Err(Failure::Verdict("`validate` is not built yet".to_owned()))
    }
}
