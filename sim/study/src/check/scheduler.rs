//! Gates a `resource-query` compatible program, against a baseline or against another program.

use std::collections::BTreeMap;

use hiersim_base::time::Time;

use super::{
    Reference,
    baseline::{Baseline, SavedCase},
    case::{Measures, PEAK_MEMORY},
    comparison::{CaseReport, Comparison, Finding, Verdict},
    judge::{Criteria, Timed, Timings, judge, judge_wall_times},
    matching::scripts,
    schedule::Schedule,
    timing,
};
use crate::{
    Control, Error,
    external::{Program, ProgramFailure, Script, Transcript},
};

/// The outer error ends the check, and the inner one fails a case.
type Attempt<T> = Result<Result<T, ProgramFailure>, Error>;

/// With `repeats`, it holds wall times. If the program breaks down in any case there is no baseline.
pub(super) fn record_scheduler(
    program: &Program,
    repeats: Option<usize>,
    control: &Control,
) -> Result<Baseline, Error> {
    let (mut cases, mut failures, scripts) = (Vec::new(), Vec::new(), scripts());
    let mut sound = Vec::new();
    for (name, script) in &scripts {
        match saved_case(program, name, script, control)? {
            Ok(case) => {
                cases.push(case);
                sound.push(script);
            }
            Err(failure) => failures.push(format!("{name}: {failure}")),
        }
        control.report((cases.len() + failures.len()) as f64, Some(scripts.len()));
    }
    let samples = in_rounds(&sound, repeats.unwrap_or(0), |script| {
        relative_time(program, script, control)
    })?;
    for (case, times) in cases.iter_mut().zip(samples) {
        match times {
            Ok(times) => case.relative_times = times,
            Err(failure) => failures.push(format!("{}: {failure}", case.name)),
        }
    }
    if !failures.is_empty() {
        return Err(Error::CasesFailed(failures));
    }
    Ok(Baseline::of_scheduler(
        &program.name,
        cases,
        repeats.is_some(),
    ))
}

pub(super) fn compare_scheduler(
    program: &Program,
    reference: Reference,
    criteria: &Criteria,
    repeats: Option<usize>,
    control: &Control,
) -> Result<Comparison, Error> {
    let (scripts, mut reports, mut to_time) = (scripts(), Vec::new(), BTreeMap::new());
    for (name, script) in &scripts {
        let saved = match reference {
            Reference::Baseline(baseline) => Ok(baseline
                .cases
                .iter()
                .find(|case| case.name == *name)
                .cloned()),
            Reference::Program(other) => saved_case(other, name, script, control)?.map(Some),
        };
        let findings = match (saved, run(program, script, control)?.map(observe)) {
            (_, Err(failure)) | (Err(failure), _) => {
                vec![Finding::of_case(Verdict::Regressed, &failure)]
            }
            (Ok(None), _) => vec![Finding::of_new_case()],
            (Ok(Some(saved)), Ok((measures, schedule))) => {
                let findings = judge(&saved, measures, &schedule, criteria);
                to_time.insert(reports.len(), saved.relative_times);
                findings
            }
        };
        reports.push(CaseReport {
            name: name.clone(),
            findings,
        });
        control.report(reports.len() as f64, Some(scripts.len()));
    }
    let mut differences = Vec::new();
    if let Reference::Baseline(baseline) = reference {
        let is_lost = |case: &&SavedCase| scripts.iter().all(|(name, _)| *name != case.name);
        reports.extend(
            baseline
                .cases
                .iter()
                .filter(is_lost)
                .map(|case| CaseReport::of_lost(&case.name)),
        );
        let build = timing::build();
        let builds = (
            baseline.timed_with.as_ref().filter(|_| repeats.is_some()),
            &build,
        );
        for (what, (before, after)) in [
            (
                "the scheduler",
                (baseline.scheduler.as_ref(), &program.name),
            ),
            ("the timing hiersim", builds),
        ] {
            let before = before.filter(|&before| before != after);
            differences
                .extend(before.map(|before| format!("{what} was {before}, and is now {after}")));
        }
    }
    if let Some(repeats) = repeats {
        let sample = |cases: &[usize]| -> Result<Vec<Timings>, Error> {
            let scripts: Vec<&Script> = cases.iter().map(|&case| &scripts[case].1).collect();
            let Reference::Program(other) = reference else {
                let times = in_rounds(&scripts, repeats, |script| {
                    relative_time(program, script, control)
                })?;
                let with_saved =
                    |(times, case): (Result<_, _>, _)| Ok((to_time[case].clone(), times?));
                return Ok(times.into_iter().zip(cases).map(with_saved).collect());
            };
            // The two run in turn, so that both meet the same host.
            let pairs = in_rounds(&scripts, repeats, |script| {
                let (before, after) =
                    (run(other, script, control)?, run(program, script, control)?);
                Ok(before.and_then(|before| Ok((before.seconds, after?.seconds))))
            })?;
            Ok(pairs
                .into_iter()
                .map(|pairs| Ok(pairs?.into_iter().unzip()))
                .collect())
        };
        let timed = match reference {
            Reference::Baseline(_) => Timed::AgainstReference,
            Reference::Program(_) => Timed::InTurn,
        };
        judge_wall_times(
            timed,
            to_time.keys().copied().collect(),
            criteria,
            &mut reports,
            sample,
        )?;
    }
    let subject = match reference {
        Reference::Baseline(_) => program.name.clone(),
        Reference::Program(other) => format!("{} against {}", program.name, other.name),
    };
    Ok(Comparison {
        subject,
        differences,
        cases: reports,
        warnings: Vec::new(),
    })
}

fn run(program: &Program, script: &Script, control: &Control) -> Attempt<Transcript> {
    let transcript = program.run(script, false, &control.cancellation)?;
    Ok(transcript.map_err(|failure| format!("{} {failure}", program.name)))
}

fn saved_case(
    program: &Program,
    name: &str,
    script: &Script,
    control: &Control,
) -> Attempt<SavedCase> {
    let settings = [
        ("machine", script.machine),
        ("match_policy", script.match_policy),
    ];
    Ok(run(program, script, control)?
        .map(observe)
        .map(|(measures, schedule)| SavedCase {
            name: name.to_owned(),
            settings: settings
                .map(|(key, value)| (key.to_owned(), value.to_owned()))
                .into(),
            measures,
            schedule: schedule.fingerprint(),
            relative_times: Vec::new(),
        }))
}

fn observe(transcript: Transcript) -> (Measures, Schedule) {
    let mut schedule = Schedule::default();
    for (job, mut answer) in (1..).zip(transcript.answers) {
        answer.vertices.reverse();
        let vertices = answer.vertices.join(" ");
        let fate = match answer.start.as_deref() {
            None => "gets nothing".to_owned(),
            Some("Now") => format!("is allocated {vertices}"),
            Some(start) => format!("is reserved at {start} s on {vertices}"),
        };
        schedule.push(Time::ZERO, job, fate);
    }
    let megabytes = (transcript.peak_memory_bytes as f64 / 1e5).round() / 10.0;
    ([(PEAK_MEMORY.to_owned(), megabytes)].into(), schedule)
}

fn relative_time(program: &Program, script: &Script, control: &Control) -> Attempt<f64> {
    let (transcript, reference_s) = timing::between_references(|| run(program, script, control));
    Ok(transcript?.map(|transcript| (transcript.seconds / reference_s * 1e4).round() / 1e4))
}

/// Each round visits every script, so that a slow stretch of the host touches few samples of any.
/// A script is dropped at its first failure.
fn in_rounds<T>(
    scripts: &[&Script],
    rounds: usize,
    sample: impl Fn(&Script) -> Attempt<T>,
) -> Result<Vec<Result<Vec<T>, ProgramFailure>>, Error> {
    let mut all: Vec<_> = scripts.iter().map(|_| Ok(Vec::new())).collect();
    for _ in 0..rounds {
        for (script, samples) in scripts.iter().zip(&mut all) {
            if let Ok(so_far) = samples {
                match sample(script)? {
                    Ok(next) => so_far.push(next),
                    Err(failure) => *samples = Err(failure),
                }
            }
        }
    }
    Ok(all)
}
