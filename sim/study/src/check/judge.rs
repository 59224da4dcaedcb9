//! Decides whether a case's schedule, measures and wall time have regressed.

use std::collections::BTreeMap;

use super::{
    baseline::SavedCase,
    case::{MAKESPAN, Measures},
    comparison::{CaseReport, Finding, Verdict},
    schedule::Schedule,
};
use crate::{Error, analysis::shift::Shift, external::ProgramFailure};

/// A program's time over the reference workload's drifts with the host's load, which its baseline met
/// only once. So against a baseline it must be at least this much slower, or this much faster.
const DRIFT: [f64; 2] = [0.25, 0.5];
/// A change of speed must show in this many separate sets of timings. Noise seldom lasts through all.
const TIMING_ATTEMPTS: usize = 3;
/// Of timings taken in turn, one set decides if it is this unlikely: the host slows both sides alike.
const DECISIVE_P: f64 = 1e-4;
/// A change this small is the rounding of a number on its way through the file.
const ROUNDING: f64 = 1e-12;

/// What counts as a regression. Tolerances are fractions of the baseline's value.
#[derive(Clone, Copy, Debug)]
pub struct Criteria {
    /// Whether a changed schedule is only reported.
    pub allows_schedule_changes: bool,
    /// How far a makespan may rise.
    pub makespan_tolerance: f64,
    /// How far vertices visited, planner operations, events and instructions may each rise.
    pub work_tolerance: f64,
    /// How far wall time may rise.
    pub wall_tolerance: f64,
    /// How far another program's peak memory may rise.
    pub memory_tolerance: f64,
}

impl Default for Criteria {
    fn default() -> Criteria {
        Criteria {
            allows_schedule_changes: false,
            makespan_tolerance: 0.01,
            work_tolerance: 0.02,
            wall_tolerance: 0.1,
            memory_tolerance: 0.1,
        }
    }
}

pub(super) fn judge(
    saved: &SavedCase,
    measures: Measures,
    schedule: &Schedule,
    criteria: &Criteria,
) -> Vec<Finding> {
    let mut findings = vec![judge_schedule(saved, schedule, criteria)];
    for (measure, after) in measures {
        let Some(&before) = saved.measures.get(&measure) else {
            continue;
        };
        let verdict = match &*measure {
            MAKESPAN => verdict_on(before, after, criteria.makespan_tolerance),
            _ => verdict_on(before, after, criteria.work_tolerance),
        };
        findings.push(Finding::of_numbers(measure, before, after, verdict));
    }
    findings
}

pub(super) fn judge_schedule(
    saved: &SavedCase,
    schedule: &Schedule,
    criteria: &Criteria,
) -> Finding {
    let (before, after) = (&saved.schedule.sha256, &schedule.fingerprint().sha256);
    let abridged = |hash: &str| hash.chars().take(8).collect();
    let mut finding = Finding {
        measure: "schedule".to_owned(),
        before: abridged(before),
        after: abridged(after),
        ..Finding::of_case(Verdict::Same, "")
    };
    if before != after {
        finding.verdict = if criteria.allows_schedule_changes {
            Verdict::Tolerated
        } else {
            Verdict::Regressed
        };
        (finding.remark, finding.details) = (schedule.first_change(&saved.placements))
            .unwrap_or_else(|| (schedule.first_difference(&saved.schedule), Vec::new()));
    }
    finding
}

pub(super) fn verdict_on(before: f64, after: f64, tolerance: f64) -> Verdict {
    let rise = after - before;
    if rise.abs() <= before * ROUNDING {
        Verdict::Same
    } else if rise < 0.0 {
        Verdict::Improved
    } else if rise <= before * (tolerance + ROUNDING) {
        Verdict::Tolerated
    } else {
        Verdict::Regressed
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Timed {
    /// Both sides are multiples of the reference workload's time, and one is from a baseline.
    AgainstReference,
    /// The same, of whole processes.
    ProgramAgainstReference,
    /// Both sides are seconds, of two programs that ran in turn.
    InTurn,
}

/// A case's samples before and after the change, unless a program broke down while it was timed.
pub(super) type Timings = Result<(Vec<f64>, Vec<f64>), ProgramFailure>;

/// `sample` times the cases with the given indices into `reports`. Cases that seem slower or faster
/// are timed again, and each is reported by its last set of timings.
pub(super) fn judge_wall_times(
    timed: Timed,
    mut suspects: Vec<usize>,
    criteria: &Criteria,
    reports: &mut [CaseReport],
    sample: impl Fn(&[usize]) -> Result<Vec<Timings>, Error>,
) -> Result<(), Error> {
    let [slower_by, faster_by] = match timed {
        Timed::ProgramAgainstReference => DRIFT.map(|drift| drift.max(criteria.wall_tolerance)),
        _ => [criteria.wall_tolerance; 2],
    };
    let mut first_verdicts = BTreeMap::new();
    for attempt in 1..=TIMING_ATTEMPTS {
        if suspects.is_empty() {
            break;
        }
        let samples = sample(&suspects)?;
        for (case, timings) in std::mem::take(&mut suspects).into_iter().zip(samples) {
            let (before, after) = match timings {
                Ok(samples) => samples,
                Err(failure) => {
                    reports[case]
                        .findings
                        .push(Finding::of_case(Verdict::Regressed, &failure));
                    continue;
                }
            };
            let shift = Shift::between(&before, &after, slower_by);
            let verdict = if shift.is_slower() {
                Verdict::Regressed
            } else if Shift::between(&before, &after, faster_by).is_faster() {
                Verdict::Improved
            } else {
                Verdict::Tolerated
            };
            let agrees = *first_verdicts.entry(case).or_insert(verdict) == verdict;
            let verdict = if agrees { verdict } else { Verdict::Tolerated };
            let is_decisive = timed == Timed::InTurn && shift.p_slower < DECISIVE_P;
            if verdict != Verdict::Tolerated && attempt < TIMING_ATTEMPTS && !is_decisive {
                suspects.push(case);
                continue;
            }
            let measure = match timed {
                Timed::InTurn => "wall_time_s",
                _ => "relative_wall_time",
            };
            let mut finding =
                Finding::of_numbers(measure.to_owned(), shift.before, shift.after, verdict);
            if verdict == Verdict::Regressed {
                finding.remark = format!(
                    "over {}% slower in {attempt} of {attempt} sets of {} repeats (p = {:.1e})",
                    (slower_by * 1e4).round() / 100.0,
                    after.len(),
                    shift.p_slower
                );
            }
            reports[case].findings.push(finding);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_rise_beyond_the_tolerance_regresses() {
        let verdicts = [100.0, 50.0, 102.0, 103.0].map(|after| verdict_on(100.0, after, 0.02));
        let (same, improved) = (Verdict::Same, Verdict::Improved);
        assert_eq!(
            verdicts,
            [same, improved, Verdict::Tolerated, Verdict::Regressed]
        );
        assert_eq!(verdict_on(0.0, 0.0, 0.02), Verdict::Same);
        assert_eq!(verdict_on(0.0, 1.0, 0.02), Verdict::Regressed);
    }

    /// Of a case whose sets of timings are these multiples of the baseline's.
    fn verdict_on_sets(timed: Timed, factors: [f64; 3]) -> Verdict {
        let times = |factor: f64| Vec::from_iter((100..112).map(|time| f64::from(time) * factor));
        let factors = std::cell::RefCell::new(factors.into_iter());
        let sample = |_: &[usize]| {
            Ok(vec![Ok((
                times(1.0),
                times(factors.borrow_mut().next().unwrap()),
            ))])
        };
        let mut reports = [CaseReport {
            name: String::new(),
            findings: Vec::new(),
        }];
        judge_wall_times(timed, vec![0], &Criteria::default(), &mut reports, sample).unwrap();
        reports[0].verdict()
    }

    #[test]
    fn a_change_of_speed_must_last_and_be_beyond_drift() {
        let own = |factors| verdict_on_sets(Timed::AgainstReference, factors);
        assert_eq!(own([1.2; 3]), Verdict::Regressed);
        assert_eq!(own([0.7; 3]), Verdict::Improved);
        for noise in [[0.7, 0.7, 1.0], [1.2, 1.0, 1.2], [0.7, 1.2, 1.2]] {
            assert_eq!(own(noise), Verdict::Tolerated, "{noise:?}");
        }
        let program = |factor| verdict_on_sets(Timed::ProgramAgainstReference, [factor; 3]);
        let (noise, loss, gain) = (Verdict::Tolerated, Verdict::Regressed, Verdict::Improved);
        assert_eq!(
            [0.7, 1.2, 1.5, 0.5].map(program),
            [noise, noise, loss, gain]
        );
    }
}
