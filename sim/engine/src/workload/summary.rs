//! Summarises a stream of jobs in constant memory.

use hiersim_base::{input::InputError, time::Delay};

use super::{Jobs, MachineSize, offered::Offered};

#[derive(Clone, Copy, Debug, Default)]
pub struct Spread {
    pub count: u64,
    pub min: f64,
    pub max: f64,
    sum: f64,
}

impl Spread {
    fn add(&mut self, value: f64) {
        self.min = if self.count == 0 {
            value
        } else {
            self.min.min(value)
        };
        self.max = self.max.max(value);
        self.sum += value;
        self.count += 1;
    }

    pub fn mean(&self) -> f64 {
        self.sum / self.count as f64
    }
}

#[derive(Debug)]
pub struct Summary {
    pub jobs: u64,
    /// From the first submission to the last.
    pub span: Delay,
    /// `None` if the jobs all come at once.
    pub offered_load: Option<f64>,
    /// Each is over the jobs that have it, and is left out if none does.
    pub quantities: Vec<(&'static str, Spread)>,
    /// How many jobs have each trait, if any do.
    pub traits: Vec<(&'static str, u64)>,
}

impl Summary {
    pub fn of(mut jobs: Jobs, machine: &MachineSize) -> Result<Summary, InputError> {
        let mut quantities = [
            "nodes",
            "cores",
            "gpus",
            "memory",
            "runtime (s)",
            "limit (s)",
        ]
        .map(|name| (name, Spread::default()));
        let mut traits = [
            "larger than the machine",
            "longer than their limit",
            "with demands",
            "with dependencies",
            "that begin a stage",
            "with a cancellation",
        ]
        .map(|name| (name, 0));
        let (mut offered, mut count) = (Offered::default(), 0);
        while let Some(job) = jobs.next_job()? {
            count += 1;
            offered.add(&job, jobs.jobspecs());
            let size = jobs.jobspecs().size(job.jobspec);
            let asked = |amount: u64| (amount > 0).then_some(amount as f64);
            let values = [
                asked(size.nodes),
                Some(size.cores_on(machine)),
                asked(size.gpus),
                jobs.jobspecs().memory(job.jobspec),
                Some(job.runtime.as_secs_f64()),
                job.limit.map(Delay::as_secs_f64),
            ];
            for ((_, spread), value) in quantities.iter_mut().zip(values) {
                value.into_iter().for_each(|value| spread.add(value));
            }
            let has = [
                size.exceeds(machine),
                job.limit.is_some_and(|limit| job.runtime > limit),
                !size.demands.is_empty(),
                !job.after.is_empty(),
                job.is_barrier,
                job.cancel.is_some(),
            ];
            for ((_, count), has) in traits.iter_mut().zip(has) {
                *count += u64::from(has);
            }
        }
        Ok(Summary {
            jobs: count,
            span: offered.span,
            offered_load: offered.load(machine),
            quantities: quantities
                .into_iter()
                .filter(|(_, spread)| spread.count > 0)
                .collect(),
            traits: traits.into_iter().filter(|&(_, count)| count > 0).collect(),
        })
    }
}
