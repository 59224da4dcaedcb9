//! Planning, matching and simulating, each through the public API.
//!
//! Run it with `cargo run --example three_layers`.

use std::{error::Error, sync::Arc};

use hiersim::{
    Delay, Jobspec, Machine, MatchOptions, Matcher, Planner, Shape, Simulation, Time, Workload,
};

fn main() -> Result<(), Box<dyn Error>> {
    let machine = Arc::new(Machine::load("node:4/core:16")?);
    plan()?;
    select(&machine)?;
    simulate(&machine)
}

/// When are 32 of 64 cores and 1 of 4 GPUs free?
fn plan() -> Result<(), Box<dyn Error>> {
    let (hour, wanted) = (Delay::from_secs(3600), [32, 1]);
    let mut planner = Planner::new(&[64, 4]);
    let span = planner.add(Time::ZERO, hour, &[48, 0])?;
    let start = planner.earliest_fit(Time::ZERO, hour, &wanted);
    println!("planned for {} s", start.ok_or("it never fits")?);
    planner.remove(span)?;
    Ok(())
}

/// Which nodes, and why not now?
fn select(machine: &Arc<Machine>) -> Result<(), Box<dyn Error>> {
    let options = MatchOptions::default().policy("low".parse()?);
    let mut matcher = Matcher::new(machine.clone(), &options)?;
    let job = Jobspec::parse(
        "resources: [{type: slot, count: 3, label: task, with: [{type: node, count: 1}]}]
attributes: {system: {duration: 600}}",
    )?;
    let running = matcher.allocate(&job)?.ok_or("the machine is too small")?;
    println!("allocated {:?}", matcher.paths(&running));
    println!("a second job must wait: {}", matcher.explain(&job)?);
    let reserved = matcher.allocate_or_reserve(&job)?.ok_or("it never fits")?;
    println!("reserved for {} s", reserved.start());
    matcher.cancel(running);
    Ok(())
}

/// How long does a bag of short jobs take, flat and nested?
fn simulate(machine: &Arc<Machine>) -> Result<(), Box<dyn Error>> {
    let simulation = Simulation::new(machine.clone(), Workload::load("throughput")?);
    for shape in ["1", "1x4"] {
        let summary = simulation.clone().shape(Shape::load(shape)?).run()?;
        println!("shape {shape}: makespan {:.1} s", summary.makespan_s);
    }
    Ok(())
}
