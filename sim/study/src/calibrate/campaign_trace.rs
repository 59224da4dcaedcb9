//! The trace that a launch script writes. Each leaf's tasks are the eventlogs of one instance.

use std::{cmp::Reverse, collections::BTreeMap};

use hiersim_base::{
    input::{InputError, Source, table::Table},
    time::Delay,
};

use super::{
    eventlogs::Eventlogs,
    job_history::{Event, JobHistory},
};
use crate::fit::{Evidence, Experiment, Measure, Reading, Trial, median};

/// The time of each event is in the column of its name, after `t_`.
const EVENTS: [&str; 6] = ["submit", "priority", "alloc", "start", "finish", "clean"];
/// Each is simulated at every step of the fit, and more would say little that is new.
const MOST_LEAVES: usize = 8;

pub(super) fn recognises(beginning: &str) -> bool {
    let is_header = |line: &str| {
        let line = line.to_lowercase().replace(' ', "_");
        line.contains("cores_held") && line.contains("t_alloc")
    };
    beginning.lines().take(100).any(is_header)
}

/// What ran at one leaf.
#[derive(Default)]
struct Leaf {
    /// Those of one task each.
    jobs: Vec<JobHistory>,
    /// The start and the end of each task of a bundle, by the time at which its job was allocated.
    bundles: BTreeMap<Delay, Vec<(Delay, Delay)>>,
    /// The trace has only the last attempt of a task, so the others took cores unseen.
    has_retries: bool,
}

pub(super) fn read(
    source: &Source,
    reading: &Reading,
    evidence: &mut Evidence,
) -> Result<(), InputError> {
    let (label, leaves) = (source.label(), leaves(source)?);
    let bundles = leaves.values().flat_map(|leaf| leaf.bundles.values());
    let turns: Vec<f64> = bundles.flat_map(|tasks| turns(tasks)).collect();
    if !turns.is_empty() {
        evidence.notes.push(format!(
            "{label}: tasks in bundles show only the time between them. For Flux's own costs, run `hiersim measure`"
        ));
        evidence.trials.push(Trial {
            name: format!("{label}, {} turns in bundles", turns.len()),
            experiment: Experiment::Turn,
            // A task that was tried again leaves its whole run between two others, so no mean would do.
            measured: vec![(Measure::Turn, median(&turns))],
            spreads: BTreeMap::new(),
        });
    }
    // An attempt that failed may have been at any leaf.
    let (count, has_retries) = (leaves.len(), leaves.values().any(|leaf| leaf.has_retries));
    let mut leaves = Vec::from_iter(leaves.into_iter().filter(|(_, leaf)| !leaf.jobs.is_empty()));
    leaves.sort_by_key(|(_, leaf)| Reverse(leaf.jobs.len()));
    leaves.truncate(MOST_LEAVES);
    let caveat = if has_retries {
        ", without their waits, as earlier attempts are not in the trace"
    } else {
        ""
    };
    evidence.notes.push(format!(
        "{label}: {} of {count} leaves are replayed{caveat}",
        leaves.len()
    ));
    // A leaf has only a part of the machine.
    let reading = Reading {
        machine: None,
        ..reading.clone()
    };
    leaves.into_iter().try_for_each(|(name, leaf)| {
        let name = format!("{label}, leaf {}", name.escape_debug());
        let is_partial = has_retries || !leaf.bundles.is_empty();
        Eventlogs::of(leaf.jobs, is_partial).replay(&name, &reading, evidence)
    })
}

fn leaves(source: &Source) -> Result<BTreeMap<String, Leaf>, InputError> {
    let mut table = Table::open(source, &["job_id", "leaf", "cores_held", "t_alloc"])?
        .ok_or_else(|| InputError::new("it has no header", "give the trace.csv of a campaign"))?;
    let (leaf, cores) = (table.require(&["leaf"])?, table.require(&["cores_held"])?);
    let (bundle, attempts) = (table.column(&["bundle"])?, table.column(&["attempts"])?);
    let columns = EVENTS
        .iter()
        .map(|name| table.require(&[&format!("t_{name}")]));
    let columns = columns.collect::<Result<Vec<_>, _>>()?;
    let mut leaves: BTreeMap<String, Leaf> = BTreeMap::new();
    while table.advance()? {
        table.check_width()?;
        // A task that never ran held none.
        let Some(cores) = table.count(Some(cores))? else {
            continue;
        };
        let leaf = leaves.entry(table.text(leaf).to_owned()).or_default();
        leaf.has_retries |= table.count(attempts)? > Some(1);
        let mut times = [None; EVENTS.len()];
        for (time, &column) in times.iter_mut().zip(&columns) {
            *time = table.length(Some(column))?;
        }
        if table.count(bundle)? <= Some(1) {
            let mut job = JobHistory::default();
            job.cores = cores;
            for (name, time) in EVENTS.iter().zip(times) {
                if let Some(time) = time {
                    job.note(&Event::new(time.as_secs_f64(), name));
                }
            }
            leaf.jobs.push(job);
        } else if let [_, _, Some(alloc), Some(start), Some(finish), _] = times {
            leaf.bundles.entry(alloc).or_default().push((start, finish));
        }
    }
    Ok(leaves)
}

/// The seconds from each task's end to the start of the next.
fn turns(tasks: &[(Delay, Delay)]) -> Vec<f64> {
    let mut tasks = tasks.to_vec();
    tasks.sort_unstable();
    let gaps = tasks
        .windows(2)
        .map(|pair| pair[1].0.saturating_sub(pair[0].1));
    gaps.map(Delay::as_secs_f64)
        .filter(|&gap| gap > 0.0)
        .collect()
}
