//! Runs a suite, and judges each case against its baseline.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::{
    Baseline, Sampler, Suite,
    baseline::SavedCase,
    case::{Case, MAKESPAN},
    publish::{CaseReport, Comparison, Finding, Verdict},
    suite::default_of,
    timing,
};
use crate::{analysis::shift::Shift, input::InputError};

/// A slowdown must show in this many separate sets of timings. Noise seldom lasts through all.
const TIMING_ATTEMPTS: usize = 3;
/// A change this small is the rounding of a number on its way through the file.
const ROUNDING: f64 = 1e-12;

/// What counts as a regression. Tolerances are fractions of the baseline's value.
pub(crate) struct Criteria {
    pub(crate) allows_schedule_changes: bool,
    pub(crate) makespan_tolerance: f64,
    pub(crate) work_tolerance: f64,
    pub(crate) wall_tolerance: f64,
    /// Set if wall time is compared, for which the baseline must have it.
    pub(crate) sampler: Option<Sampler>,
}

pub(crate) fn compare(
    baseline: &Baseline,
    suite: &Suite,
    criteria: &Criteria,
) -> Result<Comparison, InputError> {
    let partners = pair(baseline, suite);
    let (mut reports, mut pairs) = (Vec::new(), Vec::new());
    for (case, partner) in suite.cases.iter().zip(&partners) {
        let findings = match partner.map(|index| &baseline.cases[index]) {
            Some(saved) => {
                pairs.push((reports.len(), saved, case));
                judge(saved, case, criteria)?
            }
            None => vec![Finding::of_case(
                Verdict::Noted,
                "the baseline does not have it",
            )],
        };
        let name = case.name.clone();
        reports.push(CaseReport { name, findings });
    }
    // A case that has gone could hide any regression.
    let paired: BTreeSet<_> = partners.iter().flatten().collect();
    for (_, saved) in (baseline.cases.iter().enumerate()).filter(|(i, _)| !paired.contains(i)) {
        reports.push(CaseReport {
            name: saved.name.clone(),
            findings: vec![Finding::of_case(
                Verdict::Regressed,
                "it was not run this time",
            )],
        });
    }
    let differences = differences(baseline, suite, &pairs, criteria);
    if let Some(sampler) = criteria.sampler {
        judge_wall_times(suite, pairs, sampler, criteria.wall_tolerance, &mut reports)?;
    }
    Ok(Comparison {
        subject: suite.subject.describe(),
        differences,
        cases: reports,
    })
}

/// The index of a case in the suite, which is also that of its report, then the saved case, and today's.
type Pair<'a> = (usize, &'a SavedCase, &'a Case);

/// For each of the suite's cases, the index of the saved one that it is compared with.
fn pair(baseline: &Baseline, suite: &Suite) -> Vec<Option<usize>> {
    let mut unpaired: BTreeMap<&str, VecDeque<usize>> = BTreeMap::new();
    for (index, saved) in baseline.cases.iter().enumerate() {
        unpaired.entry(&saved.name).or_default().push_back(index);
    }
    let by_name = |case: &Case| unpaired.get_mut(&*case.name)?.pop_front();
    let mut partners: Vec<_> = suite.cases.iter().map(by_name).collect();

    // A name holds the settings that vary, so a case whose values changed takes the most alike.
    let mut left: Vec<usize> = unpaired.into_values().flatten().collect();
    left.sort_unstable();
    for (case, partner) in suite.cases.iter().zip(&mut partners) {
        if partner.is_none() {
            let has_same_stem = |&&index: &&usize| {
                baseline.cases[index].name.split(' ').next() == case.name.split(' ').next()
            };
            let distance = |&&index: &&usize| changed_settings(&baseline.cases[index], case).len();
            *partner = left
                .iter()
                .filter(has_same_stem)
                .min_by_key(distance)
                .copied();
            left.retain(|&index| Some(index) != *partner);
        }
    }
    partners
}

fn changed_settings(saved: &SavedCase, case: &Case) -> Vec<String> {
    let keys: BTreeSet<&String> = saved.settings.keys().chain(case.settings.keys()).collect();
    let change = |key: &String| {
        let [before, after] = [&saved.settings, &case.settings].map(|settings| {
            match settings.get(key).map_or(default_of(key), String::as_str) {
                "" => "not set",
                value => value,
            }
        });
        (before != after).then(|| format!("{key} was {before}, and is now {after}"))
    };
    keys.into_iter().filter_map(change).collect()
}

/// How this run was set up otherwise than the baseline's. None of it fails the gate by itself.
fn differences(
    baseline: &Baseline,
    suite: &Suite,
    pairs: &[Pair],
    criteria: &Criteria,
) -> Vec<String> {
    let mut lines = Vec::new();
    let mut note = |what: &str, before: &str, after: &str| {
        if before != after {
            lines.push(format!("{what} was {before}, and is now {after}"));
        }
    };
    note("hiersim", &baseline.tool_version, env!("CARGO_PKG_VERSION"));
    note(
        "the subject",
        &baseline.subject.describe(),
        &suite.subject.describe(),
    );
    if let (Some(build), Some(_)) = (&baseline.timed_with, criteria.sampler) {
        note("the timed program", build, &timing::build());
    }
    let mut cases_by_change: BTreeMap<String, usize> = BTreeMap::new();
    for change in pairs
        .iter()
        .flat_map(|(_, saved, case)| changed_settings(saved, case))
    {
        *cases_by_change.entry(change).or_default() += 1;
    }
    for (change, cases) in cases_by_change {
        lines.push(match cases == pairs.len() {
            true => change,
            false => format!("{change}, in {cases} of {} cases", pairs.len()),
        });
    }
    for (file, hash) in &suite.inputs {
        if baseline.inputs.get(file).is_some_and(|saved| saved != hash) {
            lines.push(format!("the content of {file} has changed"));
        }
    }
    lines
}

fn judge(saved: &SavedCase, case: &Case, criteria: &Criteria) -> Result<Vec<Finding>, InputError> {
    let (measures, schedule) = case.work.observe()?;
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
        let tolerance = match &*measure {
            MAKESPAN => criteria.makespan_tolerance,
            _ => criteria.work_tolerance,
        };
        let verdict = verdict_on(before, after, tolerance);
        findings.push(Finding::of_numbers(measure, before, after, verdict));
    }
    Ok(findings)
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

/// Cases that seem slower are timed again, and each is reported by its last set of timings.
fn judge_wall_times(
    suite: &Suite,
    mut suspects: Vec<Pair>,
    sampler: Sampler,
    tolerance: f64,
    reports: &mut [CaseReport],
) -> Result<(), InputError> {
    for attempt in 1..=TIMING_ATTEMPTS {
        if suspects.is_empty() {
            break;
        }
        let samples = sampler.sample(suite, suspects.iter().map(|pair| pair.0).collect())?;
        for (pair, times) in std::mem::take(&mut suspects).into_iter().zip(samples) {
            let (report, saved, _) = pair;
            let shift = Shift::between(&saved.relative_times, &times, tolerance);
            let verdict = match (shift.is_slower(), shift.is_faster()) {
                (true, _) if attempt < TIMING_ATTEMPTS => {
                    suspects.push(pair);
                    continue;
                }
                (true, _) => Verdict::Regressed,
                (false, true) => Verdict::Improved,
                (false, false) => Verdict::Tolerated,
            };
            let measure = "relative_wall_time".to_owned();
            let mut finding = Finding::of_numbers(measure, shift.before, shift.after, verdict);
            if verdict == Verdict::Regressed {
                finding.remark = format!(
                    "over {}% slower in each of {TIMING_ATTEMPTS} sets of {} repeats (p = {:.1e})",
                    (tolerance * 1e4).round() / 100.0,
                    sampler.repeats,
                    shift.p_slower
                );
            }
            reports[report].findings.push(finding);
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
