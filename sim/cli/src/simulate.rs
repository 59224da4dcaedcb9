//! `hiersim run` and `hiersim sweep`.

use std::{num::NonZeroUsize, path::PathBuf};

use hiersim_base::input::{InputError, Inputs};
use hiersim_engine::simulator::Detail;
use hiersim_study::{
    Control, Error,
    analysis::Reruns,
    results::{Focus, Shard},
    sweep::{JobArray, JobArrayOptions, Layout, Plan, Settings, Streaming},
};
use serde_json::json;

use super::{
    Failure, describe_inputs, interrupt, print, progress, saved, settings::SettingFlags, summary,
    warn,
};

#[derive(clap::Args)]
pub(super) struct SimulateArgs {
    /// A built-in study, or a TOML file of settings. Flags override it
    study: Option<String>,
    /// The folder for the results [default: a new one under results/]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace results that the folder already has
    #[arg(long)]
    force: bool,
    /// How much to write: summary, jobs (a row for each job) or decisions (and one for each match) [default: decisions in run, summary in sweep]
    #[arg(long, value_name = "DETAIL")]
    record: Option<String>,
    /// Record only these instances and those beneath them, as in root.3,root.7.1
    #[arg(long, value_name = "INSTANCES", value_delimiter = ',')]
    watch: Vec<String>,
    /// Record only the start of every period of simulated time, as in 10s/5min
    #[arg(long, value_name = "LENGTH/PERIOD")]
    window: Option<String>,
    /// Write trace.json, a timeline that Perfetto opens
    #[arg(long)]
    trace: bool,
    /// Write groups.csv and its chart, with the waits of jobs by class, user, queue or size
    #[arg(long, value_name = "WHAT")]
    group_by: Option<String>,
    /// Write no charts and no report.html
    #[arg(long)]
    no_report: bool,
    /// Which runs to simulate again without each overhead, to find their bottlenecks: auto, all or none
    #[arg(long, value_name = "WHICH")]
    reruns: Option<String>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    /// Check the inputs and count the runs, but simulate and write nothing
    #[arg(long)]
    dry_run: bool,
    /// How many simulations run at once [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    settings: SettingFlags,
}

#[derive(clap::Args)]
pub(super) struct SweepArgs {
    /// Go on with an interrupted sweep: keep the runs that --out has, and do the rest
    #[arg(long, requires = "out", conflicts_with = "force")]
    resume: bool,
    /// Do only part I of N of the runs, counted from 0. `hiersim merge` joins such shards
    #[arg(long, value_name = "I/N")]
    shard: Option<String>,
    /// Print a script that submits the sweep to slurm or flux as a job array
    #[arg(long, value_name = "SCHEDULER", conflicts_with_all = ["shard", "dry_run", "json", "resume"])]
    emit: Option<String>,
    /// How many shards the job array has [default: 16, or one for each run]
    #[arg(long, value_name = "N", requires = "emit")]
    shards: Option<NonZeroUsize>,
    #[command(flatten)]
    common: SimulateArgs,
}

impl SweepArgs {
    /// `command` is the file that starts hiersim.
    pub(super) fn run(self, command: PathBuf, inputs: &mut Inputs) -> Result<(), Failure> {
        let shard = self.shard.as_deref().map_or(Ok(Shard::WHOLE), str::parse)?;
        if let Some(scheduler) = &self.emit {
            return self.emit_job_array(command, scheduler, inputs);
        }
        let mut plan = Plan::for_sweep(&self.common.settings_to_simulate()?)?;
        if let Some(folder) = self.common.out.as_ref().filter(|_| self.resume) {
            plan = plan.as_begun_in(folder)?;
        }
        inputs.merge(&plan.inputs);
        (self.common).simulate(&plan, Layout::Sweep, shard, self.resume)
    }

    fn emit_job_array(
        &self,
        command: PathBuf,
        scheduler: &str,
        inputs: &mut Inputs,
    ) -> Result<(), Failure> {
        let (common, settings) = (&self.common, self.common.settings()?);
        let plan = Plan::for_sweep(&settings)?;
        inputs.merge(&plan.inputs);
        let options = JobArrayOptions {
            command,
            scheduler: scheduler.parse()?,
            out: common.out.clone(),
            may_replace: common.force,
            has_report: !common.no_report,
            shards: self.shards,
            cores: common.threads,
        };
        let array = JobArray::new(&settings, &plan, options)?;
        describe_inputs(&plan.input_notes());
        array.warning().inspect(|warning| warn(warning));
        print(&array.script()?)
    }
}

impl SimulateArgs {
    pub(super) fn run(self, inputs: &mut Inputs) -> Result<(), Failure> {
        let plan = Plan::for_run(&self.settings_to_simulate()?)?;
        inputs.merge(&plan.inputs);
        self.simulate(&plan, Layout::Single, Shard::WHOLE, false)
    }

    fn simulate(
        &self,
        plan: &Plan,
        layout: Layout,
        shard: Shard,
        resumes: bool,
    ) -> Result<(), Failure> {
        describe_inputs(&plan.input_notes());
        if self.dry_run {
            return self.count_runs(plan, shard);
        }
        let mut streaming =
            Streaming::claim(plan, layout, self.out.as_deref(), self.force || resumes)?;
        (streaming.shard, streaming.resumes) = (shard, resumes);
        let destination = streaming.destination();
        interrupt::watch(Some(destination));
        let results = progress::show(shard.runs(plan.len()).len(), |progress| {
            let control = Control {
                progress: Some(progress),
                threads: self.threads,
                ..Control::default()
            };
            control.thread_pool(plan.len())?.install(|| {
                let (results, staging) = streaming.run(&control)?;
                if !self.no_report {
                    saved::stage_report(&results, &staging)?;
                }
                results.publish(staging)?;
                Ok::<_, Error>(results)
            })
        });
        if results.is_err() {
            interrupt::explain_resuming(destination.path());
        }
        let results = results?;
        if let Some(warning) = results.release_warning() {
            crate::warn(&warning);
        }
        summary::conclude(&results, destination.path(), self.json)
    }

    fn count_runs(&self, plan: &Plan, shard: Shard) -> Result<(), Failure> {
        let runs: Vec<usize> = shard.runs(plan.len()).collect();
        plan.check_trees(&runs)?;
        let axes = plan
            .varied()
            .into_iter()
            .map(|key| (key.to_string(), plan.values(key)));
        if self.json {
            let axes: serde_json::Map<_, _> =
                axes.map(|(key, values)| (key, json!(values))).collect();
            return print(&format!(
                "{:#}\n",
                json!({"runs": runs.len(), "varied": axes, "left_out": plan.left_out().count})
            ));
        }
        let axes: String = axes
            .map(|(key, values)| format!("  {key} ({}): {}\n", values.len(), values.join(", ")))
            .collect();
        let left_out = String::from_iter(plan.left_out().note().map(|note| note + "\n"));
        let runs = summary::count_of_runs(runs.len());
        print(&format!("{runs}\n{axes}{left_out}"))
    }

    fn settings(&self) -> Result<Settings, InputError> {
        let mut settings = self.settings.with_study(self.study.as_deref());
        settings.record = self.record.as_deref().map(str::parse).transpose()?;
        settings.group_by = self.group_by.as_deref().map(str::parse).transpose()?;
        settings.focus = Focus::new(&self.watch, self.window.as_deref())?;
        settings.trace = self.trace;
        settings.reruns = self.reruns.as_deref().map(str::parse).transpose()?;
        Ok(settings)
    }

    /// Whoever asks for the bare figures is after speed, and so gets no reruns by default.
    fn settings_to_simulate(&self) -> Result<Settings, InputError> {
        let mut settings = self.settings()?;
        if self.no_report && !self.json && !self.trace && settings.record == Some(Detail::Summary) {
            settings.reruns.get_or_insert(Reruns::None);
        }
        Ok(settings)
    }
}
