//! The trace that a launch script writes. Each leaf's tasks are the eventlogs of one instance.

use std::{cmp::Reverse, collections::BTreeMap};

use hiersim_base::input::{InputError, Source, table::Table};

use super::{
    eventlogs::Eventlogs,
    job_history::{Event, JobHistory},
};
use crate::fit::{Evidence, Reading};

/// The time of each event is in the column of its name, after `t_`.
const EVENTS: [&str; 6] = ["submit", "priority", "alloc", "start", "finish", "clean"];
/// Each is simulated at every step of the fit, and more would say little that is new.
const MOST_LEAVES: usize = 8;

pub(super) fn recognises(beginning: &str) -> bool {
    let is_header = |line: &str| line.contains("cores_held") && line.contains("t_alloc");
    beginning.lines().take(100).any(is_header)
}

pub(super) fn read(
    source: &Source,
    reading: &Reading,
    evidence: &mut Evidence,
) -> Result<(), InputError> {
    let mut table = Table::open(source, &["job_id", "leaf", "cores_held", "t_alloc"])?
        .ok_or_else(|| InputError::new("it has no header", "give the trace.csv of a campaign"))?;
    let (leaf, cores) = (table.require(&["leaf"])?, table.require(&["cores_held"])?);
    let columns = EVENTS
        .iter()
        .map(|name| table.require(&[&format!("t_{name}")]));
    let columns = columns.collect::<Result<Vec<_>, _>>()?;
    let mut leaves: BTreeMap<String, Vec<JobHistory>> = BTreeMap::new();
    while table.advance()? {
        table.check_width()?;
        let mut job = JobHistory::default();
        // A task that never ran held none.
        let Some(cores) = table.count(Some(cores))? else {
            continue;
        };
        job.cores = cores;
        for (name, &column) in EVENTS.iter().zip(&columns) {
            if let Some(time) = table.length(Some(column))? {
                job.note(&Event::new(time.as_secs_f64(), name));
            }
        }
        leaves
            .entry(table.text(leaf).to_owned())
            .or_default()
            .push(job);
    }
    let (label, count) = (source.label(), leaves.len());
    let mut leaves: Vec<_> = leaves.into_iter().collect();
    leaves.sort_by_key(|(_, jobs)| Reverse(jobs.len()));
    leaves.truncate(MOST_LEAVES);
    evidence.notes.push(format!(
        "{label}: {} of {count} leaves are replayed",
        leaves.len()
    ));
    // A leaf has only a part of the machine.
    let reading = Reading {
        machine: None,
        ..reading.clone()
    };
    leaves.into_iter().try_for_each(|(leaf, jobs)| {
        let name = format!("{label}, leaf {}", leaf.escape_debug());
        Eventlogs::of(jobs).replay(&name, &reading, evidence)
    })
}
