//! Where a configuration's core time went, and what that rules out as the bottleneck.

use hiersim_engine::{
    cost::CostKind,
    settings::{Objective, Resize, Setting, WideJobs},
    simulator::CoreUse,
};

use super::Configuration;
use crate::results::Metric;

/// A change that does not make the objective this many times as good is not worthwhile.
pub(super) const WORTHWHILE: f64 = 1.05;
/// A loss under this part of what it is compared with cannot be the bottleneck.
const NEGLIGIBLE: f64 = 0.01;

/// Each use, with its core-seconds and its part of all core time.
pub fn core_time(configuration: &Configuration) -> [(CoreUse, f64, f64); CoreUse::COUNT] {
    let seconds = CoreUse::ALL.map(|part| (part, configuration.mean(part).unwrap_or(0.0)));
    let total: f64 = seconds.iter().map(|&(_, seconds)| seconds).sum();
    seconds.map(|(part, seconds)| (part, seconds, seconds / total.max(f64::MIN_POSITIVE)))
}

/// The uses of core time in which cores wait for a cost. They have its name, but for resizing.
pub(super) fn cost_uses() -> impl Iterator<Item = (CostKind, CoreUse)> {
    CoreUse::ALL
        .into_iter()
        .filter_map(|part| Some((part.name().parse().ok()?, part)))
        .chain([(CostKind::Startup, CoreUse::Resize)])
}

impl Configuration<'_> {
    /// Of all core time.
    pub(super) fn share(&self, part: CoreUse) -> f64 {
        let mut uses = core_time(self).into_iter();
        uses.find(|&(each, ..)| each == part)
            .map_or(0.0, |(.., share)| share)
    }

    /// Whether nodes move between its instances.
    pub fn is_elastic(&self) -> bool {
        let setting = |setting: Setting| self.runs[0].settings.get(setting);
        self.count(Metric::Instances) > 1.0
            && (setting(Setting::WideJobs) == WideJobs::Shrink.name()
                || setting(Setting::Resize) == Resize::OnDemand.name())
    }

    /// Whether it is judged by the jobs that it completes, and there are none.
    pub(super) fn completes_nothing(&self) -> bool {
        self.objective == Objective::Completed && self.score() == 0.0
    }

    /// A value of the objective that no scheduler could better.
    pub(super) fn ideal(&self) -> f64 {
        match self.objective {
            Objective::Makespan => self.counted(Metric::LowerBound),
            Objective::MeanWait | Objective::P95Wait => 0.0,
            Objective::Slowdown => 1.0,
            Objective::Completed => self.counted(Metric::Jobs) - self.counted(Metric::Rejected),
        }
    }

    /// Whether any scheduler could do worthwhile better by the objective.
    pub(super) fn can_gain(&self) -> bool {
        self.objective.gain(self.ideal(), self.score()) > WORTHWHILE
    }

    /// A cost that delays the jobs keeps at least one core waiting for that long. Any change at all
    /// reshuffles a backfilled schedule, so without this test a rerun would take luck for a gain.
    pub(super) fn may_be_held_by_costs(&self) -> bool {
        let core_seconds: f64 = cost_uses().filter_map(|(_, part)| self.mean(part)).sum();
        let wait = match self.objective {
            Objective::Makespan | Objective::Completed => {
                return core_seconds > NEGLIGIBLE * self.counted(Metric::Makespan);
            }
            // A few long waits may make up the mean, while costs alone set the percentile.
            Objective::P95Wait => self.counted(Metric::MeanWait).min(self.score()),
            _ => self.counted(Metric::MeanWait),
        };
        // Costs are a part of the waits, or else lengthen the queue by the core time that they take.
        core_seconds > (WORTHWHILE - 1.0) * wait * self.counted(Metric::Jobs)
            || core_seconds > NEGLIGIBLE * self.mean(CoreUse::Useful).unwrap_or(0.0)
    }

    pub(super) fn may_be_held_by(&self, loss: CoreUse) -> bool {
        // One free core may spare a short job a long wait, and a small class may lose much that
        // looks negligible beside the others.
        let least = if self.objective.is_of_waits() || self.is_limited() {
            0.0
        } else {
            NEGLIGIBLE * (1.0 - self.share(CoreUse::Idle))
        };
        self.share(loss) > least
    }
}
