//! Hands a run's recorder the records that it wants, and tells it of progress.

use hiersim_base::time::{Delay, Time};
use hiersim_resource::{
    jobspec::IdSet,
    matcher::{IfBusy, Matcher, Place},
};

use super::{
    activity::Activities,
    records::{
        DecisionRecord, Detail, FinalState, InstanceRecord, JobRecord, Recorder, ratio,
        rejection_reason,
    },
};
use crate::{
    simulator::{
        facts::{Decision, JobAt, Operation},
        ids::{InstanceId, Work},
        jobs::Jobs,
        tree::Tree,
    },
    workload::JobName,
};

/// Decisions count as well as ended jobs, so that a run in which few jobs end can still be stopped.
const STEPS_BETWEEN_PROGRESS: u64 = 1 << 8;

pub(super) struct Reporter<'a> {
    tree: &'a Tree,
    recorder: &'a mut dyn Recorder,
    detail: Detail,
    jobs_ended: u64,
    decisions: u64,
    jobs_expected: Option<u64>,
    is_abandoned: bool,
    /// By vertex: a core's position among the machine's cores. Filled in on first use.
    core_numbers: Vec<u32>,
    /// Reused from record to record.
    name: String,
    resources: IdSet,
}

impl<'a> Reporter<'a> {
    pub(super) fn new(
        tree: &'a Tree,
        recorder: &'a mut dyn Recorder,
        jobs_expected: Option<u64>,
    ) -> Reporter<'a> {
        Reporter {
            tree,
            detail: recorder.detail(),
            recorder,
            jobs_ended: 0,
            decisions: 0,
            jobs_expected,
            is_abandoned: false,
            core_numbers: Vec::new(),
            name: String::new(),
            resources: IdSet::default(),
        }
    }

    pub(super) fn is_abandoned(&self) -> bool {
        self.is_abandoned
    }

    pub(super) fn wants_profiles(&self) -> bool {
        self.recorder.wants_profiles()
    }

    #[inline]
    pub(super) fn decision(&mut self, now: Time, decision: &Decision, jobs: &Jobs) {
        self.decisions += 1;
        if self.decisions.is_multiple_of(STEPS_BETWEEN_PROGRESS) {
            self.report_progress();
        }
        if self.detail == Detail::Decisions {
            self.record_decision(now, decision, jobs);
        }
    }

    #[inline(never)]
    fn record_decision(&mut self, time: Time, decision: &Decision, jobs: &Jobs) {
        let job = match decision.subject {
            Work::Job(key) => jobs.name(key),
            Work::Child(child) => JobName::new(&format!("instance-{}", self.tree.name(child))),
            Work::Own => unreachable!("a decision is about a job or a child"),
        };
        self.set_name(decision.at);
        self.recorder.decision(&DecisionRecord {
            time,
            instance: &self.name,
            job: &job,
            operation: match decision.operation {
                Operation::Place(IfBusy::Fail) => "allocate",
                Operation::Place(IfBusy::Reserve) => "allocate_orelse_reserve",
                Operation::Grow => "grow",
                Operation::Shrink => "shrink",
            },
            outcome: decision.outcome.name(),
            effort: decision.effort,
            charged: decision.charged,
            wall: decision.wall,
        });
    }

    #[inline]
    pub(super) fn job(&mut self, ended: &JobAt) {
        self.jobs_ended += 1;
        if self.jobs_ended.is_multiple_of(STEPS_BETWEEN_PROGRESS) {
            self.report_progress();
        }
        if self.detail >= Detail::Jobs {
            self.record_job(ended, |recorder, record| recorder.job(record));
        }
    }

    pub(super) fn lost_run(&mut self, lost: &JobAt) {
        if self.detail >= Detail::Jobs {
            self.record_job(lost, |recorder, record| recorder.lost_run(record));
        }
    }

    #[inline(never)]
    fn record_job(&mut self, ended: &JobAt, tell: impl FnOnce(&mut dyn Recorder, &JobRecord)) {
        let &JobAt {
            key,
            jobs,
            needs,
            matcher,
            ..
        } = ended;
        let job = &jobs[key];
        let start = ended.run().map(|(start, _)| start);
        let selection = start.and(job.holding()).map(|held| matcher.held_by(held));
        let cores = selection
            .iter()
            .flat_map(|held| held.cores(matcher.catalog(), matcher.graph()));
        self.set_resources(matcher, cores);
        self.set_name(job.instance());
        tell(
            self.recorder,
            &JobRecord {
                name: &ended.name(),
                labels: jobs.labels(key),
                submit: jobs.attributes(key).submit,
                cores: start.map_or(needs.cores, |_| job.cores_held()),
                limit: ended.limit(),
                state: FinalState::of(ended),
                start,
                end: ended.end(),
                resources: &self.resources,
                instance: &self.name,
                reason: &rejection_reason(ended),
            },
        );
    }

    pub(super) fn instances<'m>(
        &mut self,
        activities: &Activities,
        makespan: Delay,
        core_seconds: impl Fn(InstanceId) -> f64,
        matcher: impl Fn(InstanceId) -> &'m Matcher,
    ) {
        if self.detail < Detail::Jobs {
            return;
        }
        for id in self.tree.ids() {
            let (info, activity, matcher) = (&self.tree[id], activities.of(id), matcher(id));
            let (catalog, graph) = (matcher.catalog(), matcher.graph());
            let places = |name| graph.of_kind(catalog.machine.kind_named(name));
            self.set_resources(matcher, graph.of_kind(catalog.core));
            self.set_name(id);
            self.recorder.instance(&InstanceRecord {
                name: &self.name,
                children: info.children.len(),
                nodes: info.nodes,
                cores: info.cores,
                gpus: places("gpu").map(|place| graph.size(catalog, place)).sum(),
                memory: (catalog.machine)
                    .memory_of(places("memory").map(|place| graph.vertex(place))),
                resources: &self.resources,
                jobs: activity.jobs.into(),
                decisions: activity.decisions,
                starts: activity.starts.into(),
                stage_times: activity.stage_times,
                draining: activity.draining.total,
                idle: makespan.saturating_sub(activity.occupied.total),
                utilization: ratio(activity.core_seconds, core_seconds(id)),
            });
        }
    }

    fn report_progress(&mut self) {
        self.is_abandoned |= !self.recorder.progress(self.jobs_ended, self.jobs_expected);
    }

    fn set_name(&mut self, id: InstanceId) {
        self.name.clear();
        self.tree.push_name(id, &mut self.name);
    }

    /// Cores are numbered in preorder, so those of any graph come in order.
    fn set_resources(&mut self, matcher: &Matcher, cores: impl Iterator<Item = Place>) {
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
