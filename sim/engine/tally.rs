//! Keeps a run's totals, and turns its state into records.

use super::{
    CoreUse, Detail, Engine, FinalState, InstanceRecord, JobRecord, Outcome, Summary, WallTimes,
    instance::{InstanceId, Instances},
    jobs::LiveJob,
    records::TreeSize,
    usage::{Level, UsageMeter},
};
use crate::{
    jobspec::IdSet,
    matcher::{Effort, Matcher, Place},
    planner,
    time::{Delay, Time},
    workload::JobName,
};

/// Run times under this do not count towards a slowdown, as is usual in the literature.
const SLOWDOWN_BOUND_S: f64 = 10.0;
const JOBS_BETWEEN_PROGRESS: u64 = 1 << 8;

#[derive(Default)]
pub(super) struct Tally {
    /// Only its counts are kept up to date.
    summary: Summary,
    pub(super) first_submit: Option<Time>,
    pub(super) last_release: Time,
    pub(super) root_start: Delay,
    pub(super) service_cpu: Delay,
    pub(super) total_ingest_nanos: u128,
    pub(super) decisions: u64,
    pub(super) requeues: u64,
    pub(super) live_jobs: u64,
    pub(super) peak_live_jobs: u64,
    pub(super) first_cancellation: Option<Time>,
    last_cancelled: Option<Time>,
    /// A run stays on one thread, so its own are the rise in that thread's count.
    planner_operations_before: u64,
    pub(super) jobs_without_limit: u64,
    /// The recorder has asked for the run to stop.
    pub(super) is_abandoned: bool,
    pub(super) usage: UsageMeter,
    /// The latest that a job would have ended, had each started on its submission.
    ideal_end: Time,
    /// The least run time and the fewest cores among the jobs that started.
    smallest: Option<(Delay, u32)>,
    started: u64,
    total_wait_s: f64,
    total_slowdown: f64,
    vertices_modelled: u64,
    wall_times: WallTimes,
    first_rejection: Option<String>,
    /// By vertex: a core's position among the machine's cores. Filled in on first use.
    core_numbers: Vec<u32>,
    /// Reused from record to record.
    name: String,
    resources: IdSet,
}

impl Tally {
    pub(super) fn new() -> Tally {
        Tally {
            planner_operations_before: planner::operations_so_far(),
            ..Tally::default()
        }
    }

    pub(super) fn since_first_submit(&self, time: Time) -> Delay {
        time - self.first_submit.unwrap_or(time)
    }

    pub(super) fn count_decision(&mut self, effort: Effort, wall: Delay, weight: u64) {
        self.decisions += 1;
        self.summary.vertices_visited += effort.visits.seen;
        self.vertices_modelled += effort.modelled;
        if weight > 0 {
            self.wall_times.add(wall, weight);
        }
    }

    pub(super) fn name_of(&mut self, instances: &Instances, id: InstanceId) -> &str {
        self.name.clear();
        instances.push_name(id, &mut self.name);
        &self.name
    }

    /// Sets `resources`. Cores are numbered in preorder, so those of any graph come in order.
    fn number_cores(&mut self, matcher: &Matcher, cores: impl Iterator<Item = Place>) {
        if self.core_numbers.is_empty() {
            self.core_numbers = matcher.catalog().number_cores();
        }
        self.resources.clear();
        for core in cores {
            self.resources
                .push(self.core_numbers[matcher.graph().vertex(core).0 as usize].into());
        }
    }
}

impl Engine<'_> {
    pub(super) fn record_job(
        &mut self,
        name: &JobName,
        job: &LiveJob,
        state: FinalState,
        reason: &str,
    ) {
        note!(self, Trace, job.instance, "job {name} ended as {state}");
        let tally = &mut self.tally;
        tally.summary.jobs += 1;
        *match state {
            FinalState::Completed => &mut tally.summary.completed,
            FinalState::KilledAtLimit | FinalState::KilledByFailure => &mut tally.summary.killed,
            FinalState::Cancelled => &mut tally.summary.cancelled,
            FinalState::Rejected => &mut tally.summary.rejected,
        } += 1;
        if state == FinalState::Cancelled {
            tally.last_cancelled = Some(self.now);
        } else if state == FinalState::Rejected {
            tally
                .first_rejection
                .get_or_insert_with(|| format!("job {name}, because {reason}"));
        }
        let start = Some(job.start).filter(|&start| start < Time::NEVER);
        let (from, to) = (job.submit, start.unwrap_or(self.now));
        let (from, to) = (tally.since_first_submit(from), tally.since_first_submit(to));
        tally.usage.add(Level::WaitingJobs, 1, from, to);
        if let Some(start) = start {
            tally.ideal_end = tally.ideal_end.max(job.submit + (job.end - start));
            let (wait, run) = (
                (start - job.submit).as_secs_f64(),
                (job.end - start).as_secs_f64(),
            );
            let (time, cores) = tally.smallest.unwrap_or((job.end - start, u32::MAX));
            tally.smallest = Some((time.min(job.end - start), cores.min(job.cores_held)));
            tally.started += 1;
            tally.total_wait_s += wait;
            tally.total_slowdown += ((wait + run) / run.max(SLOWDOWN_BOUND_S)).max(1.0);
        }
        self.instances[job.instance].account.jobs += 1;
        if tally.summary.jobs.is_multiple_of(JOBS_BETWEEN_PROGRESS) {
            tally.is_abandoned |= !self
                .recorder
                .progress(tally.summary.jobs, self.arrivals.stream.total());
        }
        if self.detail < Detail::Jobs {
            return;
        }
        let matcher = self.instances[job.instance].matcher();
        let selection = job
            .holding
            .as_ref()
            .filter(|_| start.is_some())
            .map(|holding| matcher.selection(holding));
        let cores = selection
            .into_iter()
            .flat_map(|held| held.cores(matcher.catalog(), matcher.graph()));
        tally.number_cores(matcher, cores);
        tally.name_of(&self.instances, job.instance);
        self.recorder.job(&JobRecord {
            name,
            submit: job.submit,
            cores: if start.is_some() {
                job.cores_held
            } else {
                self.requests.facts(job.request).cores
            },
            limit: job.limit(),
            state,
            start,
            end: job.end,
            resources: &tally.resources,
            instance: &tally.name,
            reason,
        });
    }

    pub(super) fn conclude(mut self) -> Outcome {
        let first_submit = self.tally.first_submit.unwrap_or(self.now);
        let makespan = self.tally.last_release - first_submit;
        if self.detail >= Detail::Jobs {
            self.instances
                .ids()
                .for_each(|id| self.record_instance(id, makespan));
        }
        let events = self.events.handled();
        // Profiles of many instances are large, and can have this memory.
        (self.jobs, self.events) = (Default::default(), Default::default());
        let warnings = self.warnings();
        let core_time = self.accountant.close();
        let profiles = self
            .recorder
            .wants_profiles()
            .then(|| self.profiles(first_submit));
        // Instances are numbered level by level, so the last is among the deepest.
        let last = self.instances.ids().next_back();
        let levels = std::iter::successors(last, |&id| self.instances[id].parent).count();
        let (tally, root) = (self.tally, self.instances.root());
        let machine_cores = u64::from(root.cores) + root.role.costs.cores.reserved;
        let mean = |total: f64| ratio(total, tally.started as f64).unwrap_or(0.0);
        // Only so many jobs fit side by side, so they take whole waves.
        let waves_s =
            (tally.smallest.filter(|&(_, cores)| cores > 0)).map_or(0.0, |(time, cores)| {
                let abreast = machine_cores / u64::from(cores);
                tally.started.div_ceil(abreast) as f64 * time.as_secs_f64()
            });
        Outcome {
            throughput: ratio(tally.started as f64, makespan.as_secs_f64()),
            summary: Summary {
                makespan_s: makespan.as_secs_f64(),
                total_s: (tally.root_start + (self.now - first_submit)).as_secs_f64(),
                utilization: ratio(
                    root.account.core_seconds,
                    machine_cores as f64 * makespan.as_secs_f64(),
                )
                .unwrap_or(0.0),
                mean_wait_s: mean(tally.total_wait_s),
                mean_bounded_slowdown: mean(tally.total_slowdown),
                decisions: tally.decisions,
                ..tally.summary
            },
            root_start: tally.root_start,
            service_cpu: tally.service_cpu,
            total_ingest_s: tally.total_ingest_nanos as f64 / 1e9,
            vertices_modelled: tally.vertices_modelled,
            planner_operations: planner::operations_so_far() - tally.planner_operations_before,
            events,
            requeues: tally.requeues,
            peak_live_jobs: tally.peak_live_jobs,
            cancelling: (tally.last_cancelled.zip(tally.first_cancellation))
                .map(|(last, first)| last - first),
            peak_pool_load: self.meter.peak_load,
            pool_overload: self.meter.overload,
            pools: self.meter.into_series(),
            wall_times: tally.wall_times,
            warnings,
            tree: TreeSize {
                instances: self.instances.0.len(),
                leaves: root.leaves,
                levels,
                cores: machine_cores,
            },
            lower_bound_s: (core_time.seconds(CoreUse::Useful) / machine_cores as f64)
                .max((tally.ideal_end - first_submit).as_secs_f64())
                .max(waves_s),
            core_time,
            usage: tally.usage.finish(first_submit, makespan),
            profiles: profiles.unwrap_or_default(),
        }
    }

    fn record_instance(&mut self, id: InstanceId, makespan: Delay) {
        let instance = &self.instances[id];
        let (matcher, account) = (instance.matcher(), &instance.account);
        let (catalog, graph) = (matcher.catalog(), matcher.graph());
        let total = |name| {
            graph
                .of_kind(catalog.machine.kind_named(name))
                .map(|p| graph.size(catalog, p))
                .sum()
        };
        self.tally
            .number_cores(matcher, graph.of_kind(catalog.core));
        self.tally.name_of(&self.instances, id);
        self.recorder.instance(&InstanceRecord {
            name: &self.tally.name,
            children: instance.children.len(),
            nodes: instance.nodes,
            cores: instance.cores,
            gpus: total("gpu"),
            memory: total("memory"),
            resources: &self.tally.resources,
            jobs: account.jobs,
            decisions: account.decisions,
            starts: account.starts,
            stage_times: instance
                .stations
                .each_ref()
                .map(|station| station.time_spent),
            draining: account.drained,
            idle: makespan.saturating_sub(account.occupied),
            utilization: ratio(
                account.core_seconds,
                f64::from(instance.cores) * makespan.as_secs_f64(),
            ),
        });
    }

    fn warnings(&self) -> Vec<String> {
        let (tally, jobs) = (&self.tally, self.tally.summary.jobs);
        let mut warnings = self.arrivals.stream.notes();
        if let Some(first) = &tally.first_rejection {
            warnings.push(format!(
                "{} of {jobs} jobs were rejected. The first was {first}",
                tally.summary.rejected
            ));
        }
        if tally.jobs_without_limit > 0
            && self
                .instances
                .0
                .iter()
                .any(|instance| instance.role.backfills)
        {
            warnings.push(format!(
                "{} of {jobs} jobs have no limit. Backfilling plans with limits, so it can reserve nothing \
                 behind such a job, and later jobs may overtake freely",
                tally.jobs_without_limit
            ));
        }
        if let unknown @ [first, ..] = &*self.outages.unknown_jobs() {
            let count = unknown.len();
            warnings.push(format!(
                "the events file cancels {count} jobs that the workload lacks, such as `{first}`"
            ));
        }
        warnings
    }
}

fn ratio(amount: f64, over: f64) -> Option<f64> {
    (over > 0.0).then(|| amount / over)
}
