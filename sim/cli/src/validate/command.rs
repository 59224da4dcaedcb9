//! `hiersim validate`.

use std::path::PathBuf;

use hiersim_base::input::Inputs;
use hiersim_study::results::{OutputFolder, Staging};

use crate::{
    Failure, Table, interrupt, print,
    validate::{SOURCES, Validation},
};

/// Compare predictions with measurements of real Flux
///
/// Tests the built-in cost profiles. It writes every point and the charts, and exits 1 if an error is over its bound.
#[derive(clap::Args)]
pub(crate) struct ValidateArgs {
    /// A folder with published.csv, hierarchy/runs.csv and perhaps mechanisms/runs.csv and clusters/overlay.csv [default: the built-in ones]
    #[arg(value_name = "DIR")]
    data: Option<PathBuf>,
    /// The folder for the results [default: a new one under results/]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace results that the folder already has
    #[arg(long)]
    force: bool,
}

impl ValidateArgs {
    pub(crate) fn run(self, inputs: &mut Inputs) -> Result<(), Failure> {
        let mut folder =
            OutputFolder::claim(self.out.as_deref(), "validation", Validation::contents)?;
        folder.check(self.force, &[])?;
        interrupt::watch(Some(&folder));
        let validation = Validation::run(self.data.as_deref(), inputs)?;
        folder.protect(inputs);
        let staging = Staging::new(&folder)?;
        validation.save(staging.path())?;
        staging.publish()?;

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
            "{table}\nThe cost scale of hierarchy is {}.\n\n{SOURCES}\n\nThe points and charts are in {}\n",
            validation.cost_scale,
            folder.path().display()
        ))?;
        match verdicts.iter().filter(|verdict| !verdict.holds()).count() {
            0 => Ok(()),
            missed => Err(Failure::Verdict(format!(
                "{missed} figures are over their bounds"
            ))),
        }
    }
}
