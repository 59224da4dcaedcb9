//! `hiersim run` and `hiersim sweep`.

use std::{collections::BTreeMap, num::NonZeroUsize, path::PathBuf};

use clap::{Arg, ArgAction, ArgMatches};
use indicatif::{ProgressBar, ProgressStyle};

use super::{Failure, Table, print, tell, warn};
use crate::{
    engine::Detail,
    input::InputError,
    results::Staging,
    study::{Entrant, Execution, Finished, Layout, Plan, SETTINGS, Study, TUNE_PREFIX, rankings},
};

/// The study that `sweep` runs when it is given no setting at all.
const FIRST_STUDY: &str = "shapes";
const MOST_ROWS_PRINTED: usize = 40;
const MOST_WARNINGS_PRINTED: usize = 10;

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
    /// Draw no charts
    #[arg(long)]
    no_report: bool,
    /// How many runs go at once [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    settings: SettingFlags,
}

/// One flag for each setting, and `--tune`. Each holds the text of every time that it was given.
pub(super) struct SettingFlags(BTreeMap<String, Vec<String>>);

impl SettingFlags {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn apply_to(&self, study: &mut Study) {
        for (key, flags) in &self.0 {
            study.set(key, flags.iter().map(String::as_str));
        }
    }
}

impl clap::Args for SettingFlags {
    fn augment_args(command: clap::Command) -> clap::Command {
        let flag = |key: &'static str| {
            let flag = Arg::new(key)
                .long(key.replace('_', "-"))
                .action(ArgAction::Append);
            flag.allow_negative_numbers(true).help_heading("Settings")
        };
        let flags = SETTINGS.iter().map(|setting| {
            let default = if setting.default.is_empty() {
                String::new()
            } else {
                format!(" [default: {}]", setting.default)
            };
            flag(setting.key)
                .value_name(setting.value_name)
                .help(format!("{}{default}", setting.help))
        });
        let tune = flag("tune").value_name("FIELD=VALUE");
        command
            .args(flags)
            .arg(tune.help("Replace one field of the cost profile, as in link.latency=50ms"))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        SettingFlags::augment_args(command)
    }
}

impl clap::FromArgMatches for SettingFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<SettingFlags, clap::Error> {
        let given = |key| matches.get_many::<String>(key).into_iter().flatten();
        let mut flags: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for setting in &SETTINGS {
            given(setting.key).for_each(|text| {
                flags
                    .entry(setting.key.to_owned())
                    .or_default()
                    .push(text.clone())
            });
        }
        for text in given("tune") {
            let (field, values) = text.split_once('=').unwrap_or((text, ""));
            flags
                .entry(format!("{TUNE_PREFIX}{}", field.trim()))
                .or_default()
                .push(values.to_owned());
        }
        Ok(SettingFlags(flags))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(SettingFlags::from_arg_matches(matches)?.0);
        Ok(())
    }
}

impl SimulateArgs {
    pub(super) fn run(self, layout: Layout) -> Result<(), Failure> {
        let plan = Plan::new(self.study(layout)?)?;
        let (command, usual_detail) = match layout {
            Layout::Single => ("run", Detail::Decisions),
            Layout::Sweep => ("sweep", Detail::Summary),
        };
        if let (Layout::Single, [key, ..]) = (layout, &*plan.varied()) {
            let remedy = "use `hiersim sweep` for several values, or give this setting one";
            return Err(InputError::new(
                format!("`run` is one simulation, but `{key}` has several values"),
                remedy,
            )
            .into());
        }
        let detail = self.record.as_deref().map(str::parse).transpose()?;
        let stem = plan
            .study
            .label()
            .filter(|_| self.study.is_some())
            .unwrap_or(command.to_owned());
        let destination = self.out.unwrap_or_else(|| Staging::first_unused(&stem));
        if !self.force {
            Staging::check_vacant(&destination)?;
        }
        plan.machines
            .iter()
            .flat_map(|machine| machine.warnings())
            .for_each(|warning| warn(warning));
        for (name, counts) in plan
            .workloads
            .iter()
            .filter_map(|w| Some((w.name(), w.row_counts()?)))
        {
            tell(name, &counts.to_string().trim_end());
        }

        let bar = progress_bar(plan.len());
        let execution = Execution {
            plan: &plan,
            destination: &destination,
            layout,
            detail: detail.or(plan.study.record).unwrap_or(usual_detail),
            draws_charts: !self.no_report,
            progress: &|thousandths| bar.inc(thousandths),
        };
        let threads = rayon::ThreadPoolBuilder::new()
            .num_threads(self.threads.map_or(0, |n| n.get().min(plan.len())));
        let pool = threads.build().map_err(|cause| {
            InputError::new(
                format!("cannot start the threads: {cause}"),
                "lower --threads",
            )
        })?;
        let finished = pool.install(|| execution.run());
        bar.finish_and_clear();
        let finished = finished?;

        report_warnings(&finished);
        let runs = if plan.len() == 1 {
            "1 run".to_owned()
        } else {
            format!("{} runs", plan.len())
        };
        print(&format!(
            "{}Results of {runs} are in {}\n",
            summary(&plan, &finished),
            destination.display()
        ))
    }

    fn study(&self, layout: Layout) -> Result<Study, InputError> {
        let is_bare_sweep = layout == Layout::Sweep && self.settings.is_empty();
        let name = self
            .study
            .as_deref()
            .or(is_bare_sweep.then_some(FIRST_STUDY));
        let mut study = name.map(Study::load).transpose()?.unwrap_or_default();
        self.settings.apply_to(&mut study);
        // With nothing else to compare, a sweep compares shapes.
        if layout == Layout::Sweep && !study.has("shape") && !study.varies() {
            study.set("shape", ["auto"]);
        }
        Ok(study)
    }
}

/// It draws only at a terminal.
fn progress_bar(runs: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}% of {msg}, {eta} left");
    let bar =
        ProgressBar::new(1000 * runs as u64).with_style(style.expect("the template is valid"));
    bar.with_message(if runs == 1 {
        "the run".to_owned()
    } else {
        format!("{runs} runs")
    })
}

fn report_warnings(finished: &[Finished]) {
    let mut runs_by_warning: Vec<(&String, Vec<usize>)> = Vec::new();
    for (run, warning) in finished
        .iter()
        .enumerate()
        .flat_map(|(run, f)| f.warnings.iter().map(move |w| (run, w)))
    {
        match runs_by_warning
            .iter_mut()
            .take(MOST_WARNINGS_PRINTED)
            .find(|(known, _)| *known == warning)
        {
            Some((_, runs)) => runs.push(run),
            None => runs_by_warning.push((warning, vec![run])),
        }
    }
    for (warning, runs) in runs_by_warning.iter().take(MOST_WARNINGS_PRINTED) {
        match runs[..] {
            _ if runs.len() == finished.len() => warn(warning),
            [run] => warn(&format!("run {run}: {warning}")),
            _ => warn(&format!(
                "run {} and {} more: {warning}",
                runs[0],
                runs.len() - 1
            )),
        }
    }
    if runs_by_warning.len() > MOST_WARNINGS_PRINTED {
        warn(&"manifest.json has more warnings");
    }
}

fn summary(plan: &Plan, finished: &[Finished]) -> String {
    let mut text: String = [&plan.study.title, &plan.study.note]
        .into_iter()
        .flatten()
        .map(|line| format!("{line}\n"))
        .collect();
    for (problem, entrants) in rankings(plan, finished) {
        // A column that says the same of every run would be noise.
        let is_told = |column| {
            entrants
                .iter()
                .any(|entrant| entrant.mean(column).is_some_and(|mean| mean > 0.0))
        };
        let counts = ["killed", "rejected", "cancelled", "peak_pool_load"]
            .into_iter()
            .filter(|&column| is_told(column));
        let always = [
            "makespan_s",
            "throughput_jobs_per_s",
            "utilization",
            "mean_wait_s",
            "completed",
        ];
        let columns: Vec<&str> = always.into_iter().chain(counts).collect();
        let headings = columns
            .iter()
            .map(|column| column.trim_start_matches("throughput_"));
        let mut table = Table::new(["rank", "shape"].into_iter().chain(headings));
        for (index, entrant) in entrants.iter().enumerate().take(MOST_ROWS_PRINTED) {
            let cells = columns.iter().map(|column| cell(entrant, column));
            table.row(
                [(index + 1).to_string(), entrant.label.clone()]
                    .into_iter()
                    .chain(cells),
            );
        }
        let heading = if problem.is_empty() {
            problem
        } else {
            format!("{problem}:\n")
        };
        text += &format!(
            "{}{heading}{table}",
            if text.is_empty() { "" } else { "\n" }
        );
    }
    text + "\n"
}

fn cell(entrant: &Entrant, column: &str) -> String {
    match (entrant.mean(column), column) {
        (None, _) => String::new(),
        (Some(part), "utilization" | "peak_pool_load") => format!("{:.1}%", 100.0 * part),
        (Some(small), _) if small > 0.0 && small < 0.1 => format!("{small:.5}"),
        (Some(value), _) if column.ends_with("_s") => format!("{value:.2}"),
        (Some(count), _) => format!("{count:.0}"),
    }
}
