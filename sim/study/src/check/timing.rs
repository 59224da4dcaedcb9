//! Times cases against a reference workload, which cancels the speed of the host.

use std::{
    env::consts::{ARCH, OS},
    io::{self, Write},
    path::Path,
    process::{Command, Stdio},
    time::Instant,
};

use hiersim_base::{input::InputError, reference_workload::reference_workload};
use serde::{Deserialize, Serialize};
use serde_json::json;
use statrs::statistics::{Data, Median};

use super::{Subject, Suite, case::Work};
use crate::{Cancellation, Error, external::time_without_a_core};

/// The flag of `hiersim check` under which it calls [`serve_timings`].
pub const SERVE_TIMINGS: &str = "serve-timings";

/// A sample is the best of this many timings, since an interruption only ever adds time.
const TIMINGS_PER_SAMPLE: usize = 5;
/// A case this long is interrupted whenever it runs, so more timings would only cost time.
const LONG_CASE_S: f64 = 0.25;
const PROCESSES: usize = 10;

/// The kind of program whose times can be compared.
pub(super) fn build() -> String {
    let profile = if cfg!(debug_assertions) {
        "debug"
    } else {
        "release"
    };
    format!("a {profile} build for {ARCH} {OS}")
}

/// How wall time is sampled.
///
/// Where a process's code and data happen to lie in memory can slow one case for as long
/// as the process lives. No number of repeats within it shows that, so several share the samples.
#[derive(Clone, Copy)]
pub(super) struct Sampler<'a> {
    pub(super) repeats: usize,
    /// The `hiersim` command.
    pub(super) command: &'a Path,
    pub(super) cancellation: &'a Cancellation,
}

#[derive(Serialize, Deserialize)]
struct Request {
    subject: Subject,
    /// Indices into the suite.
    cases: Vec<usize>,
    rounds: usize,
}

impl Sampler<'_> {
    /// For each case and repeat: its time over that of the reference workload.
    pub(super) fn sample(self, suite: &Suite, cases: Vec<usize>) -> Result<Vec<Vec<f64>>, Error> {
        let mut samples = vec![Vec::new(); cases.len()];
        let mut request = Request {
            subject: suite.subject.clone(),
            cases,
            rounds: 0,
        };
        for process in 0..PROCESSES.min(self.repeats) {
            request.rounds = (self.repeats - process).div_ceil(PROCESSES);
            self.cancellation.check()?;
            let answer = self.ask_new_process(&json!(request).to_string())?;
            let answer: Vec<Vec<f64>> = serde_json::from_str(&answer).map_err(garbled)?;
            samples
                .iter_mut()
                .zip(answer)
                .for_each(|(all, more)| all.extend(more));
        }
        Ok(samples)
    }

    fn ask_new_process(self, request: &str) -> Result<String, InputError> {
        let ask = || {
            let mut child = Command::new(self.command)
                .args(["check", &format!("--{SERVE_TIMINGS}")])
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()?;
            // It reads to the end before it writes, so neither side can block the other.
            let sent = (child.stdin.take()).map(|mut input| input.write_all(request.as_bytes()));
            let output = child.wait_with_output()?;
            sent.transpose()?;
            if !output.status.success() {
                return Err(io::Error::other(output.status.to_string()));
            }
            Ok(String::from_utf8_lossy(&output.stdout).into_owned())
        };
        ask().map_err(|cause| {
            InputError::new(
                format!("a process that times the cases failed: {cause}"),
                "check that hiersim may start itself, or leave out --wall-time",
            )
        })
    }
}

/// Answers a request of a check that runs in another process.
///
/// Each round visits every case, so that a slow stretch of the host touches few samples of any.
pub fn serve_timings(request: &str) -> Result<String, InputError> {
    let request: Request = serde_json::from_str(request).map_err(garbled)?;
    request.subject.check()?;
    let suite = Suite::new(request.subject)?;
    let cases: Vec<_> = request
        .cases
        .iter()
        .filter_map(|&index| suite.cases.get(index))
        .collect();
    let mut samples = vec![Vec::new(); cases.len()];
    for _ in 0..request.rounds {
        for (case, samples) in cases.iter().zip(&mut samples) {
            samples.push(relative_time(&case.work)?);
        }
    }
    Ok(json!(samples).to_string())
}

fn garbled(error: serde_json::Error) -> InputError {
    InputError::new(
        format!("a message between the timing processes is garbled: {error}"),
        "run the check again, and do not replace hiersim while it runs",
    )
}

/// The two run in turn, so that both meet the same host.
fn relative_time(work: &Work) -> Result<f64, InputError> {
    let (mut reference, mut own) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..TIMINGS_PER_SAMPLE {
        reference = reference.min(timed(reference_workload).1);
        if own.is_infinite() || own < LONG_CASE_S {
            let (outcome, seconds) = timed(|| work.exercise());
            outcome?;
            own = own.min(seconds);
        }
    }
    Ok((own / reference * 1e4).round() / 1e4)
}

/// What `work` gives, and the median time of the reference workload just before and after it.
/// Another program runs too long to escape the host's slow moments, so the best time would not do.
pub(super) fn between_references<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let references = || [(); TIMINGS_PER_SAMPLE].map(|()| timed(reference_workload).1);
    let (before, result, after) = (references(), work(), references());
    (result, Data::new([before, after].concat()).median())
}

/// Wall time in seconds, less any that was spent waiting for a core. On a crowded host a long case
/// waits more often than the short reference, so their ratio alone would not cancel it.
fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let waited = || time_without_a_core("/proc/thread-self/schedstat");
    let (outer, waited_before, inner) = (Instant::now(), waited(), Instant::now());
    let result = work();
    let (inner, waited, outer) = (inner.elapsed(), waited(), outer.elapsed());
    // The wait may have come while the counter was read, and only the outer span surely holds it.
    let own = outer.saturating_sub(waited.saturating_sub(waited_before));
    (result, own.min(inner).as_secs_f64())
}
