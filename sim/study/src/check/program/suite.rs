//! Decides which cases another program gets: the built-in ones, or its user's jobs and commands.

use std::collections::{BTreeMap, BTreeSet};

use hiersim_base::input::{InputError, Inputs, Source};
use hiersim_engine::{
    settings::{Key, Setting},
    workload::MachineSize,
};
use hiersim_resource::jobspec::write::JobspecWriter;

use super::{backlog::Backlog, built_in, case::ProgramCase, commands::add_commands};
use crate::{
    check::{Baseline, Subject},
    external::Script,
    migrate::retired_case,
    sweep::{InputNote, Plan, Run},
};

/// Without `njobs`. A whole log would take Fluxion hours.
const DEFAULT_JOBS: usize = 1000;
/// A baseline holds a line for each.
const MOST_JOBS: usize = 100_000;
/// The cores that a workload's live jobs ask for, over the machine's. So a fifth of them wait.
const BACKLOG: f64 = 1.25;
/// A job of whole nodes prints every core.
const MOST_OUTPUT_MIB: u64 = 2048;

const MATCHER_SETTINGS: [Setting; 5] = [
    Setting::Machine,
    Setting::Nodes,
    Setting::MatchPolicy,
    Setting::MatchSubsystems,
    Setting::PruneFilters,
];

#[derive(Default)]
pub(crate) struct ProgramSuite {
    pub(super) subject: Subject,
    pub(super) cases: Vec<ProgramCase>,
    /// The SHA-256 of each file that is read.
    pub(super) inputs: BTreeMap<String, String>,
    /// The same files, which no output may replace.
    pub(crate) read: Inputs,
    pub(crate) input_notes: Vec<InputNote>,
}

fn shapes_jobs(setting: Setting) -> bool {
    let others = [
        Setting::Workload,
        Setting::Columns,
        Setting::Order,
        Setting::Seed,
    ];
    setting.changes_jobs() || others.contains(&setting)
}

fn applies(key: &Key) -> bool {
    matches!(key, &Key::Setting(it) if shapes_jobs(it) || MATCHER_SETTINGS.contains(&it))
}

impl ProgramSuite {
    /// With a baseline, these are its cases, amended by `asked`.
    pub(crate) fn new(
        asked: Subject,
        baseline: Option<&Baseline>,
    ) -> Result<ProgramSuite, InputError> {
        if let Some(key) = asked.flagged().find(|key| !applies(key)) {
            return Err(InputError::new(
                format!(
                    "`{key}` is a setting of a simulation, and another program only matches jobs"
                ),
                "give only the machine, the workload and the matcher's settings",
            ));
        }
        let mut suite = ProgramSuite::default();
        match baseline {
            Some(baseline) if baseline.subject != Subject::default() => {
                suite.add_own(asked.over(&baseline.subject))?;
            }
            Some(baseline) if asked != Subject::default() => {
                let remedy = "leave out the study, the settings and --commands, or save a baseline with them";
                return Err(baseline.refusal("the baseline is of the built-in cases", remedy));
            }
            Some(baseline) => {
                let names = || baseline.cases.iter().map(|case| &*case.name);
                suite.cases = built_in::cases(|name| names().any(|saved| saved == name))?;
                for name in names() {
                    suite.cases.extend(retired_case(name)?);
                }
            }
            None if asked == Subject::default() => suite.cases = built_in::cases(|_| true)?,
            None => suite.add_own(asked)?,
        }
        Ok(suite)
    }

    /// Runs that differ only in how they would be simulated make one case.
    fn add_own(&mut self, subject: Subject) -> Result<(), InputError> {
        let mut study = subject.load_study()?;
        let is_used = |key: &Key| applies(key) || *key == Key::Case;
        let unused = study.axes.keys().filter(|key| !is_used(key));
        let unused = Vec::from_iter(unused.map(Key::to_string)).join(", ");
        study.axes.retain(|key, _| is_used(key));
        let plan = subject.plan(study, |_| true)?;
        self.input_notes = plan.input_notes();
        let all = Setting::ALL.iter().copied();
        let keys = Vec::from_iter(all.filter(|&it| applies(&it.into())));
        if !unused.is_empty() {
            self.warn(format!(
                "another program only matches jobs, so it is not given the study's {unused}"
            ));
        }
        let has_jobs = subject.commands.is_empty()
            || keys.iter().any(|&it| shapes_jobs(it) && plan.study.has(it));
        let runs = distinct_runs(&plan, &keys)?;
        if has_jobs {
            for (marks, run) in &runs {
                let mut case = own_case(format!("jobs{marks}"), run, &keys)?;
                self.add_jobs(&mut case, run)?;
                self.cases.push(case);
            }
        }
        let mut sources = Vec::from_iter(plan.sources.values().cloned());
        for path in &subject.commands {
            let source = Source::File(path.as_str().into());
            for (marks, run) in distinct_runs(&plan, &MATCHER_SETTINGS)? {
                let mut case = own_case(format!("{path}{marks}"), &run, &MATCHER_SETTINGS)?;
                sources.extend(add_commands(&source, &mut case.script)?);
                self.cases.push(case);
            }
            sources.push(source);
        }
        self.read.merge(&plan.inputs);
        for source in sources
            .into_iter()
            .filter(|it| matches!(it, Source::File(_)))
        {
            self.inputs.insert(source.name(), source.sha256()?);
            self.read.add(source);
        }
        self.subject = subject;
        Ok(())
    }

    fn add_jobs(&mut self, case: &mut ProgramCase, run: &Run) -> Result<(), InputError> {
        let (simulation, name) = (&run.simulation, &case.name);
        let size = MachineSize::of(simulation.machine.whole());
        let cores = simulation.machine.total("core");
        let writer = JobspecWriter::new(&simulation.machine)?;
        let most = match run.settings.get(Setting::Njobs) {
            "" => DEFAULT_JOBS,
            _ => MOST_JOBS,
        };
        let mut backlog = Backlog::new(&mut case.script, cores as f64 * BACKLOG);
        let (mut seen, mut too_large) = (0, 0);
        let workload = &simulation.workload;
        workload.each_request(&size, simulation.seed, |jobspec, duration, cores| {
            seen += 1;
            // Fluxion plans in whole seconds, and takes 0 to mean for ever.
            let seconds = duration.as_secs_f64().ceil().max(1.0) as u64;
            match writer.write(jobspec, seconds) {
                _ if seen > most => return false,
                Some(text) => backlog.submit(&text, cores.max(1.0)),
                None => too_large += 1,
            }
            true
        })?;
        if seen > MOST_JOBS {
            let problem =
                format!("a case for another program is over the limit of {MOST_JOBS} jobs");
            return Err(InputError::new(problem, "lower --njobs"));
        } else if case.script.answers == 0 {
            let problem = format!("no job of `{}` fits the machine", workload.name());
            return Err(InputError::new(
                problem,
                "give the --machine that it is meant for",
            ));
        }
        if seen > most {
            self.warn(format!(
                "the case `{name}` has only the first {most} jobs; --njobs sets how many"
            ));
        }
        if too_large > 0 {
            self.warn(format!(
                "the case `{name}` leaves out those that ask for more than the machine has: {too_large}"
            ));
        }
        Ok(())
    }

    fn warn(&mut self, text: String) {
        self.input_notes.push(InputNote::Warning(text));
    }
}

/// The first run with each combination of values for `keys`, and the words that tell it from the others.
fn distinct_runs(plan: &Plan, keys: &[Setting]) -> Result<Vec<(String, Run)>, InputError> {
    let (mut seen, mut runs) = (BTreeSet::new(), Vec::new());
    for index in 0..plan.len() {
        let run = plan.run(index)?;
        let values = keys.iter().map(|&key| run.settings.get(key).to_owned());
        if seen.insert(Vec::from_iter(values)) {
            runs.push(run);
        }
    }
    let varies = |key: &Setting| {
        (runs.iter()).any(|run| run.settings.get(*key) != runs[0].settings.get(*key))
    };
    let varied = Vec::from_iter(keys.iter().copied().filter(varies));
    let marks = |run: &Run| {
        String::from_iter(
            varied
                .iter()
                .map(|&key| format!(" {key}={}", run.settings.get(key))),
        )
    };
    Ok(runs.into_iter().map(|run| (marks(&run), run)).collect())
}

fn own_case(name: String, run: &Run, keys: &[Setting]) -> Result<ProgramCase, InputError> {
    let value = |key| run.settings.get(key);
    let of_root = value(Setting::MatchPolicy).split(':').next().unwrap_or("");
    let mut start = Script::on(&run.simulation.machine, of_root)?;
    start.match_subsystems = value(Setting::MatchSubsystems).to_owned();
    let filters = Some(value(Setting::PruneFilters).to_owned());
    start.prune_filters = filters.filter(|filters| filters != Setting::PruneFilters.default());
    start.most_output_mib = MOST_OUTPUT_MIB;
    let given = keys.iter().filter(|&&key| value(key) != key.default());
    Ok(ProgramCase {
        settings: given
            .map(|&key| (key.to_string(), value(key).to_owned()))
            .collect(),
        ..ProgramCase::new(name, start)
    })
}
