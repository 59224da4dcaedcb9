//! Draws the jobs of a definition, one at a time.

use hiersim_base::input::InputError;

use super::{
    arrivals::Clock,
    definition::Definition,
    mix::Sequence,
    sampler::{ClassSampler, Setting},
};
use crate::workload::{
    Job, MachineSize, WorkloadOptions, grain::Grain, job::check_submit, offered::Offered,
    size::Jobspecs,
};

#[derive(Clone, Debug)]
pub(in crate::workload) struct Generator {
    classes: Vec<ClassSampler>,
    sequence: Sequence,
    clock: Clock,
    jobspecs: Jobspecs,
    ordinal: u64,
    total: u64,
    stages: u64,
    /// The next stage to begin, from 0, and the ordinal of its first job.
    stage: u64,
    next_barrier: u64,
}

impl Generator {
    pub(in crate::workload) fn new(
        definition: &Definition,
        options: &WorkloadOptions,
        machine: &MachineSize,
        grain: Grain,
        seed: u64,
    ) -> Result<Generator, InputError> {
        let setting = Setting {
            options,
            machine,
            fit_machine: definition.fit_machine,
            seed,
        };
        let mut jobspecs = Jobspecs::new(machine, grain);
        let classes = (definition.classes.iter().zip(0..))
            .map(|(class, index)| ClassSampler::new(class, index, &setting, &mut jobspecs))
            .collect();
        let arrivals = match options.load {
            Some(load) => &definition.arrivals.with_load(load),
            None => &definition.arrivals,
        };
        let total = options.njobs.unwrap_or(definition.njobs);
        let stages = definition.stages.min(total);
        let mut generator = Generator {
            classes,
            sequence: definition.mix.sequence(total, seed)?,
            clock: arrivals.clock(seed),
            jobspecs,
            ordinal: 0,
            total,
            stages,
            stage: 1,
            next_barrier: total.div_ceil(stages),
        };
        if let Some(target) = arrivals.load {
            generator.clock.stretch = generator.clone().stretch_for(target, machine)?;
        }
        Ok(generator)
    }

    /// Measures the very jobs that will be drawn, so that a short workload meets its load too.
    fn stretch_for(mut self, target: f64, machine: &MachineSize) -> Result<f64, InputError> {
        self.clock.cycle = None;
        let mut offered = Offered::default();
        while let Some(job) = self.next_job()? {
            offered.add(&job, &self.jobspecs);
        }
        // A single job or burst has no gap to scale.
        Ok(offered.load(machine).map_or(1.0, |load| load / target))
    }

    #[inline]
    pub(in crate::workload) fn next_job(&mut self) -> Result<Option<Job>, InputError> {
        if self.ordinal == self.total {
            return Ok(None);
        }
        let (class, partner) = self.sequence.next(self.ordinal);
        let submit = check_submit(self.clock.next_submit())?;
        let mut job = self.classes[class].draw(self.ordinal, submit, &mut self.jobspecs);
        job.after.extend(partner);
        if self.ordinal == self.next_barrier {
            job.is_barrier = true;
            self.stage += 1;
            self.next_barrier = (self.stage * self.total).div_ceil(self.stages);
        }
        self.ordinal += 1;
        Ok(Some(job))
    }

    pub(in crate::workload) fn total(&self) -> u64 {
        self.total
    }

    pub(in crate::workload) fn jobspecs(&self) -> &Jobspecs {
        &self.jobspecs
    }
}
