//! Shows how far a simulation or a sweep has come: a bar at a terminal, and lines in a file.

use std::{
    io::{self, IsTerminal},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use hiersim_base::time::readable_time;
use hiersim_study::Progress;
use indicatif::{ProgressBar, ProgressStyle};

use super::{summary::count_of_runs, tell};

const FIRST_LINE_AFTER: Duration = Duration::from_secs(10);
/// The gap between lines doubles up to this, so that a day's sweep does not flood its log.
const LONGEST_GAP: Duration = Duration::from_secs(640);

/// Does the work, which is to report its progress through these runs.
pub(super) fn show<T>(runs: usize, work: impl FnOnce(&(dyn Fn(Progress) + Sync)) -> T) -> T {
    let (whole, what) = (1000 * runs.max(1) as u64, count_of_runs(runs));
    // A bar would be broken up by the lines of a log.
    let has_bar = io::stderr().is_terminal() && log::max_level() <= log::Level::Warn;
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}% of {msg}, {eta} left");
    let bar = if has_bar {
        ProgressBar::new(whole)
    } else {
        ProgressBar::hidden()
    };
    let bar = bar
        .with_style(style.expect("the template is valid"))
        .with_message(what.clone());
    let line = |elapsed: Duration| {
        if !io::stderr().is_terminal() {
            let (percent, elapsed) = (
                100 * bar.position() / whole,
                readable_time(elapsed.as_secs_f64()),
            );
            tell(
                "progress",
                &format_args!("{percent}% of {what} after {elapsed}"),
            );
        }
    };
    let result = with_reminders(FIRST_LINE_AFTER, line, || {
        work(&|progress| bar.set_position((1000.0 * progress.done).round() as u64))
    });
    bar.finish_and_clear();
    result
}

/// While `work` lasts, another thread calls `remind` with the time so far, at growing intervals.
fn with_reminders<T>(
    first: Duration,
    remind: impl Fn(Duration) + Send,
    work: impl FnOnce() -> T,
) -> T {
    thread::scope(|scope| {
        let (_working, has_ended) = mpsc::channel::<()>();
        // If no thread can be had, the work goes on without reminders.
        let _ = thread::Builder::new()
            .stack_size(1 << 18)
            .spawn_scoped(scope, move || {
                let (mut elapsed, mut gap) = (Duration::ZERO, first);
                while has_ended.recv_timeout(gap) == Err(RecvTimeoutError::Timeout) {
                    elapsed += gap;
                    remind(elapsed);
                    gap = elapsed.min(LONGEST_GAP);
                }
            });
        work()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_work_is_reported_ever_less_often_and_short_work_never() {
        let (sender, reminders) = mpsc::channel();
        let remind = |elapsed: Duration| sender.send(elapsed.as_millis()).unwrap();
        with_reminders(Duration::from_secs(3600), remind, || ());
        let heard = with_reminders(Duration::from_millis(1), remind, || {
            reminders.iter().take(4).collect::<Vec<_>>()
        });
        assert_eq!(heard, [1, 2, 4, 8]);
    }
}
