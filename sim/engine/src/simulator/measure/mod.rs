//! All that is measured of a run. It is told facts, and the model never reads it.

mod account;
mod activity;
mod backlog;
mod chains;
mod charges;
mod classes;
mod core_time;
mod counted;
mod outcome;
mod pools;
mod records;
mod reporter;
mod resources;
mod summary;
mod tally;
mod totals;
mod usage;
mod value;
mod waits;

use account::Account;
use activity::Activities;
pub use activity::Profile;
use chains::Chains;
use charges::ChargeMeter;
pub use charges::{ChargeCurve, ChargeCurves, LevelCharges};
use classes::ClassMeter;
pub use classes::{ClassSet, ClassTally};
pub use core_time::{CoreTime, CoreUse};
use counted::CountedMeter;
use hiersim_base::time::Time;
use hiersim_resource::matcher::Matcher;
pub use outcome::Outcome;
use pools::PoolMeter;
pub use pools::PoolSeries;
pub use records::{
    DecisionOutcome, DecisionRecord, Detail, FinalState, InstanceRecord, JobRecord, NoRecords,
    Recorder,
};
use reporter::Reporter;
pub use resources::Bound;
pub use resources::Resource;
use resources::{Devices, Load};
pub use summary::{Metric, Summary};
pub use tally::Tally;
use totals::Totals;
pub use value::{Field, MetricValue};

use super::{
    facts::{BundleTimes, Fact, JobAt},
    ids::{InstanceId, Stage},
    jobs::LiveJob,
    tree::Tree,
};
use crate::workload::ClassList;

pub(super) struct Measure<'a> {
    tree: &'a Tree,
    account: Account,
    activities: Activities,
    charges: ChargeMeter,
    pools: PoolMeter,
    devices: Devices,
    totals: Totals,
    chains: Chains,
    counted: Option<Box<CountedMeter<'a>>>,
    /// `None` unless the recorder wants profiles.
    classes: Option<ClassMeter>,
    reporter: Reporter<'a>,
    /// Whether any instance has gained or lost nodes.
    has_resized: bool,
}

impl<'a> Measure<'a> {
    /// `jobs` is how many there will be, if that is known.
    pub(super) fn new(
        tree: &'a Tree,
        recorder: &'a mut dyn Recorder,
        jobs: Option<u64>,
        objective_classes: &'a ClassList,
    ) -> Measure<'a> {
        Measure {
            tree,
            account: Account::new(tree),
            activities: Activities::new(tree),
            charges: ChargeMeter::new(tree, recorder.wants_profiles()),
            pools: PoolMeter::default(),
            devices: Devices::default(),
            totals: Totals::new(),
            chains: Chains::default(),
            counted: CountedMeter::new(objective_classes).map(Box::new),
            classes: recorder.wants_profiles().then(|| ClassMeter::new(tree)),
            reporter: Reporter::new(tree, recorder, jobs),
            has_resized: false,
        }
    }

    #[inline(always)]
    pub(super) fn hear(&mut self, now: Time, fact: Fact) {
        let Measure {
            tree,
            account,
            activities,
            totals,
            ..
        } = self;
        match fact {
            Fact::RootStarted(time) => {
                totals.begin(now, time);
                self.charges.begin(now);
                activities.serve(InstanceId::ROOT, Stage::Start, time);
            }
            Fact::JobSubmitted { has_limit, tasks } => totals.submit(now, has_limit, tasks),
            Fact::CancellationSent => totals.cancel(now),
            Fact::Submitting { at, change } => account.count_submitting(at, change),
            Fact::Ingesting { at, change } => account.count_ingesting(at, change),
            Fact::Ingested { at } => {
                account.count_ingesting(at, -1);
                activities.ingest(at);
            }
            Fact::JobQueued { submit } => totals.queue(now - submit),
            Fact::Decided(decision, jobs) => {
                totals.decide(&decision);
                self.charges.add(now, &decision);
                activities.decide(decision.at);
                self.reporter.decision(now, &decision, jobs);
            }
            Fact::JobAllocated(held) => {
                let job = &held.jobs[held.key];
                totals.allocate();
                account.allocate(job.instance(), job.cores_held());
                self.hold_beside_cores(now, &held, 1);
            }
            Fact::JobScheduled(job) => account.begin_launch(job.instance(), job.cores_held()),
            Fact::JobLaunched(job) => totals.start(now, job),
            Fact::JobStopped(job, end) => self.stop(now, job, end),
            Fact::BundleStopped(job, end, times) => self.stop_bundle(job, end, times),
            Fact::JobReleased(held) => {
                let job = &held.jobs[held.key];
                totals.release(now);
                account.release(job.instance(), job.cores_held());
                activities.release(job.instance(), now);
                self.hold_beside_cores(now, &held, -1);
                if held.needs.devices[0] > 0 || job.fate().loses_its_run() {
                    self.note_run(&held);
                }
            }
            Fact::JobRequeued { had_started, tasks } => totals.requeue(now, had_started, tasks),
            Fact::JobEnded(ended) => {
                let job = &ended.jobs[ended.key];
                note!(
                    (now, tree),
                    Trace,
                    job.instance(),
                    "job {} ended as {}",
                    ended.name(),
                    records::FinalState::of(&ended)
                );
                let run = ended.run();
                totals.end(now, &ended, run);
                let earliest_start = self.chains.end(&ended, run);
                if let Some(counted) = &mut self.counted {
                    counted.end(now, &ended, earliest_start);
                }
                if let Some(classes) = &mut self.classes {
                    classes.end(&ended);
                }
                activities.end(job.instance());
                self.reporter.job(&ended);
                if run.is_some() && !ended.fate().loses_its_run() {
                    if ended.needs.devices != [0; 2] {
                        self.devices.add(&ended);
                    }
                    if !ended.needs.demands.is_empty() {
                        self.pools.add_run(&ended);
                    }
                }
            }
            Fact::BundleEnded(job) => {
                self.chains.end_bundle(job.ordinal());
                if job.start() == Time::NEVER {
                    totals.end_unstarted(now);
                }
            }
            Fact::Awaited { by } => self.chains.link(by),
            Fact::WorkloadEnded => account.end_makespan(),
            Fact::DeadlineReached { has_jobs } => {
                activities.stop_watches(now);
                if has_jobs {
                    account.end_at_deadline();
                    totals.extend_makespan(now);
                }
            }
            Fact::CpuCharged(place, cpu) => totals.charge(place, cpu),
            Fact::BrokersCharged(work) => work
                .cpu
                .iter()
                .for_each(|&(place, cpu)| totals.charge(place, cpu)),
            Fact::Served { at, stage, time } => activities.serve(at, stage, time),
            Fact::InstanceStarting { at } => {
                activities.start(at);
                account.hand_over(at, &tree[at], 1);
            }
            Fact::InstanceUp { at } => activities.be_up(at, now),
            Fact::InstanceStopped { at } => account.hand_over(at, &tree[at], -1),
            Fact::NodesMoving { at, cores } => account.move_cores(at, at, -cores),
            Fact::Resized { at, cores } => {
                self.has_resized = true;
                account.move_cores(at, tree[at].parent.unwrap_or(at), cores)
            }
            Fact::Draining { at, is_draining } => activities.set_draining(at, is_draining, now),
            Fact::Occupied { at, is_occupied } => activities.set_occupied(at, is_occupied, now),
            Fact::Status { at, status } => account.explain(at, &status),
        }
    }

    #[inline(always)]
    fn stop(&mut self, now: Time, job: &LiveJob, end: Time) {
        if job.start() == Time::NEVER {
            self.totals.stop_before_start(job);
            return self
                .account
                .pass(job, (CoreUse::Launch, CoreUse::Release), now);
        }
        let run = if job.fate().loses_its_run() {
            CoreUse::Lost
        } else {
            CoreUse::Useful
        };
        self.account.pass(job, (CoreUse::Launch, run), job.start());
        self.account.pass(job, (run, CoreUse::Release), end);
        self.totals.run(job, end);
        if run == CoreUse::Useful {
            let core_seconds = f64::from(job.cores_held()) * (end - job.start()).as_secs_f64();
            self.activities.run(job.instance(), core_seconds);
        }
    }

    /// Of a job that is being released, which is the last that is heard of a run that is lost.
    #[inline(never)]
    fn note_run(&mut self, held: &JobAt) {
        let job = &held.jobs[held.key];
        if job.start() == Time::NEVER {
            return;
        }
        if self.reporter.wants_profiles() {
            let end = held.jobs.end_time(held.key);
            self.totals
                .run_gpus(resources::gpus_held(held), job.start(), end);
        }
        if !held.jobs.will_requeue(held.key) {
            return;
        } else if !held.jobs.is_bundle(held.key) {
            return self.reporter.lost_run(held);
        }
        for lost in held
            .jobs
            .repeated_tasks(held.key)
            .filter(|task| task.start.is_some())
        {
            let task = Some(&lost);
            self.reporter.lost_run(&JobAt { task, ..*held });
        }
    }

    /// Only the sums matter, so its run counts as all its launches, then its losses, then the rest.
    #[inline(never)]
    fn stop_bundle(&mut self, job: &LiveJob, end: Time, BundleTimes { useful, lost }: BundleTimes) {
        let launched = job.start() + (end - job.start()).saturating_sub(useful + lost);
        self.account
            .pass(job, (CoreUse::Launch, CoreUse::Lost), launched);
        self.account
            .pass(job, (CoreUse::Lost, CoreUse::Useful), launched + lost);
        self.account
            .pass(job, (CoreUse::Useful, CoreUse::Release), end);
        self.totals.run(job, end);
        let core_seconds = f64::from(job.cores_held()) * useful.as_secs_f64();
        self.activities.run(job.instance(), core_seconds);
    }

    #[inline(always)]
    fn hold_beside_cores(&mut self, now: Time, job: &JobAt, sign: i64) {
        if job.needs.devices != [0; 2] {
            self.devices.hold(job, self.account.queue_clock_s(), sign);
        }
        if !job.needs.demands.is_empty()
            && let Some(holding) = job.jobs[job.key].holding()
        {
            (self.pools).draw(
                (now, self.account.queue_clock_s()),
                job.matcher,
                &job.matcher.held_by(holding),
                &job.needs.demands,
                sign,
            );
        }
    }

    pub(super) fn advance(&mut self, now: Time) {
        self.account.advance(now);
    }

    pub(super) fn prefetch(&self, id: InstanceId) {
        self.account.prefetch(id);
        self.activities.prefetch(id);
    }

    /// Whether the recorder has asked for the run to stop.
    pub(super) fn is_abandoned(&self) -> bool {
        self.reporter.is_abandoned()
    }

    pub(super) fn conclude<'m>(
        mut self,
        now: Time,
        matcher: impl Fn(InstanceId) -> &'m Matcher,
    ) -> Outcome {
        let (origin, makespan) = self.totals.makespan(now);
        let [gpus, memory] = self.devices.loads(matcher(InstanceId::ROOT));
        let (pool, root) = (self.pools.load(), matcher(InstanceId::ROOT));
        let core_time = self.account.close();
        let capacities = self.has_resized.then(|| self.account.capacities(self.tree));
        let core_seconds = |id| match &capacities {
            Some(capacities) => capacities[id],
            None => f64::from(self.tree[id].cores) * makespan.as_secs_f64(),
        };
        (self.reporter).instances(&self.activities, makespan, core_seconds, matcher);
        let useful_core_s = self.activities.of(InstanceId::ROOT).core_seconds;
        let mut outcome = self
            .totals
            .conclude(now, self.tree, core_time, useful_core_s);
        let utilization = |load: Load| records::ratio(load.busy_s?, makespan.as_secs_f64());
        let summary = &mut outcome.summary;
        summary.gpu_utilization = utilization(gpus);
        summary.memory_utilization = utilization(memory);
        summary.pool_utilization = utilization(pool);
        let by_chain = (self.chains.longest_end - origin).as_secs_f64();
        if by_chain > summary.lower_bound_s {
            (summary.lower_bound_s, summary.lower_bound_by) = (by_chain, Bound::Chain);
        }
        let (queued_s, held_core_s) = self.account.while_queued();
        let mut busiest = (Resource::Cores, held_core_s / summary.machine_cores as f64);
        for (resource, load) in [
            (Resource::Gpus, gpus),
            (Resource::Memory, memory),
            (Resource::Pool, pool),
        ] {
            if load.bound_s > summary.lower_bound_s {
                summary.lower_bound_s = load.bound_s;
                summary.lower_bound_by = Bound::Resource(resource);
            }
            // Jobs that take whole nodes fill all resources alike, and rounding must not choose one.
            if load.busy_while_queued_s > busiest.1 * (1.0 + 1e-6) {
                busiest = (resource, load.busy_while_queued_s);
            }
        }
        if let Some(counted) = self.counted {
            counted.conclude(summary, root);
        }
        summary.queued_s = queued_s;
        let part = records::ratio(busiest.1, queued_s);
        summary.scarcest = part.map(|_| busiest.0);
        summary.scarcest_use = part.map(|part| (part * 1e6).round() / 1e6);
        (outcome.levels, outcome.charges) = self.charges.conclude();
        outcome.root_shutdown =
            self.activities.of(InstanceId::ROOT).stage_times[Stage::Shutdown as usize];
        if let Some(classes) = self.classes {
            let parts = (&self.account, &classes);
            outcome.profiles =
                (self.activities).profiles(self.tree, parts, core_seconds, origin, now);
            outcome.classes = classes.conclude();
            outcome.usage.gpus = resources::gpus_of(root);
        }
        (
            summary.peak_pool_load,
            summary.pool_overload_s,
            outcome.pools,
        ) = self.pools.conclude();
        outcome
    }
}
