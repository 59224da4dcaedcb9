//! An instance's stages: queues in front of service threads, which compete for cores.

use std::collections::VecDeque;

use super::{CoreUse, Engine, events::Event, host::Host, instance::InstanceId};
use crate::{
    cost::{self, Charge, Costs},
    queue::{JobKey, free_if_emptied},
    time::{Delay, Time},
};

/// The first four are passed by each job and each child, and the last two by the instance itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Stage {
    Ingest,
    Schedule,
    Launch,
    Release,
    Start,
    Shutdown,
}

impl Stage {
    pub(crate) const COUNT: usize = 6;

    #[inline(always)]
    pub(super) fn costs(self, costs: &Costs) -> Option<&cost::Stage> {
        match self {
            Stage::Ingest => Some(&costs.ingest),
            Stage::Schedule => Some(&costs.schedule),
            Stage::Launch => Some(&costs.launch),
            Stage::Release => Some(&costs.release),
            Stage::Start | Stage::Shutdown => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Work {
    Job(JobKey),
    Child(InstanceId),
    /// A failed match, or the instance's own start or shutdown.
    Own,
}

#[derive(Default)]
pub(super) struct Station {
    pub(super) backlog: VecDeque<Work>,
    pub(super) busy_threads: u32,
    /// The most that have been busy at once since the instance last started.
    pub(super) threads_started: u32,
    /// Summed over its threads, with the waiting for a core.
    pub(super) time_spent: Delay,
}

pub(super) struct SharedHost {
    /// Each task has the time at which it began.
    cores: Host<(InstanceId, Stage, Work, Time)>,
    /// When a `HostDue` event is pending that is no later than the next end.
    alarm: Option<Time>,
}

impl SharedHost {
    pub(super) fn new(cores: u32) -> SharedHost {
        SharedHost {
            cores: Host::new(cores),
            alarm: None,
        }
    }
}

impl Engine<'_> {
    /// Queues work at the ingest, launch or release stage.
    #[inline(always)]
    pub(super) fn enter(&mut self, id: InstanceId, stage: Stage, work: Work) {
        let is_new_job = stage == Stage::Ingest && matches!(work, Work::Job(_));
        if is_new_job {
            self.accountant.count_ingesting(id, 1);
        }
        if self.instances[id].stations[stage as usize]
            .backlog
            .is_empty()
            && self.has_free_thread(id, stage)
        {
            self.serve(id, stage, work, Delay::ZERO);
        } else {
            self.instances[id].stations[stage as usize]
                .backlog
                .push_back(work);
            self.serve_backlog(id, stage);
        }
        // One that awaits review is reassessed then.
        if is_new_job && !self.instances[id].awaits_review {
            self.reassess(id);
        }
    }

    #[inline(always)]
    pub(super) fn has_free_thread(&self, id: InstanceId, stage: Stage) -> bool {
        let instance = &self.instances[id];
        let station = &instance.stations[stage as usize];
        let may_start_another = |costs: &cost::Stage| {
            let waiting = match stage {
                Stage::Schedule => instance.scheduler.waiting().len(),
                _ => station.backlog.len(),
            };
            costs.may_start_thread(station.busy_threads, waiting)
        };
        station.busy_threads < station.threads_started.max(1)
            || stage
                .costs(&instance.role.costs)
                .is_some_and(may_start_another)
    }

    #[inline(always)]
    fn serve_backlog(&mut self, id: InstanceId, stage: Stage) {
        while !self.instances[id].stations[stage as usize]
            .backlog
            .is_empty()
            && self.has_free_thread(id, stage)
        {
            let backlog = &mut self.instances[id].stations[stage as usize].backlog;
            let next = backlog.pop_front().expect("it is not empty");
            free_if_emptied(backlog);
            self.serve(id, stage, next, Delay::ZERO);
        }
    }

    pub(super) fn serve_own(&mut self, id: InstanceId, stage: Stage, charge: Charge) {
        self.instances[id].own_delay = charge.delay;
        self.serve(id, stage, Work::Own, charge.cpu);
    }

    /// Puts a free thread to work, for `extra_cpu` more than the stage's own cost.
    #[inline(always)]
    pub(super) fn serve(&mut self, id: InstanceId, stage: Stage, work: Work, extra_cpu: Delay) {
        let time = self.service_time(id, stage, work, extra_cpu);
        self.occupy_thread(id, stage, work, time);
    }

    /// On a shared host this is the CPU time, as the wait for a core is not known beforehand.
    #[inline(always)]
    pub(super) fn service_time(
        &mut self,
        id: InstanceId,
        stage: Stage,
        work: Work,
        mut extra_cpu: Delay,
    ) -> Delay {
        let instance = &mut self.instances[id];
        let costs = stage
            .costs(&instance.role.costs)
            .filter(|_| work != Work::Own);
        let station = &mut instance.stations[stage as usize];
        if let Some(costs) = costs.filter(|_| station.busy_threads >= station.threads_started) {
            station.threads_started += 1;
            extra_cpu += costs.thread_start;
        }
        // A parent holds what it runs itself, and not what it has passed down.
        let held = match instance.router {
            None => instance.outstanding,
            Some(_) => u64::from(instance.live) + instance.scheduler.waiting().len() as u64,
        };
        let random = &mut self.cost_streams[stage as usize];
        let cpu = extra_cpu + costs.map_or(Delay::ZERO, |costs| costs.cpu(held, random));
        self.tally.service_cpu += cpu;
        if cpu == Delay::ZERO || self.host.is_some() {
            return cpu;
        }
        let cores = &instance.role.costs.cores;
        if cores.job_load.0 == 0.0 && instance.threads_at_work < instance.cores {
            return cpu;
        }
        let slowdown = slowdown(
            instance.threads_at_work + 1,
            u64::from(instance.cores) + cores.reserved,
            instance.busy_cores as f64 * cores.job_load.0,
        );
        if slowdown > 1.0 {
            cpu.scaled(slowdown)
        } else {
            cpu
        }
    }

    #[inline(always)]
    pub(super) fn occupy_thread(&mut self, id: InstanceId, stage: Stage, work: Work, time: Delay) {
        if time == Delay::ZERO {
            return self.await_delay(id, stage, work);
        }
        let instance = &mut self.instances[id];
        let station = &mut instance.stations[stage as usize];
        station.busy_threads += 1;
        instance.threads_at_work += 1;
        if let Some(host) = &mut self.host {
            host.cores
                .begin(self.now, time, (id, stage, work, self.now));
            return self.await_host();
        }
        station.time_spent += time;
        self.after(
            time,
            Event::WorkServed {
                instance: id,
                stage,
                work,
            },
        );
    }

    /// An alarm that is too early is left to ring, and is then set again.
    #[inline(never)]
    fn await_host(&mut self) {
        if let Some(host) = &mut self.host
            && let Some(end) = host.cores.next_end()
            && host.alarm.is_none_or(|alarm| end < alarm)
        {
            host.alarm = Some(end);
            self.events.set(end, Event::HostDue);
        }
    }

    pub(super) fn hear_from_host(&mut self) {
        let now = self.now;
        while let Some(host) = &mut self.host
            && let Some((id, stage, work, began)) = host.cores.take_ended(now)
        {
            self.instances[id].stations[stage as usize].time_spent += now - began;
            self.free_thread(id, stage, work);
        }
        if let Some(host) = &mut self.host {
            host.alarm.take_if(|alarm| *alarm <= now);
        }
        self.await_host();
    }

    pub(super) fn free_thread(&mut self, id: InstanceId, stage: Stage, work: Work) {
        let instance = &mut self.instances[id];
        instance.stations[stage as usize].busy_threads -= 1;
        instance.threads_at_work -= 1;
        self.await_delay(id, stage, work);
        if stage == Stage::Schedule {
            return self.touch(id);
        }
        self.serve_backlog(id, stage);
    }

    #[inline(always)]
    fn await_delay(&mut self, id: InstanceId, stage: Stage, work: Work) {
        let instance = &mut self.instances[id];
        let delay = match (stage.costs(&instance.role.costs), work) {
            (Some(_), Work::Own) => return,
            (Some(costs), _) => costs.delay.draw(&mut self.cost_streams[stage as usize]),
            (None, _) => {
                instance.stations[stage as usize].time_spent += instance.own_delay;
                instance.own_delay
            }
        };
        match delay {
            Delay::ZERO => self.pass_on(id, stage, work),
            _ => self.after(
                delay,
                Event::WorkPassed {
                    instance: id,
                    stage,
                    work,
                },
            ),
        }
    }

    /// Hands work to whatever comes after a stage.
    #[inline(never)]
    pub(super) fn pass_on(&mut self, id: InstanceId, stage: Stage, work: Work) {
        match (stage, work) {
            (Stage::Ingest, Work::Job(key)) => {
                self.accountant.count_ingested(id);
                self.enqueue(id, key);
            }
            (Stage::Ingest, Work::Child(_)) => {
                self.instances[id].stations[Stage::Schedule as usize]
                    .backlog
                    .push_back(work);
                self.touch(id);
            }
            (Stage::Schedule, Work::Job(key)) => {
                let uses = (CoreUse::Schedule, CoreUse::Launch);
                self.accountant
                    .pass(id, self.jobs[key].cores_held, uses, self.now);
                self.enter(id, Stage::Launch, work);
            }
            (Stage::Schedule, _) => self.enter(id, Stage::Launch, work),
            (Stage::Launch, Work::Job(key)) => self.begin_run(key),
            (Stage::Launch, Work::Child(child)) => self.boot(child),
            (Stage::Release, Work::Job(key)) => self.release(key),
            (Stage::Release, Work::Child(child)) => self.take_back_share(id, child),
            (Stage::Start, _) => self.come_up(id),
            (Stage::Shutdown, _) => self.exit(id),
            (Stage::Ingest | Stage::Launch | Stage::Release, Work::Own) => {
                unreachable!("only jobs and children enter these stages")
            }
        }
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
