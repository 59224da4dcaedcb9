//! What the service threads of all instances share: random costs, a stopwatch, and perhaps one host.

use std::time::Instant;

use hiersim_base::{
    random::random_stream,
    time::{Delay, Time},
};
use rand_pcg::Pcg64Mcg;

use super::{
    events::Event,
    facts::Fact,
    host::Host,
    ids::{InstanceId, Stage, Work},
    outbox::Outbox,
};
use crate::settings::Simulation;

/// Reading the clock costs as much as a small match, so beyond the first few thousand decisions,
/// a run that does not record them all times only some. The stride is prime, to avoid beats.
const ALWAYS_TIMED: u64 = 4096;
const TIMING_STRIDE: u64 = 31;
/// For work that would take no time at all with enough cores.
const MOST_THREADS: u64 = 1 << 16;

pub(super) fn wall_time_since(began: Instant) -> Delay {
    Delay::from_nanos(began.elapsed().as_nanos() as u64)
}

/// Work whose queues and threads have been reckoned already, for cores that never run out.
pub(super) struct ParallelWork {
    pub(super) cpu: Delay,
    /// What it takes with neither a queue nor a want of cores.
    pub(super) time: Delay,
    pub(super) earliest_end: Time,
    /// Follows the work.
    pub(super) delay: Delay,
}

pub(super) enum HostTask {
    /// With the time at which it began.
    OfStage(InstanceId, Stage, Work, Time),
    Parallel(ParallelWork, Event),
}

impl HostTask {
    /// It has had its time on the shared host.
    pub(super) fn finish(self, out: &mut Outbox) {
        let now = out.now();
        match self {
            HostTask::OfStage(at, stage, work, began) => {
                let time = now - began;
                out.tell(Fact::Served { at, stage, time });
                out.send(Event::WorkServed { at, stage, work });
            }
            HostTask::Parallel(work, event) => {
                out.at(work.earliest_end.max(now) + work.delay, event)
            }
        }
    }
}

pub(super) struct Cpu {
    cost_streams: [Pcg64Mcg; Stage::COUNT],
    /// `None` if each instance's services run on its own cores.
    host: Option<Host<HostTask>>,
    /// When the pending `HostDue` event is, which is no later than the next end of a task.
    alarm: Option<Time>,
    /// When the launch script's one dispatcher will have dealt with the tasks so far.
    pub(super) dispatcher: Time,
    decisions: u64,
    times_all_decisions: bool,
}

impl Cpu {
    pub(super) fn new(simulation: &Simulation, times_all_decisions: bool) -> Cpu {
        Cpu {
            cost_streams: std::array::from_fn(|stage| {
                random_stream(simulation.seed, "cost", stage as u64)
            }),
            host: simulation.host_cores.map(Host::new),
            alarm: None,
            dispatcher: Time::ZERO,
            decisions: 0,
            times_all_decisions,
        }
    }

    pub(super) fn cost_stream(&mut self, stage: Stage) -> &mut Pcg64Mcg {
        &mut self.cost_streams[stage as usize]
    }

    /// How many decisions the wall time of the next stands for. 0 if it need not be timed.
    #[inline]
    pub(super) fn timing_weight(&self) -> u64 {
        if self.times_all_decisions || self.decisions < ALWAYS_TIMED {
            1
        } else {
            TIMING_STRIDE * u64::from(self.decisions.is_multiple_of(TIMING_STRIDE))
        }
    }

    pub(super) fn count_decision(&mut self) {
        self.decisions += 1;
    }

    pub(super) fn is_shared(&self) -> bool {
        self.host.is_some()
    }

    /// Has `WorkServed` come once the work has had `time`, with the waiting on a shared host added.
    #[inline(always)]
    pub(super) fn run(
        &mut self,
        at: InstanceId,
        stage: Stage,
        work: Work,
        time: Delay,
        out: &mut Outbox,
    ) {
        if let Some(host) = &mut self.host {
            host.begin(
                out.now(),
                time,
                1,
                HostTask::OfStage(at, stage, work, out.now()),
            );
            return self.await_host(out);
        }
        out.tell(Fact::Served { at, stage, time });
        out.after(time, Event::WorkServed { at, stage, work });
    }

    /// Has an event come after the work. A shared host may put that off, but never brings it forward.
    #[inline]
    pub(super) fn run_parallel(&mut self, work: ParallelWork, event: Event, out: &mut Outbox) {
        match &mut self.host {
            Some(host) if work.cpu > Delay::ZERO => {
                // As many threads as would finish it in its own time.
                let threads = work.cpu.as_nanos().div_ceil(work.time.as_nanos().max(1));
                let threads = threads.min(MOST_THREADS) as u32;
                host.begin(
                    out.now(),
                    work.cpu,
                    threads,
                    HostTask::Parallel(work, event),
                );
                self.await_host(out);
            }
            _ => out.at(work.earliest_end + work.delay, event),
        }
    }

    /// As [`Host::take_spare`]. Without a shared host there is always enough.
    pub(super) fn take_spare(&mut self, now: Time, cpu: Delay, period: Delay) -> Delay {
        (self.host.as_mut()).map_or(cpu, |host| host.take_spare(now, cpu, period))
    }

    /// Takes one task that has ended on the shared host.
    pub(super) fn take_ended(&mut self, now: Time) -> Option<HostTask> {
        self.host.as_mut()?.take_ended(now)
    }

    /// For when `HostDue` has come, and the tasks that had ended have been taken.
    pub(super) fn reset_alarm(&mut self, out: &mut Outbox) {
        self.alarm.take_if(|alarm| *alarm <= out.now());
        self.await_host(out);
    }

    /// An alarm that is too early is left to ring, and is then set again.
    #[inline(never)]
    fn await_host(&mut self, out: &mut Outbox) {
        if let Some(end) = self.host.as_ref().and_then(Host::next_end)
            && self.alarm.is_none_or(|alarm| end < alarm)
        {
            self.alarm = Some(end);
            out.set(end, Event::HostDue);
        }
    }
}
