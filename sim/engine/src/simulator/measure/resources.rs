//! What jobs used of GPUs and of memory, and the least makespan that a resource allows.

use hiersim_base::{input::named_enum, time::Delay};
use hiersim_resource::matcher::Matcher;

use crate::{policy::DEVICE_TYPES, simulator::facts::JobAt};

/// What a machine can run out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    /// The cores of its nodes.
    Cores,
    /// Their GPUs.
    Gpus,
    /// Their memory.
    Memory,
    /// Power, bandwidth or the like, which nodes share.
    Pool,
}
named_enum!(Resource, "resource", { Cores => "cores", Gpus => "gpus", Memory => "memory", Pool => "pool" });

/// What sets the least makespan that any scheduler could reach.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Bound {
    /// The times of submission.
    #[default]
    Arrivals,
    /// The longest chain of jobs that wait for each other.
    Chain,
    /// The amount of a resource.
    Resource(Resource),
}

/// The runs of the jobs that asked for one resource.
#[derive(Default)]
pub(super) struct Demand {
    jobs: u64,
    /// The least run time and the least amount among them.
    smallest: Option<(Delay, u64)>,
    /// Amounts times seconds. A job may hold more than it asked for, as it takes whole vertices.
    asked: f64,
    held: f64,
    /// The part of `held` in which some instance had a queue, with launches and releases.
    held_while_queued: f64,
}

impl Demand {
    #[inline]
    pub(super) fn add(&mut self, run: Delay, asked: u64, held: u64) {
        let (time, amount) = self.smallest.unwrap_or((run, asked));
        self.smallest = Some((time.min(run), amount.min(asked)));
        self.jobs += 1;
        self.asked += asked as f64 * run.as_secs_f64();
        self.held += held as f64 * run.as_secs_f64();
    }

    /// Only so many jobs fit side by side in `total`, so they take whole waves.
    pub(super) fn waves_s(&self, total: u64) -> f64 {
        self.smallest
            .filter(|&(_, amount)| amount > 0)
            .map_or(0.0, |(time, amount)| {
                self.jobs.div_ceil((total / amount).max(1)) as f64 * time.as_secs_f64()
            })
    }
}

/// How much of one resource a run used.
#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    /// The time for which all of it would have been in use. `None` if the machine has none.
    pub(super) busy_s: Option<f64>,
    /// The same, within the time in which some instance had a queue.
    pub(super) busy_while_queued_s: f64,
    /// No scheduler could have made the makespan shorter.
    pub(super) bound_s: f64,
}

/// In the order of [`DEVICE_TYPES`].
#[derive(Default)]
pub(super) struct Devices([Demand; 2]);

impl Devices {
    /// For a job that has run.
    #[inline(never)]
    pub(super) fn add(&mut self, ended: &JobAt) {
        self.for_each_held(ended, |demand, asked, held| {
            demand.add(ended.run_time(), asked.min(held), held)
        });
    }

    /// `sign` is 1 when the job gets its resources, and -1 when it gives them back.
    #[inline(never)]
    pub(super) fn hold(&mut self, job: &JobAt, queue_clock_s: f64, sign: i64) {
        self.for_each_held(job, |demand, _, held| {
            demand.held_while_queued -= sign as f64 * held as f64 * queue_clock_s
        });
    }

    /// `count` is given each type that the job asked for, with the amounts asked for and held.
    fn for_each_held(&mut self, job: &JobAt, count: impl Fn(&mut Demand, u64, u64)) {
        for ((demand, name), asked) in self.0.iter_mut().zip(DEVICE_TYPES).zip(job.needs.devices) {
            if asked > 0
                && let Some(held) = amount_held(job, name)
            {
                count(demand, asked, held);
            }
        }
    }

    pub(super) fn loads(&self, root: &Matcher) -> [Load; 2] {
        [0, 1].map(|at| {
            let Some(total) = amount_in(root, DEVICE_TYPES[at]) else {
                return Load::default();
            };
            let demand = &self.0[at];
            Load {
                busy_s: (total > 0).then(|| demand.held / total as f64),
                busy_while_queued_s: demand.held_while_queued / total.max(1) as f64,
                bound_s: (demand.asked / total.max(1) as f64).max(demand.waves_s(total)),
            }
        })
    }
}

/// Of one type of resource. `None` if the job holds nothing at all.
fn amount_held(job: &JobAt, name: &str) -> Option<u64> {
    let selection = job.matcher.held_by(job.jobs[job.key].holding()?);
    let (catalog, graph) = (job.matcher.catalog(), job.matcher.graph());
    let kind = catalog.machine.kind_named(name);
    let places = (selection.held()).filter(|&place| Some(graph.kind(place)) == kind);
    Some(places.map(|place| graph.size(catalog, place)).sum())
}

/// `None` if the machine has no such type.
fn amount_in(matcher: &Matcher, name: &str) -> Option<u64> {
    let (catalog, graph) = (matcher.catalog(), matcher.graph());
    let places = graph.of_kind(Some(catalog.machine.kind_named(name)?));
    Some(places.map(|place| graph.size(catalog, place)).sum())
}

/// As for the utilisation of GPUs, a job that asked for none holds none.
pub(super) fn gpus_held(job: &JobAt) -> u64 {
    let held = (job.needs.devices[0] > 0).then(|| amount_held(job, DEVICE_TYPES[0]));
    held.flatten().unwrap_or(0)
}

pub(super) fn gpus_of(root: &Matcher) -> u64 {
    amount_in(root, DEVICE_TYPES[0]).unwrap_or(0)
}
