//! A class of jobs: what the file states, and how one job is drawn from it.

use std::collections::BTreeMap;

use rand::RngExt;
use rand_pcg::Pcg64Mcg;
use serde::Deserialize;

use crate::{
    input::InputError,
    jobspec::Jobspec,
    time::{Delay, Time},
    workload::{
        DEFAULT_URGENCY, Distribution, Job, JobName, JobspecId, MachineSize, WorkloadOptions,
        job::HIGHEST_URGENCY,
        options::check_positive,
        random_stream,
        size::{Jobspecs, Size},
    },
};

/// Bounds the memory of one job.
const MOST_DEPENDENCIES: u32 = 1000;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Class {
    /// For the file's reader.
    #[serde(rename = "name")]
    _name: Option<String>,
    pub(super) weight: Option<f64>,
    pub(super) jobspec: Option<String>,
    nodes: Option<Distribution>,
    /// A fraction of the machine's nodes, in place of `nodes`.
    machine_share: Option<Distribution>,
    cores: Option<Distribution>,
    gpus: Option<Distribution>,
    memory: Option<Distribution>,
    #[serde(default)]
    demands: BTreeMap<String, Distribution>,
    runtime: Option<Distribution>,
    limit: Option<Distribution>,
    /// The limit as a multiple of the run time.
    estimate_factor: Option<Distribution>,
    urgency: Option<Distribution>,
    cancel: Option<Cancellation>,
    after: Option<Dependency>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Cancellation {
    fraction: f64,
    /// From submission.
    delay: Distribution,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Dependency {
    fraction: Option<f64>,
    /// How many jobs earlier the awaited one was submitted.
    distance: Distribution,
    count: Option<u32>,
}

impl Class {
    pub(super) fn check(&self) -> Result<(), InputError> {
        check_positive("`weight`", self.weight.filter(|&weight| weight != 0.0))?;
        self.check_numbers()?;
        let has_nodes = self.nodes.is_some() || self.machine_share.is_some();
        let has_size = has_nodes || self.cores.is_some();
        let has_extras = self.gpus.is_some() || self.memory.is_some() || !self.demands.is_empty();
        let (problem, remedy) = if self.jobspec.is_some() && (has_size || has_extras) {
            (
                "the class has both a jobspec and a size",
                "state all that it asks for in one of them",
            )
        } else if self.jobspec.is_none() && !has_size {
            (
                "the class has no size",
                "give it `cores`, `nodes`, `machine_share` or `jobspec`",
            )
        } else if self.nodes.is_some() && self.machine_share.is_some() {
            (
                "the class has both `nodes` and `machine_share`",
                "keep one of them",
            )
        } else if self.runtime.is_none() {
            (
                "the class has no run time",
                "add one, such as `runtime = \"10m\"`",
            )
        } else if self.limit.is_some() && self.estimate_factor.is_some() {
            (
                "the class has both `limit` and `estimate_factor`",
                "keep one of them",
            )
        } else {
            return Ok(());
        };
        Err(InputError::new(problem, remedy))
    }

    fn check_numbers(&self) -> Result<(), InputError> {
        let after = self.after.as_ref();
        let (time, any) = (Delay::LONGEST.as_secs_f64(), f64::MAX);
        let above_zero = f64::MIN_POSITIVE;
        let count = "a plain number of 1 or more";
        let amount = "a plain number, in the machine's own unit";
        let quantities = [
            ("nodes", self.nodes.as_ref(), 1.0..=any, count),
            ("cores", self.cores.as_ref(), 1.0..=any, count),
            (
                "distance",
                after.map(|after| &after.distance),
                1.0..=any,
                count,
            ),
            ("gpus", self.gpus.as_ref(), 0.0..=any, amount),
            ("memory", self.memory.as_ref(), 0.0..=any, amount),
            (
                "machine_share",
                self.machine_share.as_ref(),
                above_zero..=1.0,
                "a fraction above 0, up to 1",
            ),
            (
                "estimate_factor",
                self.estimate_factor.as_ref(),
                above_zero..=any,
                "a plain number above 0",
            ),
            (
                "urgency",
                self.urgency.as_ref(),
                0.0..=f64::from(HIGHEST_URGENCY),
                "a number from 0 to 31",
            ),
            (
                "runtime",
                self.runtime.as_ref(),
                0.0..=time,
                "a time of at most 100 years",
            ),
            (
                "limit",
                self.limit.as_ref(),
                above_zero..=time,
                "a time above 0, of at most 100 years",
            ),
        ];
        let demands =
            (self.demands.iter()).map(|(name, law)| (name.as_str(), Some(law), 0.0..=any, amount));
        for (key, law, range, wanted) in quantities.into_iter().chain(demands) {
            let is_time = *range.end() == time;
            if law.is_some_and(|law| {
                law.has_unit() && !is_time
                    || law
                        .as_constant()
                        .is_some_and(|value| !range.contains(&value))
            }) {
                return Err(InputError::new(
                    format!("`{key}` is not {wanted}"),
                    "correct it in this class",
                ));
            }
        }
        let fractions = [
            self.cancel.as_ref().map(|cancel| cancel.fraction),
            after.and_then(|after| after.fraction),
        ];
        if let Some(bad) = fractions
            .iter()
            .flatten()
            .find(|&share| !(0.0..=1.0).contains(share))
        {
            return Err(InputError::new(
                format!("`fraction` is {bad}"),
                "give one from 0 to 1",
            ));
        }
        if after.and_then(|after| after.count) > Some(MOST_DEPENDENCIES) {
            return Err(InputError::new(
                format!("`count` is over the limit of {MOST_DEPENDENCIES} dependencies for a job"),
                "use `stages` to wait for all earlier jobs",
            ));
        }
        Ok(())
    }
}

/// A distribution with a stream of its own, so that changing one quantity never moves another.
#[derive(Clone, Debug)]
pub(super) struct Variable {
    law: Distribution,
    rng: Pcg64Mcg,
}

impl Variable {
    pub(super) fn new(law: &Distribution, rng: Pcg64Mcg) -> Variable {
        Variable {
            law: law.clone(),
            rng,
        }
    }

    pub(super) fn number(&mut self) -> f64 {
        self.law.sample(&mut self.rng)
    }

    pub(super) fn count(&mut self) -> u64 {
        self.law.sample_count(&mut self.rng)
    }

    fn delay(&mut self) -> Delay {
        self.law.sample_delay(&mut self.rng)
    }

    fn happens(&mut self, chance: f64) -> bool {
        self.rng.random::<f64>() < chance
    }
}

/// A quantity that is the same for every job of a class, or is drawn for each.
#[derive(Clone, Debug)]
enum Drawn<T, V> {
    Once(T),
    Each(V),
}

#[derive(Clone, Debug)]
struct SizeSampler {
    nodes: Option<Variable>,
    machine_share: Option<Variable>,
    cores: Option<Variable>,
    gpus: Option<Variable>,
    memory: Option<Variable>,
    demands: Vec<Variable>,
    machine_nodes: u64,
    most_nodes: u64,
    most_cores: u64,
    /// Refilled for each job, to save allocating its demands.
    size: Size,
}

impl SizeSampler {
    fn is_constant(&self) -> bool {
        let totals = [
            &self.nodes,
            &self.machine_share,
            &self.cores,
            &self.gpus,
            &self.memory,
        ];
        let mut variables = totals.into_iter().flatten().chain(&self.demands);
        variables.all(|variable| variable.law.as_constant().is_some())
    }

    fn draw(&mut self, jobspecs: &mut Jobspecs) -> JobspecId {
        let of_machine = |share: &mut Variable| {
            (share.number().min(1.0) * self.machine_nodes as f64).round() as u64
        };
        let nodes = (self.nodes.as_mut().map(Variable::count))
            .or(self.machine_share.as_mut().map(of_machine));
        let cores = self.cores.as_mut().map(Variable::count);
        self.size.nodes = nodes.map_or(0, |nodes| nodes.min(self.most_nodes).max(1));
        self.size.cores = cores.map_or(0, |cores| cores.min(self.most_cores).max(1));
        self.size.gpus = self.gpus.as_mut().map_or(0, Variable::count);
        self.size.memory = self.memory.as_mut().map_or(0, Variable::count);
        for ((_, amount), variable) in self.size.demands.iter_mut().zip(&mut self.demands) {
            *amount = variable.count();
        }
        jobspecs.intern(&self.size)
    }
}

/// What the classes of one stream of jobs have in common.
pub(super) struct Setting<'a> {
    pub(super) options: &'a WorkloadOptions,
    pub(super) machine: &'a MachineSize,
    pub(super) fit_machine: bool,
    pub(super) seed: u64,
}

#[derive(Clone, Debug)]
pub(super) struct ClassSampler {
    jobspec: Drawn<JobspecId, SizeSampler>,
    runtime: Drawn<Delay, Variable>,
    limit: Option<Variable>,
    estimate_factor: Option<Variable>,
    /// The `duration` of a jobspec file, for a class that states no limit.
    default_limit: Option<Delay>,
    urgency: Option<Variable>,
    cancel: Option<(f64, Variable)>,
    after: Option<(f64, u32, Variable)>,
}

impl ClassSampler {
    pub(super) fn new(
        (class, file): &(Class, Option<Jobspec>),
        index: u64,
        setting: &Setting,
        jobspecs: &mut Jobspecs,
    ) -> ClassSampler {
        let Setting {
            options, machine, ..
        } = setting;
        let variable = |purpose: &str, law: &Distribution| {
            Variable::new(law, random_stream(setting.seed, purpose, index))
        };
        let optional =
            |purpose, law: &Option<Distribution>| law.as_ref().map(|law| variable(purpose, law));
        let most = |total| if setting.fit_machine { total } else { u64::MAX };
        let mut sizes = SizeSampler {
            nodes: optional("nodes", &class.nodes),
            machine_share: optional("machine share", &class.machine_share),
            cores: optional("cores", &class.cores),
            gpus: optional("gpus", &class.gpus),
            memory: optional("memory", &class.memory),
            demands: (class.demands.iter())
                .map(|(name, law)| variable(&format!("demand {name}"), law))
                .collect(),
            machine_nodes: machine.nodes,
            most_nodes: most(machine.nodes),
            most_cores: most(machine.cores),
            size: Size {
                demands: class
                    .demands
                    .keys()
                    .map(|name| (name.as_str().into(), 0))
                    .collect(),
                ..Size::default()
            },
        };
        if let Some(cores) = options.cores_per_job {
            (sizes.nodes, sizes.machine_share, sizes.most_cores) = (None, None, u64::MAX);
            sizes.cores = Some(variable("cores", &Distribution::constant(cores as f64)));
        }
        let jobspec = match file {
            Some(file) if options.cores_per_job.is_none() => Drawn::Once(jobspecs.add_file(file)),
            _ if sizes.is_constant() => Drawn::Once(sizes.draw(jobspecs)),
            _ => Drawn::Each(sizes),
        };
        let runtime = match (options.runtime, optional("runtime", &class.runtime)) {
            (None, Some(runtime)) if runtime.law.as_constant().is_none() => Drawn::Each(runtime),
            (None, Some(mut runtime)) => Drawn::Once(runtime.delay()),
            (runtime, _) => Drawn::Once(runtime.unwrap_or_default()),
        };
        ClassSampler {
            jobspec,
            runtime,
            limit: optional("limit", &class.limit),
            estimate_factor: optional("estimate", &class.estimate_factor),
            default_limit: file.as_ref().and_then(|file| file.duration),
            urgency: optional("urgency", &class.urgency),
            cancel: (class.cancel.as_ref())
                .map(|cancel| (cancel.fraction, variable("cancel", &cancel.delay))),
            after: class.after.as_ref().map(|after| {
                (
                    after.fraction.unwrap_or(1.0),
                    after.count.unwrap_or(1),
                    variable("after", &after.distance),
                )
            }),
        }
    }

    #[inline]
    pub(super) fn draw(&mut self, ordinal: u64, submit: Time, jobspecs: &mut Jobspecs) -> Job {
        let jobspec = match &mut self.jobspec {
            Drawn::Once(id) => *id,
            Drawn::Each(sizes) => sizes.draw(jobspecs),
        };
        let runtime = match &mut self.runtime {
            Drawn::Once(runtime) => *runtime,
            Drawn::Each(runtime) => runtime.delay(),
        };
        // A limit of 0 means none in every format, so the least is one tick.
        let limit = match (&mut self.limit, &mut self.estimate_factor) {
            (Some(limit), _) => Some(limit.delay().max(Delay::TICK)),
            (_, Some(factor)) => Some(
                runtime
                    .scaled(factor.number())
                    .clamp(Delay::TICK, Delay::LONGEST),
            ),
            _ => self.default_limit,
        };
        Job {
            name: JobName::Number(ordinal + 1),
            submit,
            runtime,
            limit,
            urgency: (self.urgency.as_mut()).map_or(DEFAULT_URGENCY, |urgency| {
                urgency.count().min(HIGHEST_URGENCY.into()) as u8
            }),
            jobspec,
            after: self.draw_dependencies(ordinal),
            is_barrier: false,
            cancel: (self.cancel.as_mut()).and_then(|(fraction, delay)| {
                delay.happens(*fraction).then(|| submit + delay.delay())
            }),
        }
    }

    #[inline]
    fn draw_dependencies(&mut self, ordinal: u64) -> Vec<u64> {
        let mut after = Vec::new();
        if let Some((fraction, count, distance)) = &mut self.after
            && distance.happens(*fraction)
        {
            after.extend((0..*count).filter_map(|_| ordinal.checked_sub(distance.count().max(1))));
            after.sort_unstable();
            after.dedup();
        }
        after
    }
}
