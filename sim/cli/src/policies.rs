//! The flags that name policies in other processes.

use std::time::Duration;

use hiersim_base::{input::InputError, time::Delay};
use hiersim_engine::{
    policy::PolicyCommand, queue::QueuePolicy, routing::Routing, settings::Topic,
};

#[derive(clap::Args)]
#[command(about = None, next_help_heading = Topic::Scheduler.heading())]
pub(super) struct PolicyFlags {
    /// Start COMMAND as a policy of your own, which --routing or --queue-policy can then name. Repeat the flag for several
    #[arg(long, value_name = "NAME=COMMAND", value_parser = read_policy)]
    pub(super) policy: Vec<PolicyCommand>,
    /// The longest wait for such a policy's answer, in wall time [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = read_timeout)]
    pub(super) policy_timeout: Option<Duration>,
}

fn read_policy(text: &str) -> Result<PolicyCommand, InputError> {
    let command: PolicyCommand = text.parse()?;
    let name = &command.name;
    if name.parse::<Routing>().is_ok() || name.parse::<QueuePolicy>().is_ok() {
        let problem = format!("`{name}` is the name of a built-in policy");
        return Err(InputError::new(problem, format!("call yours `my-{name}`")));
    }
    Ok(command)
}

fn read_timeout(text: &str) -> Result<Duration, InputError> {
    match text.parse::<Delay>()?.as_nanos() {
        0 => Err(InputError::new(
            "no policy answers in no time",
            "give a time such as 1min",
        )),
        nanos => Ok(Duration::from_nanos(nanos)),
    }
}
