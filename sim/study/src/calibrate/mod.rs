//! Reads what users measured on their own Flux, in whichever form they have it.

mod campaign_trace;
mod eventlogs;
mod job_history;
mod match_times;
mod schedbench;

use hiersim_base::input::{InputError, Source};

use crate::fit::{Evidence, Reading, read_measured_runs};

/// Enough to pass a title, or the banner of `resource-query` and a few selections.
const BYTES_TO_RECOGNISE: u64 = 4 << 20;

/// Each file's format is told from its content.
pub fn read_evidence(sources: &[Source], reading: &Reading) -> Result<Evidence, InputError> {
    let (mut evidence, mut eventlogs) = (Evidence::default(), eventlogs::Eventlogs::default());
    for source in sources {
        let beginning = source.beginning(BYTES_TO_RECOGNISE)?;
        let read = if schedbench::recognises(&beginning) {
            schedbench::read(source, reading, &mut evidence)
        } else if eventlogs::is_journal(&beginning) {
            let mut journal = eventlogs::Eventlogs::default();
            (journal.read(source))
                .and_then(|()| journal.replay(&source.label(), reading, &mut evidence))
        } else if campaign_trace::recognises(&beginning) {
            campaign_trace::read(source, reading, &mut evidence)
        } else if eventlogs::is_eventlog(&beginning) {
            eventlogs.read(source)
        } else if match_times::recognises(&beginning) {
            match_times::read(source, &mut evidence)
        } else {
            read_measured_runs(source, reading, &mut evidence)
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
