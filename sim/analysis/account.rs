//! An entrant's account of core time, and what it rules out as the bottleneck.

use super::Entrant;
use crate::{cost::CostKind, engine::CoreUse, results::Metric, settings::Objective};

/// A change that does not make the objective this many times as good is no relief.
pub(super) const WORTHWHILE: f64 = 1.05;
/// A loss under this part of what it is compared with cannot be the bottleneck.
const NEGLIGIBLE: f64 = 0.01;

/// Each use, with its core-seconds and its part of all core time.
pub(crate) fn account(entrant: &Entrant) -> [(CoreUse, f64, f64); CoreUse::COUNT] {
    let seconds = CoreUse::ALL.map(|part| (part, entrant.mean(part).unwrap_or(0.0)));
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

impl Entrant<'_> {
    /// Of all core time.
    pub(super) fn share(&self, part: CoreUse) -> f64 {
        let mut account = account(self).into_iter();
        account
            .find(|&(each, ..)| each == part)
            .map_or(0.0, |(.., share)| share)
    }

    /// Whether any scheduler could do worthwhile better by the objective.
    pub(super) fn can_gain(&self) -> bool {
        let ideal = match self.objective {
            Objective::Makespan => self.counted(Metric::LowerBound),
            Objective::MeanWait | Objective::P95Wait => 0.0,
            Objective::Slowdown => 1.0,
            Objective::Completed => self.counted(Metric::Jobs) - self.counted(Metric::Rejected),
        };
        self.objective.gain(ideal, self.score()) > WORTHWHILE
    }

    /// A cost that delays the jobs keeps at least one core waiting for that long. Any change at all
    /// reshuffles a backfilled schedule, so without this test a rerun would take luck for a gain.
    pub(super) fn may_be_held_by_costs(&self) -> bool {
        let core_seconds: f64 = cost_uses().filter_map(|(_, part)| self.mean(part)).sum();
        let mut delay = self.counted(Metric::Makespan);
        if self.objective.is_of_waits() {
            // A lightly loaded log has waits that add up to far less than its length.
            delay = delay.min(self.counted(Metric::MeanWait) * self.counted(Metric::Jobs));
        }
        core_seconds > NEGLIGIBLE * delay
    }

    pub(super) fn may_be_held_by(&self, loss: CoreUse) -> bool {
        // Beside the other classes, any loss of the counted ones may look negligible.
        self.is_limited() || self.share(loss) > NEGLIGIBLE * (1.0 - self.share(CoreUse::Idle))
    }
}
