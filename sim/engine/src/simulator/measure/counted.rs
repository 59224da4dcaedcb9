//! The figures of the classes that an objective is limited to.

use hiersim_base::time::Time;
use hiersim_resource::matcher::Matcher;

use super::{
    records::FinalState,
    resources::{Demand, Devices},
    summary::Summary,
    tally::Tally,
};
use crate::{
    simulator::{facts::JobAt, jobs::Fate},
    workload::ClassList,
};

pub(super) struct CountedMeter<'a> {
    classes: &'a ClassList,
    tally: Tally,
    first_submit: Time,
    last_release: Time,
    /// The latest that a job would have ended, had each started as soon as its chain allowed.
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
    pub(super) fn end(&mut self, now: Time, ended: &JobAt, earliest_start: Time) {
        if !self.classes.has(ended.jobs.labels(ended.key)) {
            return;
        }
        let (job, submit) = (
            &ended.jobs[ended.key],
            ended.jobs.attributes(ended.key).submit,
        );
        let run = ended.run();
        (self.tally).add(FinalState::of(ended), submit, run, job.cores_held());
        self.first_submit = self.first_submit.min(submit);
        if run.is_some() || ended.fate() == Fate::Unfinished {
            self.last_release = now;
        }
        if let Some((start, end)) = run {
            self.ideal_end = self.ideal_end.max(earliest_start + (end - start));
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

    pub(super) fn conclude(self, summary: &mut Summary, root: &Matcher) {
        let cores = summary.machine_cores;
        let elapsed_s = |time: Time| (time - self.first_submit.min(time)).as_secs_f64();
        let [gpus, memory] = self.devices.loads(root);
        let bounds = [
            elapsed_s(self.ideal_end),
            self.tally.core_seconds / cores as f64,
            self.cores.waves_s(cores),
            gpus.bound_s,
            memory.bound_s,
        ];
        let tally = &self.tally;
        summary.objective_jobs = Some(tally.jobs);
        summary.objective_completed = Some(tally.completed);
        summary.objective_rejected = Some(tally.rejected);
        summary.objective_makespan_s = Some(elapsed_s(self.last_release));
        summary.objective_lower_bound_s = Some(bounds.into_iter().fold(0.0, f64::max));
        summary.objective_mean_wait_s = tally.waits.mean();
        summary.objective_p95_wait_s = tally.waits.quantile(0.95);
        summary.objective_mean_bounded_slowdown = tally.mean_slowdown();
    }
}
