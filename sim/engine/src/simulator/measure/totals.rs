//! The totals over all the jobs of a run.

use hiersim_base::time::{Delay, Time};
use hiersim_resource::planner;

use super::{
    backlog::Backlog,
    core_time::{CoreTime, CoreUse},
    outcome::Outcome,
    records::{FinalState, ratio, rejection_reason},
    resources::{Bound, Demand, Resource},
    summary::Summary,
    tally::Tally,
    usage::{Level, UsageMeter},
    waits::Waits,
};
use crate::{
    cost::CpuPlace,
    simulator::{
        facts::{Decision, JobAt},
        jobs::LiveJob,
        tree::Tree,
    },
};

#[derive(Default)]
pub(super) struct Totals {
    /// Only its plain counts and sums are kept up to date.
    outcome: Outcome,
    first_submit: Option<Time>,
    last_release: Time,
    total_ingest_nanos: u128,
    live_jobs: u64,
    peak_live_jobs: u64,
    arrival_span: Delay,
    first_cancellation: Option<Time>,
    last_cancelled: Option<Time>,
    /// A run stays on one thread, so its own are the rise in that thread's count.
    planner_operations_before: u64,
    jobs_without_limit: u64,
    tally: Tally,
    usage: UsageMeter,
    backlog: Backlog,
    /// The latest that a job would have ended, had each started on its submission.
    ideal_end: Time,
    /// Of the jobs that started.
    cores: Demand,
    logged_waits: Waits,
    first_rejection: Option<String>,
}

impl Totals {
    pub(super) fn new() -> Totals {
        Totals {
            planner_operations_before: planner::operations_so_far(),
            ..Totals::default()
        }
    }

    pub(super) fn begin(&mut self, now: Time, root_start: Delay) {
        self.first_submit = Some(now);
        self.outcome.root_start = root_start;
    }

    pub(super) fn charge(&mut self, place: CpuPlace, cpu: Delay) {
        self.outcome.cpu[place as usize] += cpu;
    }

    pub(super) fn submit(&mut self, now: Time, has_limit: bool, tasks: u32) {
        self.arrival_span = self.elapsed(now);
        self.backlog.join(self.elapsed(now), &mut self.usage);
        self.jobs_without_limit += u64::from(!has_limit) * u64::from(tasks);
    }

    pub(super) fn cancel(&mut self, now: Time) {
        self.first_cancellation.get_or_insert(now);
    }

    pub(super) fn queue(&mut self, since_submission: Delay) {
        self.total_ingest_nanos += u128::from(since_submission.as_nanos());
    }

    #[inline]
    pub(super) fn decide(&mut self, decision: &Decision) {
        self.outcome.summary.decisions += 1;
        self.outcome.summary.vertices_visited += decision.effort.visits.seen;
        self.outcome.summary.vertices_modelled += decision.effort.modelled;
        if decision.weight > 0 {
            self.outcome.wall_times.add(decision.wall, decision.weight);
        }
    }

    pub(super) fn allocate(&mut self) {
        self.live_jobs += 1;
        self.peak_live_jobs = self.peak_live_jobs.max(self.live_jobs);
    }

    #[inline]
    pub(super) fn start(&mut self, now: Time, job: &LiveJob) {
        if job.start() > now {
            (self.backlog).leave_later(job.ordinal(), self.elapsed(job.start()))
        } else {
            self.backlog.leave(self.elapsed(now), &mut self.usage)
        }
    }

    pub(super) fn stop_before_start(&mut self, job: &LiveJob) {
        self.backlog.stay(job.ordinal());
    }

    pub(super) fn run(&mut self, job: &LiveJob, end: Time) {
        let (from, to) = (self.elapsed(job.start()), self.elapsed(end));
        (self.usage).add(Level::RunningCores, job.cores_held(), from, to);
    }

    pub(super) fn run_gpus(&mut self, gpus: u64, start: Time, end: Time) {
        let (from, to) = (self.elapsed(start), self.elapsed(end));
        let gpus = u32::try_from(gpus).unwrap_or(u32::MAX);
        self.usage.add(Level::RunningGpus, gpus, from, to);
    }

    pub(super) fn release(&mut self, now: Time) {
        self.live_jobs -= 1;
        self.last_release = now;
    }

    pub(super) fn extend_makespan(&mut self, now: Time) {
        self.last_release = now;
    }

    pub(super) fn requeue(&mut self, now: Time, had_started: bool, tasks: u32) {
        self.outcome.summary.requeues += u64::from(tasks);
        if had_started {
            self.backlog.join(self.elapsed(now), &mut self.usage);
        }
    }

    pub(super) fn end(&mut self, now: Time, ended: &JobAt, run: Option<(Time, Time)>) {
        let (job, submit) = (
            &ended.jobs[ended.key],
            ended.jobs.attributes(ended.key).submit,
        );
        let (state, cores) = (FinalState::of(ended), job.cores_held());
        self.tally.add(state, submit, run, cores);
        if state == FinalState::Cancelled {
            self.last_cancelled = Some(now);
        } else if state == FinalState::Rejected && self.first_rejection.is_none() {
            let (name, reason) = (ended.name(), rejection_reason(ended));
            self.first_rejection = Some(format!("job {name}, because {reason}"));
        }
        let Some((start, end)) = run else {
            if ended.task.is_none() {
                self.end_unstarted(now);
            }
            return;
        };
        self.ideal_end = self.ideal_end.max(submit + (end - start));
        self.cores.add(end - start, cores.into(), cores.into());
        if let Some(wait) = ended.logged_wait() {
            self.logged_waits.add(wait);
        }
    }

    /// A bundle waits as one job.
    pub(super) fn end_unstarted(&mut self, now: Time) {
        self.backlog.leave(self.elapsed(now), &mut self.usage);
    }

    #[inline]
    fn elapsed(&self, time: Time) -> Delay {
        time - self.first_submit.unwrap_or(time)
    }

    /// When it began, and its length.
    pub(super) fn makespan(&self, now: Time) -> (Time, Delay) {
        let origin = self.first_submit.unwrap_or(now);
        (origin, self.last_release - origin)
    }

    pub(super) fn conclude(
        mut self,
        now: Time,
        tree: &Tree,
        core_time: CoreTime,
        useful_core_s: f64,
    ) -> Outcome {
        self.backlog.advance(self.elapsed(now), &mut self.usage);
        let ((origin, makespan), warnings) = (self.makespan(now), self.warnings(tree));
        let (makespan_s, root) = (makespan.as_secs_f64(), tree.root());
        let cores = u64::from(root.cores) + root.settings.costs.cores.reserved;
        let started = self.tally.waits.count() as f64;
        let by_cores =
            (core_time.seconds(CoreUse::Useful) / cores as f64).max(self.cores.waves_s(cores));
        let by_arrivals = (self.ideal_end - origin).as_secs_f64();
        let (waits, logged) = (&self.tally.waits, &self.logged_waits);
        let total_s = (self.outcome.root_start + (now - origin)).as_secs_f64();
        let summary = Summary {
            jobs: self.tally.jobs,
            completed: self.tally.completed,
            killed: self.tally.killed,
            rejected: self.tally.rejected,
            cancelled: self.tally.cancelled,
            unfinished: self.tally.unfinished,

            peak_live_jobs: Some(self.peak_live_jobs),
            makespan_s,
            total_s,
            node_hours: (root.nodes > 0).then(|| f64::from(root.nodes) * total_s / 3600.0),
            lower_bound_s: by_cores.max(by_arrivals),
            lower_bound_by: if by_cores > by_arrivals {
                Bound::Resource(Resource::Cores)
            } else {
                Bound::Arrivals
            },
            arrival_span_s: Some(self.arrival_span),
            cancelling_s: (self.last_cancelled.zip(self.first_cancellation))
                .map(|(last, first)| (last - first).as_secs_f64()),
            throughput_jobs_per_s: ratio(started, makespan_s),
            mean_wait_s: waits.mean().unwrap_or(0.0),
            p50_wait_s: waits.quantile(0.5),
            p95_wait_s: waits.quantile(0.95),
            p99_wait_s: waits.quantile(0.99),
            max_wait_s: waits.longest(),
            mean_bounded_slowdown: self.tally.mean_slowdown().unwrap_or(0.0),
            logged_mean_wait_s: logged.mean(),
            logged_p50_wait_s: logged.quantile(0.5),
            logged_p95_wait_s: logged.quantile(0.95),
            utilization: ratio(useful_core_s, cores as f64 * makespan_s).unwrap_or(0.0),
            instances: tree.0.len() as u64,
            leaves: root.leaves.into(),
            // Instances are numbered level by level, so the last is among the deepest.
            levels: (tree.ids().next_back()).map_or(0, |last| tree.upwards(last).count() as u64),
            machine_cores: cores,
            planner_operations: planner::operations_so_far() - self.planner_operations_before,
            ..self.outcome.summary
        };
        Outcome {
            summary,
            nodes: root.nodes,
            total_ingest_s: self.total_ingest_nanos as f64 / 1e9,
            warnings,
            core_time,
            usage: self.usage.finish(origin, makespan),
            ..self.outcome
        }
    }

    fn warnings(&self, tree: &Tree) -> Vec<String> {
        let mut warnings = Vec::new();
        let (jobs, rejected, unlimited) = (
            self.tally.jobs,
            self.tally.rejected,
            self.jobs_without_limit,
        );
        if let Some(first) = &self.first_rejection {
            warnings.push(format!(
                "{rejected} of {jobs} jobs were rejected. The first was {first}"
            ));
        }
        if unlimited > 0 && tree.0.iter().any(|info| info.settings.backfills) {
            warnings.push(format!(
                "{unlimited} of {jobs} jobs have no limit. Backfilling plans with limits, so it can reserve nothing \
                 behind such a job, and later jobs may overtake freely"
            ));
        }
        warnings
    }
}
