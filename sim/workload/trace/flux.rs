//! The output of `flux jobs --json`.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    json::{Parsed, count, read_jobs, seconds},
    row::{Essentials, NEVER_STARTED, NOT_FINISHED, Verdict},
};
use crate::{
    input::{InputError, Scalar, json_error},
    time::Time,
    workload::{DEFAULT_URGENCY, job::HIGHEST_URGENCY, size::Size},
};

#[derive(Deserialize)]
struct Listing<'a> {
    #[serde(borrow)]
    jobs: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct Stated {
    id: Scalar,
    t_submit: Option<Scalar>,
    t_run: Option<Scalar>,
    t_cleanup: Option<Scalar>,
    duration: Option<Scalar>,
    nnodes: Option<Scalar>,
    ncores: Option<Scalar>,
    urgency: Option<Scalar>,
}

/// Takes `{"jobs": [...]}`, the bare object that Flux prints for one job, a list, or several of
/// those one after another.
pub(super) fn read(text: &str) -> Result<Parsed, InputError> {
    let mut jobs = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value.map_err(|error| json_error(&error, "JSON", 1))?;
        let listed = match value.get().starts_with('[') {
            true => serde_json::from_str(value.get()).ok(),
            false => serde_json::from_str(value.get())
                .ok()
                .and_then(|listing: Listing| listing.jobs),
        };
        jobs.extend(listed.unwrap_or_else(|| vec![value]));
    }
    Ok(Parsed {
        rows: read_jobs(text, &jobs, judge)?.into_iter(),
        notes: Vec::new(),
    })
}

fn judge(job: Stated, line: u64) -> Result<Verdict, InputError> {
    // Flux writes 0 for a state that the job has not reached.
    let reached = |key, value: &Option<Scalar>| {
        let time = seconds(key, value.as_ref())?.map(|since_1970| Time::ZERO + since_1970);
        Ok::<_, InputError>(time.filter(|&time| time > Time::ZERO))
    };
    let Some(start) = reached("t_run", &job.t_run)? else {
        return Ok(Verdict::Skip(NEVER_STARTED));
    };
    let Some(end) = reached("t_cleanup", &job.t_cleanup)? else {
        return Ok(Verdict::Skip(NOT_FINISHED));
    };
    let urgency = count("urgency", job.urgency.as_ref())?.unwrap_or(DEFAULT_URGENCY.into());
    if urgency > HIGHEST_URGENCY.into() {
        return Err(InputError::new(
            format!("`urgency` is {urgency}"),
            "give 0 to 31",
        ));
    }
    let essentials = Essentials {
        id: job.id.0.trim(),
        submit: reached("t_submit", &job.t_submit)?,
        runtime: (start <= end).then(|| end - start),
        limit: seconds("duration", job.duration.as_ref())?,
        size: Size {
            nodes: count("nnodes", job.nnodes.as_ref())?.unwrap_or(0),
            cores: count("ncores", job.ncores.as_ref())?.unwrap_or(0),
            ..Size::default()
        },
        line,
    };
    Ok(essentials.judge(|row| (row.job.urgency, row.is_dated) = (urgency as u8, true)))
}
