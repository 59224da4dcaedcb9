//! An instance's stages: queues in front of service threads, which compete for cores.
//!
//! Work waits for a thread, has its CPU time there until `WorkServed`, and then the stage's delay.

use std::sync::Arc;

use hiersim_base::time::Delay;

use super::backlogs::Backlogs;
use crate::{
    cost,
    cost::{Charge, Costs, CpuPlace},
    simulator::{
        context::Context,
        cpu::ParallelWork,
        events::Event,
        facts::Fact,
        ids::{InstanceId, Stage, Work},
        prefetch::prefetch,
    },
};

#[derive(Clone, Copy, Default)]
struct Threads {
    busy: u32,
    /// The most that have been busy at once since the instance last started.
    started: u32,
}

pub(super) struct Stages {
    at: InstanceId,
    cores: u32,
    costs: Arc<Costs>,
    pub(super) backlogs: Backlogs,
    threads: [Threads; Stage::COUNT],
    threads_at_work: u32,
    /// What follows its own start or shutdown. Other stages draw their delay when it is due.
    own_delay: Delay,
    own_cpu_per_broker: Delay,
}

#[inline]
fn costs_of(stage: Stage, costs: &Costs) -> Option<&cost::Stage> {
    match stage {
        Stage::Ingest => Some(&costs.ingest),
        Stage::Schedule => Some(&costs.schedule),
        Stage::Launch => Some(&costs.launch),
        Stage::Release => Some(&costs.release),
        Stage::Start | Stage::Shutdown => None,
    }
}

#[inline]
fn place_of(stage: Stage) -> CpuPlace {
    match stage {
        Stage::Ingest => CpuPlace::Processes,
        Stage::Schedule => CpuPlace::Scheduler,
        Stage::Launch | Stage::Release => CpuPlace::OtherThreads,
        Stage::Start | Stage::Shutdown => CpuPlace::StartAndShutdown,
    }
}

/// Where a method takes `held`, that is the number of jobs that the instance holds, which costs grow with.
impl Stages {
    pub(super) fn new(at: InstanceId, cores: u32, costs: Arc<Costs>) -> Stages {
        Stages {
            at,
            cores,
            costs,
            backlogs: Default::default(),
            threads: Default::default(),
            threads_at_work: 0,
            own_delay: Delay::ZERO,
            own_cpu_per_broker: Delay::ZERO,
        }
    }

    pub(super) fn costs(&self) -> &Costs {
        &self.costs
    }

    pub(super) fn is_busy(&self, stage: Stage) -> bool {
        self.threads[stage as usize].busy > 0
    }

    pub(super) fn threads_started(&self, stage: Stage) -> u32 {
        self.threads[stage as usize].started
    }

    /// For an instance that starts afresh.
    pub(super) fn forget_threads(&mut self) {
        self.threads
            .iter_mut()
            .for_each(|threads| threads.started = 0);
    }

    #[inline(always)]
    pub(super) fn has_free_thread(&self, stage: Stage, waiting: impl FnOnce() -> usize) -> bool {
        let Threads { busy, started } = self.threads[stage as usize];
        busy < started.max(1)
            || costs_of(stage, &self.costs)
                // Counting the queue misses the cache, and mostly no queue would be long enough.
                .filter(|costs| costs.may_start_thread(busy, u32::MAX as usize))
                .is_some_and(|costs| costs.may_start_thread(busy, waiting()))
    }

    /// Queues work at the ingest, launch or release stage.
    #[inline(always)]
    pub(super) fn enter(&mut self, stage: Stage, work: Work, held: u32, cx: &mut Context) {
        if self.backlogs.len(stage) == 0 && self.has_free_thread(stage, || 0) {
            return self.serve(stage, work, Delay::ZERO, held, cx);
        }
        self.backlogs.push(stage, work);
        if self.has_free_thread(stage, || self.backlogs.len(stage)) {
            cx.out.send(Event::BacklogGrew { at: self.at, stage });
        }
    }

    /// Whether the ingest, launch or release stage has a backlog, and a thread for it.
    #[inline]
    pub(super) fn can_serve_backlog(&self, stage: Stage) -> bool {
        let waiting = self.backlogs.len(stage);
        waiting > 0 && stage != Stage::Schedule && self.has_free_thread(stage, || waiting)
    }

    #[inline(always)]
    pub(super) fn serve_backlog(&mut self, stage: Stage, held: u32, cx: &mut Context) {
        if let Some(next) = self.backlogs.pop(stage) {
            // Its record has long left the cache, and is read when this service ends.
            if let Work::Job(job) = next {
                prefetch(&cx.jobs[job]);
            }
            self.serve(stage, next, Delay::ZERO, held, cx);
        }
    }

    /// For the instance's own start or shutdown.
    pub(super) fn serve_own(&mut self, stage: Stage, charge: Charge, cx: &mut Context) {
        (self.own_delay, self.own_cpu_per_broker) = (charge.delay, charge.cpu_per_broker);
        self.serve(stage, Work::Own, charge.cpu, 0, cx);
    }

    #[inline(always)]
    fn serve(&mut self, stage: Stage, work: Work, extra_cpu: Delay, held: u32, cx: &mut Context) {
        let time = self.service_time(stage, work, extra_cpu, held, cx);
        self.occupy_thread(stage, work, time, cx);
    }

    /// For `cpu` more than the stage's own cost. On a shared host this is the CPU time, as
    /// the wait for a core is not known beforehand.
    #[inline(always)]
    pub(super) fn service_time(
        &mut self,
        stage: Stage,
        work: Work,
        mut cpu: Delay,
        held: u32,
        cx: &mut Context,
    ) -> Delay {
        if let Some(costs) = costs_of(stage, &self.costs).filter(|_| work != Work::Own) {
            let threads = &mut self.threads[stage as usize];
            if threads.busy >= threads.started {
                threads.started += 1;
                cpu += costs.thread_start;
            }
            cpu += costs.cpu(held.into(), cx.cpu.cost_stream(stage));
        }
        cx.out.tell(Fact::CpuCharged(place_of(stage), cpu));
        let cores = &self.costs.cores;
        let has_own_core = cores.job_load.0 == 0.0 && self.threads_at_work < self.cores;
        if cpu == Delay::ZERO || has_own_core || cx.cpu.is_shared() {
            return cpu;
        }
        let slowdown = slowdown(
            self.threads_at_work + 1,
            u64::from(self.cores) + cores.reserved,
            f64::from(cx.jobs.busy_cores(self.at)) * cores.job_load.0,
        );
        if slowdown > 1.0 {
            cpu.scaled(slowdown)
        } else {
            cpu
        }
    }

    #[inline(always)]
    pub(super) fn occupy_thread(
        &mut self,
        stage: Stage,
        work: Work,
        time: Delay,
        cx: &mut Context,
    ) {
        if time == Delay::ZERO {
            let at = self.at;
            return cx.out.send(Event::ServiceSkipped { at, stage, work });
        }
        self.threads[stage as usize].busy += 1;
        self.threads_at_work += 1;
        cx.cpu.run(self.at, stage, work, time, &mut cx.out);
    }

    #[inline]
    pub(super) fn free_thread(&mut self, stage: Stage) {
        self.threads[stage as usize].busy -= 1;
        self.threads_at_work -= 1;
    }

    /// What must pass after the work's CPU time. `None` for a failed match, which goes no further,
    /// and where the other brokers have work to do first, after which `WorkPassed` comes by itself.
    #[inline(always)]
    pub(super) fn draw_delay(&self, stage: Stage, work: Work, cx: &mut Context) -> Option<Delay> {
        match (costs_of(stage, &self.costs), work) {
            (Some(_), Work::Own) => None,
            (Some(costs), _) => Some(costs.delay.draw(cx.cpu.cost_stream(stage))),
            (None, _) if self.own_cpu_per_broker > Delay::ZERO => {
                self.await_other_brokers(stage, cx);
                None
            }
            (None, _) => {
                let (at, time) = (self.at, self.own_delay);
                cx.out.tell(Fact::Served { at, stage, time });
                Some(time)
            }
        }
    }

    /// They start, or stop, once rank 0 has done its own part.
    #[inline(never)]
    fn await_other_brokers(&self, stage: Stage, cx: &mut Context) {
        let (at, delay) = (self.at, self.own_delay);
        let brokers = cx.simulation.brokers.count(cx.tree[at].nodes);
        let overlay = self.costs.rank0.overlay_fanout;
        let (cpu, time) = overlay.other_brokers_work(self.own_cpu_per_broker, brokers);
        cx.out
            .tell(Fact::CpuCharged(CpuPlace::StartAndShutdown, cpu));
        cx.out.tell(Fact::Served {
            at,
            stage,
            time: time + delay,
        });
        let work = ParallelWork {
            cpu,
            time,
            earliest_end: cx.out.now() + time,
            delay,
        };
        let event = Event::WorkPassed {
            at,
            stage,
            work: Work::Own,
        };
        cx.cpu.run_parallel(work, event, &mut cx.out);
    }
}

/// How much longer work takes when `threads` want `cores`, of which jobs keep `computing` busy.
/// A thread that finds no idle core gets half of a job's. The factor is fixed when work begins.
fn slowdown(threads: u32, cores: u64, computing: f64) -> f64 {
    let (threads, idle) = (f64::from(threads), cores as f64 - computing);
    if threads <= idle {
        return 1.0;
    }
    threads / (idle + 0.5 * (threads - idle).min(computing))
}
