//! Runs a suite, and judges each case against its baseline.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::{
    baseline::{Baseline, SavedCase},
    case::Case,
    comparison::{CaseReport, Comparison, Finding},
    judge::{Criteria, Timed, judge, judge_wall_times},
    suite::{Suite, default_of},
    timing::{self, Sampler},
};
use crate::{Control, Error};

/// With a sampler, wall time is compared too, for which the baseline must have it.
pub(super) fn compare(
    baseline: &Baseline,
    suite: &Suite,
    criteria: &Criteria,
    sampler: Option<Sampler>,
    control: &Control,
) -> Result<Comparison, Error> {
    let partners = pair(baseline, suite);
    let (mut reports, mut pairs, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
    for (case, partner) in suite.cases.iter().zip(&partners) {
        let findings = match partner.map(|index| &baseline.cases[index]) {
            Some(saved) => {
                pairs.push((reports.len(), saved, case));
                let observed = case.work.observe(&control.cancellation)?;
                warnings.push((case.name.as_str(), observed.warnings));
                judge(saved, observed.measures, &observed.schedule, criteria)
            }
            None => vec![Finding::of_new_case()],
        };
        let name = case.name.clone();
        reports.push(CaseReport { name, findings });
        control.report(reports.len() as f64, Some(suite.cases.len()));
    }
    let paired: BTreeSet<_> = partners.iter().flatten().collect();
    for (_, saved) in (baseline.cases.iter().enumerate()).filter(|(i, _)| !paired.contains(i)) {
        reports.push(CaseReport::of_lost(&saved.name));
    }
    let differences = differences(baseline, suite, &pairs, sampler.is_some());
    if let Some(sampler) = sampler {
        let saved: BTreeMap<usize, &SavedCase> =
            pairs.iter().map(|pair| (pair.0, pair.1)).collect();
        let sample = |cases: &[usize]| {
            let samples = cases.iter().zip(sampler.sample(suite, cases.to_vec())?);
            Ok(samples
                .map(|(case, times)| Ok((saved[case].relative_times.clone(), times)))
                .collect())
        };
        judge_wall_times(
            Timed::AgainstReference,
            saved.keys().copied().collect(),
            criteria,
            &mut reports,
            sample,
        )?;
    }
    Ok(Comparison {
        subject: suite.subject.describe(),
        differences,
        cases: reports,
        warnings: suite.worth_telling(&warnings),
        reproducers: Vec::new(),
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
            let distance = |&&index: &&usize| {
                changed_settings(&baseline.cases[index].settings, &case.settings).len()
            };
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

pub(super) fn changed_settings(
    saved: &BTreeMap<String, String>,
    now: &BTreeMap<String, String>,
) -> Vec<String> {
    let keys: BTreeSet<&String> = saved.keys().chain(now.keys()).collect();
    let change = |key: &String| {
        let [before, after] = [saved, now].map(|settings| {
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
fn differences(baseline: &Baseline, suite: &Suite, pairs: &[Pair], is_timed: bool) -> Vec<String> {
    let mut lines = Vec::new();
    let mut note = |what: &str, before: &str, after: &str| {
        if before != after {
            lines.push(format!("{what} was {before}, and is now {after}"));
        }
    };
    note("hiersim", &baseline.tool_version, env!("CARGO_PKG_VERSION"));
    note(
        "what is checked",
        &baseline.subject.describe(),
        &suite.subject.describe(),
    );
    if let (Some(build), true) = (&baseline.timed_with, is_timed) {
        note("the timed program", build, &timing::build());
    }
    let mut cases_by_change: BTreeMap<String, usize> = BTreeMap::new();
    for change in pairs
        .iter()
        .flat_map(|(_, saved, case)| changed_settings(&saved.settings, &case.settings))
    {
        *cases_by_change.entry(change).or_default() += 1;
    }
    for (change, cases) in cases_by_change {
        lines.push(if cases == pairs.len() {
            change
        } else {
            format!("{change}, in {cases} of {} cases", pairs.len())
        });
    }
    lines.extend(changed_inputs(baseline, &suite.inputs));
    lines
}

pub(super) fn changed_inputs(
    baseline: &Baseline,
    inputs: &BTreeMap<String, String>,
) -> Vec<String> {
    let has_changed = |&(file, hash): &(&String, &String)| {
        baseline.inputs.get(file).is_some_and(|saved| saved != hash)
    };
    let changed = inputs.iter().filter(has_changed);
    Vec::from_iter(changed.map(|(file, _)| format!("the content of {file} has changed")))
}
