//! The program that submits jobs, and what it costs.

use hiersim_base::{input::named_enum, time::Delay};
use serde::Deserialize;

use super::{amount::scale, script::ScriptCosts};

/// How jobs are submitted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Client {
    /// At no cost.
    #[default]
    Instant,
    /// By one process that does not wait for answers: `--cc`, `flux bulksubmit` or Python.
    Bulk,
    /// By one `flux submit` for each job.
    Loop,
    /// By the launch script, which also decides how each job is run.
    Script,
}
named_enum!(Client, "client", { Instant => "instant", Bulk => "bulk", Loop => "loop", Script => "script" });

/// How many clients submit at the same time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Clients {
    #[default]
    PerLeaf,
    One,
}
named_enum!(Clients, "number of clients", { PerLeaf => "per-leaf", One => "one" });

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClientCosts {
    /// To start the process, which is mostly Python's imports.
    start_cpu: Delay,
    /// For each job.
    cpu: Delay,
    /// A process that submits one job waits this long for the answer.
    delay: Delay,
    /// One `flux batch`, by which a parent submits a child.
    pub(crate) batch_cpu: Delay,
}

impl ClientCosts {
    /// The work for one job, and the wait before the next can begin.
    pub(crate) fn submission(&self, client: Client, is_first: bool) -> (Delay, Delay) {
        match client {
            Client::Instant => (Delay::ZERO, Delay::ZERO),
            Client::Bulk | Client::Script if !is_first => (self.cpu, Delay::ZERO),
            Client::Bulk | Client::Script => (self.start_cpu + self.cpu, Delay::ZERO),
            Client::Loop => (self.start_cpu + self.cpu, self.delay),
        }
    }

    pub fn is_free(&self, client: Client) -> bool {
        self.submission(client, true) == (Delay::ZERO, Delay::ZERO)
    }

    /// The script is a bulk client in Python, so a profile that says nothing of it charges for one.
    pub(super) fn replace_with(&mut self, script: &ScriptCosts) {
        if *script != ScriptCosts::default() {
            (self.start_cpu, self.cpu) = (script.start_cpu, script.job_cpu);
        }
    }

    pub(super) fn scale_cpu(&mut self, factor: f64) {
        scale(
            [&mut self.start_cpu, &mut self.cpu, &mut self.batch_cpu],
            factor,
        );
    }
}
