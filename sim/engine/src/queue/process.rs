//! A queue policy in another process. `docs/reference/protocol.md` describes the messages.

use hiersim_base::time::{Delay, Time};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{
    Free,
    queueing::{Attempt, Pass, Priorities, Queueing, WaitingJob},
};
use crate::policy::{JobFields, PolicyError, Remote, gigabytes};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Message {
    Free {
        nodes: u64,
        cores: u64,
        gpus: u64,
        memory_gb: f64,
    },
    Joined {
        job: JobFields,
    },
    Priority {
        id: u32,
    },
    Reorder,
    Attempt {
        id: u32,
        started: usize,
        skipped: usize,
        reserved: usize,
    },
    Started {
        id: u32,
    },
    Ended {
        id: u32,
        held: Option<Delay>,
    },
}

#[derive(Deserialize)]
struct PriorityAnswer {
    priority: f64,
}

#[derive(Deserialize)]
struct ReorderAnswer {
    #[serde(deserialize_with = "Option::deserialize")]
    priorities: Option<NewPriorities>,
}

/// Of those that name a job, the first counts.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NewPriorities {
    pub id: FxHashMap<u32, f64>,
    pub user: FxHashMap<String, f64>,
    pub class: FxHashMap<String, f64>,
    pub queue: FxHashMap<String, f64>,
}

impl NewPriorities {
    pub fn apply(&self, queue: Priorities) {
        queue.update(|job, present| {
            let by_label = |table: &FxHashMap<String, f64>, label: Option<&str>| {
                table.get(label.unwrap_or("")).copied()
            };
            (self.id.get(&job.id).copied())
                .or_else(|| by_label(&self.user, job.labels.user()))
                .or_else(|| by_label(&self.class, job.labels.class()))
                .or_else(|| by_label(&self.queue, job.labels.queue()))
                .map_or(present, sortable)
        });
    }
}

#[derive(Deserialize)]
struct AttemptAnswer {
    attempt: StatedAttempt,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum StatedAttempt {
    Start,
    StartRest,
    Reserve,
    Skip,
    End,
}

pub(super) struct ProcessQueueing {
    remote: Remote,
    /// Whether the process has answered for all the rest of this pass.
    starts_rest: bool,
}

impl ProcessQueueing {
    pub(super) fn new(remote: Remote) -> ProcessQueueing {
        ProcessQueueing {
            remote,
            starts_rest: false,
        }
    }
}

/// An integer that sorts as the number does, so that a priority need not be whole.
pub fn sortable(priority: f64) -> i64 {
    let magnitude = priority.abs().to_bits() as i64;
    if priority < 0.0 {
        -magnitude
    } else {
        magnitude
    }
}

impl Queueing for ProcessQueueing {
    fn free_changed(&mut self, free: Free, now: Time) -> Result<(), PolicyError> {
        if self.remote.hears("free")? {
            let message = Message::Free {
                nodes: free.nodes,
                cores: free.cores,
                gpus: free.gpus,
                memory_gb: gigabytes(free.memory_mb),
            };
            self.remote.tell(now, message)?;
        }
        Ok(())
    }

    fn woken(&mut self, now: Time) -> Result<(), PolicyError> {
        self.remote.wake(now)
    }

    fn priority(&mut self, job: &WaitingJob, now: Time) -> Result<i64, PolicyError> {
        self.remote.tell(now, Message::Joined { job: job.into() })?;
        Ok(sortable(if self.remote.hears("priority")? {
            let answer: PriorityAnswer = self.remote.ask(now, Message::Priority { id: job.id })?;
            answer.priority
        } else {
            job.urgency.into()
        }))
    }

    fn reorder(&mut self, queue: Priorities, now: Time) -> Result<(), PolicyError> {
        self.starts_rest = false;
        if !self.remote.hears("reorder")? {
            return Ok(());
        }
        let answer: ReorderAnswer = self.remote.ask(now, Message::Reorder)?;
        if let Some(new) = answer.priorities {
            new.apply(queue);
        }
        Ok(())
    }

    fn attempt(
        &mut self,
        job: &WaitingJob,
        pass: &Pass,
        now: Time,
    ) -> Result<Attempt, PolicyError> {
        if self.starts_rest {
            return Ok(Attempt::Start);
        }
        let question = Message::Attempt {
            id: job.id,
            started: pass.started,
            skipped: pass.skipped,
            reserved: pass.reserved,
        };
        let AttemptAnswer { attempt } = self.remote.ask(now, question)?;
        self.starts_rest = attempt == StatedAttempt::StartRest;
        Ok(match attempt {
            StatedAttempt::Start | StatedAttempt::StartRest => Attempt::Start,
            StatedAttempt::Reserve => Attempt::StartOrReserve,
            StatedAttempt::Skip => Attempt::Skip,
            StatedAttempt::End => Attempt::EndPass,
        })
    }

    fn started(&mut self, job: &WaitingJob, now: Time) -> Result<(), PolicyError> {
        if self.remote.hears("started")? {
            self.remote.tell(now, Message::Started { id: job.id })?;
        }
        Ok(())
    }

    fn ended(
        &mut self,
        job: &WaitingJob,
        held: Option<Delay>,
        now: Time,
    ) -> Result<(), PolicyError> {
        self.remote.tell(now, Message::Ended { id: job.id, held })
    }
}

impl From<&WaitingJob> for JobFields {
    fn from(job: &WaitingJob) -> JobFields {
        JobFields {
            id: job.id,
            submit: job.submit - Time::ZERO,
            limit: job.limit,
            nodes: job.nodes,
            cores: job.cores,
            gpus: job.gpus,
            memory_gb: gigabytes(job.memory_mb),
            urgency: job.urgency,
            class: job.labels.class().unwrap_or(""),
            user: job.labels.user().unwrap_or(""),
            queue: job.labels.queue().unwrap_or(""),
        }
    }
}
