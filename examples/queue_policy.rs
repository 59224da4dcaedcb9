//! A queue policy of your own: EASY backfilling, with the smallest jobs first.
//!
//! Run it with `cargo run --example queue_policy`.

use hiersim::{
    Attempt, CostProfile, InputError, Machine, Pass, PolicyError, QueuePolicy, Queueing,
    Simulation, Time, WaitingJob, Workload,
};

struct SmallestFirst;

impl Queueing for SmallestFirst {
    /// By the core-seconds asked for. A job with no limit goes last.
    fn priority(&mut self, job: &WaitingJob, _: Time) -> Result<i64, PolicyError> {
        let seconds = job.limit.map_or(f64::INFINITY, |limit| limit.as_secs_f64());
        Ok(-((seconds * f64::from(job.cores)) as i64))
    }

    /// The first job that must wait gets a reservation, and no later one may delay it.
    fn attempt(&mut self, _: &WaitingJob, pass: &Pass, _: Time) -> Result<Attempt, PolicyError> {
        Ok(match pass.reserved {
            0 => Attempt::StartOrReserve,
            _ => Attempt::Start,
        })
    }
}

fn main() -> Result<(), InputError> {
    let simulation = Simulation::new(Machine::load("small")?.into(), Workload::load("mixed")?)
        .cost(CostProfile::load("ideal")?);
    let smallest_first = QueuePolicy::per_instance("smallest-first", |_| SmallestFirst);
    for policy in ["fcfs".parse()?, "easy".parse()?, smallest_first] {
        let summary = simulation.clone().queue_policies([policy.clone()]).run()?;
        println!(
            "{policy:15} mean wait {:7.0} s, mean bounded slowdown {:6.1}",
            summary.mean_wait_s, summary.mean_bounded_slowdown
        );
    }
    Ok(())
}
