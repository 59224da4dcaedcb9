//! `hiersim run` and `hiersim sweep`.

use std::{num::NonZeroUsize, path::PathBuf};

use hiersim_base::input::InputError;
use hiersim_engine::{settings::Setting, simulator::Detail};
use hiersim_study::{
    advise::shapes_for_classes,
    analysis::Reruns,
    results::{
        Focus, GROUPS, OutputFolder, Recording, Shard, check_vacant, first_unused, results_contents,
    },
    sweep::{Execution, JobArray, Layout, Plan, Study, manifest},
};
use serde_json::json;

pub(super) use super::settings::SettingFlags;
use super::{Failure, describe_inputs, interrupt, print, summary, warn};

/// The study that `sweep` runs when it is given no setting at all.
const FIRST_STUDY: &str = "shapes";
const USUAL_SHARDS: usize = 16;
const MOST_THREADS_PER_CORE: usize = 8;

#[derive(clap::Args)]
pub(super) struct SimulateArgs {
    /// A study preset or TOML file. Flags override it
    study: Option<String>,
    /// The folder for the results [default: a new one under results/]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace results that the folder already has
    #[arg(long)]
    force: bool,
    /// summary (default of sweep), jobs, or decisions (default of run)
    #[arg(long, value_name = "DETAIL")]
    record: Option<String>,
    /// Record only these instances and those beneath them, as in 0.3,0.7.1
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
    /// Draw no charts and no page
    #[arg(long)]
    no_report: bool,
    /// Which runs to repeat without each cost, to measure their bottlenecks: auto, all or none
    #[arg(long, value_name = "WHICH")]
    reruns: Option<String>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    /// Check the inputs and count the runs, but simulate and write nothing
    #[arg(long)]
    dry_run: bool,
    /// How many runs go at once [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    settings: SettingFlags,
}

#[derive(clap::Args)]
pub(super) struct SweepArgs {
    /// Keep the runs that --out has of this sweep, and do the rest
    #[arg(long, requires = "out", conflicts_with = "force")]
    resume: bool,
    /// Do only part I of N, counted from 0, for `merge` to join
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
    pub(super) fn run(self) -> Result<(), Failure> {
        let shard = self.shard.as_deref().map(str::parse).transpose()?;
        let plan = self.common.plan(Layout::Sweep)?;
        match &self.emit {
            Some(scheduler) => {
                let array = self.job_array(&plan, scheduler)?;
                describe_inputs(&plan.remarks());
                array.warning().inspect(|warning| warn(warning));
                print(&array.script()?)
            }
            None => self.common.simulate(
                &plan,
                Layout::Sweep,
                shard.unwrap_or(Shard::WHOLE),
                self.resume,
            ),
        }
    }

    fn job_array(&self, plan: &Plan, scheduler: &str) -> Result<JobArray, InputError> {
        let (common, scheduler) = (&self.common, scheduler.parse()?);
        let recording = common.recording(plan, Layout::Sweep)?;
        plan.check_trees(&(0..plan.len()).collect::<Vec<_>>())?;
        let destination =
            (common.out.clone()).unwrap_or_else(|| first_unused(&common.stem(plan, Layout::Sweep)));
        if !common.force || destination.is_file() {
            check_vacant(&destination, results_contents)?;
        }
        let text = |path: std::io::Result<PathBuf>| {
            let text = path
                .ok()
                .and_then(|path| path.into_os_string().into_string().ok());
            text.ok_or_else(|| {
                InputError::new(
                    "a path of the script is not UTF-8 text",
                    "work in a folder whose name is",
                )
            })
        };
        let flag = |is_set: bool, name: &str| is_set.then(|| name.to_owned());
        let mut arguments = common.settings.arguments();
        arguments.push(format!("--reruns={}", common.reruns(Reruns::Auto)?));
        arguments.push(format!("--record={}", recording.detail));
        arguments.extend(
            recording
                .focus
                .to_string()
                .split_whitespace()
                .map(str::to_owned),
        );
        arguments.extend(flag(common.trace, "--trace"));
        arguments.extend(recording.group_by.map(|by| format!("--group-by={by}")));
        arguments.extend(
            common
                .study
                .iter()
                .flat_map(|study| ["--".to_owned(), study.clone()]),
        );
        Ok(JobArray {
            scheduler,
            working_folder: text(std::env::current_dir())?,
            program: text(std::env::current_exe())?,
            sweep_arguments: arguments,
            merge_arguments: [
                flag(common.force, "--force"),
                flag(!common.force, "--resume"),
                flag(common.no_report, "--no-report"),
            ]
            .into_iter()
            .flatten()
            .collect(),
            fingerprint: manifest(plan, &recording, Layout::Sweep.command(), Shard::WHOLE)?
                .fingerprint,
            destination: text(std::path::absolute(destination))?,
            shards: self.shards.map_or(USUAL_SHARDS, Into::into).min(plan.len()),
            cores: common.threads.map_or(1, Into::into),
        })
    }
}

impl SimulateArgs {
    pub(super) fn run(self) -> Result<(), Failure> {
        let plan = self.plan(Layout::Single)?;
        if let Some(key) = plan.varied().first() {
            let problem = format!("`run` is one simulation, but `{key}` has several values");
            let remedy = "use `hiersim sweep` for several values, or give this setting one";
            return Err(InputError::new(problem, remedy).into());
        }
        self.simulate(&plan, Layout::Single, Shard::WHOLE, false)
    }

    fn simulate(
        &self,
        plan: &Plan,
        layout: Layout,
        shard: Shard,
        resumes: bool,
    ) -> Result<(), Failure> {
        let recording = self.recording(plan, layout)?;
        // Whoever asks for the bare figures is after speed.
        let is_bare =
            self.no_report && !self.json && self.record.is_some() && !recording.has_files();
        let reruns = self.reruns(if is_bare { Reruns::None } else { Reruns::Auto })?;
        describe_inputs(&plan.remarks());
        if self.dry_run {
            return self.count_runs(plan, shard);
        }
        let destination = OutputFolder::claim(
            self.out.as_deref(),
            &self.stem(plan, layout),
            results_contents,
        )?;
        let mut names = vec!["manifest.json", "runs.jsonl", "runs.csv", "timing.csv"];
        names.extend(
            (layout == Layout::Single && recording.detail > Detail::Summary).then_some("jobs.csv"),
        );
        names.extend(recording.group_by.map(|_| GROUPS));
        destination.check(self.force || resumes, &names)?;
        interrupt::watch(destination.path());
        let pool = thread_pool(self.threads.map(|threads| threads.get().min(plan.len())))?;
        let results = super::progress::show(shard.runs(plan.len()).len(), |progress| {
            let execution = Execution {
                plan,
                destination: &destination,
                layout,
                recording,
                shard,
                resumes,
                draw: (!self.no_report).then_some(hiersim_report::save),
                reruns,
                progress,
            };
            pool.install(|| execution.run())
        });
        if results.is_err() {
            interrupt::explain_resuming(destination.path());
        }
        summary::conclude(&results?, destination.path(), self.json)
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
                json!({"runs": runs.len(), "varied": axes})
            ));
        }
        let axes: String = axes
            .map(|(key, values)| format!("  {key} ({}): {}\n", values.len(), values.join(", ")))
            .collect();
        print(&format!("{}\n{axes}", summary::count_of_runs(runs.len())))
    }

    fn plan(&self, layout: Layout) -> Result<Plan, InputError> {
        let is_bare_sweep = layout == Layout::Sweep && self.settings.is_empty();
        let name = self
            .study
            .as_deref()
            .or(is_bare_sweep.then_some(FIRST_STUDY));
        let mut study = name.map(Study::load).transpose()?.unwrap_or_default();
        self.settings.apply_to(&mut study);
        if layout == Layout::Single || study.has(Setting::Shape) || study.varies() {
            return Plan::new(study);
        }
        // With nothing else to compare, a sweep compares shapes.
        let mut shapes = vec!["auto".to_owned()];
        if study.has(Setting::ObjectiveClasses) {
            let flat = Plan::new(study)?;
            shapes.extend(shapes_for_classes(&flat)?);
            study = flat.study;
        }
        study.set(Setting::Shape, shapes.iter().map(String::as_str));
        Plan::new(study)
    }

    fn recording(&self, plan: &Plan, layout: Layout) -> Result<Recording, InputError> {
        let is_focused = !self.watch.is_empty() || self.window.is_some();
        let usual = match layout {
            Layout::Single => Detail::Decisions,
            Layout::Sweep if is_focused => Detail::Jobs,
            Layout::Sweep => Detail::Summary,
        };
        let stated = self.record.as_deref().map(str::parse).transpose()?;
        let group_by = self.group_by.as_deref().map(str::parse).transpose()?;
        Ok(Recording {
            detail: stated.or(plan.study.record).unwrap_or(usual),
            focus: Focus::new(&self.watch, self.window.as_deref())?,
            has_trace: self.trace,
            group_by: group_by.or(plan.study.group_by),
        })
    }

    fn reruns(&self, usual: Reruns) -> Result<Reruns, InputError> {
        self.reruns.as_deref().map_or(Ok(usual), str::parse)
    }

    /// Names the folder when --out does not.
    fn stem(&self, plan: &Plan, layout: Layout) -> String {
        let named = plan.study.label().filter(|_| self.study.is_some());
        named.unwrap_or_else(|| layout.command().to_owned())
    }
}

/// With a thread for each core unless told otherwise.
pub(super) fn thread_pool(threads: Option<usize>) -> Result<rayon::ThreadPool, InputError> {
    // Starting thousands of threads would take longer than the work.
    let most = MOST_THREADS_PER_CORE * std::thread::available_parallelism().map_or(1, usize::from);
    let built = rayon::ThreadPoolBuilder::new()
        .num_threads(threads.unwrap_or(0).min(most))
        .build();
    built.map_err(|cause| {
        InputError::new(
            format!("cannot start the threads: {cause}"),
            "lower --threads",
        )
    })
}
