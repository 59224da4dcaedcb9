//! Gates a `resource-query` compatible program, against a baseline or against another program.

/// The value of an [`Attempt`]. It returns either kind of failure from the function.
macro_rules! attempt {
    ($attempt:expr) => {
        match $attempt? {
            Ok(value) => value,
            Err(failure) => return Ok(Err(failure)),
        }
    };
}

mod backlog;
mod built_in;
mod case;
mod commands;
mod suite;
mod verdict;
mod wall_time;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use case::ProgramCase;
use case::{FILES, INSTRUCTIONS, Observation, PEAK_MEMORY};
pub(super) use suite::ProgramSuite;

use super::{
    Reference,
    baseline::{Baseline, SavedCase},
    case::VISITS,
    compare::{changed_inputs, changed_settings},
    comparison::{CaseReport, Comparison, Finding, Reproducer, Verdict},
    judge::{Criteria, Timed, Timings, judge_schedule, judge_wall_times},
    timing,
};
use crate::{
    Control, Error,
    external::{Attempt, Program, valgrind_version},
};

/// No scheduler reads a command and answers it in fewer.
const FEWEST_INSTRUCTIONS_PER_ANSWER: f64 = 200.0;

/// A program, its cases, and what is measured besides its own counts and its memory.
pub(super) struct Gate<'a> {
    pub(super) program: &'a Program,
    pub(super) suite: &'a ProgramSuite,
    pub(super) counts_instructions: bool,
    /// `None` unless wall time is measured.
    pub(super) repeats: Option<usize>,
    pub(super) control: &'a Control<'a>,
}

/// A case before and after the change, and its findings.
struct Judged {
    saved: SavedCase,
    now: SavedCase,
    findings: Vec<Finding>,
}

impl Gate<'_> {
    /// If the program breaks down in any case there is no baseline.
    pub(super) fn record(&self) -> Result<Baseline, Error> {
        let (all, mut failures) = (&self.suite.cases, Vec::new());
        let mut baseline = Baseline::new(&self.suite.subject, &self.suite.inputs);
        baseline.scheduler = Some(self.program.name.clone());
        baseline.counted_with = self.valgrind()?;
        let mut warnings = BTreeSet::new();
        for (case, done) in all.iter().zip(1..) {
            match self.observe(self.program, case, &mut warnings)? {
                Ok(observed) => baseline.cases.push(observed.case),
                Err(failure) => failures.push(format!("{}: {failure}", case.name)),
            }
            self.control.report(f64::from(done), Some(all.len()));
        }
        if let Some(repeats) = self.repeats.filter(|_| failures.is_empty()) {
            let timed = Vec::from_iter((0..all.len()).filter(|&index| all[index].is_timed));
            for (&index, times) in timed.iter().zip(self.relative_times(&timed, repeats)?) {
                match times {
                    Ok(times) => baseline.cases[index].relative_times = times,
                    Err(failure) => failures.push(format!("{}: {failure}", all[index].name)),
                }
            }
            baseline.timed_with = Some(timing::build());
        }
        if !failures.is_empty() {
            return Err(Error::CasesFailed(failures));
        }
        baseline.warnings.extend(warnings);
        Ok(baseline)
    }

    pub(super) fn compare(
        &self,
        reference: Reference,
        criteria: &Criteria,
    ) -> Result<Comparison, Error> {
        let (all, valgrind) = (&self.suite.cases, self.valgrind()?);
        let (mut reports, mut warnings) = (Vec::new(), BTreeSet::new());
        let mut pairs: BTreeMap<&str, (SavedCase, SavedCase)> = BTreeMap::new();
        for case in all {
            let findings = match self.judge(case, reference, criteria, &mut warnings)? {
                Err(failure) => vec![Finding::of_case(Verdict::Regressed, &failure)],
                Ok(None) => vec![Finding::of_new_case()],
                Ok(Some(Judged {
                    saved,
                    now,
                    mut findings,
                })) => {
                    let smaller = case.smaller.as_deref().and_then(|name| pairs.get(name));
                    if let Some(small) = smaller.filter(|_| !self.program.is_own) {
                        findings.extend(verdict::COUNTS.iter().filter_map(|measure| {
                            verdict::judge_growth(
                                measure,
                                [&small.0, &saved],
                                [&small.1, &now],
                                criteria,
                            )
                        }));
                    }
                    pairs.insert(&case.name, (saved, now));
                    findings
                }
            };
            let name = case.name.clone();
            reports.push(CaseReport { name, findings });
            self.control.report(reports.len() as f64, Some(all.len()));
        }
        if let Some(repeats) = self.repeats {
            let saved = |index: usize| pairs.get(&*all[index].name).map(|(saved, _)| saved);
            self.judge_wall_times(reference, repeats, saved, criteria, &mut reports)?;
        }
        let reproducers = self.reproducers(&reports);
        let (mut subject, mut differences) = (self.program.name.clone(), Vec::new());
        match reference {
            Reference::Program(other) => subject += &format!(" against {}", other.name),
            Reference::Baseline(baseline) => {
                let is_lost = |saved: &&SavedCase| all.iter().all(|case| case.name != saved.name);
                let lost = baseline.cases.iter().filter(is_lost);
                reports.extend(lost.map(|case| CaseReport::of_lost(&case.name)));
                differences = self.differences(baseline, valgrind, pairs.values());
                if baseline.counted_with.is_some() && !self.counts_instructions {
                    warnings.insert(
                        "the baseline's instructions are compared only with --instructions"
                            .to_owned(),
                    );
                }
            }
        }
        Ok(Comparison {
            subject,
            differences,
            cases: reports,
            warnings: warnings.into_iter().collect(),
            reproducers,
        })
    }

    fn valgrind(&self) -> Result<Option<String>, Error> {
        Ok(self
            .counts_instructions
            .then(valgrind_version)
            .transpose()?)
    }

    /// It warns of what would let a regression pass unseen.
    fn observe(
        &self,
        program: &Program,
        case: &ProgramCase,
        warnings: &mut BTreeSet<String>,
    ) -> Attempt<Observation> {
        let cancellation = &self.control.cancellation;
        let observed = attempt!(case.observe(program, self.counts_instructions, cancellation));
        let (name, measures) = (&program.name, &observed.case.measures);
        let matches = observed.placed + observed.unplaced;
        if matches > 0 && !measures.contains_key(VISITS) {
            warnings.insert(format!(
                "{name} prints no counts of visits under -e, so they are not gated"
            ));
        }
        if !measures.contains_key(PEAK_MEMORY) {
            warnings.insert(format!(
                "the memory of {name} is gated only with `Program::metered_by`"
            ));
        }
        if observed.unplaced > observed.placed {
            warnings.insert(format!(
                "{}: {} of {matches} matches of {name} got nothing; check that the jobs suit the machine",
                case.name, observed.unplaced
            ));
        }
        let fewest = FEWEST_INSTRUCTIONS_PER_ANSWER * case.script.answers as f64;
        if measures
            .get(INSTRUCTIONS)
            .is_some_and(|&count| count < fewest)
        {
            warnings.insert(format!(
                "valgrind sees next to no work by {name}; the scheduler must be that process or its child"
            ));
        }
        Ok(Ok(observed))
    }

    /// `None` if the baseline lacks the case.
    fn judge(
        &self,
        case: &ProgramCase,
        reference: Reference,
        criteria: &Criteria,
        warnings: &mut BTreeSet<String>,
    ) -> Attempt<Option<Judged>> {
        let observed = attempt!(self.observe(self.program, case, warnings));
        let saved = match reference {
            Reference::Program(other) => attempt!(self.observe(other, case, warnings)).case,
            Reference::Baseline(baseline) => {
                match baseline.cases.iter().find(|saved| saved.name == case.name) {
                    Some(saved) => saved.clone(),
                    None => return Ok(Ok(None)),
                }
            }
        };
        let now = observed.case;
        if now.measures.contains_key(VISITS) && !saved.measures.contains_key(VISITS) {
            warnings.insert(
                "the baseline has no counts of visits; save it again to gate them".to_owned(),
            );
        }
        let mut findings = vec![judge_schedule(&saved, &observed.schedule, criteria)];
        // Our own matcher's visits are of another kind than Fluxion's.
        let is_compared = |measure: &&&str| match **measure {
            INSTRUCTIONS => self.counts_instructions,
            _ => !self.program.is_own,
        };
        let counts = verdict::COUNTS.iter().filter(is_compared);
        findings.extend(counts.filter_map(|it| verdict::judge_count(it, &saved, &now, criteria)));
        let again = || case.peaks(self.program, &self.control.cancellation);
        findings.extend(attempt!(verdict::judge_memory(
            &saved, &now, criteria, again
        )));
        Ok(Ok(Some(Judged {
            saved,
            now,
            findings,
        })))
    }

    fn relative_times(
        &self,
        cases: &[usize],
        repeats: usize,
    ) -> Result<wall_time::Samples<Vec<f64>>, Error> {
        let scripts = Vec::from_iter(cases.iter().map(|&index| &self.suite.cases[index].script));
        wall_time::relative_times(self.program, &scripts, repeats, &self.control.cancellation)
    }

    /// `saved` gives a case that could be compared, by its index.
    fn judge_wall_times<'a>(
        &self,
        reference: Reference,
        repeats: usize,
        saved: impl Fn(usize) -> Option<&'a SavedCase>,
        criteria: &Criteria,
        reports: &mut [CaseReport],
    ) -> Result<(), Error> {
        let all = &self.suite.cases;
        let timed = (0..all.len()).filter(|&index| all[index].is_timed && saved(index).is_some());
        if let Reference::Program(other) = reference {
            let sample = |cases: &[usize]| {
                let scripts = Vec::from_iter(cases.iter().map(|&index| &all[index].script));
                let cancellation = &self.control.cancellation;
                wall_time::times_in_turn([other, self.program], &scripts, repeats, cancellation)
            };
            return judge_wall_times(Timed::InTurn, timed.collect(), criteria, reports, sample);
        }
        let before = |index| {
            saved(index)
                .map(|it| it.relative_times.clone())
                .unwrap_or_default()
        };
        let sample = |cases: &[usize]| -> Result<Vec<Timings>, Error> {
            let times = self.relative_times(cases, repeats)?.into_iter().zip(cases);
            Ok(times
                .map(|(times, &index)| Ok((before(index), times?)))
                .collect())
        };
        let timed = timed.filter(|&index| !before(index).is_empty()).collect();
        judge_wall_times(
            Timed::ProgramAgainstReference,
            timed,
            criteria,
            reports,
            sample,
        )
    }

    /// For each case that failed, and for the smaller one if that is needed to see its growth.
    fn reproducers(&self, reports: &[CaseReport]) -> Vec<Reproducer> {
        let mut names = BTreeSet::new();
        for (case, report) in self.suite.cases.iter().zip(reports) {
            for finding in report.with(Verdict::Regressed) {
                names.insert(&case.name);
                names.extend(
                    case.smaller
                        .iter()
                        .filter(|_| finding.measure.ends_with("_growth")),
                );
            }
        }
        let (mut reproducers, mut folders) = (Vec::new(), BTreeSet::new());
        for case in self
            .suite
            .cases
            .iter()
            .filter(|case| names.contains(&case.name))
        {
            let words = case.name.split(|c: char| !c.is_ascii_alphanumeric());
            let mut folder = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
            folder.truncate(100);
            if folder.is_empty() || !folders.insert(folder.clone()) {
                folder += &format!("_{}", reproducers.len() + 1);
            }
            let files = case
                .script
                .files()
                .map(|(name, text)| (name.to_owned(), text.concat()));
            let command = (
                Reproducer::COMMAND.to_owned(),
                self.program.shell_script(&case.script),
            );
            let files = files.chain([command]).collect();
            reproducers.push(Reproducer { folder, files });
        }
        reproducers
    }

    /// How this run was set up otherwise than the baseline's. None of it fails the gate by itself.
    fn differences<'a>(
        &self,
        baseline: &Baseline,
        valgrind: Option<String>,
        pairs: impl Iterator<Item = &'a (SavedCase, SavedCase)>,
    ) -> Vec<String> {
        let mut lines = Vec::new();
        for (what, before, after) in [
            (
                "the scheduler",
                &baseline.scheduler,
                Some(self.program.name.clone()),
            ),
            (
                "the timing hiersim",
                &baseline.timed_with,
                self.repeats.map(|_| timing::build()),
            ),
            ("valgrind", &baseline.counted_with, valgrind),
        ] {
            if let (Some(before), Some(after)) = (before, after)
                && *before != after
            {
                lines.push(format!("{what} was {before}, and is now {after}"));
            }
        }
        lines.extend(changed_inputs(baseline, &self.suite.inputs));
        let mut changes = BTreeSet::new();
        for (saved, now) in pairs.filter(|(saved, _)| saved.settings.contains_key(FILES)) {
            let of_case = changed_settings(&saved.settings, &now.settings).into_iter();
            changes.extend(of_case.map(|change| {
                if change.starts_with(FILES) {
                    format!("{} has another machine or other commands", now.name)
                } else {
                    change
                }
            }));
        }
        lines.extend(changes);
        lines
    }
}
