//! One instance's line to the process of a policy.

use std::{cell::RefCell, rc::Rc};

use hiersim_base::time::{Delay, Time};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    command::PolicyCommand,
    host::{PolicyError, PolicyInstance},
    process::{Greeting, PolicyProcess},
};

/// A job, as a message describes it. A label that it lacks is empty.
#[derive(Serialize)]
pub(crate) struct JobFields {
    pub(crate) id: u32,
    pub(crate) submit: Delay,
    pub(crate) limit: Option<Delay>,
    pub(crate) nodes: u32,
    pub(crate) cores: u32,
    pub(crate) gpus: u32,
    pub(crate) memory_gb: f64,
    pub(crate) urgency: u8,
    pub(crate) class: &'static str,
    pub(crate) user: &'static str,
    pub(crate) queue: &'static str,
}

#[derive(Serialize)]
struct Envelope<'a, M> {
    #[serde(flatten)]
    message: M,
    instance: &'a str,
    now: Delay,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "instance")]
struct Introduction<'a> {
    instance: &'a str,
    cores: u32,
    nodes: u32,
}

/// Any answer may also ask for its instance to be woken at some times, in seconds.
#[derive(Deserialize)]
struct WakeTimes {
    #[serde(default)]
    wake: Vec<f64>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "woken")]
struct Woken {}

/// The process starts with the first message, so that checking a tree runs nothing.
pub(crate) struct Remote {
    command: PolicyCommand,
    role: &'static str,
    instance: PolicyInstance,
    process: Option<Rc<RefCell<PolicyProcess>>>,
}

impl Remote {
    /// `role` is `routing` or `queue`.
    pub(crate) fn new(
        command: &PolicyCommand,
        role: &'static str,
        instance: &PolicyInstance,
    ) -> Remote {
        Remote {
            command: command.clone(),
            role,
            instance: instance.clone(),
            process: None,
        }
    }

    /// Whether the tree is only being checked, so that no process may start.
    pub(crate) fn is_trial(&self) -> bool {
        self.instance.host.is_trial
    }

    pub(crate) fn greeting<T>(
        &mut self,
        read: impl FnOnce(&Greeting) -> T,
    ) -> Result<T, PolicyError> {
        Ok(read(&self.process()?.borrow().greeting))
    }

    /// Whether the process wants messages of a type that is optional.
    pub(crate) fn hears(&mut self, message_type: &str) -> Result<bool, PolicyError> {
        self.greeting(|greeting| greeting.hears.iter().any(|heard| heard == message_type))
    }

    /// For an answer that is well formed and wrong.
    pub(crate) fn describe_failure(&mut self, problem: &str) -> PolicyError {
        (self.process()).map_or_else(
            |error| error,
            |process| process.borrow_mut().describe_failure(problem).into(),
        )
    }

    pub(crate) fn tell(&mut self, now: Time, message: impl Serialize) -> Result<(), PolicyError> {
        Ok(self
            .process()?
            .borrow_mut()
            .tell(&self.envelope(now, message))?)
    }

    pub(crate) fn ask<A: DeserializeOwned>(
        &mut self,
        now: Time,
        message: impl Serialize,
    ) -> Result<A, PolicyError> {
        let process = self.process()?;
        let mut process = process.borrow_mut();
        let answer = process.ask(&self.envelope(now, message))?;
        for seconds in process.answer_as::<WakeTimes>()?.wake {
            (self.instance.wake_at_seconds(seconds, now))
                .map_err(|problem| process.describe_failure(&problem))?;
        }
        Ok(answer)
    }

    /// Tells a process that wants to know that a time which it asked for has come.
    pub(crate) fn wake(&mut self, now: Time) -> Result<(), PolicyError> {
        if self.hears("woken")? {
            self.ask::<WakeTimes>(now, Woken {})?;
        }
        Ok(())
    }

    fn envelope<M>(&self, now: Time, message: M) -> Envelope<'_, M> {
        Envelope {
            message,
            instance: &self.instance.name,
            now: now - Time::ZERO,
        }
    }

    fn process(&mut self) -> Result<Rc<RefCell<PolicyProcess>>, PolicyError> {
        if let Some(process) = &self.process {
            return Ok(Rc::clone(process));
        }
        let instance = &self.instance;
        let process = (instance.host).process(&self.command, self.role, instance.seed)?;
        process.borrow_mut().tell(&Introduction {
            instance: &instance.name,
            cores: instance.cores,
            nodes: instance.nodes,
        })?;
        Ok(Rc::clone(self.process.insert(process)))
    }
}
