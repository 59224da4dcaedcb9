//! Judges a program's counts, their growth and its memory, and tells a change from noise.

use super::{
    built_in::SCALE,
    case::{CANCEL_VISITS, FUNCTIONS_KEPT, INSTRUCTIONS, PEAK_MEMORY, Peaks},
};
use crate::{
    check::{
        baseline::SavedCase,
        case::{Measures, VISITS},
        comparison::{Finding, Verdict},
        judge::{Criteria, verdict_on},
    },
    external::Attempt,
};

pub(super) const COUNTS: [&str; 3] = [VISITS, CANCEL_VISITS, INSTRUCTIONS];
/// Instructions move a little with the heap's layout, which follows paths and the environment, and
/// with the seeds of hash tables. These are fractions of a case's count and of its start's.
const INSTRUCTION_NOISE: [f64; 2] = [0.005, 0.002];
const FUNCTIONS_NAMED: usize = 5;
/// The kernel may give a heap one huge page more or less.
const MEMORY_NOISE_MB: f64 = 2.1;
/// The pages of its own code that a process holds depend on how the files were cached. They move
/// the peaks of a case and of its start alike, by up to this.
const CACHE_NOISE_MB: f64 = 4.0;
/// A change of memory must show in this many more runs.
const MEMORY_REPEATS: usize = 2;

/// `None` if the baseline lacks the count.
pub(super) fn judge_count(
    measure: &str,
    saved: &SavedCase,
    now: &SavedCase,
    criteria: &Criteria,
) -> Option<Finding> {
    let before = *saved.measures.get(measure)?;
    let Some(&after) = now.measures.get(measure) else {
        let remark = format!("the program no longer prints the counts of {measure}");
        return Some(Finding::of_case(Verdict::Regressed, &remark));
    };
    let verdict = match verdict_on(before, after, criteria.work_tolerance) {
        _ if (after - before).abs() <= noise_in(saved, measure) => Verdict::Same,
        verdict => verdict,
    };
    let mut finding = Finding::of_numbers(measure.to_owned(), before, after, verdict);
    if measure == INSTRUCTIONS && verdict == Verdict::Regressed {
        finding.remark = "the instructions grew most in".to_owned();
        finding.details = most_grown(saved, now);
    }
    Some(finding)
}

fn noise_in(case: &SavedCase, measure: &str) -> f64 {
    let count = |of: &Measures| of.get(measure).copied().unwrap_or(0.0);
    if measure == INSTRUCTIONS {
        INSTRUCTION_NOISE[0] * count(&case.measures) + INSTRUCTION_NOISE[1] * count(&case.start)
    } else {
        0.0
    }
}

/// The functions that have the largest parts of a rise in instructions.
fn most_grown(saved: &SavedCase, now: &SavedCase) -> Vec<String> {
    // A function that was not kept may have had as many as the least that was.
    let least = saved.functions.values().min().copied();
    let unkept = least.filter(|_| saved.functions.len() >= FUNCTIONS_KEPT);
    let rises = now.functions.iter().map(|(function, &after)| {
        let before = saved
            .functions
            .get(function)
            .copied()
            .or(unkept)
            .unwrap_or(0);
        (after.saturating_sub(before), function)
    });
    let mut rises = Vec::from_iter(rises);
    rises.sort_by(|a, b| b.cmp(a));
    let largest = rises.first().map_or(0, |&(rise, _)| rise);
    let whole = saved
        .measures
        .get(INSTRUCTIONS)
        .map_or(1.0, |count| count.max(1.0));
    let notable = rises.into_iter().filter(|&(rise, _)| rise > largest / 20);
    let line = |(rise, function): (u64, &String)| {
        format!(
            "{function}: +{rise}, or {:.1}% of the baseline",
            100.0 * rise as f64 / whole
        )
    };
    notable.take(FUNCTIONS_NAMED).map(line).collect()
}

/// Each side has the small case and then the large one. There is a finding only for a regression.
pub(super) fn judge_growth(
    measure: &str,
    saved: [&SavedCase; 2],
    now: [&SavedCase; 2],
    criteria: &Criteria,
) -> Option<Finding> {
    let counts = |[small, large]: [&SavedCase; 2]| {
        let count = |case: &SavedCase| case.measures.get(measure).copied().filter(|&it| it > 0.0);
        Some([count(small)?, count(large)?])
    };
    let (before, after) = (counts(saved)?, counts(now)?);
    let noise = noise_in(saved[1], measure).max(SCALE as f64 * noise_in(saved[0], measure));
    if !grows_faster(before, after, criteria.work_tolerance / 2.0, noise) {
        return None;
    }
    let is_explained =
        verdict_on(before[1], after[1], criteria.work_tolerance) == Verdict::Regressed;
    let [before, after] = [before, after].map(|[small, large]| (1e3 * large / small).round() / 1e3);
    let mut finding = Finding::of_numbers(
        format!("{measure}_growth"),
        before,
        after,
        Verdict::Regressed,
    );
    finding.remark = format!(
        "at {SCALE} times the size, there are now {after} times the {measure} of {}, and there were {before} times",
        now[0].name
    );
    if measure == INSTRUCTIONS && !is_explained {
        finding.details = most_grown(saved[1], now[1]);
    }
    Some(finding)
}

/// The ratio of the large count to the small one must rise. But it also rises when a cost for each
/// job is saved, so the large count's excess over [`SCALE`] times the small one must rise too. What
/// is saved may grow a little slower than the size, which a twentieth of the saving allows for.
fn grows_faster(before: [f64; 2], after: [f64; 2], tolerance: f64, noise: f64) -> bool {
    let in_proportion = SCALE as f64 * (after[0] - before[0]);
    let rise_in_excess = after[1] - before[1] - in_proportion;
    let allowed = (tolerance * before[1]).max(noise) + (-in_proportion).max(0.0) / 20.0;
    after[1] / after[0] > before[1] / before[0] * (1.0 + tolerance) && rise_in_excess > allowed
}

/// `again` measures the case anew. Of several measurements, the one nearest the baseline counts.
pub(super) fn judge_memory(
    saved: &SavedCase,
    now: &SavedCase,
    criteria: &Criteria,
    again: impl Fn() -> Attempt<Peaks>,
) -> Attempt<Option<Finding>> {
    let peaks = [&saved.measures, &now.measures, &now.start].map(|it| it.get(PEAK_MEMORY));
    let [Some(&before), Some(&after), Some(&start)] = peaks else {
        return Ok(Ok(None));
    };
    let start_before = saved.start.get(PEAK_MEMORY).copied();
    let change = |peaks: Peaks| memory_change(before, start_before, peaks);
    let allowed = MEMORY_NOISE_MB.max(before * criteria.memory_tolerance);
    let (mut after, mut least_change) = (after, change([after, start]));
    for _ in 0..MEMORY_REPEATS {
        if least_change.abs() > allowed {
            let peaks = attempt!(again());
            let common = common_part(change(peaks), least_change);
            if common != least_change {
                (after, least_change) = (peaks[0], common);
            }
        }
    }
    let verdict = match least_change {
        change if change.abs() <= MEMORY_NOISE_MB => Verdict::Same,
        change if change.abs() <= allowed => Verdict::Tolerated,
        change if change > 0.0 => Verdict::Regressed,
        _ => Verdict::Improved,
    };
    Ok(Ok(Some(Finding::of_numbers(
        PEAK_MEMORY.to_owned(),
        before,
        after,
        verdict,
    ))))
}

/// Less as much of it as the cache can explain.
fn memory_change(before: f64, start_before: Option<f64>, [after, start_after]: Peaks) -> f64 {
    let (whole, of_start) = (
        after - before,
        start_before.map_or(0.0, |it| start_after - it),
    );
    let explained = of_start.clamp(-CACHE_NOISE_MB, CACHE_NOISE_MB);
    common_part(whole - explained, whole)
}

/// The smaller of two changes, or none if they differ in direction.
fn common_part(one: f64, other: f64) -> f64 {
    one.clamp(other.min(0.0), other.max(0.0))
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    /// At both sizes, of a cost with a linear term and a quadratic one.
    fn cost(linear: f64, quadratic: f64) -> [f64; 2] {
        [1.0, SCALE as f64].map(|size| linear * size + quadratic * size * size)
    }

    #[test]
    fn only_a_steeper_cost_grows_faster() {
        let fails = |before, after| grows_faster(before, after, 0.01, 0.0);
        assert!(fails(cost(1000.0, 0.0), cost(1000.0, 6.0)), "under 2% more");
        assert!(
            fails(cost(1000.0, 0.0), cost(100.0, 200.0)),
            "less at both sizes"
        );
        assert!(
            !fails(cost(1000.0, 500.0), cost(100.0, 500.0)),
            "a pure saving"
        );
        assert!(
            !fails(cost(1000.0, 500.0), cost(1500.0, 750.0)),
            "slower throughout"
        );
        assert!(
            !fails([1000.0, 3000.0], [500.0, 1560.0]),
            "a saving that is larger when small"
        );
    }

    #[test]
    fn memory_must_move_beyond_its_start_and_in_every_run() {
        let case = |[peak, start]: Peaks| SavedCase {
            measures: [(PEAK_MEMORY.to_owned(), peak)].into(),
            start: [(PEAK_MEMORY.to_owned(), start)].into(),
            ..SavedCase::default()
        };
        let verdict = |runs: [Peaks; 3]| {
            let later = RefCell::new(runs[1..].iter().copied());
            let again = || Ok(Ok(later.borrow_mut().next().unwrap()));
            let judged = judge_memory(
                &case([14.0, 12.0]),
                &case(runs[0]),
                &Criteria::default(),
                again,
            );
            judged.unwrap().unwrap().unwrap().verdict
        };
        assert_eq!(verdict([[17.0, 12.0]; 3]), Verdict::Regressed);
        assert_eq!(verdict([[24.0, 22.0]; 3]), Verdict::Regressed);
        assert_eq!(verdict([[11.0, 12.0]; 3]), Verdict::Improved);
        for noise in [[15.3, 12.0], [17.0, 15.0], [11.0, 9.0], [14.0, 8.0]] {
            assert_eq!(verdict([noise; 3]), Verdict::Same, "{noise:?}");
        }
        assert_eq!(
            verdict([[17.0, 12.0], [17.0, 12.0], [14.1, 12.0]]),
            Verdict::Same
        );
        assert_eq!(
            verdict([[17.0, 12.0], [11.0, 12.0], [17.0, 12.0]]),
            Verdict::Same
        );
    }
}
