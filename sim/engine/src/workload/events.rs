//! The events file: cancellations, and nodes that go down and come back.

use hiersim_base::{
    input::{
        InputError, Source, choose,
        table::{Instant, Table},
    },
    time::Time,
};
use hiersim_resource::jobspec::Hostlist;

use super::JobName;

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
    let Some(mut table) = Table::open(source, &["time", "event", "target"])? else {
        let error = InputError::new(
            "the events file has no header",
            "begin it with the line time,event,target",
        );
        return Err(error.in_file(&source.name()));
    };
    let (time, event) = (table.require(&["time"])?, table.require(&["event"])?);
    let target = table.require(&["target"])?;
    let mut disruptions = Vec::new();
    while table.advance()? {
        // A hostlist has commas of its own. With other columns after it, they need quotes.
        if table.delimiter() == ',' && table.is_last(target) {
            table.absorb_surplus(target);
        }
        table.check_width()?;
        let Some(Instant::Seconds(at)) = table.instant(Some(time))? else {
            let remedy = "count from the start of the run, as in 90 or 1.5h";
            return Err(table.refuse(time, "is not a time of 0 or more", remedy));
        };
        if table.text(target).is_empty() {
            let remedy = "give a job id for cancel, or node names for down and up";
            return Err(table.locate(InputError::new("the event has no target", remedy)));
        }
        let kind =
            choose("event", table.text(event), EVENTS).and_then(|read| read(table.text(target)));
        disruptions.push(Disruption {
            time: at,
            line: table.line(),
            kind: kind.map_err(|error| table.locate(error))?,
        });
    }
    disruptions.sort_by_key(|disruption| disruption.time);
    Ok(disruptions)
}
