//! `hiersim advise`.

use std::{
    num::NonZeroUsize,
    path::PathBuf,
    time::{Duration, Instant},
};

use hiersim_base::{input::InputError, time::Delay};
use hiersim_engine::settings::Simulation;
use hiersim_study::{
    advise::{Advice, Budget},
    analysis::Reruns,
    launch::LaunchPlan,
    results::{Metric, check_replaceable, write_whole},
    sweep::Study,
};
use indicatif::ProgressBar;

use super::{
    Failure, advice_text, describe_inputs, print,
    simulate::{SettingFlags, thread_pool},
    tell, warn, warn_of_some,
};

const USUAL_BUDGET: &str = "10s";

/// Search for the best shape, routing and order of classes, and say why it is the best
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hiersim advise --machine node:32/core:36 --njobs 50000 --runtime 1s --script tree.sh
  hiersim advise --workload mixed --routing round-robin --seed 1,2,3 --budget 1min
  hiersim advise campaign

It tries only what the launch script can run, so here --wide-jobs is reject by default, or shrink under --resize on-demand.
Giving --shape, --routing or --order limits it to those values.")]
pub(super) struct AdviseArgs {
    /// A study preset or TOML file. Flags override it
    study: Option<String>,
    /// The wall time for the advice [default: 10s, or none with --max-runs]
    #[arg(long, value_name = "TIME")]
    budget: Option<String>,
    /// End the search after this many simulations, so that it repeats exactly
    #[arg(long, value_name = "N")]
    max_runs: Option<NonZeroUsize>,
    /// Whether to repeat the advised run without each cost, to measure its bottleneck: auto, all or none
    #[arg(long, value_name = "WHICH", default_value = "auto")]
    reruns: String,
    /// Write a `flux batch` script that runs tasks on the best tree, or on the best --shape
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// Write the best tree as a flux-hierarchy file, which --shape also reads
    #[arg(long, value_name = "FILE")]
    hierarchy: Option<PathBuf>,
    /// Replace those files if they exist
    #[arg(long)]
    force: bool,
    /// Print the advice as JSON
    #[arg(long)]
    json: bool,
    /// How many runs go at once [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    settings: SettingFlags,
}

impl AdviseArgs {
    pub(super) fn run(self) -> Result<(), Failure> {
        let time = (self.budget.as_deref()).or(self.max_runs.is_none().then_some(USUAL_BUDGET));
        let budget = Budget {
            began: Instant::now(),
            time: time
                .map(str::parse::<Delay>)
                .transpose()?
                .map(|time| Duration::from_nanos(time.as_nanos())),
            runs: self.max_runs.map(Into::into),
        };
        let reruns: Reruns = self.reruns.parse()?;
        let mut files = self.script.iter().chain(&self.hierarchy);
        files.try_for_each(|path| check_replaceable(path, self.force))?;
        let mut study = self
            .study
            .as_deref()
            .map(Study::load)
            .transpose()?
            .unwrap_or_default();
        self.settings.apply_to(&mut study);
        let plan = Advice::plan(study)?;
        describe_inputs(&plan.remarks());

        let spinner =
            ProgressBar::new_spinner().with_message(time.map_or("searching".to_owned(), |time| {
                format!("searching for up to {time}")
            }));
        spinner.enable_steady_tick(Duration::from_millis(100));
        let advice = Advice::search(
            plan,
            budget,
            reruns,
            thread_pool(self.threads.map(Into::into))?,
        );
        spinner.finish_and_clear();
        let advice = advice?;
        let ranking = advice.ranking();
        let advised = ranking
            .iter()
            .find(|(_, is_advised)| *is_advised)
            .map(|(best, _)| best);
        warn_of_some(advice.warnings().into_iter(), "--json has them all");
        if advised.is_some_and(|best| best.count(Metric::Rejected) == best.count(Metric::Jobs)) {
            let remedy = "use a larger machine, or smaller jobs";
            return Err(InputError::new("no job can run, so no shape is best", remedy).into());
        }
        let printed = print(&if self.json {
            format!("{:#}\n", advice_text::json(&advice))
        } else {
            advice_text::text(&advice)
        });
        if self.script.is_some() || self.hierarchy.is_some() {
            self.write_tree(&advice.to_launch()?)?;
        }
        printed
    }

    fn write_tree(&self, simulation: &Simulation) -> Result<(), Failure> {
        let plan = LaunchPlan::new(simulation)?;
        for departure in &plan.departures {
            warn(&format!("the prediction assumes {departure}"));
        }
        if plan.rejected > 0 {
            warn(&format!(
                "no leaf can take {} of the jobs, and the tree that is written never drains, so submit those outside it",
                plan.rejected
            ));
        }
        let files = [
            (&self.script, plan.batch_script()),
            (&self.hierarchy, plan.hierarchy_file()),
        ];
        for (path, text) in files {
            let Some(path) = path else { continue };
            write_whole(path, text.as_bytes())?;
            let (path, shape) = (path.display(), &simulation.shape);
            tell("wrote", &format!("{path}, for shape {shape}"));
        }
        Ok(())
    }
}
