//! Submits the jobs of one instant class by class, or chain by chain, as `--order` asks.

use std::{collections::VecDeque, fmt};

use hiersim_base::{
    input::{InputError, require_memory, suggest},
    labels::Labels,
};

use super::job::Job;

/// The `--order` that finishes chains of dependent jobs first, unless it is the name of a class.
pub const CHAINS: &str = "chains";

/// Names of classes, as in `macro:sim`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClassList(pub Vec<String>);

impl ClassList {
    /// Whether a list that is written with this name reads back the same.
    pub fn can_name(name: &str) -> bool {
        !name.contains([':', ',']) && name.trim() == name
    }

    pub(crate) fn has(&self, labels: Labels) -> bool {
        self.position(labels) < self.0.len()
    }

    /// As in `a, b and c`.
    pub fn in_words(&self) -> String {
        match self.0.split_last() {
            Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
            _ => self.0.concat(),
        }
    }

    /// That of a class that is not listed is after all the others.
    pub(crate) fn position(&self, labels: Labels) -> usize {
        (self.0.iter().position(|name| labels.class() == Some(name))).unwrap_or(self.0.len())
    }

    /// Refuses a name that none of a workload's `labels` has. `flag` gave the list.
    pub fn check(&self, flag: &str, labels: &[Labels]) -> Result<(), InputError> {
        let mut known: Vec<_> = labels.iter().filter_map(|labels| labels.class()).collect();
        known.sort_unstable();
        known.dedup();
        let Some(name) = self.0.iter().find(|name| !known.contains(&name.as_str())) else {
            return Ok(());
        };
        let remedy = if known.is_empty() {
            "give the classes a `name`, or the trace a `class` column".to_owned()
        } else {
            suggest(name, known)
        };
        Err(InputError::new(
            format!("{flag} names `{name}`, which is no class of the workload"),
            remedy,
        ))
    }
}

impl From<&str> for ClassList {
    fn from(text: &str) -> ClassList {
        let names = text.split([':', ',']).map(str::trim);
        let names = names.filter(|name| !name.is_empty());
        ClassList(names.map(str::to_owned).collect())
    }
}

impl fmt::Display for ClassList {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&self.0.join(":"))
    }
}

pub(super) enum Order {
    Classes(ClassList),
    Chains,
}

/// Sorts each batch: the jobs that are submitted at one instant, with no barrier among them. A job
/// stays behind those that it depends on, and keeps its name.
pub(super) struct Reorder {
    order: Order,
    batch: VecDeque<Job>,
    /// The first job of the next batch.
    ahead: Option<Job>,
    /// By a job's ordinal as it was supplied, its new one, and the reverse. The limit on jobs keeps
    /// them within `u32`.
    new_ordinals: Vec<u32>,
    old_ordinals: Vec<u32>,
}

impl Reorder {
    pub(super) fn new(order: Order) -> Reorder {
        Reorder {
            order,
            batch: VecDeque::new(),
            ahead: None,
            new_ordinals: Vec::new(),
            old_ordinals: Vec::new(),
        }
    }

    pub(super) fn old_ordinal(&self, new: u64) -> u64 {
        self.old_ordinals[new as usize].into()
    }

    pub(super) fn next_job(
        &mut self,
        mut supply: impl FnMut() -> Result<Option<Job>, InputError>,
    ) -> Result<Option<Job>, InputError> {
        if self.batch.is_empty() {
            let mut batch = Vec::from_iter(self.ahead.take());
            let (mut bytes, mut checked_bytes) = (0, 0);
            while let Some(job) = supply()? {
                if batch
                    .first()
                    .is_some_and(|first| job.is_barrier || job.submit != first.submit)
                {
                    self.ahead = Some(job);
                    break;
                }
                bytes += 3 * size_of::<Job>() + job.after.capacity() * size_of::<u64>();
                if batch.len() == batch.capacity() || bytes > checked_bytes + checked_bytes / 2 {
                    checked_bytes = bytes;
                    require_memory(
                        bytes as u64,
                        || "ordering the jobs of one instant".into(),
                        "use fewer jobs, or leave out --order",
                    )?;
                }
                batch.push(job);
            }
            self.sort(batch);
        }
        Ok(self.batch.pop_front())
    }

    fn sort(&mut self, mut batch: Vec<Job>) {
        let first = self.new_ordinals.len();
        let is_barrier = batch
            .first_mut()
            .is_some_and(|job| std::mem::take(&mut job.is_barrier));
        let ranks = match &self.order {
            Order::Classes(classes) => ranks_by_class(&batch, first, classes),
            Order::Chains => ranks_by_chain(&batch, first),
        };
        let mut numbered: Vec<_> = batch.into_iter().enumerate().collect();
        numbered.sort_by_cached_key(|&(offset, _)| ranks[offset]);
        self.new_ordinals.resize(first + numbered.len(), 0);
        for (offset, mut job) in numbered {
            self.new_ordinals[first + offset] = self.old_ordinals.len() as u32;
            self.old_ordinals.push((first + offset) as u32);
            (job.after.iter_mut()).for_each(|old| *old = self.new_ordinals[*old as usize].into());
            job.is_barrier = is_barrier && self.batch.is_empty();
            self.batch.push_back(job);
        }
    }
}

/// The offsets of the jobs that `job` comes after, in a batch that begins at the ordinal `first`.
fn awaited(job: &Job, first: usize) -> impl Iterator<Item = usize> {
    (job.after.iter()).filter_map(move |&ordinal| (ordinal as usize).checked_sub(first))
}

fn ranks_by_class(batch: &[Job], first: usize, classes: &ClassList) -> Vec<usize> {
    let mut ranks: Vec<usize> = Vec::with_capacity(batch.len());
    for job in batch {
        let of_awaited = awaited(job, first).map(|offset| ranks[offset]);
        ranks.push(of_awaited.fold(classes.position(job.labels), usize::max));
    }
    ranks
}

/// Each job for which no other waits comes straight after all that it still needs, depth first.
fn ranks_by_chain(batch: &[Job], first: usize) -> Vec<usize> {
    const UNRANKED: usize = usize::MAX;
    let mut is_last = vec![true; batch.len()];
    for offset in batch.iter().flat_map(|job| awaited(job, first)) {
        is_last[offset] = false;
    }
    // Each job is on the stack twice: to push those that it needs, and then to be ranked.
    let lasts = (0..batch.len()).rev().filter(|&offset| is_last[offset]);
    let mut stack: Vec<_> = lasts.map(|offset| (offset, false)).collect();
    let (mut ranks, mut ranked) = (vec![UNRANKED; batch.len()], 0);
    while let Some((offset, is_ready)) = stack.pop() {
        if is_ready {
            ranks[offset] = ranked;
            ranked += 1;
        } else if ranks[offset] == UNRANKED {
            stack.push((offset, true));
            let top = stack.len();
            stack.extend(awaited(&batch[offset], first).map(|earlier| (earlier, false)));
            stack[top..].sort_unstable_by(|a, b| b.cmp(a));
        }
    }
    ranks
}
