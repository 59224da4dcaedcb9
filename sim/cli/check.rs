//! `hiersim check`.

use super::Failure;

/// The regression gate: a study against a saved baseline
#[derive(clap::Args)]
pub(super) struct CheckArgs {}

impl CheckArgs {
    pub(super) fn run(self) -> Result<(), Failure> {
        Err(Failure::Verdict("`check` is not built yet".to_owned()))
    }
}
