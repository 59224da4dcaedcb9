//! `hiersim check`.

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use hiersim_base::{input::InputError, time::Delay};
use hiersim_study::{
    check::{
        Baseline, Comparison, Criteria, Reference, Sampler, Subject, Suite, compare,
        compare_scheduler, record_scheduler,
    },
    external::Program,
    results::{check_replaceable, write_whole},
    sweep::Study,
};

use super::{Failure, Table, describe_inputs, print, settings::SettingFlags, warn};

const OWN_REPEATS: u16 = 30;
/// Fewer, since each is a whole process.
const PROGRAM_REPEATS: u16 = 12;

/// Save a baseline, or fail if scheduling has regressed from one
///
/// Compares schedules, makespans and counts of work, and with --wall-time speed too. With no study
/// and no --machine, --workload or --shape, it runs a built-in suite of planner, matcher and engine
/// cases. With --scheduler or --against, it gates a program like Fluxion's resource-query instead, by
/// its selections and peak memory. The exit status is 1 for a regression.
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("program").args(["scheduler", "against"]).multiple(true).conflicts_with_all(["study", "makespan_tolerance", "work_tolerance"]),
    override_usage = "hiersim check [STUDY] [OPTIONS] (--save <FILE> | --baseline <FILE> | --against <PATH>)",
    after_help = "Examples:
  hiersim check --save baseline.json
  hiersim check --baseline baseline.json --markdown check.md --junit check.xml
  hiersim check study.toml --wall-time --save baseline.json
  hiersim check --scheduler new/resource-query --against old/resource-query --wall-time"
)]
pub(super) struct CheckArgs {
    /// A study preset or TOML file [default: what the baseline was saved from]
    study: Option<String>,
    /// Run the cases, and write their baseline
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    save: Option<PathBuf>,
    /// Let --save replace a file
    #[arg(long, conflicts_with = "baseline")]
    force: bool,
    /// Run the cases, and compare them with this baseline
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Run matching jobs through this resource-query compatible program, or quoted command
    #[arg(long, value_name = "PATH")]
    scheduler: Option<String>,
    /// Compare --scheduler, or else `hiersim query`, with this program, and use no baseline
    #[arg(long, value_name = "PATH", conflicts_with_all = ["save", "baseline", "force"])]
    against: Option<String>,
    /// How long a program may take over one matching job before that case fails
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = positive_time, requires = "program")]
    timeout: Duration,
    /// How far a program's peak memory may rise
    #[arg(long, value_name = "PERCENT", default_value = "10", value_parser = fraction, conflicts_with = "save", requires = "program")]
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
    #[arg(long, value_name = "PERCENT", default_value = "1", value_parser = fraction, conflicts_with = "save")]
    makespan_tolerance: f64,
    /// How far vertices visited, planner operations and events may each rise
    #[arg(long, value_name = "PERCENT", default_value = "2", value_parser = fraction, conflicts_with = "save")]
    work_tolerance: f64,
    /// Save or compare wall time too, relative to a reference workload
    #[arg(long)]
    wall_time: bool,
    /// How far wall time may rise
    #[arg(long, value_name = "PERCENT", default_value = "10", value_parser = fraction, conflicts_with = "save", requires = "wall_time")]
    wall_tolerance: f64,
    /// Samples of each case's wall time. Under 5, no slowdown could be significant [default: 30, or 12 for a program]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(5..=1000), requires = "wall_time")]
    repeats: Option<u16>,
    /// How --wall-time calls this program, with a request on standard input
    #[arg(long, hide = true, exclusive = true)]
    serve_timings: bool,
    #[command(flatten)]
    settings: SettingFlags,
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
    pub(super) fn run(self) -> Result<(), Failure> {
        if self.serve_timings {
            let request = io::read_to_string(io::stdin());
            let request =
                request.map_err(|cause| InputError::unreadable("the input".as_ref(), &cause))?;
            return print(&Sampler::serve(&request)?);
        }
        let mut flags = Study::default();
        self.settings.apply_to(&mut flags);
        let subject = Subject::new(self.study.clone(), flags);
        let program = match (&self.scheduler, &self.against) {
            (Some(command), _) => Some(Program::new(command, self.timeout)?),
            (None, Some(_)) => Some(Program::own(self.timeout)?),
            (None, None) => None,
        };
        if program.is_some() && subject != Subject::default() {
            let problem = "another program's matching jobs are fixed, and take no settings";
            return Err(InputError::new(problem, "leave out the settings of a simulation").into());
        }
        let comparison = match (&self.save, &self.baseline, &self.against, &program) {
            (Some(path), ..) => return self.save(subject, program.as_ref(), path),
            (_, Some(path), ..) => self.compare(subject, program.as_ref(), path)?,
            (_, _, Some(other), Some(program)) => {
                let other = Program::new(other, self.timeout)?;
                let reference = Reference::Program(&other);
                compare_scheduler(
                    program,
                    reference,
                    &self.criteria(),
                    self.repeats(PROGRAM_REPEATS),
                )?
            }
            _ => {
                let problem = "there is no baseline to save or to compare with";
                let remedy = "add --save FILE, --baseline FILE or --against PATH";
                return Err(InputError::new(problem, remedy).into());
            }
        };
        self.conclude(&comparison)
    }

    /// `None` unless wall time is asked for.
    fn repeats(&self, default: u16) -> Option<usize> {
        self.wall_time
            .then_some(self.repeats.unwrap_or(default).into())
    }

    fn sampler(&self) -> Option<Sampler> {
        self.repeats(OWN_REPEATS).map(|repeats| Sampler {
            repeats,
            ask_new_process,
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

    fn save(
        &self,
        subject: Subject,
        program: Option<&Program>,
        path: &Path,
    ) -> Result<(), Failure> {
        check_replaceable(path, self.force)?;
        let baseline = match program {
            None => Baseline::record(&described_suite(subject)?, self.sampler())?,
            Some(program) => record_scheduler(program, self.repeats(PROGRAM_REPEATS))?.map_err(|failures| {
                Failure::Verdict(format!(
                    "no baseline was saved, because cases failed:\n  {}\n  help: mend the program, or give it longer with --timeout",
                    failures.join("\n  ")
                ))
            })?,
        };
        baseline.warnings.iter().for_each(|warning| warn(warning));
        write(path, &baseline.to_json())?;
        print(&format!(
            "Saved {} to {}\n",
            baseline.describe(),
            path.display()
        ))
    }

    fn compare(
        &self,
        subject: Subject,
        program: Option<&Program>,
        path: &Path,
    ) -> Result<Comparison, InputError> {
        let baseline = Baseline::load(path)?;
        let refuse = |problem, remedy| {
            Err(InputError::new(problem, remedy).in_file(&path.display().to_string()))
        };
        if self.wall_time && !baseline.has_wall_times() {
            return refuse("the baseline has no wall times", "save it with --wall-time");
        }
        let is_baseline = |report: &PathBuf| {
            report
                .canonicalize()
                .is_ok_and(|r| path.canonicalize().is_ok_and(|p| p == r))
        };
        if self.markdown.iter().chain(&self.junit).any(is_baseline) {
            return refuse(
                "a report would replace the baseline",
                "give --markdown and --junit files of their own",
            );
        }
        match (program, &baseline.scheduler) {
            (None, None) => {
                let suite = described_suite(subject.over(&baseline.subject))?;
                compare(&baseline, &suite, &self.criteria(), self.sampler())
            }
            (Some(program), Some(_)) => compare_scheduler(
                program,
                Reference::Saved(&baseline),
                &self.criteria(),
                self.repeats(PROGRAM_REPEATS),
            ),
            // A file must not be able to choose what is executed.
            (None, Some(_)) => refuse(
                "the baseline is of another program",
                "name the program to gate with --scheduler",
            ),
            (Some(_), None) => refuse(
                "the baseline is of hiersim's own cases",
                "save one with --scheduler",
            ),
        }
    }

    fn conclude(&self, comparison: &Comparison) -> Result<(), Failure> {
        comparison.warnings.iter().for_each(|warning| warn(warning));
        print(&account(comparison))?;
        if let Some(path) = &self.markdown {
            write(path, &comparison.markdown())?;
        }
        if let Some(path) = &self.junit {
            write(path, &comparison.junit())?;
        }
        match comparison.has_regressed() {
            true if self.against.is_some() => Err(Failure::Verdict(comparison.summary())),
            true => Err(Failure::Verdict(format!(
                "{}\n  help: if the change is meant, save the baseline again with --save and --force",
                comparison.summary()
            ))),
            false => print(&format!("Passed: {}\n", comparison.summary())),
        }
    }
}

fn described_suite(subject: Subject) -> Result<Suite, InputError> {
    Suite::new(subject).inspect(|suite| describe_inputs(&suite.remarks))
}

fn ask_new_process(request: &str) -> Result<String, InputError> {
    let ask = || {
        let mut child = Command::new(env::current_exe()?)
            .args(["check", "--serve-timings"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        // It reads to the end before it writes, so neither side can block the other.
        let sent = (child.stdin.take()).map(|mut input| input.write_all(request.as_bytes()));
        let output = child.wait_with_output()?;
        sent.transpose()?;
        if output.status.success() {
            Ok(String::from_utf8_lossy(&output.stdout).into_owned())
        } else {
            Err(io::Error::other(output.status.to_string()))
        }
    };
    ask().map_err(|cause| {
        InputError::new(
            format!("a process that times the cases failed: {cause}"),
            "check that hiersim may start itself, or leave out --wall-time",
        )
    })
}

fn write(path: &Path, text: &str) -> Result<(), Failure> {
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
