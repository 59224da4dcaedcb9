//! What the decisions of a subtree were charged over time, level by level.

use std::collections::BTreeMap;

use hiersim_engine::simulator::{ChargeCurve, Outcome};

use crate::results::{ChargeStep, SubtreeCharges};

const FEWEST_STEPS: usize = 4;
/// As many as the engine keeps.
const MOST_STEPS: usize = 64;

/// Of the instance at `top`. Neighbouring steps are joined until about `most_steps` are left.
pub(super) fn of_subtree(
    outcome: &Outcome,
    top: usize,
    most_steps: Option<usize>,
) -> SubtreeCharges {
    let (profiles, recorded) = (&outcome.profiles, &outcome.charges);
    let most_steps = most_steps.map_or(MOST_STEPS, |most| most.max(FEWEST_STEPS));
    let joined = MOST_STEPS.div_ceil(most_steps) as u32;
    let mut charges = SubtreeCharges {
        step_s: recorded.step.as_secs_f64() * f64::from(joined),
        curves: Vec::new(),
        missing_from: None,
    };
    let mut instances = vec![top];
    while let Some(&first) = instances.first() {
        let level = profiles[first].level;
        let curves: Option<Vec<&ChargeCurve>> = if top == 0 {
            (recorded.by_level.get(level as usize)).map(|whole| vec![whole])
        } else {
            let own = |&index: &usize| recorded.by_instance.get(index);
            instances.iter().map(own).collect()
        };
        let Some(curves) = curves else {
            charges.missing_from = Some(level);
            break;
        };
        for failed in [false, true] {
            let steps = sum(curves.iter().flat_map(|curve| curve.steps(failed)), joined);
            (charges.curves).extend((!steps.is_empty()).then_some((level, failed, steps)));
        }
        let children = instances
            .iter()
            .flat_map(|&at| profiles[at].children.clone());
        instances = children.map(|child| child as usize).collect();
    }
    charges
}

/// Makes one step of each `joined`. Its mean has four digits.
fn sum(steps: impl Iterator<Item = ChargeStep>, joined: u32) -> Vec<ChargeStep> {
    let mut sums: BTreeMap<u32, (u64, f64)> = BTreeMap::new();
    for (index, decisions, mean_s) in steps {
        let sum = sums.entry(index / joined).or_default();
        *sum = (
            sum.0 + decisions,
            sum.1 + decisions as f64 * f64::from(mean_s),
        );
    }
    let step = |(index, (decisions, total_s)): (u32, (u64, f64))| {
        let mean_s = format!("{:.3e}", total_s / decisions as f64).parse();
        (
            index,
            decisions,
            mean_s.expect("it was just written as a number"),
        )
    };
    sums.into_iter().map(step).collect()
}
