//! The clients that submit jobs to instances, and children to their parents, one after another.

use std::{cmp::Reverse, collections::BinaryHeap};

use hiersim_base::time::Delay;
use rustc_hash::FxHashMap;

use crate::{
    cost::{Brokers, Client, Clients, Costs, CpuPlace},
    queue::JobKey,
    settings::Simulation,
    simulator::{
        context::Context,
        cpu::ParallelWork,
        events::Event,
        facts::Fact,
        ids::{InstanceId, Work},
    },
};

/// Children go first. Jobs go in the workload's order, in whatever order their leaves came up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Submission {
    Child(InstanceId),
    Job { ordinal: u32, key: u32 },
}

#[derive(Default)]
struct Submitter {
    backlog: BinaryHeap<Reverse<Submission>>,
    is_busy: bool,
    /// Whether a bulk client's process is up.
    has_started: bool,
    /// For the answer to the submission that it is making.
    wait: Delay,
}

/// By the instance that each runs in. The one client of `--clients one` runs in the root.
#[derive(Default)]
pub(in crate::simulator) struct Submitters(FxHashMap<InstanceId, Submitter>);

impl Submitters {
    /// Has `WorkSubmitted` come once a client has submitted the work.
    #[inline(never)]
    pub(in crate::simulator) fn submit(&mut self, at: InstanceId, work: Work, cx: &mut Context) {
        let (owner, submission) = match work {
            Work::Child(child) => (at, Submission::Child(child)),
            Work::Job(key) => {
                let is_shared = cx.simulation.clients == Clients::One;
                let owner = if is_shared { InstanceId::ROOT } else { at };
                (
                    owner,
                    Submission::Job {
                        ordinal: cx.jobs[key].ordinal(),
                        key: key.0,
                    },
                )
            }
            Work::Own => unreachable!("only jobs and children are submitted"),
        };
        if matches!(work, Work::Job(_)) {
            cx.out.tell(Fact::Submitting { at, change: 1 });
        }
        let submitter = self.0.entry(owner).or_default();
        submitter.backlog.push(Reverse(submission));
        // It chooses once all that is due at this instant has come.
        if !std::mem::replace(&mut submitter.is_busy, true) {
            cx.out.after(Delay::ZERO, Event::ClientFreed { owner });
        }
    }

    pub(in crate::simulator) fn submit_next(&mut self, owner: InstanceId, cx: &mut Context) {
        let submitter = self.0.entry(owner).or_default();
        let (at, work, place) = match submitter.backlog.pop() {
            None => return submitter.is_busy = false,
            Some(Reverse(Submission::Child(child))) => {
                (owner, Work::Child(child), CpuPlace::StartAndShutdown)
            }
            Some(Reverse(Submission::Job { key, .. })) => (
                cx.jobs[JobKey(key)].instance(),
                Work::Job(JobKey(key)),
                CpuPlace::Client,
            ),
        };
        // The launch script's program in the root is up before its clock starts.
        let is_up = cx.simulation.client == Client::Script && owner == InstanceId::ROOT;
        let (cpu, wait) = cost(at, work, !(submitter.has_started || is_up), cx);
        submitter.has_started |= !is_by_flux_batch(work, cx);
        submitter.wait = wait;
        cx.out.tell(Fact::CpuCharged(place, cpu));
        let parallel = ParallelWork {
            cpu,
            time: cpu,
            earliest_end: cx.out.now() + cpu,
            delay: Delay::ZERO,
        };
        cx.cpu
            .run_parallel(parallel, Event::WorkSubmitted { owner, work }, &mut cx.out);
    }

    /// The client has done its part of one submission.
    pub(in crate::simulator) fn finish(&mut self, owner: InstanceId, work: Work, cx: &mut Context) {
        match self.0[&owner].wait {
            Delay::ZERO => self.submit_next(owner, cx),
            wait => cx.out.after(wait, Event::ClientFreed { owner }),
        }
        if let Work::Job(job) = work {
            let at = cx.jobs[job].instance();
            cx.out.tell(Fact::Submitting { at, change: -1 });
        }
    }
}

/// Whether submitting the work to an instance takes any time. If not, it is ingested at once.
#[inline]
pub(in crate::simulator) fn needs_client(at: InstanceId, work: Work, cx: &Context) -> bool {
    let is_instant = cx.simulation.client == Client::Instant && matches!(work, Work::Job(_));
    !is_instant && cost(at, work, true, cx) != (Delay::ZERO, Delay::ZERO)
}

/// `flux batch` starts a broker on each node. A child with one broker is a job like any other,
/// and so is every child of the launch script.
fn is_by_flux_batch(work: Work, cx: &Context) -> bool {
    matches!(work, Work::Child(_))
        && cx.simulation.brokers == Brokers::PerNode
        && cx.simulation.client != Client::Script
}

/// The CPU time, and the wait for the answer, by the profile of the instance that is submitted to.
fn cost(at: InstanceId, work: Work, is_first: bool, cx: &Context) -> (Delay, Delay) {
    let costs = &cx.tree[at].settings.costs.client;
    if is_by_flux_batch(work, cx) {
        (costs.batch_cpu, Delay::ZERO)
    } else {
        costs.submission(cx.simulation.client, is_first)
    }
}

/// A client for which none of the profiles has costs takes no time.
fn client_under<'a>(client: Client, mut profiles: impl Iterator<Item = &'a Costs>) -> Client {
    if profiles.all(|costs| costs.client.is_free(client)) {
        Client::Instant
    } else {
        client
    }
}

impl Simulation {
    /// The client as it is simulated: instant, if no level's cost profile has costs for the chosen one.
    pub fn simulated_client(&self) -> Client {
        let profiles = self.levels.cost.values().iter();
        client_under(self.client, profiles.map(|profile| &*profile.costs))
    }
}

/// A warning if the run names a client that no leaf's profile has costs for.
pub(super) fn uncharged_client(cx: &Context) -> Option<String> {
    let client = cx.simulation.client;
    let leaves = cx.tree.0.iter().filter(|info| info.children.is_empty());
    let mut profiles = leaves.map(|leaf| &*leaf.settings.costs);
    if client == Client::Script {
        let warning = "the launch script's own costs are left out, because the cost profile has no [script] table; \
                       `flux` has one, and so has a profile that `calibrate` makes from it";
        return profiles
            .any(Costs::lacks_script)
            .then(|| warning.to_owned());
    }
    (client_under(client, profiles) != client).then(|| {
        format!("--client {client} has no effect, because the cost profile has no [client] table; `flux` has one")
    })
}
