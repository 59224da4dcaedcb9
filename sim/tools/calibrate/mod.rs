//! Fits the times of a cost profile so that simulations of measured runs take as long as those did.

mod eventlogs;
mod filter;
mod fit;
mod least_squares;
mod match_times;
mod measured_runs;
mod setup;
mod trial;

pub(crate) use filter::Filter;
pub(crate) use fit::Fit;
pub(crate) use trial::{Measure, Trial};

use crate::input::{InputError, Source, named_enum};

/// Enough to pass a title, or the banner of `resource-query` and a few selections.
const BYTES_TO_RECOGNISE: u64 = 4 << 20;

/// How to read the files.
#[derive(Clone, Default)]
pub(crate) struct Reading {
    /// A row of a table is used only if it passes all of these.
    pub(crate) filters: Vec<Filter>,
    pub(crate) throughput_over: Period,
    /// What the jobs of eventlogs ran on.
    pub(crate) machine: Option<String>,
}

/// The time by which a table's throughputs were divided.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Period {
    #[default]
    Makespan,
    Total,
}
named_enum!(Period, "period", { Makespan => "makespan", Total => "total" });

/// What some files say of a Flux installation.
#[derive(Default)]
pub(crate) struct Evidence {
    pub(crate) trials: Vec<Trial>,
    /// What each file gave, and what was left out.
    pub(crate) notes: Vec<String>,
}

impl Evidence {
    /// Each file's format is told from its content.
    pub(crate) fn read(sources: &[Source], reading: &Reading) -> Result<Evidence, InputError> {
        let (mut evidence, mut eventlogs) = (Evidence::default(), eventlogs::Log::default());
        for source in sources {
            let beginning = source.beginning(BYTES_TO_RECOGNISE)?;
            let read = if eventlogs::is_journal(&beginning) {
                let mut journal = eventlogs::Log::default();
                (journal.read(source))
                    .and_then(|()| journal.replay(&source.label(), reading, &mut evidence))
            } else if eventlogs::is_eventlog(&beginning) {
                eventlogs.read(source)
            } else if match_times::recognises(&beginning) {
                match_times::read(source, &mut evidence)
            } else {
                measured_runs::read(source, reading, &mut evidence)
            };
            read.map_err(|error| error.in_file(&source.name()))?;
        }
        // Separate eventlogs are jobs of one instance, and may have slowed each other.
        eventlogs.replay("eventlogs", reading, &mut evidence)?;
        if evidence.trials.is_empty() {
            return Err(InputError::new(
                format!("there is nothing to fit: {}", evidence.notes.join("; ")),
                "give measured runs, the eventlogs of jobs that ran, or timings of resource-query -e",
            ));
        }
        Ok(evidence)
    }
}

/// `values` must not be empty.
pub(super) fn median(values: &mut [f64]) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}
