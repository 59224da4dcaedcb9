//! `hiersim advise`.

use std::{num::NonZeroUsize, path::PathBuf, time::Duration};

use hiersim_base::{input::Inputs, time::Delay};
use hiersim_study::{
    Control, Error,
    advise::{Budget, advise},
    launch::LaunchPlan,
    results::{check_replaceable, write_whole},
    sweep::Plan,
};
use indicatif::ProgressBar;

use super::{
    Failure, advice_text, describe_inputs, print, settings::SettingFlags, tell, warn, warn_of_some,
};

/// Find the nodes, time limit and tree for a campaign of tasks
#[derive(clap::Args)]
pub(super) struct AdviseArgs {
    /// A built-in study, or a TOML file of settings. Flags override it
    study: Option<String>,
    /// How long to search [default: 10s, or no limit with --max-runs]
    #[arg(long, value_name = "TIME")]
    budget: Option<String>,
    /// End the search after this many simulations, so that it repeats exactly
    #[arg(long, value_name = "N")]
    max_runs: Option<NonZeroUsize>,
    /// Whether to simulate the advised plan again without each overhead, to find its bottleneck: auto, all or none
    #[arg(long, value_name = "WHICH", default_value = "auto")]
    reruns: String,
    /// Write a script for `flux batch` or `sbatch` that runs the tasks as advised
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// Write the best tree as a flux-hierarchy file, which --shape also reads
    #[arg(long, value_name = "FILE")]
    hierarchy: Option<PathBuf>,
    /// Replace the files of --script and --hierarchy if they exist
    #[arg(long)]
    force: bool,
    /// Print the advice as JSON
    #[arg(long)]
    json: bool,
    /// How many simulations run at once [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    settings: SettingFlags,
}

impl AdviseArgs {
    pub(super) fn run(self, inputs: &mut Inputs) -> Result<(), Failure> {
        let time = (self.budget.as_deref().map(str::parse::<Delay>)).transpose()?;
        let budget = Budget {
            time: time.map(|time| Duration::from_nanos(time.as_nanos())),
            runs: self.max_runs,
        };
        let mut settings = self.settings.with_study(self.study.as_deref());
        settings.reruns = Some(self.reruns.parse()?);
        let mut files = self.script.iter().chain(&self.hierarchy);
        files.try_for_each(|path| check_replaceable(path, self.force))?;
        let plan = match self.script {
            Some(_) => Plan::for_script(&settings)?,
            None => Plan::for_advice(&settings)?,
        };
        inputs.merge(&plan.inputs);
        describe_inputs(&plan.input_notes());

        let control = Control {
            threads: self.threads,
            ..Control::default()
        };
        let spinner = self.spinner(budget);
        let advice = advise(plan, budget, &control);
        spinner.finish_and_clear();
        let warnings = match &advice {
            Ok(advice) => advice.warnings(),
            Err(Error::NoJobCanRun { warnings }) => warnings.clone(),
            Err(_) => Vec::new(),
        };
        warn_of_some(warnings.into_iter(), "--json has them all");
        let advice = advice?;
        let printed = print(&if self.json {
            format!("{:#}\n", advice.json())
        } else {
            advice_text::text(&advice)
        });
        if self.script.is_some() || self.hierarchy.is_some() {
            self.write_tree(&advice.launch_plan(&control)?, inputs)?;
        }
        printed
    }

    fn spinner(&self, budget: Budget) -> ProgressBar {
        let message = match (&self.budget, budget.time_limit()) {
            (Some(stated), _) => format!("searching for up to {stated}"),
            (None, Some(default)) => format!("searching for up to {}s", default.as_secs()),
            (None, None) => "searching".to_owned(),
        };
        let spinner = ProgressBar::new_spinner().with_message(message);
        spinner.enable_steady_tick(Duration::from_millis(100));
        spinner
    }

    fn write_tree(&self, plan: &LaunchPlan, inputs: &Inputs) -> Result<(), Failure> {
        plan.warnings().iter().for_each(|warning| warn(warning));
        for (path, is_script) in [(&self.script, true), (&self.hierarchy, false)] {
            let Some(path) = path else { continue };
            inputs.check_not_replaced(path)?;
            if is_script {
                plan.write_script(path)?;
            } else {
                write_whole(path, plan.hierarchy_file().as_bytes())?;
            }
            let (path, shape) = (path.display(), &plan.shape);
            tell("wrote", &format!("{path}, for shape {shape}"));
        }
        Ok(())
    }
}
