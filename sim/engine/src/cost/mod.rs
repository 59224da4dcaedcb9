//! What does a step cost? A profile of one scheduler instance, read from TOML.

mod amount;
mod brokers;
mod calibration;
mod client;
mod components;
mod fields;
mod kinds;
mod memory;
mod overlay;
mod resize;
mod sample;
mod script;

use std::{
    fmt,
    sync::{Arc, LazyLock},
};

use amount::{Cost, Factor, scale};
pub use brokers::CpuPlace;
pub(crate) use brokers::{BrokerLoad, BrokerStep, BrokerWork, Brokers, JobWidth};
pub use calibration::CostRange;
pub use client::{Client, Clients};
pub(crate) use components::{Charge, Components, InstanceSize};
pub use fields::is_cpu_time;
use hiersim_base::{
    input::{InputError, Limit, Preset, Source},
    time::Delay,
};
pub use kinds::CostKind;
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Deserializer, de};

const PRESETS: &[Preset] = &[
    ("ideal", include_str!("../../costs/ideal.toml")),
    ("measured", include_str!("../../costs/measured.toml")),
    ("flux", include_str!("../../costs/flux.toml")),
    ("flux-mock", include_str!("../../costs/flux-mock.toml")),
    ("flux-2022", include_str!("../../costs/flux-2022.toml")),
    ("flux-2020", include_str!("../../costs/flux-2020.toml")),
    ("srun", include_str!("../../costs/srun.toml")),
    ("parallel", include_str!("../../costs/parallel.toml")),
    ("hyperqueue", include_str!("../../costs/hyperqueue.toml")),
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
    #[doc(hidden)]
    pub costs: Arc<Costs>,
}

impl CostProfile {
    /// Loads a preset, such as `flux` or `ideal`, or a TOML file.
    pub fn load(name: &str) -> Result<CostProfile, InputError> {
        crate::migrate::refuse_retired_costs(name)?;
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
        if factor == 1.0 {
            return scaled;
        }
        scaled.cpu_scale *= factor;
        Arc::make_mut(&mut scaled.costs).scale_cpu(factor);
        scaled
    }

    /// The costs of an instance whose jobs this client submits.
    pub(crate) fn costs_under(mut self, client: Client) -> Arc<Costs> {
        if client == Client::Script {
            Arc::make_mut(&mut self.costs).adapt_to_script();
        }
        self.costs
    }

    /// How far real costs may be from these. It is wide unless they were measured at the site.
    pub fn range(&self) -> CostRange {
        self.costs.calibration.range
    }

    /// What was wrong with the measurements that it was fitted to.
    pub fn warnings(&self) -> &[String] {
        &self.costs.calibration.warnings
    }

    /// Whether it is a preset that was fitted to runs on a single host of two cores.
    pub fn is_from_one_small_host(&self) -> bool {
        matches!(self.source, Source::Preset(("flux" | "flux-mock", _)))
            || crate::migrate::is_retired_cost(&self.source)
    }

    #[doc(hidden)]
    pub fn source(&self) -> &Source {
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

/// Whatever a file leaves out is free. `docs/reference/costs.md` describes each field.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Costs {
    #[serde(rename = "format_version")]
    _format_version: u32,
    pub(crate) calibration: calibration::Calibration,
    pub client: client::ClientCosts,
    pub(crate) script: script::ScriptCosts,
    pub(crate) bundle: script::BundleCosts,
    pub(crate) ingest: Stage,
    pub(crate) schedule: Stage,
    pub(crate) launch: Stage,
    pub(crate) release: Stage,
    pub(crate) rank0: brokers::RankZero,
    pub(crate) node: brokers::Node,
    pub(crate) memory: memory::Memory,
    #[serde(rename = "match")]
    pub matching: Matching,
    pub(crate) start: Components,
    /// After the start, and before the first job is taken in. The root's is part of the makespan.
    pub(crate) warmup: Components,
    pub(crate) shutdown: Components,
    pub(crate) resize: resize::ResizeCost,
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
            components.scale_cpu(factor);
        }
        self.client.scale_cpu(factor);
        self.script.scale_cpu(factor);
        scale([&mut self.bundle.task_cpu], factor);
        self.rank0.scale_cpu(factor);
        self.node.scale_cpu(factor);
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
    /// Its delay, if that is fixed and it does no work.
    #[inline(always)]
    pub(crate) fn mere_delay(&self) -> Option<Delay> {
        match (&self.cpu, self.thread_start + self.growth, &self.delay) {
            (Cost::Fixed(Delay::ZERO), Delay::ZERO, &Cost::Fixed(delay)) => Some(delay),
            _ => None,
        }
    }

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
pub struct Matching {
    per_call: Cost,
    /// For each vertex that the modelled scheduler's walk would visit.
    per_vertex: Delay,
    /// Times our own matcher's wall time.
    measured_scale: Factor,
}

impl Matching {
    pub fn is_measured(&self) -> bool {
        self.measured_scale.0 > 0.0
    }

    #[inline(always)]
    pub fn cpu(&self, vertices: u64, wall: Delay, random: &mut Pcg64Mcg) -> Delay {
        let measured = if self.is_measured() {
            wall.scaled(self.measured_scale.0)
        } else {
            Delay::ZERO
        };
        self.per_call.draw(random) + self.per_vertex.times(vertices) + measured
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
