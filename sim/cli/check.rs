//! `hiersim check`.

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use super::{Failure, Table, print, settings::SettingFlags};
use crate::{
    input::InputError,
    results::write_whole,
    sweep::Study,
    tools::check::{Baseline, Comparison, Criteria, Sampler, Subject, Suite, compare},
};

/// Save a baseline, or fail if scheduling has regressed from one
///
/// Compares schedules, makespans and counts of work, and with --wall-time speed too. With no study
/// and no --machine, --workload or --shape, it runs a built-in suite of planner, matcher and engine
/// cases. The exit status is 1 for a regression.
#[derive(clap::Args)]
#[command(
    override_usage = "hiersim check [STUDY] [OPTIONS] (--save <FILE> | --baseline <FILE>)",
    after_help = "Examples:
  hiersim check --save baseline.json
  hiersim check --baseline baseline.json --markdown check.md --junit check.xml
  hiersim check study.toml --wall-time --save baseline.json"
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
    /// Samples of each case's wall time. Under 5, no slowdown could be significant
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u16).range(5..=1000), requires = "wall_time")]
    repeats: u16,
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
        match (&self.save, &self.baseline) {
            (Some(path), _) => self.save(subject, path),
            (None, Some(path)) => self.compare(subject, path),
            (None, None) => Err(InputError::new(
                "there is no baseline to save or to compare with",
                "add --save FILE or --baseline FILE",
            )
            .into()),
        }
    }

    fn sampler(&self) -> Option<Sampler> {
        self.wall_time.then_some(Sampler {
            repeats: self.repeats.into(),
            ask_new_process,
        })
    }

    fn save(&self, subject: Subject, path: &Path) -> Result<(), Failure> {
        if path.exists() && !self.force {
            let problem = format!("`{}` already exists", path.display());
            return Err(InputError::new(problem, "add --force to replace it").into());
        }
        let baseline = Baseline::record(&Suite::new(subject)?, self.sampler())?;
        write(path, &baseline.to_json())?;
        print(&format!(
            "Saved {} to {}\n",
            baseline.describe(),
            path.display()
        ))
    }

    fn compare(&self, subject: Subject, path: &Path) -> Result<(), Failure> {
        let baseline = Baseline::load(path)?;
        let refuse = |problem, remedy| {
            Err(InputError::new(problem, remedy)
                .in_file(&path.display().to_string())
                .into())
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
        let criteria = Criteria {
            allows_schedule_changes: self.allow_schedule_changes,
            makespan_tolerance: self.makespan_tolerance,
            work_tolerance: self.work_tolerance,
            wall_tolerance: self.wall_tolerance,
            sampler: self.sampler(),
        };
        let suite = Suite::new(subject.over(&baseline.subject))?;
        let comparison = compare(&baseline, &suite, &criteria)?;
        print(&account(&comparison))?;
        if let Some(path) = &self.markdown {
            write(path, &comparison.markdown())?;
        }
        if let Some(path) = &self.junit {
            write(path, &comparison.junit())?;
        }
        match comparison.has_regressed() {
            true => Err(Failure::Verdict(format!(
                "{}\n  help: if the change is meant, save the baseline again with --save and --force",
                comparison.summary()
            ))),
            false => print(&format!("Passed: {}\n", comparison.summary())),
        }
    }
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
        match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            false => Err(io::Error::other(output.status.to_string())),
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
