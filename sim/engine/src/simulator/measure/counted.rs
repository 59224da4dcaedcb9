//! The figures of the classes that an objective is limited to.

use hiersim_base::time::Time;
use hiersim_resource::matcher::Matcher;

use super::{
    records::FinalState,
    resources::{Demand, Devices},
    tally::Tally,
};
use crate::{
    simulator::{facts::JobAt, jobs::Fate},
    workload::ClassList,
};

#[derive(Clone, Debug)]
pub struct Counted {
    pub tally: Tally,
    /// From their first submission to their last release, or to the deadline if that cuts one off.
    pub makespan_s: f64,
    /// Even with the machine to themselves, they could not have taken less.
    pub lower_bound_s: f64,
}

pub(super) struct CountedMeter<'a> {
    classes: &'a ClassList,
    tally: Tally,
    first_submit: Time,
    last_release: Time,
    /// The latest that a job would have ended, had each started on its submission.
    ideal_end: Time,
    cores: Demand,
    devices: Devices,
}

impl<'a> CountedMeter<'a> {
    /// `None` if no class is listed, as then all jobs count.
    pub(super) fn new(classes: &'a ClassList) -> Option<CountedMeter<'a>> {
        (!classes.0.is_empty()).then(|| CountedMeter {
            classes,
            tally: Tally::default(),
            first_submit: Time::NEVER,
            last_release: Time::ZERO,
            ideal_end: Time::ZERO,
            cores: Demand::default(),
            devices: Devices::default(),
        })
    }

    #[inline(never)]
    pub(super) fn end(&mut self, now: Time, ended: &JobAt) {
        if !self.classes.has(ended.jobs.labels(ended.key)) {
            return;
        }
        let (job, submit) = (
            &ended.jobs[ended.key],
            ended.jobs.attributes(ended.key).submit,
        );
        let run =
            (job.start() < Time::NEVER).then_some((job.start(), ended.jobs.end_time(ended.key)));
        (self.tally).add(FinalState::of(job), submit, run, job.cores_held());
        self.first_submit = self.first_submit.min(submit);
        if run.is_some() || job.fate() == Fate::Unfinished {
            self.last_release = now;
        }
        if let Some((start, end)) = run {
            self.ideal_end = self.ideal_end.max(submit + (end - start));
            (self.cores).add(
                end - start,
                job.cores_held().into(),
                job.cores_held().into(),
            );
            if ended.needs.devices != [0; 2] {
                self.devices.add(ended);
            }
        }
    }

    pub(super) fn conclude(self, cores: u64, root: &Matcher) -> Counted {
        let elapsed_s = |time: Time| (time - self.first_submit.min(time)).as_secs_f64();
        let [gpus, memory] = self.devices.loads(root);
        let bounds = [
            elapsed_s(self.ideal_end),
            self.tally.core_seconds / cores as f64,
            self.cores.waves_s(cores),
            gpus.bound_s,
            memory.bound_s,
        ];
        Counted {
            makespan_s: elapsed_s(self.last_release),
            lower_bound_s: bounds.into_iter().fold(0.0, f64::max),
            tally: self.tally,
        }
    }
}
