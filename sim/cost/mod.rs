//! What does a step cost? A profile of one scheduler instance, read from TOML.

mod fields;
mod kinds;

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, LazyLock},
};

use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Deserializer, de};

pub use kinds::CostKind;

use crate::{
    input::{InputError, Limit, Preset, Source},
    random::Distribution,
    time::Delay,
};

const PRESETS: &[Preset] = &[
    ("ideal", include_str!("../../topologies/costs/ideal.toml")),
    (
        "measured",
        include_str!("../../topologies/costs/measured.toml"),
    ),
    ("flux", include_str!("../../topologies/costs/flux.toml")),
    (
        "flux-mock",
        include_str!("../../topologies/costs/flux-mock.toml"),
    ),
    (
        "flux-v1",
        include_str!("../../topologies/costs/flux-v1.toml"),
    ),
    (
        "flux-mock-v1",
        include_str!("../../topologies/costs/flux-mock-v1.toml"),
    ),
    (
        "flux-2022",
        include_str!("../../topologies/costs/flux-2022.toml"),
    ),
    (
        "flux-2020",
        include_str!("../../topologies/costs/flux-2020.toml"),
    ),
];

/// What each step of a scheduler instance costs in simulated time.
#[derive(Clone, Debug)]
pub struct CostProfile {
    name: Arc<str>,
    source: Source,
    /// As the file has it, so that fields can be replaced.
    document: Arc<toml::Table>,
    /// The names of the file's own components, without those that tuning has added.
    components: Arc<[String]>,
    /// Multiplies the document's CPU times.
    cpu_scale: f64,
    pub(crate) costs: Arc<Costs>,
}

impl CostProfile {
    /// Loads a preset, such as `flux` or `ideal`, or a TOML file.
    pub fn load(name: &str) -> Result<CostProfile, InputError> {
        CostProfile::read(Source::find("cost", name, PRESETS)?)
    }

    pub(crate) fn read(source: Source) -> Result<CostProfile, InputError> {
        let costs = Arc::new(source.toml()?.0);
        let document: Arc<toml::Table> = Arc::new(source.toml()?.0);
        Ok(CostProfile {
            name: source.label().into(),
            costs,
            components: fields::components(&document),
            document,
            cpu_scale: 1.0,
            source,
        })
    }

    /// The same profile on a processor that takes `factor` times as long. Delays stay as they are.
    pub fn scaled(&self, factor: f64) -> CostProfile {
        let mut scaled = self.clone();
        scaled.cpu_scale *= factor;
        Arc::make_mut(&mut scaled.costs).scale_cpu(factor);
        scaled
    }

    pub(crate) fn source(&self) -> &Source {
        &self.source
    }
}

/// `flux`.
impl Default for CostProfile {
    fn default() -> CostProfile {
        static FLUX: LazyLock<CostProfile> =
            LazyLock::new(|| CostProfile::load("flux").expect("the presets are tested"));
        FLUX.clone()
    }
}

impl fmt::Display for CostProfile {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&self.name)
    }
}

/// Whatever a file leaves out is free. `docs/costs.md` describes each field.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Costs {
    #[serde(rename = "format_version")]
    _format_version: u32,
    pub(crate) ingest: Stage,
    pub(crate) schedule: Stage,
    pub(crate) launch: Stage,
    pub(crate) release: Stage,
    #[serde(rename = "match")]
    pub(crate) matching: Matching,
    pub(crate) start: Components,
    /// After the start, and before the first job is taken in. The root's is part of the makespan.
    pub(crate) warmup: Components,
    pub(crate) shutdown: Components,
    /// Between this instance and its parent.
    pub(crate) link: Link,
    pub(crate) cores: Cores,
    pub(crate) processes: Processes,
    /// One for the whole machine, so only the root's profile counts.
    pub(crate) shared_service: SharedService,
}

impl Costs {
    fn scale_cpu(&mut self, factor: f64) {
        for stage in [
            &mut self.ingest,
            &mut self.schedule,
            &mut self.launch,
            &mut self.release,
        ] {
            stage.cpu.scale(factor);
            scale([&mut stage.thread_start, &mut stage.growth], factor);
        }
        self.matching.per_call.scale(factor);
        self.matching.measured_scale.0 *= factor;
        scale([&mut self.matching.per_vertex], factor);
        for components in [&mut self.start, &mut self.warmup, &mut self.shutdown] {
            for component in components.0.values_mut() {
                component.cpu.scale(factor);
                scale([&mut component.cpu_per_vertex], factor);
            }
        }
    }
}

fn scale<const N: usize>(times: [&mut Delay; N], factor: f64) {
    times
        .into_iter()
        .for_each(|time| *time = time.scaled(factor));
}

/// A time that may be drawn afresh for each use.
#[derive(Clone, Debug)]
pub(crate) enum Cost {
    Fixed(Delay),
    /// With a factor on each draw.
    Drawn(Distribution, f64),
}

impl Cost {
    #[inline(always)]
    pub(crate) fn draw(&self, random: &mut Pcg64Mcg) -> Delay {
        match self {
            Cost::Fixed(delay) => *delay,
            Cost::Drawn(distribution, factor) => {
                Delay::clamped_from_secs_f64(factor * distribution.sample(random))
            }
        }
    }

    fn scale(&mut self, by: f64) {
        match self {
            Cost::Fixed(delay) => *delay = delay.scaled(by),
            Cost::Drawn(_, factor) => *factor *= by,
        }
    }
}

impl Default for Cost {
    fn default() -> Cost {
        Cost::Fixed(Delay::ZERO)
    }
}

impl<'de> Deserialize<'de> for Cost {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Cost, D::Error> {
        let distribution = Distribution::deserialize(deserializer)?;
        let Some(seconds) = distribution.as_constant() else {
            return Ok(Cost::Drawn(distribution, 1.0));
        };
        let refusal = || de::Error::custom(format!("{seconds} is not a time; give 0 to 100 years"));
        Delay::checked_from_secs_f64(seconds)
            .map(Cost::Fixed)
            .ok_or_else(refusal)
    }
}

/// A number that is finite and not negative.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "f64")]
pub(crate) struct Factor(pub(crate) f64);

impl TryFrom<f64> for Factor {
    type Error = String;

    fn try_from(number: f64) -> Result<Factor, String> {
        match number.is_finite() && number >= 0.0 {
            true => Ok(Factor(number)),
            false => Err(format!(
                "{number} is out of range; give a finite number of 0 or more"
            )),
        }
    }
}

/// A queue in front of some service threads.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Stage {
    /// Takes a thread and a core.
    cpu: Cost,
    /// Follows the work, and takes neither.
    pub(crate) delay: Cost,
    threads: Option<Limit>,
    /// Another thread is started only when the stage has more jobs than this for each that runs.
    jobs_per_thread: u32,
    /// Added to `cpu` the first time that each thread is needed, as when Flux starts a validator.
    pub(crate) thread_start: Delay,
    /// Added to `cpu` for each job that the instance holds beyond `growth_after`.
    growth: Delay,
    growth_after: u64,
}

impl Stage {
    /// All `running` threads are busy.
    #[inline(always)]
    pub(crate) fn may_start_thread(&self, running: u32, waiting: usize) -> bool {
        let (jobs, running) = (u64::from(running) + waiting as u64, u64::from(running));
        running < self.threads.map_or(1, |limit| limit.0.into())
            && (self.jobs_per_thread <= 1 || jobs > running * u64::from(self.jobs_per_thread))
    }

    #[inline(always)]
    pub(crate) fn cpu(&self, jobs_held: u64, random: &mut Pcg64Mcg) -> Delay {
        self.cpu.draw(random)
            + self
                .growth
                .times(jobs_held.saturating_sub(self.growth_after))
    }
}

/// What one matcher call costs, whether or not it succeeds.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Matching {
    per_call: Cost,
    /// For each vertex that the modelled scheduler's walk would visit.
    per_vertex: Delay,
    /// Times our own matcher's wall time.
    measured_scale: Factor,
}

impl Matching {
    pub(crate) fn is_measured(&self) -> bool {
        self.measured_scale.0 > 0.0
    }

    #[inline(always)]
    pub(crate) fn cpu(&self, vertices: u64, wall: Delay, random: &mut Pcg64Mcg) -> Delay {
        let measured = if self.is_measured() {
            wall.scaled(self.measured_scale.0)
        } else {
            Delay::ZERO
        };
        self.per_call.draw(random) + self.per_vertex.times(vertices) + measured
    }
}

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
        match !name.is_empty() && name.chars().all(is_bare) {
            true => Ok(ComponentName(name)),
            false => Err(format!(
                "`{name}` cannot name a component; use a to z, digits, - and _"
            )),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Component {
    cpu: Cost,
    cpu_per_vertex: Delay,
    delay: Cost,
    delay_per_node: Delay,
    /// For each time that the nodes double, as in wiring up a tree of brokers.
    delay_per_doubling: Delay,
}

/// Time on a core, and time spent waiting.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Charge {
    pub(crate) cpu: Delay,
    pub(crate) delay: Delay,
}

impl Components {
    pub(crate) fn draw(&self, nodes: u64, vertices: u64, random: &mut Pcg64Mcg) -> Charge {
        let doublings = nodes.next_power_of_two().ilog2().into();
        let mut charge = Charge::default();
        for part in self.0.values() {
            charge.cpu += part.cpu.draw(random) + part.cpu_per_vertex.times(vertices);
            charge.delay += part.delay.draw(random) + part.delay_per_node.times(nodes);
            charge.delay += part.delay_per_doubling.times(doublings);
        }
        charge
    }
}

/// Carries one message at a time in each direction.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Link {
    pub(crate) latency: Delay,
    /// The most jobs, or notices of ended jobs, in one message.
    pub(crate) bulk: Limit,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Cores {
    /// Set aside for the instance's services, and lost to jobs.
    pub(crate) reserved: u64,
    /// How busy a job keeps its cores: 0 for sleeping, and 1 for computing.
    #[serde(deserialize_with = "at_most_one")]
    pub(crate) job_load: Factor,
}

fn at_most_one<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Factor, D::Error> {
    let factor = Factor::deserialize(deserializer)?;
    let refusal = || de::Error::custom(format!("{} is out of range; give 0 to 1", factor.0));
    (factor.0 <= 1.0).then_some(factor).ok_or_else(refusal)
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Processes {
    /// The least time between two starts on one node, by any instances.
    pub(crate) start_interval: Delay,
    /// The most jobs that one instance has launched at a time.
    pub(crate) most_live: Limit,
}

/// Something that every job needs once before it starts, such as its files being created.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SharedService {
    pub(crate) time: Cost,
    servers: Option<Limit>,
}

impl SharedService {
    pub(crate) fn servers(&self) -> u32 {
        self.servers.map_or(1, |limit| limit.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scale_multiplies_cpu_times_and_outlasts_tuning() {
        let text = "[ingest]\ncpu = 1\ndelay = 1\n[launch]\ncpu = { distribution = \"exponential\", mean = 1 }";
        let plain = CostProfile::read(Source::Preset(("test", text))).unwrap();
        let scaled = plain.scaled(3.0).tuned("release.cpu", "2").unwrap();
        let draw = |cost: &Cost| cost.draw(&mut Pcg64Mcg::new(1)).as_secs_f64();
        let costs = &scaled.costs;
        let fixed = [&costs.ingest.cpu, &costs.ingest.delay, &costs.release.cpu];
        assert_eq!(fixed.map(draw), [3.0, 1.0, 6.0]);
        assert!((draw(&costs.launch.cpu) - 3.0 * draw(&plain.costs.launch.cpu)).abs() < 1e-8);
    }

    #[test]
    fn every_preset_loads_and_only_one_is_measured() {
        for (name, _) in PRESETS {
            let profile = CostProfile::load(name).unwrap();
            assert_eq!(profile.costs.matching.is_measured(), *name == "measured");
        }
    }
}
