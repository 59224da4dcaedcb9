//! `hiersim merge` and `hiersim report`, which work on saved results.

use std::path::PathBuf;

use hiersim_base::input::InputError;
use hiersim_study::{
    Error,
    results::{Manifest, OutputFolder, Results, Staging, is_same_study, merge, results_contents},
};

use super::{Failure, interrupt, print, summary, warn};

/// Join the parts of a sweep that ran as a job array
#[derive(clap::Args)]
pub(super) struct MergeArgs {
    /// The folders that `sweep --shard` wrote
    #[arg(required = true, value_name = "DIR")]
    shards: Vec<PathBuf>,
    /// The folder for the results
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,
    /// Replace results that the folder already has
    #[arg(long)]
    force: bool,
    /// Replace an earlier merge of the same sweep, but no other results
    #[arg(long, conflicts_with = "force")]
    resume: bool,
    /// Write no charts and no report.html
    #[arg(long)]
    no_report: bool,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

impl MergeArgs {
    pub(super) fn run(self) -> Result<(), Failure> {
        let mut out = OutputFolder::claim(Some(&self.out), "merge", results_contents)?;
        let is_repeat =
            self.resume && (self.shards.iter()).any(|shard| is_same_study(shard, &self.out));
        out.check(self.force || is_repeat, &[])?;
        interrupt::watch(Some(&out));
        let (results, staging) = merge(&self.shards, &mut out)?;
        if !self.no_report {
            stage_report(&results, &staging)?;
        }
        results.publish(staging)?;
        results.input_warnings().for_each(|warning| warn(&warning));
        summary::conclude(&results, &self.out, self.json)
    }
}

/// Draw the charts and report.html again, from saved results
#[derive(clap::Args)]
pub(super) struct ReportArgs {
    /// A folder that `run`, `sweep` or `merge` wrote
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl ReportArgs {
    pub(super) fn run(self) -> Result<(), Failure> {
        // Claiming a folder would make it.
        if !self.folder.is_dir() {
            Manifest::read(&self.folder)?;
        }
        let folder = OutputFolder::claim(Some(&self.folder), "report", results_contents)?;
        interrupt::watch(Some(&folder));
        let results = Results::load(&self.folder)?;
        if results.finished.is_empty() {
            let problem = format!("`{}` has no finished run", self.folder.display());
            return Err(
                InputError::new(problem, "if it is a shard, merge it with the others").into(),
            );
        }
        let staging = Staging::new(&folder)?;
        stage_report(&results, &staging)?;
        let renamed = results.stage_renamed(&self.folder, &staging)?;
        staging.publish()?;
        if renamed > 0 {
            warn(&format!(
                "an earlier release wrote these results, and named instances as in `0.1`. \
                 {renamed} of its files now have `root.1`, as the report does"
            ));
        }
        print(&format!(
            "The report is {}\n",
            self.folder.join("report.html").display()
        ))
    }
}

/// Draws the charts and the page, for publishing with the rest.
pub(crate) fn stage_report(results: &Results, staging: &Staging) -> Result<(), Error> {
    let report = hiersim_report::draw(results)?;
    report.warnings().iter().for_each(|warning| warn(warning));
    Ok(report.stage(staging)?)
}
