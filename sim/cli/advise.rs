//! `hiersim advise`.

use std::{num::NonZeroUsize, path::PathBuf, time::Duration};

use indicatif::ProgressBar;
use serde_json::json;

use super::{
    Failure, print,
    simulate::{SettingFlags, thread_pool},
    summary::ranking_table,
    tell, warn,
};
use crate::{
    analysis::{Entrant, bottleneck},
    input::InputError,
    results::{Metric, check_replaceable, write_whole},
    settings::{Setting, Simulation},
    sweep::Study,
    time::Delay,
    tools::advise::{Advice, LaunchPlan},
};

const PLACES_SHOWN: usize = 6;

/// Search for the best shape and routing, and say why it is the best
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hiersim advise --machine node:32/core:36 --njobs 50000 --runtime 1s --script tree.sh
  hiersim advise --workload mixed --routing round-robin --seed 1,2,3 --budget 1min

Giving --shape or --routing limits the search to those values.")]
pub(super) struct AdviseArgs {
    /// A study preset or TOML file. Flags override it
    study: Option<String>,
    /// The wall time for the search. The flat run is completed even beyond it
    #[arg(long, value_name = "TIME", default_value = "10s")]
    budget: String,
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
        let budget = Duration::from_nanos(self.budget.parse::<Delay>()?.as_nanos());
        let mut files = self.script.iter().chain(&self.hierarchy);
        files.try_for_each(|path| check_replaceable(path, self.force))?;
        let mut study = self
            .study
            .as_deref()
            .map(Study::load)
            .transpose()?
            .unwrap_or_default();
        self.settings.apply_to(&mut study);

        let spinner =
            ProgressBar::new_spinner().with_message(format!("searching for up to {}", self.budget));
        spinner.enable_steady_tick(Duration::from_millis(100));
        let advice =
            thread_pool(self.threads.map(Into::into))?.install(|| Advice::search(study, budget));
        spinner.finish_and_clear();
        let advice = advice?;
        let ranking = advice.ranking();
        ranking[0].runs[0]
            .warnings
            .iter()
            .for_each(|warning| warn(warning));
        if ranking[0].mean(Metric::Rejected) == ranking[0].mean(Metric::Jobs) {
            let remedy = "use a larger machine, or smaller jobs";
            return Err(InputError::new("no job can run, so no shape is best", remedy).into());
        }
        let printed = print(&self.describe(&advice, &ranking));
        if self.script.is_some() || self.hierarchy.is_some() {
            self.write_tree(&advice.to_launch(&ranking)?)?;
        }
        printed
    }

    fn write_tree(&self, simulation: &Simulation) -> Result<(), Failure> {
        let plan = LaunchPlan::new(simulation)?;
        for departure in &plan.departures {
            warn(&format!("the prediction assumes {departure}"));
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

    fn describe(&self, advice: &Advice, ranking: &[Entrant]) -> String {
        let (best, flat) = (&ranking[0], advice.flat());
        let mean = |entrant: &Entrant, column: Metric| entrant.mean(column).unwrap_or(0.0);
        let (makespan, flat_makespan, bound) = (
            mean(best, Metric::Makespan),
            mean(&flat, Metric::Makespan),
            mean(best, Metric::LowerBound),
        );
        let gain = if makespan > 0.0 {
            flat_makespan / makespan
        } else {
            1.0
        };
        let excess = (bound > 0.0).then(|| makespan / bound - 1.0);
        if self.json {
            let entrant = |entrant: &Entrant| {
                let mut value = entrant.json();
                // The runs are not saved, so their numbers would lead nowhere.
                value
                    .as_object_mut()
                    .map(|fields| fields.shift_remove("runs"));
                value
            };
            let advice = json!({
                "best": entrant(best),
                "runners_up": ranking.iter().take(PLACES_SHOWN).skip(1).map(entrant).collect::<Vec<_>>(),
                "flat": entrant(&flat),
                "gain_over_flat": gain,
                "above_lower_bound": excess,
                "tried": advice.tried(),
                "converged": advice.has_converged,
            });
            return format!("{advice:#}\n");
        }
        let row = &best.runs[0].row;
        let (shape, routing) = (row.text(Setting::Shape), row.text(Setting::Routing));
        let verdict = match shape {
            "1" if advice.tried() == 1 && !advice.has_converged => {
                format!("Flat takes {makespan:.2} s, and there was no time to try a tree.")
            }
            "1" => {
                format!("Run one flat instance: {makespan:.2} s. No tree that was tried is faster.")
            }
            _ => format!(
                "Run shape {shape} with {routing} routing: {makespan:.2} s, {gain:.2} times as fast as flat ({flat_makespan:.2} s)."
            ),
        };
        let distance = match excess {
            Some(excess) => format!(
                "That is {:.1}% above the lower bound of {bound:.2} s.",
                100.0 * excess
            ),
            None => "The jobs take no time, so all of that is overhead.".to_owned(),
        };
        let ending = match advice.has_converged {
            true => "found nothing better near the best",
            false => "ran out of time, so a larger --budget may find better",
        };
        format!(
            "{verdict}\n{distance}\n{}\n\n{}\nShapes and routings tried: {}. The search {ending}.\n",
            bottleneck(best),
            ranking_table(ranking, PLACES_SHOWN),
            advice.tried(),
        )
    }
}
