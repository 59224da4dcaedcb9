//! What a routing implements, and what it is shown of a parent's children.

use std::collections::BTreeSet;

use hiersim_base::time::Time;
use rand::RngExt;
use rand_pcg::Pcg64Mcg;

use crate::{policy::PolicyError, queue::WaitingJob};

/// Chooses a child for each job, at one parent. Implement it to add a routing.
///
/// An error fails the run. A job that no child could hold is a wide job, and is never offered.
///
/// ```
/// # mod hiersim {
/// #     pub use hiersim_base::{input::InputError, time::*};
/// #     pub use hiersim_engine::{cost::*, hierarchy::*, policy::*, queue::*, routing::*};
/// #     pub use hiersim_engine::{settings::Simulation, workload::*};
/// #     pub use hiersim_resource::machine::Machine;
/// # }
/// use hiersim::*;
///
/// /// Gives every job to the first child that can take it.
/// struct First;
///
/// impl Router for First {
///     fn route(
///         &mut self,
///         _job: &WaitingJob,
///         children: &mut Children,
///         _now: Time,
///     ) -> Result<Option<usize>, PolicyError> {
///         Ok((0..children.all().len()).find(|&child| children.can_take(child)))
///     }
/// }
///
/// let simulation = Simulation::new(Machine::load("node:4/core:16")?.into(), Workload::load("throughput")?)
///     .shape(Shape::load("1x4")?)
///     .cost(CostProfile::load("ideal")?);
/// let in_turn = simulation.run()?;
/// let first = simulation.routings([Routing::custom("first", |_| Ok(First))]).run()?;
/// assert_eq!(first.makespan_s, 4.0 * in_turn.makespan_s);
/// # Ok::<(), InputError>(())
/// ```
pub trait Router {
    /// The position of a child that [can take](Children::can_take) the job, or `None` to keep the
    /// job at the parent. It is then offered again once a job has left a child, a child has
    /// become able to take it, or the router has been woken.
    fn route(
        &mut self,
        job: &WaitingJob,
        children: &mut Children,
        now: Time,
    ) -> Result<Option<usize>, PolicyError>;

    /// The parent has heard that a job has ended in a child, or has taken it back from there.
    fn left(&mut self, _job: &WaitingJob, _child: usize, _now: Time) -> Result<(), PolicyError> {
        Ok(())
    }

    /// A time has come that it gave to [`wake_at`](crate::policy::PolicyInstance::wake_at). The jobs
    /// that it has kept are then offered again.
    fn woken(&mut self, _now: Time) -> Result<(), PolicyError> {
        Ok(())
    }

    /// Asked once, before the run starts.
    fn handover(&self) -> Handover {
        Handover::Push
    }
}

/// When a parent offers jobs to its [`Router`], and what it learns of its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Handover {
    /// Each job is offered as it arrives.
    Push,
    /// The same, but children send no notices: loads stay 0, and [`Router::left`] is never called.
    Blind,
    /// Jobs queue at the parent, by urgency and then submission. Only the first is offered.
    Pull,
    /// As `Push`, and then children with room take queued jobs from their most loaded sibling.
    Steal,
}

/// What a parent knows of one child.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Child {
    /// Those of which it has a part.
    pub nodes: u32,
    /// Those that jobs can have.
    pub cores: u32,
    /// Estimated from how many of its nodes are up.
    pub cores_up: u32,
    /// 1 if it is a leaf itself.
    pub leaves: u32,
    /// The cores asked for by the jobs that it was given, less those that the parent has heard have left.
    pub load: u64,
    /// Its GPUs and its megabytes. Built-in routings need neither, and have zeros.
    pub(crate) devices: [u64; 2],
    /// As `load`, of those two.
    pub(crate) device_load: [u64; 2],
}

impl Child {
    /// Those that are up, less its load.
    pub fn free_cores(&self) -> u64 {
        u64::from(self.cores_up).saturating_sub(self.load)
    }

    /// Its GPUs, less those asked for by the jobs that make its load.
    pub fn free_gpus(&self) -> u64 {
        self.free_device(0)
    }

    /// Likewise of its memory, in units of 2^20 bytes.
    pub fn free_memory_mb(&self) -> u64 {
        self.free_device(1)
    }

    /// As much of it is taken to be down as of the cores.
    fn free_device(&self, index: usize) -> u64 {
        let up = self.devices[index].saturating_mul(self.cores_up.into());
        (up / u64::from(self.cores.max(1))).saturating_sub(self.device_load[index])
    }

    /// The [`Child::pressure`] of one that has a core's work for each core.
    pub(crate) const FULL: u64 = 1_000_000;

    /// Its load for each core, were it given `more`.
    pub(crate) fn pressure(&self, more: u64) -> u64 {
        (self.load + more).saturating_mul(Child::FULL) / u64::from(self.cores.max(1))
    }
}

/// A parent's children, as they are for the job on offer.
pub struct Children<'a> {
    pub(crate) all: &'a [Child],
    /// Pressures and positions. Empty under [`Handover::Blind`].
    pub(crate) by_load: &'a BTreeSet<(u64, usize)>,
    pub(crate) can_take: &'a mut dyn FnMut(usize) -> bool,
    pub(crate) random: &'a mut Pcg64Mcg,
    /// How many jobs a leaf may hold under `pull`, beyond those that it can run.
    pub(crate) pull_depth: u64,
}

impl<'a> Children<'a> {
    /// By position. There is at least one.
    pub fn all(&self) -> &'a [Child] {
        self.all
    }

    /// Whether the child takes work, and could run the job on its nodes that are up, were they idle.
    pub fn can_take(&mut self, child: usize) -> bool {
        child < self.all.len() && (self.can_take)(child)
    }

    /// Of those that can take the job, the first with the least load for each core.
    pub fn least_loaded(&mut self) -> Option<usize> {
        let mut children = self.by_load.iter().map(|&(_, child)| child);
        children.find(|&child| (self.can_take)(child))
    }

    /// A number below `count`, or 0 if that is 0, from the run's seeded stream for routing.
    pub fn draw(&mut self, count: usize) -> usize {
        self.random.random_range(0..count.max(1) as u32) as usize
    }
}
