//! Runs a process to its end or to a time limit, times it, and leaves none of its children behind.

use std::{
    fs, io,
    process::{Command, ExitStatus},
    thread,
    time::{Duration, Instant},
};

pub(super) struct ProcessExit {
    pub(super) status: ExitStatus,
    /// Of wall time, less any that was spent waiting for a core.
    pub(super) seconds: f64,
}

/// `None` if the process had to be stopped: at the timeout, or because `must_stop` said so.
pub(super) fn supervise(
    command: &mut Command,
    timeout: Duration,
    must_stop: impl Fn() -> bool,
) -> io::Result<Option<ProcessExit>> {
    let began = Instant::now();
    let mut child = group::spawn(command)?;
    let counters = format!("/proc/{}/schedstat", child.id());
    loop {
        // The counters go when the process is reaped.
        let waited = time_without_a_core(&counters);
        if let Some(status) = child.try_wait()? {
            let seconds = began.elapsed().saturating_sub(waited).as_secs_f64();
            group::kill_stragglers(&child);
            return Ok(Some(ProcessExit { status, seconds }));
        }
        if began.elapsed() > timeout || must_stop() {
            group::kill_stragglers(&child);
            return child.kill().and_then(|()| child.wait()).map(|_| None);
        }
        // Often enough to see the end within 1% of the time.
        let [shortest, longest] = [100, 50_000].map(Duration::from_micros);
        thread::sleep((began.elapsed() / 100).clamp(shortest, longest));
    }
}

/// So far, by a `schedstat` file. Only Linux has those, and elsewhere it is zero.
pub(crate) fn time_without_a_core(schedstat: &str) -> Duration {
    let counters = fs::read_to_string(schedstat).unwrap_or_default();
    let nanos = counters.split(' ').nth(1).and_then(|n| n.parse().ok());
    Duration::from_nanos(nanos.unwrap_or(0))
}

/// The program may be a script around the real one, so it gets a process group that can be killed
/// whole. Ctrl-C does not reach that group, so a caller turns it into a cancellation.
#[cfg(unix)]
mod group {
    use std::{
        io,
        os::unix::process::CommandExt,
        process::{Child, Command},
    };

    use nix::{
        sys::signal::{Signal, killpg},
        unistd::Pid,
    };

    pub(super) fn spawn(command: &mut Command) -> io::Result<Child> {
        command.process_group(0).spawn()
    }

    pub(super) fn kill_stragglers(child: &Child) {
        // There may be none.
        let _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL);
    }
}

#[cfg(not(unix))]
mod group {
    use std::{
        io,
        process::{Child, Command},
    };

    pub(super) fn spawn(command: &mut Command) -> io::Result<Child> {
        command.spawn()
    }

    pub(super) fn kill_stragglers(_child: &Child) {}
}
