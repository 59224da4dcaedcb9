//! Draws one job from a class.

use hiersim_base::{
    labels::Labels,
    random::{Distribution, random_stream},
    time::{Delay, Time},
};
use hiersim_resource::jobspec::Jobspec;
use rand::RngExt;
use rand_pcg::Pcg64Mcg;

use super::{
    class::{Class, Model},
    lublin::Lublin,
};
use crate::workload::{
    DEFAULT_URGENCY, Job, JobName, JobspecId, MachineSize, WorkloadOptions,
    job::HIGHEST_URGENCY,
    size::{Jobspecs, Size},
    trace::GIGABYTE,
};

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

    /// For a law of gigabytes. Only a fraction that it lists is kept.
    fn bytes(&mut self) -> u64 {
        if self.law.lists_a_fraction() {
            (self.number() * GIGABYTE as f64).ceil() as u64
        } else {
            self.count().saturating_mul(GIGABYTE)
        }
    }

    fn delay(&mut self) -> Delay {
        self.law.sample_delay(&mut self.rng)
    }

    fn happens(&mut self, chance: f64) -> bool {
        self.rng.random::<f64>() < chance
    }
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

    /// `modelled_nodes` give way to `--cores-per-job`.
    fn draw(&mut self, modelled_nodes: Option<u64>, jobspecs: &mut Jobspecs) -> JobspecId {
        let of_machine = |share: &mut Variable| {
            (share.number().min(1.0) * self.machine_nodes as f64).round() as u64
        };
        let nodes = (self.nodes.as_mut().map(Variable::count))
            .or(self.machine_share.as_mut().map(of_machine))
            .or(modelled_nodes.filter(|_| self.cores.is_none()));
        let cores = self.cores.as_mut().map(Variable::count);
        self.size.nodes = nodes.map_or(0, |nodes| nodes.min(self.most_nodes).max(1));
        self.size.cores = cores.map_or(0, |cores| cores.min(self.most_cores).max(1));
        self.size.gpus = self.gpus.as_mut().map_or(0, Variable::count);
        self.size.memory = match &mut self.memory {
            None => 0,
            Some(memory) if jobspecs.is_divided() => memory.bytes(),
            Some(memory) => memory.count(),
        };
        for ((_, amount), variable) in self.size.demands.iter_mut().zip(&mut self.demands) {
            *amount = variable.count();
        }
        jobspecs.intern_evened(&self.size)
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
    labels: Labels,
    model: Option<Lublin>,
    /// These two are set if they are the same for every job, and then nothing is drawn for them.
    fixed_jobspec: Option<JobspecId>,
    fixed_runtime: Option<Delay>,
    sizes: SizeSampler,
    runtime: Option<Variable>,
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
        if let Some(nodes) = options.nodes_per_job {
            (sizes.machine_share, sizes.most_nodes) = (None, u64::MAX);
            sizes.nodes = Some(variable("nodes", &Distribution::constant(nodes as f64)));
        }
        let model = class
            .model
            .map(|Model::Lublin| Lublin::new(machine.nodes, setting.seed, index));
        let fixed_jobspec = match (file, options.cores_per_job.or(options.nodes_per_job)) {
            (Some(file), None) => Some(jobspecs.add_file(file)),
            (None, None) if model.is_some() => None,
            _ => sizes.is_constant().then(|| sizes.draw(None, jobspecs)),
        };
        let constant_runtime = class.runtime.as_ref().and_then(Distribution::as_constant);
        ClassSampler {
            labels: class.labels(),
            model,
            fixed_jobspec,
            sizes,
            fixed_runtime: options
                .runtime
                .or(constant_runtime.map(Delay::clamped_from_secs_f64)),
            runtime: optional("runtime", &class.runtime),
            limit: optional("limit", &class.limit),
            estimate_factor: optional("estimate", &class.estimate_factor),
            default_limit: file.as_ref().and_then(|file| file.duration),
            urgency: optional("urgency", &class.urgency),
            cancel: (class.cancel.as_ref())
                .map(|cancel| (cancel.fraction, variable("cancel", &cancel.delay))),
            after: class.after.as_ref().and_then(|after| {
                let distance = optional("after", &after.distance)?;
                Some((
                    after.fraction.unwrap_or(1.0),
                    after.count.unwrap_or(1),
                    distance,
                ))
            }),
        }
    }

    #[inline]
    pub(super) fn draw(&mut self, ordinal: u64, submit: Time, jobspecs: &mut Jobspecs) -> Job {
        let (nodes, seconds) = self.model.as_mut().map(Lublin::draw).unzip();
        let jobspec = (self.fixed_jobspec).unwrap_or_else(|| self.sizes.draw(nodes, jobspecs));
        let runtime = self.fixed_runtime.unwrap_or_else(|| {
            let seconds = seconds.or(self.runtime.as_mut().map(Variable::number));
            Delay::clamped_from_secs_f64(seconds.unwrap_or(0.0))
        });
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
            labels: self.labels,
            logged_wait: None,
            failures: 0,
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
