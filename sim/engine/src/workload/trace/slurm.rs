//! What a record of Slurm's accounting means, whether `sacct` printed it as a table or as JSON.

use hiersim_base::time::{Delay, Time};

use super::{
    memory::Memory,
    row::{CommonFields, Identity, NEVER_STARTED, NOT_FINISHED, ParsedRow, Row, Rule},
};

const HELD: Rule = "eligible after it was submitted, so submitted then";
const UNFINISHED_STATES: [&str; 4] = ["RUNNING", "SUSPENDED", "CONFIGURING", "STOPPED"];

/// The rule that skips a job which did not run to its end, if one does.
pub(super) fn unplayable(
    state: &str,
    node_list: Option<&str>,
    has_start: bool,
    runtime: Option<Delay>,
) -> Option<Rule> {
    let state = state.to_uppercase();
    // Slurm dates the start of a job that was cancelled in the queue to its cancellation.
    let was_cancelled_waiting = match node_list {
        Some(nodes) => is_word(&nodes.to_uppercase(), "NONE ASSIGNED"),
        None => state.starts_with("CANCELLED") && runtime == Some(Delay::ZERO),
    };
    if is_word(&state, "PENDING") || was_cancelled_waiting || !has_start {
        return Some(NEVER_STARTED);
    }
    (UNFINISHED_STATES.iter().any(|word| is_word(&state, word))).then_some(NOT_FINISHED)
}

/// Whether `text` is `word`, or its beginning and the `+` with which a fixed width cuts it short.
pub(super) fn is_word(text: &str, word: &str) -> bool {
    text == word
        || (text.strip_suffix('+')).is_some_and(|kept| kept.len() > 2 && word.starts_with(kept))
}

/// A job that waits for a dependency, a begin time or a release is not in the scheduler's queue
/// until it is `eligible`.
pub(super) fn into_row(
    mut job: CommonFields,
    eligible: Option<Time>,
    component: Option<u32>,
    node_list: Option<&str>,
    finish: impl FnOnce(&mut Row),
) -> ParsedRow {
    let eligible = eligible.map(|eligible| eligible.min(job.start.unwrap_or(Time::NEVER)));
    let is_held = job.submit.is_some() && eligible > job.submit;
    if is_held {
        job.submit = eligible;
    }
    job.into_row(|row| {
        (row.is_dated, row.component) = (true, component);
        (row.identity, row.host) = (Identity::Unique, node_list.and_then(first_host));
        row.repairs.extend(is_held.then_some(HELD));
        finish(row);
    })
}

/// `n07` of `n[07-09],m1`.
fn first_host(node_list: &str) -> Option<Box<str>> {
    let (name, rest) = node_list.split_at(node_list.find(['[', ',']).unwrap_or(node_list.len()));
    let Some((numbers, rest)) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) else {
        return (!name.is_empty()).then(|| name.into());
    };
    let (number, suffix) = (numbers.split(['-', ',']).next()?, rest.split(',').next()?);
    Some([name, number, suffix].concat().into())
}

/// The amounts in a list of trackable resources (TRES) that a job's size is made of.
#[derive(Clone, Copy, Default)]
pub(super) struct Trackable {
    pub(super) nodes: u64,
    pub(super) cores: u64,
    pub(super) memory: Memory,
    gpus: Option<u64>,
    gpus_by_model: u64,
}

impl Trackable {
    /// `name` is such as `cpu`, `gres/gpu` or `gres/gpu:a100`.
    pub(super) fn add(&mut self, name: &str, count: u64) {
        match name {
            "node" => self.nodes = count,
            "cpu" => self.cores = count,
            "gres/gpu" => self.gpus = Some(count),
            _ if name.starts_with("gres/gpu:") => {
                self.gpus_by_model = self.gpus_by_model.saturating_add(count);
            }
            _ => {}
        }
    }

    /// `gres/gpu` is the total, which the entries by model repeat.
    pub(super) fn gpus(&self) -> u64 {
        self.gpus.unwrap_or(self.gpus_by_model)
    }
}

/// The GPUs in a list of generic resources (GRES), as Slurm wrote them before 20.11: `gpu`,
/// `gpu:4`, `gpu:p100:4` or `PER_NODE:gpu:2`. Counts are totals unless they say otherwise.
pub(super) fn gres_gpus(list: &str, nodes: u64) -> u64 {
    /// The hash of `gpu`, which some releases print in place of the name.
    const GPU_PLUGIN: &str = "7696487";
    let of_entry = |entry: &str| {
        let entry = entry.trim().split('(').next()?;
        let (copies, entry) = match entry.strip_prefix("PER_NODE:") {
            Some(rest) => (nodes.max(1), rest),
            None => (1, entry.trim_start_matches("PER_JOB:")),
        };
        let mut parts = (entry
            .trim_start_matches("gres:")
            .trim_start_matches("gres/"))
        .split([':', '=']);
        parts
            .next()
            .filter(|&name| name == "gpu" || name == GPU_PLUGIN)?;
        let count = parts
            .next_back()
            .and_then(|count| count.parse::<u64>().ok());
        Some(count.unwrap_or(1).saturating_mul(copies))
    };
    list.split(',')
        .filter_map(of_entry)
        .fold(0, u64::saturating_add)
}
