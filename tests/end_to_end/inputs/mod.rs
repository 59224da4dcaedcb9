//! What holds for every reader: untidy files, limits and stored formats.

mod formats;
mod limits;
mod untidy;

use crate::harness::Sandbox;

/// The model may improve, and a stored baseline must still open.
const LENIENT: &str = "--allow-schedule-changes --makespan-tolerance 1e9 --work-tolerance 1e9";

/// The lines of `jobs.csv`, without the column that names the workload's file.
#[track_caller]
pub(crate) fn simulated_jobs(sandbox: &Sandbox, settings: &str) -> Vec<String> {
    sandbox.simulate(settings);
    let without_name = |row: &str| {
        let cells: Vec<&str> = row.splitn(3, ',').collect();
        format!("{},{}", cells[0], cells[2])
    };
    let table = sandbox.read("out/jobs.csv");
    table.lines().map(without_name).collect()
}
