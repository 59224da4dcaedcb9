//! Samples the wall time of a program's cases.

use crate::{
    Cancellation, Error,
    check::{judge::Timings, timing},
    external::{Attempt, Program, ProgramFailure, Script},
};

/// For each script, unless the program broke down at it.
pub(super) type Samples<T> = Vec<Result<T, ProgramFailure>>;

/// As multiples of the reference workload's time.
pub(super) fn relative_times(
    program: &Program,
    scripts: &[&Script],
    rounds: usize,
    cancellation: &Cancellation,
) -> Result<Samples<Vec<f64>>, Error> {
    in_rounds(scripts, rounds, |script| {
        let (seconds, reference_s) =
            timing::between_references(|| program.time(script, cancellation));
        Ok(seconds?.map(|seconds| (seconds / reference_s * 1e4).round() / 1e4))
    })
}

/// In seconds. The two run in turn, so that both meet the same host.
pub(super) fn times_in_turn(
    [before, after]: [&Program; 2],
    scripts: &[&Script],
    rounds: usize,
    cancellation: &Cancellation,
) -> Result<Vec<Timings>, Error> {
    let pairs = in_rounds(scripts, rounds, |script| {
        let before = attempt!(before.time(script, cancellation));
        Ok(Ok((before, attempt!(after.time(script, cancellation)))))
    })?;
    Ok(Vec::from_iter(
        pairs
            .into_iter()
            .map(|pairs| Ok(pairs?.into_iter().unzip())),
    ))
}

/// Each round visits every script, so that a slow stretch of the host touches few samples of any.
/// A script is dropped at its first failure.
fn in_rounds<T>(
    scripts: &[&Script],
    rounds: usize,
    sample: impl Fn(&Script) -> Attempt<T>,
) -> Result<Samples<Vec<T>>, Error> {
    let mut all: Vec<_> = scripts.iter().map(|_| Ok(Vec::new())).collect();
    for _ in 0..rounds {
        for (script, samples) in scripts.iter().zip(&mut all) {
            if let Ok(so_far) = samples {
                match sample(script)? {
                    Ok(next) => so_far.push(next),
                    Err(failure) => *samples = Err(failure),
                }
            }
        }
    }
    Ok(all)
}
