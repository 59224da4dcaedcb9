//! What the launch script costs, beyond the Flux jobs that it submits.
//!
//! Its dispatcher, in the root, hands tasks to a program in each leaf. That submits a job for each
//! task or bundle, and the job's one process, the runner, starts the tasks one after another.

use hiersim_base::time::Delay;
use serde::Deserialize;

use super::{Costs, amount::scale};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ScriptCosts {
    /// To start the program of an instance beneath the root.
    pub(super) start_cpu: Delay,
    /// In that program, to submit a job and follow it.
    pub(super) job_cpu: Delay,
    /// To start the runner, on the job's own cores.
    pub(crate) runner_cpu: Delay,
    /// In the leaf's program, for each task.
    pub(crate) leaf_cpu: Delay,
    /// In the dispatcher, for each task.
    pub(crate) dispatch_cpu: Delay,
    /// Between two tasks of a bundle, while the runner reports one and asks for the next.
    pub(super) turn_cpu: Delay,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct BundleCosts {
    /// To start a task's process in a job that is running, on the job's own cores.
    pub(crate) task_cpu: Delay,
}

impl ScriptCosts {
    pub(super) fn scale_cpu(&mut self, factor: f64) {
        scale(
            [
                &mut self.start_cpu,
                &mut self.job_cpu,
                &mut self.runner_cpu,
                &mut self.leaf_cpu,
                &mut self.dispatch_cpu,
                &mut self.turn_cpu,
            ],
            factor,
        );
    }
}

impl Costs {
    /// Whether the profile describes a Flux in detail, and says nothing of the script.
    pub(crate) fn lacks_script(&self) -> bool {
        self.charges_brokers() && self.script == ScriptCosts::default()
    }

    /// Makes them those of an instance that the script runs.
    pub(super) fn adapt_to_script(&mut self) {
        // It submits with `novalidate`, and has Flux forget the jobs that have ended.
        self.ingest.thread_start = Delay::ZERO;
        self.memory.keep_only_caches();
        // However many cores a job has, it is one process.
        self.node.start_one_task();
        self.client.replace_with(&self.script);
        self.bundle.task_cpu += self.script.turn_cpu;
    }
}
