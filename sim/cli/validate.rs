//! `hiersim validate`.

use std::{fs, path::PathBuf};

use super::{Failure, Table, print, refuse_to_replace};
use crate::{
    results::Staging,
    tools::validate::{TABLE, Validation},
};

/// Set the built-in cost profiles against measurements of real Flux
///
/// Writes every point and the charts, and exits 1 if an error is over its bound.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hiersim validate ../shared/flux --out results/validation")]
pub(super) struct ValidateArgs {
    /// The folder with published.csv and hierarchy/runs.csv
    #[arg(value_name = "DIR")]
    data: PathBuf,
    /// The folder for the results [default: a new one under results/]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace results that the folder already has
    #[arg(long)]
    force: bool,
}

impl ValidateArgs {
    pub(super) fn run(self) -> Result<(), Failure> {
        let folder = self
            .out
            .unwrap_or_else(|| Staging::first_unused("validation"));
        refuse_to_replace(&folder.join(TABLE), self.force)?;
        let validation = Validation::run(&self.data)?;
        fs::create_dir_all(&folder).map_err(|cause| Failure::writing(&folder, cause))?;
        validation.save(&folder)?;

        let (verdicts, mut table) = (
            validation.verdicts(),
            Table::new(["check", "figure", "bound", ""]),
        );
        let percent = |part: f64| format!("{:.1}%", 100.0 * part);
        for verdict in &verdicts {
            table.row([
                verdict.what.clone(),
                percent(verdict.figure),
                verdict.bound.map(percent).unwrap_or_default(),
                if verdict.holds() { "" } else { "MISSED" }.to_owned(),
            ]);
        }
        print(&format!(
            "{table}\nThe points and charts are in {}\n",
            folder.display()
        ))?;
        match verdicts.iter().filter(|verdict| !verdict.holds()).count() {
            0 => Ok(()),
            missed => Err(Failure::Verdict(format!(
                "{missed} figures are over their bounds"
            ))),
        }
    }
}
