//! The events file: cancellations, and nodes that go down and come back.

use super::JobName;
use crate::{
    input::{InputError, Source, choose},
    jobspec::Hostlist,
    time::Time,
};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Disruption {
    pub(crate) time: Time,
    /// For errors that show only against a machine or a workload.
    pub(crate) line: u64,
    pub(crate) kind: DisruptionKind,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum DisruptionKind {
    Cancel(JobName),
    Down(Hostlist),
    Up(Hostlist),
}

type ReadTarget = fn(&str) -> Result<DisruptionKind, InputError>;

const EVENTS: &[(&str, ReadTarget)] = &[
    ("cancel", |id| Ok(DisruptionKind::Cancel(JobName::new(id)))),
    ("down", |hosts| hosts.parse().map(DisruptionKind::Down)),
    ("up", |hosts| hosts.parse().map(DisruptionKind::Up)),
];

/// In order of time, and of the file within one instant.
pub(crate) fn read_disruptions(source: &Source) -> Result<Vec<Disruption>, InputError> {
    let mut lines = source.lines()?;
    let mut disruptions = Vec::new();
    lines.next_line()?;
    while let Some(line) = lines.next_line()? {
        let line = line.into_owned();
        if let [time, event, target] = line.splitn(3, ',').collect::<Vec<_>>()[..] {
            disruptions.push(Disruption {
                time: Time::ZERO + time.parse()?,
                line: lines.number(),
                kind: choose("event", event, EVENTS)?(target)?,
            });
        }
    }
    disruptions.sort_by_key(|disruption| disruption.time);
    Ok(disruptions)
}
