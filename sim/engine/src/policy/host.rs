//! Where a user's policy runs, and how it fails.

use std::{
    cell::{OnceCell, RefCell},
    error::Error,
    rc::Rc,
};

use hiersim_base::{
    input::InputError,
    time::{Delay, Time},
};

use super::{
    alarms::{Alarms, Sleeper},
    amounts::MemoryUnit,
    command::PolicyCommand,
    process::PolicyProcess,
};

/// Why a policy gives up. It fails the run. A string converts to it with `into`.
pub type PolicyError = Box<dyn Error + Send + Sync>;

/// The scheduler instance that one copy of a policy serves.
#[derive(Clone)]
#[non_exhaustive]
pub struct PolicyInstance {
    /// As in `root`, or `root.1` for its second child.
    pub name: String,
    /// Those of its share.
    pub cores: u32,
    /// Those of which its share has a part.
    pub nodes: u32,
    /// The run's, for a policy that draws random numbers.
    pub seed: u64,
    pub(crate) host: Rc<PolicyHost>,
    pub(crate) sleeper: Sleeper,
    pub(crate) memory_unit: MemoryUnit,
}

impl PolicyInstance {
    /// Has the policy's `woken` called at that time, or at the next instant if that has come.
    /// Keep a clone of this value to call it from any method.
    pub fn wake_at(&self, time: Time) {
        self.host.alarms.ask(time, self.sleeper);
    }

    /// For a policy that counts in seconds. One that asked for `now` each time would never let the run end.
    #[doc(hidden)]
    pub fn wake_at_seconds(&self, seconds: f64, now: Time) -> Result<(), String> {
        let now = now.as_secs_f64();
        let time = Delay::checked_from_secs_f64(seconds).filter(|_| seconds > now);
        let time = time.ok_or_else(|| {
            format!("it asked to be woken at {seconds}, which is no time after now, {now}")
        })?;
        self.wake_at(Time::ZERO + time);
        Ok(())
    }
}

/// What the policies of one run share.
#[derive(Default)]
pub struct PolicyHost {
    failure: OnceCell<InputError>,
    /// Whether the tree is only being checked, and will not run.
    pub(super) is_trial: bool,
    processes: RefCell<Vec<Running>>,
    pub(crate) alarms: Alarms,
}

/// One process serves all instances that have its policy in its role.
struct Running {
    name: String,
    role: &'static str,
    process: Rc<RefCell<PolicyProcess>>,
}

const REMEDY: &str = "correct the policy; docs/guides/policies.md says what is asked of it";

impl PolicyHost {
    pub(crate) fn trial() -> PolicyHost {
        PolicyHost {
            is_trial: true,
            ..PolicyHost::default()
        }
    }

    /// Starts it if this run has not yet.
    pub(super) fn process(
        &self,
        command: &PolicyCommand,
        role: &'static str,
        seed: u64,
    ) -> Result<Rc<RefCell<PolicyProcess>>, PolicyError> {
        let mut all = self.processes.borrow_mut();
        if let Some(running) = all
            .iter()
            .find(|one| one.name == command.name && one.role == role)
        {
            return Ok(Rc::clone(&running.process));
        }
        let process = Rc::new(RefCell::new(PolicyProcess::start(command, role, seed)?));
        all.push(Running {
            name: command.name.clone(),
            role,
            process: Rc::clone(&process),
        });
        Ok(process)
    }

    /// Only the first failure is kept. `what` is as in "routing `mine`".
    #[cold]
    pub(crate) fn fail(&self, what: &str, instance: &str, error: &PolicyError) {
        self.failure.get_or_init(|| {
            InputError::new(
                format!("{what} failed at instance {instance}: {error}"),
                REMEDY,
            )
        });
    }

    /// Whether it was a policy that gave a run this error.
    pub fn is_failure(error: &InputError) -> bool {
        error.remedy() == REMEDY
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    #[inline]
    pub(crate) fn check(&self) -> Result<(), InputError> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// The run is over, and no policy will be called again.
    pub(crate) fn finish(&self) -> Result<(), InputError> {
        self.check()?;
        for Running { name, process, .. } in self.processes.take() {
            process.borrow_mut().finish().map_err(|message| {
                InputError::new(
                    format!("policy `{name}` failed as the run ended: {message}"),
                    REMEDY,
                )
            })?;
        }
        Ok(())
    }
}
