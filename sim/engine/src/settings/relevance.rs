//! Which settings can change a simulation, given the others.

use super::{Key, Resize, Setting, Simulation};
use crate::{queue::QueuePolicy, workload::DisruptionKind};

impl Simulation {
    /// False only if every value of `key` gives the same results.
    #[doc(hidden)]
    pub fn heeds(&self, key: &Key) -> bool {
        let (levels, failures) = (&self.levels, &self.failures);
        let is_tree = self.shape.instance_count() > 1;
        // A group of a hierarchy file may replace what its level has.
        let is_replaced = |setting: Setting| {
            let mut stated = self.shape.groups().flat_map(|group| &group.settings);
            stated.any(|(key, ..)| key == setting.key())
        };
        let used = |setting| 0..self.levels_heeding(setting);
        let mut events = failures.listed.iter().flat_map(|(_, events)| events.iter());
        match key {
            Key::Setting(
                Setting::Routing | Setting::WideJobs | Setting::Resize | Setting::Clients,
            ) => is_tree,
            Key::Setting(Setting::PullDepth) => {
                used(Setting::Routing).any(|level| levels.routing.at(level).may_pull())
                    || is_tree && is_replaced(Setting::Routing)
            }
            Key::Setting(Setting::ResizeIdle) => is_tree && self.resize == Resize::OnDemand,
            Key::Setting(Setting::ReservationDepth) => {
                let mut policies = used(Setting::QueuePolicy).map(|at| levels.queue_policy.at(at));
                policies.any(QueuePolicy::has_reservation_depth)
                    || is_replaced(Setting::QueuePolicy)
            }
            Key::Setting(Setting::Reservations) => !self.is_elastic(),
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

    /// Of a setting that is by level: how many of its values, from the root's, the tree uses.
    #[doc(hidden)]
    pub fn levels_heeding(&self, setting: Setting) -> usize {
        self.shape.level_count() as usize - usize::from(setting == Setting::Routing)
    }
}
