//! Hands out a workload's jobs one at a time, cut to a window and with their arrivals scaled.

use std::sync::Arc;

use hiersim_base::{
    input::InputError,
    time::{Delay, Time},
};
use hiersim_resource::jobspec::Jobspec;

use super::{
    Job, JobList, JobName, JobspecId, MachineSize, WorkloadOptions,
    failures::FailedAttempts,
    job::check_submit,
    offered::Offered,
    order::{Order, Reorder},
    size::Jobspecs,
    synthetic::Generator,
    trace::{Replay, StatedTask},
};

pub(super) enum Supplier {
    Synthetic(Box<Generator>),
    Trace(Box<Replay>),
    /// With the ordinal of the next job.
    Listed(Arc<JobList>, usize),
}

/// Jobs in order of submission, made on demand.
pub struct Jobs {
    supplier: Supplier,
    /// Of submit times as the supplier gives them.
    window: Option<(Delay, Delay)>,
    /// Multiplies the gaps between submissions.
    stretch: f64,
    /// The supplier's first submission, and the first within the window.
    pub(super) first_supplied: Option<Time>,
    first_kept: Option<Time>,
    /// Jobs before the window, by which the supplier's ordinals exceed ours.
    passed_over: u64,
    remaining: u64,
    total: Option<u64>,
    reorder: Option<Box<Reorder>>,
    failed_attempts: Option<FailedAttempts>,
}

impl Jobs {
    /// `start` gives the same jobs each time, since a target load takes a pass to measure.
    pub(super) fn new(
        start: impl Fn() -> Result<Supplier, InputError>,
        options: &WorkloadOptions,
        machine: &MachineSize,
    ) -> Result<Jobs, InputError> {
        let unscaled = || Ok::<_, InputError>(Jobs::stretched(start()?, options, 1.0));
        let stretch = match options.load {
            None => options.load_scale.map_or(1.0, f64::recip),
            Some(target) => {
                let (mut jobs, mut offered) = (unscaled()?, Offered::default());
                while let Some(job) = jobs.next_job()? {
                    offered.add(&job, jobs.jobspecs());
                }
                offered.stretch_for(target, machine)?
            }
        };
        // The load is that of the whole log, so that its busy periods stay the busy ones.
        let kept = match options.period {
            Some(period) => &period.within(unscaled()?, options)?,
            None => options,
        };
        Ok(Jobs::stretched(start()?, kept, stretch))
    }

    fn stretched(supplier: Supplier, options: &WorkloadOptions, stretch: f64) -> Jobs {
        let supplied = match &supplier {
            Supplier::Synthetic(generator) => generator.total(),
            Supplier::Trace(replay) => replay.total(),
            Supplier::Listed(list, _) => list.count(),
        };
        let remaining = options.njobs.map_or(supplied, |njobs| njobs.min(supplied));
        let window = options.from.or(options.until).map(|_| {
            (
                options.from.unwrap_or_default(),
                options.until.unwrap_or(Delay::FOREVER),
            )
        });
        Jobs {
            supplier,
            window,
            stretch,
            first_supplied: None,
            first_kept: None,
            passed_over: 0,
            remaining,
            total: window.is_none().then_some(remaining),
            reorder: None,
            failed_attempts: None,
        }
    }

    pub(super) fn in_order(mut self, order: Option<Order>) -> Jobs {
        self.reorder = order.map(|order| Reorder::new(order).into());
        self
    }

    /// Has each attempt of a job fail with this chance.
    pub(crate) fn failing(mut self, rate: f64, seed: u64) -> Jobs {
        self.failed_attempts = (rate > 0.0).then(|| FailedAttempts::new(rate, seed));
        self
    }

    #[inline]
    pub fn next_job(&mut self) -> Result<Option<Job>, InputError> {
        let Some(mut reorder) = self.reorder.take() else {
            return self.next_as_stated();
        };
        let job = reorder.next_job(|| self.next_as_stated());
        self.reorder = Some(reorder);
        job
    }

    #[inline]
    fn next_as_stated(&mut self) -> Result<Option<Job>, InputError> {
        if self.remaining == 0 {
            return Ok(None);
        }
        self.remaining -= 1;
        if self.window.is_none() && self.stretch == 1.0 && self.failed_attempts.is_none() {
            return self.next_supplied();
        }
        let Some(mut job) = self.next_in_window()? else {
            self.remaining = 0;
            return Ok(None);
        };
        if self.stretch != 1.0 {
            let first = *self.first_kept.get_or_insert(job.submit);
            let submit = check_submit(first + (job.submit - first).scaled(self.stretch))?;
            job.cancel = job.cancel.map(|cancel| submit + (cancel - job.submit));
            job.submit = submit;
        }
        job.failures = (self.failed_attempts.as_mut()).map_or(0, FailedAttempts::draw);
        Ok(Some(job))
    }

    #[inline]
    fn next_supplied(&mut self) -> Result<Option<Job>, InputError> {
        match &mut self.supplier {
            Supplier::Synthetic(generator) => generator.next_job(),
            Supplier::Trace(replay) => replay.next_job(),
            Supplier::Listed(list, next) => {
                Ok(list.job(std::mem::replace(next, *next + 1)).cloned())
            }
        }
    }

    fn next_in_window(&mut self) -> Result<Option<Job>, InputError> {
        let (from, until) = self.window.unwrap_or((Delay::ZERO, Delay::FOREVER));
        let mut last_offset = Delay::ZERO;
        while let Some(mut job) = self.next_supplied()? {
            last_offset = job.submit - *self.first_supplied.get_or_insert(job.submit);
            if last_offset >= until {
                break;
            }
            if last_offset >= from {
                self.first_kept.get_or_insert(job.submit);
                // A job from before the window counts as ended.
                job.after.retain(|&ordinal| ordinal >= self.passed_over);
                job.after
                    .iter_mut()
                    .for_each(|ordinal| *ordinal -= self.passed_over);
                return Ok(Some(job));
            }
            self.passed_over += 1;
        }
        match self.first_kept {
            None if self.window.is_some() => Err(InputError::new(
                "no job is submitted between --from and --until",
                format!(
                    "both count from the first submission, and the nearest job comes {last_offset} s after it"
                ),
            )),
            _ => Ok(None),
        }
    }

    pub(crate) fn jobspec(&self, id: JobspecId) -> &Jobspec {
        self.jobspecs().jobspec(id)
    }

    /// Whether such a job asks for a number of nodes, and not only for what is on them.
    pub(crate) fn states_nodes(&self, id: JobspecId) -> bool {
        self.jobspecs().size(id).nodes > 0
    }

    pub(crate) fn takes_whole_nodes(&self, id: JobspecId) -> bool {
        self.states_nodes(id) && self.jobspecs().size(id).cores == 0
    }

    pub(super) fn jobspecs(&self) -> &Jobspecs {
        match &self.supplier {
            Supplier::Synthetic(generator) => generator.jobspecs(),
            Supplier::Trace(replay) => replay.jobspecs(),
            Supplier::Listed(list, _) => &list.origin.jobspecs,
        }
    }

    /// The name of a job that another comes after.
    pub(super) fn name_of(&self, ordinal: u64) -> Option<JobName> {
        let stated =
            (self.reorder.as_ref()).map_or(ordinal, |reorder| reorder.old_ordinal(ordinal));
        let supplied = stated + self.passed_over;
        match &self.supplier {
            Supplier::Synthetic(_) => Some(JobName::Number(supplied + 1)),
            Supplier::Trace(replay) => replay.name_of(supplied),
            Supplier::Listed(list, _) => Some(list.job(supplied as usize)?.name.clone()),
        }
    }

    pub(super) fn has_commands(&self) -> bool {
        matches!(&self.supplier, Supplier::Trace(replay) if replay.is_campaign())
    }

    /// That of the last job, in a campaign that is in its own order.
    pub(super) fn last_task(&self) -> Option<&StatedTask> {
        match &self.supplier {
            Supplier::Trace(replay) if self.reorder.is_none() => replay.last_task(),
            _ => None,
        }
    }

    /// A window may leave fewer.
    pub(super) fn most_left(&self) -> u64 {
        self.remaining
    }

    /// Unknown when there is a window.
    pub(crate) fn total(&self) -> Option<u64> {
        self.total
    }

    /// What the user should know of how the input was taken. Complete before the first job.
    pub fn notes(&self) -> Vec<String> {
        match &self.supplier {
            Supplier::Synthetic(_) => Vec::new(),
            Supplier::Trace(replay) => replay.notes(),
            Supplier::Listed(list, _) => list.origin.notes.clone(),
        }
    }
}
