//! A routing in another process. `docs/reference/protocol.md` describes the messages.

use hiersim_base::time::Time;
use serde::{Deserialize, Serialize};

use super::router::{Children, Handover, Router};
use crate::{
    policy::{JobFields, PolicyError, Remote, gigabytes},
    queue::WaitingJob,
};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Message {
    Route {
        job: JobFields,
        children: Vec<ChildFields>,
    },
    Left {
        job: JobFields,
        child: usize,
    },
}

#[derive(Clone, Copy, PartialEq, Serialize)]
struct ChildFields {
    child: usize,
    cores: u32,
    leaves: u32,
    load: u64,
    can_take: bool,
    nodes: u32,
    free_cores: u64,
    free_gpus: u64,
    free_memory_gb: f64,
}

#[derive(Deserialize)]
struct RouteAnswer {
    /// It may be null, but not missing.
    #[serde(deserialize_with = "Option::deserialize")]
    child: Option<usize>,
}

pub(super) struct ProcessRouter {
    remote: Remote,
    handover: Handover,
    /// What the process was last told of each child. Only changes are sent, as a parent can have
    /// thousands of children.
    told: Vec<Option<ChildFields>>,
}

impl ProcessRouter {
    pub(super) fn new(mut remote: Remote) -> Result<ProcessRouter, PolicyError> {
        let handover = if remote.is_trial() {
            Handover::Push
        } else {
            match remote
                .greeting(|greeting| greeting.handover.clone())?
                .as_deref()
            {
                None | Some("push") => Handover::Push,
                Some("blind") => Handover::Blind,
                Some("pull") => Handover::Pull,
                Some(other) => {
                    let problem = format!("`{other}` is not one of push, blind and pull");
                    return Err(remote.describe_failure(&problem));
                }
            }
        };
        Ok(ProcessRouter {
            remote,
            handover,
            told: Vec::new(),
        })
    }
}

impl Router for ProcessRouter {
    fn route(
        &mut self,
        job: &WaitingJob,
        children: &mut Children,
        now: Time,
    ) -> Result<Option<usize>, PolicyError> {
        let all = children.all();
        if !(0..all.len()).any(|child| children.can_take(child)) {
            return Ok(None);
        }
        self.told.resize(all.len(), None);
        let mut changed = Vec::new();
        for (position, (child, told)) in all.iter().zip(&mut self.told).enumerate() {
            let fields = ChildFields {
                child: position,
                cores: child.cores,
                leaves: child.leaves,
                load: child.load,
                can_take: children.can_take(position),
                nodes: child.nodes,
                free_cores: child.free_cores(),
                free_gpus: child.free_gpus(),
                free_memory_gb: gigabytes(child.free_memory_mb()),
            };
            if told.replace(fields) != Some(fields) {
                changed.push(fields);
            }
        }
        let question = Message::Route {
            job: job.into(),
            children: changed,
        };
        match self.remote.ask(now, question)? {
            RouteAnswer { child: Some(child) } if !children.can_take(child) => {
                let problem = format!(
                    "of its {} children, number {child} is not one that can take the job",
                    all.len()
                );
                Err(self.remote.describe_failure(&problem))
            }
            RouteAnswer { child } => Ok(child),
        }
    }

    fn left(&mut self, job: &WaitingJob, child: usize, now: Time) -> Result<(), PolicyError> {
        if self.remote.hears("left")? {
            self.remote.tell(
                now,
                Message::Left {
                    job: job.into(),
                    child,
                },
            )?;
        }
        Ok(())
    }

    fn woken(&mut self, now: Time) -> Result<(), PolicyError> {
        self.remote.wake(now)
    }

    fn handover(&self) -> Handover {
        self.handover
    }
}
