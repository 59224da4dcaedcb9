//! What the simulated clock was charged for the schedulers' decisions, by level and over time.

use hdrhistogram::Histogram;
use hiersim_base::time::{Delay, Time};

use super::records::DecisionOutcome;
use crate::simulator::{facts::Decision, tree::Tree};

const MOST_STEPS: u64 = 64;
/// Only so many instances have a curve of their own, which takes up to 3 KB.
const MOST_CURVES: usize = 4096;

/// The decisions of one level of the tree that had one outcome. There is at least one.
#[derive(Clone, Debug)]
pub struct LevelCharges {
    /// The root is level 0.
    pub level: u32,
    pub outcome: DecisionOutcome,
    /// All that the level has.
    pub instances: u32,
    pub vertices_modelled: u64,
    pub total: Delay,
    pub longest: Delay,
    nanos: Histogram<u64>,
    /// The latest charge, and how often it has come since it was last counted. Most are like the last.
    repeated: (Delay, u64),
}

impl LevelCharges {
    #[cold]
    fn new(level: u32, outcome: DecisionOutcome, instances: u32) -> LevelCharges {
        LevelCharges {
            level,
            outcome,
            instances,
            vertices_modelled: 0,
            total: Delay::ZERO,
            longest: Delay::ZERO,
            repeated: (Delay::ZERO, 0),
            nanos: Histogram::new(3).expect("it allows up to five digits"),
        }
    }

    #[inline]
    fn add(&mut self, decision: &Decision) {
        self.vertices_modelled += decision.effort.modelled;
        if decision.charged != self.repeated.0 {
            self.count_repeated();
            self.repeated.0 = decision.charged;
        }
        self.repeated.1 += 1;
        self.total += decision.charged;
    }

    fn count_repeated(&mut self) {
        let (charged, times) = std::mem::take(&mut self.repeated);
        self.longest = self.longest.max(charged);
        // It grows to hold any value up to a half of the range, which is 292 years.
        let nanos = charged.as_nanos().min(u64::MAX / 4);
        self.nanos.record_n(nanos, times).ok();
    }

    pub fn decisions(&self) -> u64 {
        self.nanos.len()
    }

    /// The least charge that this part of the decisions did not exceed, in seconds to three digits.
    pub fn quantile_s(&self, fraction: f64) -> f64 {
        let nanos = (self.nanos).median_equivalent(self.nanos.value_at_quantile(fraction));
        let rounded = format!("{:.2e}", nanos as f64 / 1e9).parse();
        (self.longest.as_secs_f64()).min(rounded.expect("it was just written as a number"))
    }
}

/// Charges over simulated time. Empty unless the recorder wants profiles.
#[derive(Clone, Debug, Default)]
pub struct ChargeCurves {
    /// Steps count from the first submission.
    pub step: Delay,
    pub by_level: Vec<ChargeCurve>,
    /// In the order of the profiles, but of only the first 4,096 instances.
    pub by_instance: Vec<ChargeCurve>,
}

/// The decisions of some instances, in steps of time that widen as the run goes on.
#[derive(Clone, Debug, Default)]
pub struct ChargeCurve {
    /// A step lasts two to the power of this, in nanoseconds.
    scale: u32,
    /// Of the other decisions, and of the matches that failed. Only steps with a decision are listed.
    steps: [Vec<Step>; 2],
}

#[derive(Clone, Copy, Debug)]
struct Step {
    index: u32,
    decisions: u64,
    charged: Delay,
}

impl ChargeCurve {
    /// For each step with a decision: its index, its decisions, and their mean charge in seconds.
    pub fn steps(&self, failed: bool) -> impl Iterator<Item = (u32, u64, f32)> {
        self.steps[usize::from(failed)].iter().map(|step| {
            let mean = step.charged.as_secs_f64() / step.decisions as f64;
            (step.index, step.decisions, mean as f32)
        })
    }

    /// `elapsed` never falls from one call to the next.
    #[inline]
    fn add(&mut self, elapsed: Delay, failed: bool, charged: Delay) {
        if elapsed.as_nanos() >> self.scale >= MOST_STEPS {
            self.widen_to(u64::BITS - (elapsed.as_nanos() / MOST_STEPS).leading_zeros());
        }
        let index = (elapsed.as_nanos() >> self.scale) as u32;
        let steps = &mut self.steps[usize::from(failed)];
        match steps.last_mut() {
            Some(last) if last.index == index => {
                last.decisions += 1;
                last.charged += charged;
            }
            _ => steps.push(Step {
                index,
                decisions: 1,
                charged,
            }),
        }
    }

    /// Also puts the steps in order, and joins those that share an index.
    #[cold]
    fn widen_to(&mut self, scale: u32) {
        let doublings = scale - std::mem::replace(&mut self.scale, scale);
        for steps in &mut self.steps {
            for step in steps.iter_mut() {
                step.index = step.index.checked_shr(doublings).unwrap_or(0);
            }
            steps.sort_by_key(|step| step.index);
            steps.dedup_by(|later, kept| {
                if later.index == kept.index {
                    kept.decisions += later.decisions;
                    kept.charged += later.charged;
                }
                later.index == kept.index
            });
        }
    }
}

struct Level {
    /// Instances are numbered level by level, and this is the first number beyond its own.
    end: u32,
    instances: u32,
    by_outcome: [Option<LevelCharges>; 4],
    /// Of those of its instances that have no curve of their own.
    curve: ChargeCurve,
}

pub(super) struct ChargeMeter {
    origin: Time,
    levels: Vec<Level>,
    /// `None` if no curves are wanted.
    by_instance: Option<Vec<ChargeCurve>>,
}

impl ChargeMeter {
    pub(super) fn new(tree: &Tree, wants_curves: bool) -> ChargeMeter {
        let (mut levels, mut start, mut instances) = (Vec::new(), 0, 1);
        while instances > 0 {
            let end = start + instances;
            levels.push(Level {
                end,
                instances,
                by_outcome: Default::default(),
                curve: ChargeCurve::default(),
            });
            let parents = tree.0[start as usize..end as usize].iter();
            instances = parents.map(|info| info.children.len() as u32).sum();
            start = end;
        }
        let curves = || vec![ChargeCurve::default(); tree.0.len().min(MOST_CURVES)];
        ChargeMeter {
            origin: Time::ZERO,
            levels,
            by_instance: wants_curves.then(curves),
        }
    }

    /// At the first submission.
    pub(super) fn begin(&mut self, now: Time) {
        self.origin = now;
    }

    #[inline]
    pub(super) fn add(&mut self, now: Time, decision: &Decision) {
        let (at, outcome) = (decision.at.0, decision.outcome);
        let depth = (self.levels.iter().rposition(|level| level.end <= at)).map_or(0, |up| up + 1);
        let level = &mut self.levels[depth];
        level.by_outcome[outcome as usize]
            .get_or_insert_with(|| LevelCharges::new(depth as u32, outcome, level.instances))
            .add(decision);
        if let Some(curves) = &mut self.by_instance {
            let curve = curves.get_mut(at as usize).unwrap_or(&mut level.curve);
            curve.add(now - self.origin, outcome.is_failure(), decision.charged);
        }
    }

    /// The charges are in the order of their levels, and then of their outcomes.
    pub(super) fn conclude(mut self) -> (Vec<LevelCharges>, ChargeCurves) {
        let curves = self.by_instance.take().map(|curves| self.gather(curves));
        let charges = self.levels.into_iter().flat_map(|level| level.by_outcome);
        let mut charges = Vec::from_iter(charges.flatten());
        charges.iter_mut().for_each(LevelCharges::count_repeated);
        (charges, curves.unwrap_or_default())
    }

    /// Gives all curves the same step, and adds those of the instances to those of their levels.
    fn gather(&self, mut by_instance: Vec<ChargeCurve>) -> ChargeCurves {
        let mut by_level = Vec::from_iter(self.levels.iter().map(|level| level.curve.clone()));
        let scales = by_level.iter().chain(&by_instance).map(|curve| curve.scale);
        let (scale, mut curves) = (scales.max().unwrap_or(0), by_instance.iter_mut());
        for (level, whole) in self.levels.iter().zip(&mut by_level) {
            whole.widen_to(scale);
            for curve in curves.by_ref().take(level.instances as usize) {
                curve.widen_to(scale);
                for (all, own) in whole.steps.iter_mut().zip(&curve.steps) {
                    all.extend(own);
                }
            }
            whole.widen_to(scale);
        }
        ChargeCurves {
            step: Delay::from_nanos(1 << scale),
            by_level,
            by_instance,
        }
    }
}
