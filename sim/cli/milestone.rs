//! `hiersim milestone`.

use super::Failure;

/// The charts of the 2017 Flux scheduler milestone
#[derive(clap::Args)]
pub(super) struct MilestoneArgs {}

impl MilestoneArgs {
    pub(super) fn run(self) -> Result<(), Failure> {
        Err(Failure::Verdict("`milestone` is not built yet".to_owned()))
    }
}
