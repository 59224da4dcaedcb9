//! What one pass over a workload finds: its work, its longest jobs, and a sample that stands for it.

use std::sync::Arc;

use hiersim_base::input::InputError;
use hiersim_resource::machine::{Machine, Partition};

use super::{
    Job, JobList, Jobs, JobspecId, MachineSize, Workload, WorkloadOptions,
    list::{Origin, Sampler},
    needs::Needs,
    order::ClassList,
    size::Jobspecs,
};

/// A sample of this many takes about 60 MB.
const MOST_SAMPLED: u64 = 1 << 19;
/// Of a synthetic workload, this many jobs stand for any more. They take about a second to draw.
const MOST_DRAWN: u64 = 1 << 24;
/// The jobs are cut into this many stretches, and the longest of each is noted.
const STRETCHES: u64 = 2048;
const JOBS_BETWEEN_CHECKS: u64 = 1 << 14;

/// The mean and the standard deviation of some values.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moments {
    count: f64,
    sum: f64,
    squares: f64,
}

impl Moments {
    #[inline]
    fn add(&mut self, value: f64) {
        self.count += 1.0;
        self.sum += value;
        self.squares += value * value;
    }

    pub fn mean(self) -> f64 {
        self.sum / self.count.max(1.0)
    }

    pub fn deviation(self) -> f64 {
        let variance = self.squares / self.count.max(1.0) - self.mean() * self.mean();
        variance.max(0.0).sqrt()
    }
}

/// How the jobs so far wait for each other.
#[derive(Default)]
pub struct Chains {
    /// The longest that jobs which wait for each other run, one after another.
    pub longest_s: f64,
    /// The jobs make up this many chains, so no more can be ready at once.
    pub count: u64,
    /// Whether any job names another to wait for.
    pub has_links: bool,
    barrier_s: f64,
    /// For each job, if any may wait: its earliest end, and whether its chain goes on.
    ends: Vec<(f64, bool)>,
}

impl Chains {
    fn add(&mut self, job: &Job, runtime_s: f64) {
        if job.is_barrier {
            self.barrier_s = self.longest_s;
        }
        let (mut start_s, mut is_first) = (self.barrier_s, true);
        for &earlier in &job.after {
            let (end_s, goes_on) = &mut self.ends[earlier as usize];
            start_s = start_s.max(*end_s);
            if is_first && !*goes_on {
                (is_first, *goes_on) = (false, true);
            }
        }
        self.ends.push((start_s + runtime_s, false));
        self.longest_s = self.longest_s.max(start_s + runtime_s);
        self.count += u64::from(is_first);
        self.has_links |= !job.after.is_empty();
    }
}

/// A job's *share* is how many nodes it keeps from others, by its cores, GPUs or memory.
pub struct Census {
    pub jobs: u64,
    /// Those that fit nowhere on the machine. Each counts as one core for no time.
    pub misfits: u64,
    /// `None` if no job may wait for another.
    pub chains: Option<Chains>,
    /// As far as their limits let them run.
    pub runtime_s: Moments,
    pub core_seconds: Moments,
    /// Each job's share times its run time.
    pub node_seconds: Moments,
    pub share: Moments,
    pub largest_share: f64,
    /// The most nodes that one job needs.
    pub widest: u64,
    /// Whether all ask for the same resources.
    pub are_alike: bool,
    pub come_at_once: bool,
    /// Whether none is cancelled, draws on a shared pool, or fits nowhere.
    pub are_plain: bool,
    /// Those that would run beyond their limits.
    pub overruns: u64,
    /// The nodes that all may use, if those are all nodes or the default partition. Otherwise 0.
    pub open_nodes: u64,
    /// Of the longest job of each stretch: its place among all, from 0 to 1, and its run time.
    pub longest: Vec<(f64, f64)>,
    /// All the jobs, unless they are too many.
    pub sample: JobList,
}

impl Census {
    /// Of the jobs of a run on `machine`, in the order that the workload states, with their shares
    /// of a `node`. If `goes_on` stops it, its figures mean nothing.
    pub fn of(
        workload: &Workload,
        (whole, node): (&Machine, &MachineSize),
        seed: u64,
        goes_on: &dyn Fn() -> bool,
    ) -> Result<Census, InputError> {
        let (mut workload, machine) = (workload.clone(), &MachineSize::of(whole));
        workload.order = ClassList::default();
        let grain = workload.grain_on(machine, seed)?;
        let mut jobs = workload.jobs_at(grain, machine, seed)?;
        let undrawn = (jobs.total()).filter(|&total| total > MOST_DRAWN && workload.is_synthetic());
        if undrawn.is_some() {
            let fewer = WorkloadOptions {
                njobs: Some(MOST_DRAWN),
                ..workload.options().clone()
            };
            jobs = (workload.with_options(&fewer)?).jobs_at(grain, machine, seed)?;
        }
        let mut sampler = Sampler::new(MOST_SAMPLED, jobs.most_left());
        let origin = |jobs: &Jobs| {
            let (jobspecs, notes) = (jobs.jobspecs().clone(), jobs.notes());
            Arc::new(Origin {
                jobspecs,
                grain,
                notes,
            })
        };
        let mut census = Census {
            jobs: 0,
            misfits: 0,
            chains: workload.has_dependencies().then(Chains::default),
            runtime_s: Moments::default(),
            core_seconds: Moments::default(),
            node_seconds: Moments::default(),
            share: Moments::default(),
            largest_share: 0.0,
            widest: 1,
            are_alike: true,
            come_at_once: true,
            are_plain: true,
            overruns: 0,
            open_nodes: machine.nodes,
            longest: Vec::new(),
            sample: Sampler::new(0, 0).into_list(origin(&jobs)),
        };
        let mut needs = Needs::new(whole, machine);
        census.count(
            &mut jobs,
            &mut sampler,
            &mut needs,
            (machine, node),
            goes_on,
        )?;
        if !needs.nodes.is_common() {
            census.open_nodes = 0;
        }
        if let Some(chains) = &mut census.chains {
            chains.ends = Vec::new();
        }
        if let Some(total) = undrawn {
            census.misfits = census.misfits * total / MOST_DRAWN;
            (census.jobs, census.overruns) = (total, census.overruns * total / MOST_DRAWN);
        }
        census.sample = sampler.into_list(origin(&jobs));
        Ok(census)
    }

    pub fn longest_s(&self) -> f64 {
        let times = self.longest.iter().map(|&(_, runtime_s)| runtime_s);
        times.fold(0.0, f64::max)
    }

    /// Without dependencies, that is the longest job.
    pub fn longest_chain_s(&self) -> f64 {
        (self.chains.as_ref()).map_or_else(|| self.longest_s(), |chains| chains.longest_s)
    }

    /// How many jobs of the mean share so many nodes run together.
    pub fn slots_on(&self, nodes: u64) -> u64 {
        // Rounding in the mean must not cost a slot.
        let each = 1.0 / self.share.mean().max(f64::MIN_POSITIVE) + 1e-6;
        let each = if each < 1.0 { each } else { each.floor() };
        ((nodes as f64 * each) as u64).max(1)
    }

    fn count(
        &mut self,
        jobs: &mut Jobs,
        sampler: &mut Sampler,
        needs: &mut Needs,
        (machine, node): (&MachineSize, &MachineSize),
        goes_on: &dyn Fn() -> bool,
    ) -> Result<(), InputError> {
        let (total, mut first_submit) = (jobs.most_left().max(1), None);
        let (stretch, mut stretch_end) = (total.div_ceil(STRETCHES), 0);
        let (mut previous, mut share, mut cores, mut fits) = (None, 0.0, 0.0, true);
        let usual = (machine.site.as_ref()).and_then(|site| site.partition("").ok());
        while let Some(job) = jobs.next_job()? {
            if self.jobs.is_multiple_of(JOBS_BETWEEN_CHECKS) && !goes_on() {
                break;
            }
            if previous != Some(job.jobspec) {
                let (jobspecs, other) = (jobs.jobspecs(), previous.unwrap_or(job.jobspec));
                self.are_alike &= jobspecs.size(job.jobspec) == jobspecs.size(other);
                fits = needs.add(jobspecs, job.jobspec);
                share = if fits {
                    self.note_request(jobspecs, job.jobspec, node, usual.as_ref())
                } else {
                    1.0 / node.cores.max(1) as f64
                };
                cores = jobspecs.size(job.jobspec).cores_on(node);
                previous = Some(job.jobspec);
            }
            let runtime = job.runtime.min(job.limit.unwrap_or(job.runtime));
            self.runtime_s.add(runtime.as_secs_f64());
            let runtime_s = if fits { runtime.as_secs_f64() } else { 0.0 };
            self.misfits += u64::from(!fits);
            if let Some(chains) = &mut self.chains {
                chains.add(&job, runtime_s);
            }
            self.core_seconds.add(cores * runtime_s);
            self.node_seconds.add(share * runtime_s);
            self.share.add(share);
            self.overruns += u64::from(fits && runtime < job.runtime);
            self.come_at_once &= *first_submit.get_or_insert(job.submit) == job.submit;
            self.are_plain &= fits && job.cancel.is_none();
            if self.jobs == stretch_end {
                stretch_end += stretch;
                self.longest.push((0.0, 0.0));
            }
            // Of equals, the last ends latest.
            if let Some(longest) = self.longest.last_mut().filter(|it| runtime_s >= it.1) {
                *longest = (self.jobs as f64 / total as f64, runtime_s);
            }
            sampler.offer(&job);
            self.jobs += 1;
        }
        Ok(())
    }

    /// Returns its share.
    fn note_request(
        &mut self,
        jobspecs: &Jobspecs,
        id: JobspecId,
        node: &MachineSize,
        usual: Option<&Partition>,
    ) -> f64 {
        let size = jobspecs.size(id);
        let part = |asked: f64, there: u64| if there > 0 { asked / there as f64 } else { 0.0 };
        let share = part(size.cores_on(node), node.cores)
            .max(part(size.gpus as f64, node.gpus))
            .max(part(jobspecs.memory(id).unwrap_or(0.0), node.memory));
        self.largest_share = self.largest_share.max(share);
        self.widest = self.widest.max(size.nodes_on(node));
        self.are_plain &= size.demands.is_empty();
        let constraint = &jobspecs.jobspec(id).constraint;
        if constraint.is_some() {
            let usual = usual.filter(|usual| usual.constraint == *constraint);
            let kinds = usual.iter().flat_map(|usual| &usual.kinds);
            self.open_nodes = self.open_nodes.min(kinds.map(|kind| kind.count).sum());
        }
        share
    }
}
