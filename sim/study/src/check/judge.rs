//! Decides whether a case's schedule, measures and wall time have regressed.

use super::{
    baseline::SavedCase,
    case::{MAKESPAN, Measures, PEAK_MEMORY},
    comparison::{CaseReport, Finding, Verdict},
    schedule::Schedule,
};
use crate::{Error, analysis::shift::Shift, external::ProgramFailure};

/// The peak memory of a small process moves by less than this with the pages that happen to be cached.
const MEMORY_NOISE_MB: f64 = 1.0;
/// A slowdown must show in this many separate sets of timings. Noise seldom lasts through all.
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
    /// How far vertices visited, planner operations and events may each rise.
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
    let fingerprint = schedule.fingerprint();
    let (verdict, remark) = match fingerprint.sha256 == saved.schedule.sha256 {
        true => (Verdict::Same, String::new()),
        false if criteria.allows_schedule_changes => (
            Verdict::Tolerated,
            schedule.first_difference(&saved.schedule),
        ),
        false => (
            Verdict::Regressed,
            schedule.first_difference(&saved.schedule),
        ),
    };
    let abridged = |hash: &str| hash.chars().take(8).collect();
    let mut findings = vec![Finding {
        measure: "schedule".to_owned(),
        before: abridged(&saved.schedule.sha256),
        after: abridged(&fingerprint.sha256),
        change: String::new(),
        verdict,
        remark,
    }];
    for (measure, after) in measures {
        let Some(&before) = saved.measures.get(&measure) else {
            continue;
        };
        let verdict = match &*measure {
            MAKESPAN => verdict_on(before, after, criteria.makespan_tolerance),
            PEAK_MEMORY if (after - before).abs() <= MEMORY_NOISE_MB => Verdict::Same,
            PEAK_MEMORY => verdict_on(before, after, criteria.memory_tolerance),
            _ => verdict_on(before, after, criteria.work_tolerance),
        };
        findings.push(Finding::of_numbers(measure, before, after, verdict));
    }
    findings
}

fn verdict_on(before: f64, after: f64, tolerance: f64) -> Verdict {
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
    /// Both sides are seconds, of two programs that ran in turn.
    InTurn,
}

/// A case's samples before and after the change, unless a program broke down while it was timed.
pub(super) type Timings = Result<(Vec<f64>, Vec<f64>), ProgramFailure>;

/// `sample` times the cases with the given indices into `reports`. Cases that seem slower are
/// timed again, and each is reported by its last set of timings.
pub(super) fn judge_wall_times(
    timed: Timed,
    mut suspects: Vec<usize>,
    criteria: &Criteria,
    reports: &mut [CaseReport],
    sample: impl Fn(&[usize]) -> Result<Vec<Timings>, Error>,
) -> Result<(), Error> {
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
            let shift = Shift::between(&before, &after, criteria.wall_tolerance);
            let is_decisive = timed == Timed::InTurn && shift.p_slower < DECISIVE_P;
            let verdict = match (shift.is_slower(), shift.is_faster()) {
                (true, _) if attempt < TIMING_ATTEMPTS && !is_decisive => {
                    suspects.push(case);
                    continue;
                }
                (true, _) => Verdict::Regressed,
                (false, true) => Verdict::Improved,
                (false, false) => Verdict::Tolerated,
            };
            let measure = match timed {
                Timed::AgainstReference => "relative_wall_time",
                Timed::InTurn => "wall_time_s",
            };
            let mut finding =
                Finding::of_numbers(measure.to_owned(), shift.before, shift.after, verdict);
            if verdict == Verdict::Regressed {
                finding.remark = format!(
                    "over {}% slower in {attempt} of {attempt} sets of {} repeats (p = {:.1e})",
                    (criteria.wall_tolerance * 1e4).round() / 100.0,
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
}
