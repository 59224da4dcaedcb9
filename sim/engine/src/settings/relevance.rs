//! Which settings can change a simulation, given the others.

use super::{Key, Resize, Setting, Simulation};
use crate::{cost::CostProfile, queue::QueuePolicy, workload::DisruptionKind};

impl Simulation {
    /// False only if every value of `key` gives the same results.
    #[doc(hidden)]
    pub fn heeds(&self, key: &Key) -> bool {
        let (levels, failures) = (&self.levels, &self.failures);
        let is_tree = self.shape.instance_count() > 1;
        let used = |setting| 0..self.levels_heeding(setting);
        let mut events = failures.listed.iter().flat_map(|(_, events)| events.iter());
        match key {
            Key::Setting(
                Setting::Routing | Setting::WideJobs | Setting::Resize | Setting::Clients,
            ) => is_tree,
            Key::Setting(Setting::PullDepth) => {
                used(Setting::Routing).any(|level| levels.routing.at(level).may_pull())
                    || is_tree && self.is_replaced(Setting::Routing)
            }
            Key::Setting(Setting::ResizeIdle) => is_tree && self.resize == Resize::OnDemand,
            Key::Setting(Setting::ReservationDepth) => {
                let mut policies = used(Setting::QueuePolicy).map(|at| levels.queue_policy.at(at));
                policies.any(QueuePolicy::has_reservation_depth)
                    || self.is_replaced(Setting::QueuePolicy)
            }
            Key::Setting(Setting::Reservations) => !self.is_elastic(),
            Key::Setting(Setting::Seed) => self.may_draw(),
            Key::Setting(Setting::NodeRepair) => failures.mtbf.is_some(),
            Key::Setting(Setting::OnFailure) => {
                failures.mtbf.is_some()
                    || events.any(|event| matches!(event.kind, DisruptionKind::Down(_)))
            }
            Key::Tuned(field) if field.starts_with("link.") || field == "client.batch_cpu" => {
                is_tree
            }
            Key::Tuned(field) if field.starts_with("resize.") => self.is_elastic(),
            _ => true,
        }
    }

    /// Whether a group of a hierarchy file has its own value in place of its level's.
    fn is_replaced(&self, setting: Setting) -> bool {
        let mut stated = self.shape.groups().flat_map(|group| &group.settings);
        stated.any(|(key, ..)| key == setting.key())
    }

    /// False only if a run uses no random number. Whatever draws one must be named here.
    fn may_draw(&self) -> bool {
        let levels = &self.levels;
        let mut routings =
            (0..self.levels_heeding(Setting::Routing)).map(|at| levels.routing.at(at));
        // Further runs also sample a cost that is our own wall time.
        let varies = |cost: &CostProfile| cost.has_draws() || cost.costs.matching.is_measured();
        let is_log = self.workload.row_counts().is_some();
        let by_group = [Setting::Cost, Setting::Routing, Setting::QueuePolicy];
        !is_log
            || self.failures.mtbf.is_some()
            || self.fail_rate > 0.0
            || levels.cost.values().iter().any(varies)
            || routings.any(|routing| !routing.is_built_in() || routing.name() == "random")
            || (levels.queue_policy.values().iter()).any(QueuePolicy::is_custom)
            || by_group
                .into_iter()
                .any(|setting| self.is_replaced(setting))
    }

    /// Of a setting that is by level: how many of its values, from the root's, the tree uses.
    #[doc(hidden)]
    pub fn levels_heeding(&self, setting: Setting) -> usize {
        self.shape.level_count() as usize - usize::from(setting == Setting::Routing)
    }
}
