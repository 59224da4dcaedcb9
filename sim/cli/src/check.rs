//! `hiersim check`.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use hiersim_base::{
    input::{InputError, Inputs},
    time::Delay,
};
use hiersim_study::{
    Control, Error,
    check::{
        Baseline, CheckPlan, Comparison, Criteria, Reference, Reproducer, SERVE_TIMINGS, WallTime,
        check, record_baseline, serve_timings,
    },
    external::{Program, SERVE_METER, serve_meter},
    results::{check_replaceable, write_whole},
    sweep::Settings,
};

use super::{Failure, Table, describe_inputs, interrupt, print, settings::SettingFlags, warn};

/// Save a baseline, or fail if scheduling has regressed from one
///
/// Compares schedules, makespans and counts of work, and with --wall-time speed too. With no study
/// and no machine, workload or tree, it runs a built-in suite of planner, matcher and engine
/// cases. With --scheduler or --against, it gates a program like Fluxion's resource-query instead, by
/// its placements, its counts of visits and their growth, and its memory. That has built-in cases too,
/// or takes your jobs and commands. The exit status is 1 for a regression.
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("program").args(["scheduler", "against"]).multiple(true).conflicts_with("makespan_tolerance"),
    override_usage = "hiersim check [STUDY] [OPTIONS] --save <FILE>
       hiersim check [STUDY] [OPTIONS] --baseline <FILE>
       hiersim check [STUDY] [OPTIONS] --against <PATH>"
)]
pub(super) struct CheckArgs {
    /// A built-in study, or a TOML file of settings [default: what the baseline was saved from]
    study: Option<String>,
    /// Run the test cases, and save them as a baseline
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    save: Option<PathBuf>,
    /// Let --save replace a file
    #[arg(long, conflicts_with = "baseline")]
    force: bool,
    /// Run them, and compare with this baseline
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// The program to check, such as Fluxion's resource-query. It can be a quoted command
    #[arg(long, value_name = "PATH")]
    scheduler: Option<String>,
    /// Compare --scheduler, or else `hiersim query`, with this program, and use no baseline
    #[arg(long, value_name = "PATH", conflicts_with_all = ["save", "baseline", "force"])]
    against: Option<String>,
    /// A script of resource-query commands, to run on --machine as a test case. Repeat the flag for several
    #[arg(long, value_name = "FILE", requires = "program")]
    commands: Vec<String>,
    /// Save or compare the instructions that a program executes too, as valgrind counts them
    #[arg(long, requires = "program")]
    instructions: bool,
    /// Write each case that a program fails into this folder, with a script that repeats it
    #[arg(
        long,
        value_name = "DIR",
        conflicts_with = "save",
        requires = "program"
    )]
    reproducers: Option<PathBuf>,
    /// How long a program may take over one case before that fails. Under valgrind it has 20 times this
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = positive_time, requires = "program")]
    timeout: Duration,
    /// How far a program's peak memory may rise
    #[arg(long, value_name = "PERCENT", default_value = percent(Criteria::default().memory_tolerance), value_parser = fraction, conflicts_with = "save", requires = "program")]
    memory_tolerance: f64,
    /// Also write the comparison as Markdown
    #[arg(long, value_name = "FILE", conflicts_with = "save")]
    markdown: Option<PathBuf>,
    /// Also write the comparison as JUnit XML
    #[arg(long, value_name = "FILE", conflicts_with = "save")]
    junit: Option<PathBuf>,
    /// Report a changed schedule without failing for it
    #[arg(long, conflicts_with = "save")]
    allow_schedule_changes: bool,
    /// How far a makespan may rise
    #[arg(long, value_name = "PERCENT", default_value = percent(Criteria::default().makespan_tolerance), value_parser = fraction, conflicts_with = "save")]
    makespan_tolerance: f64,
    /// How far vertices visited, planner operations, events and instructions may each rise
    #[arg(long, value_name = "PERCENT", default_value = percent(Criteria::default().work_tolerance), value_parser = fraction, conflicts_with = "save")]
    work_tolerance: f64,
    /// Save or compare wall time too, relative to a reference workload
    #[arg(long)]
    wall_time: bool,
    /// How far wall time may rise
    #[arg(long, value_name = "PERCENT", default_value = percent(Criteria::default().wall_tolerance), value_parser = fraction, conflicts_with = "save", requires = "wall_time")]
    wall_tolerance: f64,
    /// How often each case is timed. Under 5, no slowdown could be significant [default: 30, or 12 for a program]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(5..=1000), requires = "wall_time")]
    repeats: Option<u16>,
    /// How --wall-time calls this program, with a request on standard input
    #[arg(long = SERVE_TIMINGS, hide = true, exclusive = true)]
    serve_timings: bool,
    /// How a check calls this program to measure another's memory
    #[arg(long = SERVE_METER, hide = true, exclusive = true)]
    serve_meter: Option<String>,
    /// The file that starts hiersim.
    #[arg(skip)]
    own_command: PathBuf,
    #[command(flatten)]
    settings: SettingFlags,
}

fn percent(fraction: f64) -> String {
    (100.0 * fraction).to_string()
}

fn fraction(percent: &str) -> Result<f64, &'static str> {
    let number = percent.trim_end_matches('%').parse::<f64>().ok();
    let number = number.filter(|number| number.is_finite() && *number >= 0.0);
    Ok(number.ok_or("give a percentage of 0 or more, such as 2.5")? / 100.0)
}

fn positive_time(text: &str) -> Result<Duration, &'static str> {
    let time = text
        .parse::<Delay>()
        .ok()
        .filter(|&time| time > Delay::ZERO);
    Ok(Duration::from_nanos(
        time.ok_or("give a time over 0, such as 30s")?.as_nanos(),
    ))
}

impl CheckArgs {
    pub(super) fn run(mut self, command: &Path, inputs: &mut Inputs) -> Result<(), Failure> {
        self.own_command = command.to_owned();
        if self.serve_timings {
            let request = io::read_to_string(io::stdin());
            let request =
                request.map_err(|cause| InputError::unreadable("the input".as_ref(), &cause))?;
            return print(&serve_timings(&request)?);
        }
        if let Some(words) = &self.serve_meter {
            return serve_meter(words)
                .map_err(|cause| Failure::writing("the reading".as_ref(), cause));
        }
        let settings = self.settings.with_study(self.study.as_deref());
        let program = match (&self.scheduler, &self.against) {
            (Some(command), _) => Some(Program::new(command, self.timeout)?),
            (None, Some(_)) => Some(Program::own(&self.own_command, self.timeout)),
            (None, None) => None,
        };
        let program = program.map(|program| program.metered_by(command));
        match (&self.save, &self.baseline, &self.against) {
            (Some(path), ..) => {
                check_replaceable(path, self.force)?;
                let plan = self.plan(&settings, program, None, inputs)?;
                self.save(&plan, path, inputs)
            }
            (_, Some(path), _) => {
                let baseline = Baseline::load(path)?;
                self.check_reports_spare(path)?;
                let plan = self.plan(&settings, program, Some(&baseline), inputs)?;
                self.compare(&plan, Reference::Baseline(&baseline), inputs)
            }
            (.., Some(other)) => {
                let other = Program::new(other, self.timeout)?.metered_by(command);
                let plan = self.plan(&settings, program, None, inputs)?;
                self.compare(&plan, Reference::Program(&other), inputs)
            }
            _ => {
                let problem = "there is no baseline to save or to compare with";
                let remedy = "add --save FILE, --baseline FILE or --against PATH";
                Err(InputError::new(problem, remedy).into())
            }
        }
    }

    fn plan(
        &self,
        settings: &Settings,
        program: Option<Program>,
        baseline: Option<&Baseline>,
        inputs: &mut Inputs,
    ) -> Result<CheckPlan, InputError> {
        let mut plan = match (program, baseline) {
            (Some(program), _) => {
                CheckPlan::for_program_with(program, settings, &self.commands, baseline)?
            }
            (None, Some(baseline)) => CheckPlan::repeating(baseline, settings)?,
            (None, None) => CheckPlan::new(settings)?,
        };
        plan.instructions = self.instructions;
        plan.wall_time = self.wall_time.then(|| WallTime {
            repeats: self.repeats.map(Into::into),
            command: self.own_command.clone(),
        });
        inputs.merge(&plan.inputs(baseline));
        describe_inputs(plan.input_notes());
        Ok(plan)
    }

    /// Our own cases leave nothing behind, so for them a signal ends the process at once.
    fn controlled<T>(&self, work: impl FnOnce(&Control) -> Result<T, Error>) -> Result<T, Error> {
        if self.scheduler.is_none() && self.against.is_none() {
            return work(&Control::default());
        }
        interrupt::watch(None).delayed_by(|cancellation| {
            work(&Control {
                cancellation: cancellation.clone(),
                ..Control::default()
            })
        })
    }

    fn criteria(&self) -> Criteria {
        Criteria {
            allows_schedule_changes: self.allow_schedule_changes,
            makespan_tolerance: self.makespan_tolerance,
            work_tolerance: self.work_tolerance,
            wall_tolerance: self.wall_tolerance,
            memory_tolerance: self.memory_tolerance,
        }
    }

    fn save(&self, plan: &CheckPlan, path: &Path, inputs: &Inputs) -> Result<(), Failure> {
        let baseline = self.controlled(|control| record_baseline(plan, control))?;
        baseline.warnings.iter().for_each(|warning| warn(warning));
        write(path, inputs, &baseline.to_json())?;
        print(&format!(
            "Saved {} to {}\n",
            baseline.describe(),
            path.display()
        ))
    }

    fn check_reports_spare(&self, baseline: &Path) -> Result<(), InputError> {
        let is_baseline = |report: &PathBuf| {
            let (report, baseline) = (report.canonicalize(), baseline.canonicalize());
            report.is_ok_and(|report| baseline.is_ok_and(|baseline| baseline == report))
        };
        if !self.markdown.iter().chain(&self.junit).any(is_baseline) {
            return Ok(());
        }
        let error = InputError::new(
            "a report would replace the baseline",
            "give --markdown and --junit files of their own",
        );
        Err(error.in_file(&baseline.display().to_string()))
    }

    fn compare(
        &self,
        plan: &CheckPlan,
        reference: Reference,
        inputs: &Inputs,
    ) -> Result<(), Failure> {
        let comparison =
            self.controlled(|control| check(plan, reference, &self.criteria(), control))?;
        comparison.warnings.iter().for_each(|warning| warn(warning));
        print(&account(&comparison))?;
        if let Some(path) = &self.markdown {
            write(path, inputs, &comparison.markdown())?;
        }
        if let Some(path) = &self.junit {
            write(path, inputs, &comparison.junit())?;
        }
        if !comparison.has_regressed() {
            return print(&format!("Passed: {}\n", comparison.summary()));
        }
        let mut verdict = comparison.summary();
        match &self.reproducers {
            Some(folder) => write_reproducers(folder, &comparison.reproducers, inputs)?,
            None if comparison.reproducers.is_empty() => {}
            None => verdict += "\n  help: --reproducers DIR writes out each case that failed",
        }
        if self.against.is_none() {
            verdict +=
                "\n  help: if the change is meant, save the baseline again with --save and --force";
        }
        Err(Failure::Verdict(verdict))
    }
}

fn write_reproducers(folder: &Path, all: &[Reproducer], inputs: &Inputs) -> Result<(), Failure> {
    for (index, reproducer) in all.iter().enumerate() {
        let folder = folder.join(&reproducer.folder);
        for (name, text) in &reproducer.files {
            write(&folder.join(name), inputs, text)?;
        }
        let heading = if index == 0 {
            "To repeat a case without hiersim:\n"
        } else {
            ""
        };
        print(&format!("{heading}  {}\n", Reproducer::command_in(&folder)))?;
    }
    Ok(())
}

fn write(path: &Path, inputs: &Inputs, text: &str) -> Result<(), Failure> {
    inputs.check_not_replaced(path)?;
    let folder = path.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(folder).map_err(|cause| Failure::writing(folder, cause))?;
    Ok(write_whole(path, text.as_bytes())?)
}

/// What differs and what moved, in paragraphs. Empty if nothing does.
fn account(comparison: &Comparison) -> String {
    let mut text = String::new();
    if !comparison.differences.is_empty() {
        let lines = comparison.differences.join("\n  ");
        text += &format!("Settings that differ from the baseline's:\n  {lines}\n\n");
    }
    let rows = comparison.rows();
    if !rows.is_empty() {
        let mut table = Table::new(Comparison::HEADINGS);
        rows.into_iter().for_each(|row| table.row(row));
        text += &format!("{table}\n");
    }
    let remarks = comparison.remarks();
    if !remarks.is_empty() {
        text += &format!("{}\n\n", remarks.join("\n"));
    }
    text
}
