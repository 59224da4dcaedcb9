//! What it costs to start an instance, and to shut it down.

use std::collections::BTreeMap;

use hiersim_base::time::Delay;
use rand_pcg::Pcg64Mcg;
use serde::Deserialize;

use super::amount::{Cost, scale};

/// Named parts of starting or stopping an instance. They happen one after another.
#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Components(BTreeMap<ComponentName, Component>);

/// One part of a field's dotted name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct ComponentName(String);

impl TryFrom<String> for ComponentName {
    type Error = String;

    fn try_from(name: String) -> Result<ComponentName, String> {
        let is_bare = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        if !name.is_empty() && name.chars().all(is_bare) {
            Ok(ComponentName(name))
        } else {
            Err(format!(
                "`{name}` cannot name a component; use a to z, digits, - and _"
            ))
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Component {
    cpu: Cost,
    cpu_per_vertex: Delay,
    /// In each broker but rank 0. Those of one level of the tree of brokers work side by side.
    cpu_per_broker: Delay,
    /// Times the square root of the jobs that the instance has seen.
    cpu_growth: Delay,
    /// Its CPU time holds up only the scheduler, so jobs are taken in meanwhile.
    in_scheduler: bool,
    delay: Cost,
    delay_per_node: Delay,
    /// For each time that the nodes double, as in wiring up a tree of brokers.
    delay_per_doubling: Delay,
}

/// What the cost of starting or stopping an instance depends on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct InstanceSize {
    pub(crate) nodes: u64,
    pub(crate) vertices: u64,
    pub(crate) jobs_seen: u64,
}

/// Time on a core, and time spent waiting.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Charge {
    pub(crate) cpu: Delay,
    pub(crate) delay: Delay,
    /// In each broker but rank 0, after rank 0's own.
    pub(crate) cpu_per_broker: Delay,
    pub(crate) scheduler_cpu: Delay,
}

impl Charge {
    /// This, and then the other.
    pub(crate) fn then(self, other: Charge) -> Charge {
        Charge {
            cpu: self.cpu + other.cpu,
            delay: self.delay + other.delay,
            cpu_per_broker: self.cpu_per_broker + other.cpu_per_broker,
            scheduler_cpu: self.scheduler_cpu + other.scheduler_cpu,
        }
    }
}

impl Components {
    pub(crate) fn draw(&self, size: InstanceSize, random: &mut Pcg64Mcg) -> Charge {
        let doublings = size.nodes.next_power_of_two().ilog2().into();
        let mut charge = Charge::default();
        for part in self.0.values() {
            let cpu = part.cpu.draw(random)
                + part.cpu_per_vertex.times(size.vertices)
                + part.cpu_growth.scaled((size.jobs_seen as f64).sqrt());
            if part.in_scheduler {
                charge.scheduler_cpu += cpu
            } else {
                charge.cpu += cpu
            }
            charge.cpu_per_broker += part.cpu_per_broker;
            charge.delay += part.delay.draw(random) + part.delay_per_node.times(size.nodes);
            charge.delay += part.delay_per_doubling.times(doublings);
        }
        charge
    }

    pub(super) fn scale_cpu(&mut self, factor: f64) {
        for part in self.0.values_mut() {
            part.cpu.scale(factor);
            scale(
                [
                    &mut part.cpu_per_vertex,
                    &mut part.cpu_per_broker,
                    &mut part.cpu_growth,
                ],
                factor,
            );
        }
    }
}
