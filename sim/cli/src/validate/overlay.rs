//! The rate of one instance of many brokers, by the widest fan-out of its overlay.

use hiersim_base::{
    input::{InputError, Source, table::Table},
    time::Delay,
};
use hiersim_engine::{
    cost::CostProfile,
    simulator::Simulation,
    workload::{Workload, WorkloadOptions},
};
use hiersim_resource::machine::Machine;
use hiersim_study::fit::Unit;

use super::points::{DataSet, Point};

const COLUMNS: [&str; 4] = ["brokers", "jobs", "widest_fanout", "jobs_per_s"];

/// Each row as `flux` predicts it, for empty jobs with a core for each broker.
pub(super) fn points(source: &Source) -> Result<Vec<Point>, InputError> {
    let remedy = || format!("give a table with the columns {}", COLUMNS.join(", "));
    let mut table = Table::open(source, &COLUMNS)?
        .ok_or_else(|| InputError::new("it has no header", remedy()))?;
    let mut points = Vec::new();
    while table.advance()? {
        table.check_width()?;
        points.push(point(&table).map_err(|error| table.locate(error))?);
    }
    Ok(points)
}

fn point(row: &Table) -> Result<Point, InputError> {
    let text = |name| Ok::<_, InputError>(row.text(row.column(&[name])?));
    let empty = |name| InputError::new(format!("`{name}` is empty"), "give a number above 0");
    let count = |name| {
        row.count(Some(row.require(&[name])?))?
            .ok_or_else(|| empty(name))
    };
    let (brokers, jobs, fan_out) = (count("brokers")?, count("jobs")?, count("widest_fanout")?);
    let rate = row.length(Some(row.require(&["jobs_per_s"])?))?;
    let rate = (rate.filter(|&rate| rate > Delay::ZERO)).ok_or_else(|| empty("jobs_per_s"))?;
    let options = WorkloadOptions {
        njobs: Some(jobs),
        runtime: Some(Delay::ZERO),
        ..WorkloadOptions::default()
    };
    let machine = Machine::load(&format!("node:{brokers}/core:1"))?;
    let workload = Workload::load("throughput")?.with_options(&options)?;
    let profile = CostProfile::default().tuned("rank0.overlay_fanout", &fan_out.to_string())?;
    let summary = Simulation::new(machine.into(), workload)
        .cost(profile)
        .run()?;
    Ok(Point {
        set: DataSet::Overlay,
        case: format!(
            "{brokers} brokers, fan-out {fan_out}, I/O threads {}",
            text("zmq_io_threads")?
        ),
        source: text("source")?.to_owned(),
        series: "throughput".to_owned(),
        shape: "1".to_owned(),
        jobs,
        unit: Unit::JobsPerSecond,
        measured: rate.as_secs_f64(),
        simulated: jobs as f64 / summary.makespan_s,
        is_fitted: false,
    })
}
