//! An instance's brokers, through which each job is launched and released.
//!
//! Rank 0 and each node's broker serve in order of arrival, and their times are known beforehand.
//! So one clock for each stands for its queue, and a job's whole passage is one event.

use hiersim_base::time::{Delay, Time};
use hiersim_resource::matcher::Place;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Instance;
use crate::{
    cost::{BrokerLoad, BrokerStep, BrokerWork, Client, JobWidth},
    simulator::{
        context::Context,
        cpu::ParallelWork,
        events::Event,
        facts::Fact,
        ids::{Stage, Work},
    },
};

/// When each will have done the work that it has been given.
#[derive(Default)]
pub(super) struct BrokerClocks {
    rank0: Time,
    /// `None` in an instance with one broker, as most of 100,000 are.
    nodes: Option<Box<FxHashMap<Place, Time>>>,
    only_broker: Time,
    /// The launch script's program in this leaf.
    pub(super) script: Time,
}

/// Whose brokers start a job's shells.
enum Hosts {
    /// The instance has one broker, which does so for this many nodes.
    OnlyBroker(u32),
    Nodes(SmallVec<[Place; 1]>),
}

impl BrokerClocks {
    /// For when the instance has a new graph. `moved` gives a node's place there, if it has stayed.
    pub(super) fn follow_nodes(&mut self, moved: impl Fn(Place) -> Option<Place>) {
        if let Some(clocks) = self.nodes.as_deref_mut() {
            let kept = clocks
                .drain()
                .filter_map(|(node, clock)| Some((moved(node)?, clock)));
            *clocks = kept.collect();
        }
    }

    /// Returns when the job's shells are done.
    #[inline]
    fn pass(&mut self, now: Time, work: &BrokerWork, hosts: &Hosts) -> Time {
        self.rank0 = self.rank0.max(now) + work.rank0;
        let mut ready = self.rank0 + work.node_broker;
        match hosts {
            _ if work.node_broker == Delay::ZERO => {}
            &Hosts::OnlyBroker(nodes) => {
                ready = self.rank0.max(self.only_broker) + work.node_broker.times(nodes.into());
                self.only_broker = ready;
            }
            Hosts::Nodes(nodes) => {
                let clocks = self.nodes.get_or_insert_default();
                for &node in nodes {
                    let free = clocks.entry(node).or_default();
                    *free = self.rank0.max(*free) + work.node_broker;
                    ready = ready.max(*free);
                }
            }
        }
        ready + work.shell
    }
}

impl Instance {
    /// Takes a job or a child through the brokers, and then on to the stage of the same name.
    pub(super) fn pass_brokers(&mut self, step: BrokerStep, work: Work, cx: &mut Context) {
        let (at, brokers) = (self.id, cx.simulation.brokers.count(self.nodes));
        let (width, nodes) = self.width(work, cx);
        let hosts = if brokers == 1 {
            Hosts::OnlyBroker(width.nodes)
        } else {
            Hosts::Nodes(nodes)
        };
        let free_cores = self.cores.saturating_sub(cx.jobs.busy_cores(at));
        let would_fit = self
            .waiting()
            .len()
            .min((free_cores / width.tasks) as usize);
        let load = BrokerLoad {
            brokers,
            jobs_seen: self.jobs_seen,
            jobs_together: self.live + would_fit as u32,
        };
        let mut cost = self.costs().broker_work(step, width, load);
        let (not_before, wait) = match work {
            Work::Job(job) if cx.simulation.client == Client::Script => {
                self.charge_script(step, job, width, &mut cost, cx)
            }
            _ => (Time::ZERO, Delay::ZERO),
        };
        let costs = self.stages.costs();
        let (stage, next) = match step {
            BrokerStep::Launch => (Stage::Launch, &costs.launch),
            BrokerStep::Release => (Stage::Release, &costs.release),
        };
        // A stage that is a mere delay needs no event of its own.
        let (delay, event) = match next.mere_delay() {
            Some(delay) => (delay, Event::WorkPassed { at, stage, work }),
            None => (Delay::ZERO, Event::BrokersPassed { at, stage, work }),
        };
        let clocks = self
            .brokers
            .as_mut()
            .expect("only an instance with brokers' costs passes them");
        let earliest_end = clocks.pass(cx.out.now(), &cost, &hosts).max(not_before);
        let time = cost.rank0 + cost.node_broker + cost.shell;
        cx.out.tell(Fact::Served {
            at,
            stage,
            time: time + wait,
        });
        cx.out.tell(Fact::BrokersCharged(&cost));
        let parallel = ParallelWork {
            cpu: cost.total_cpu(),
            time,
            earliest_end,
            delay: delay + wait,
        };
        cx.cpu.run_parallel(parallel, event, &mut cx.out);
    }

    /// With the nodes, if the instance has several. A child's are left out: it is launched once,
    /// so it never queues at them.
    #[inline]
    fn width(&self, work: Work, cx: &Context) -> (JobWidth, SmallVec<[Place; 1]>) {
        let job = match work {
            Work::Job(job) => &cx.jobs[job],
            Work::Child(child) => {
                let brokers = cx.simulation.brokers.count(cx.tree[child].nodes);
                return (
                    JobWidth {
                        nodes: brokers,
                        tasks: brokers,
                    },
                    SmallVec::new(),
                );
            }
            Work::Own => unreachable!("only jobs and children are launched"),
        };
        let (matcher, tasks) = (self.matcher(), job.cores_held().max(1));
        let (catalog, graph) = (matcher.catalog(), matcher.graph());
        let nodes = match job.holding().filter(|_| self.nodes > 1) {
            None => SmallVec::new(),
            Some(holding) if job.cores_held() == 1 => {
                (matcher.first_node_of(holding)).map_or_else(SmallVec::new, |node| smallvec![node])
            }
            Some(holding) => matcher.held_by(holding).nodes(catalog, graph).into(),
        };
        let count = (nodes.len() as u32).max(1);
        (
            JobWidth {
                nodes: count,
                tasks: tasks.max(count),
            },
            nodes,
        )
    }
}
