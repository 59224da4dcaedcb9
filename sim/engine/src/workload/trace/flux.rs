//! The output of `flux jobs --json`.

use hiersim_base::{
    input::{InputError, Scalar, json_error},
    labels::Labels,
    time::{Delay, Time},
};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    json::{self, JobReader, Parsed, count, seconds},
    labeller::Labeller,
    row::{CommonFields, Conventions, Identity, NEVER_STARTED, NOT_FINISHED, ParsedRow, Rule},
};
use crate::workload::{DEFAULT_URGENCY, job::HIGHEST_URGENCY, size::Size};

const INSTANCE: Rule = "an instance, whose own jobs are listed";

/// A job, or the listing around the jobs, which has no `id`.
#[derive(Deserialize)]
struct ListedJob<'a> {
    id: Option<Scalar>,
    /// With `-R`, a job that is an instance lists its own.
    #[serde(borrow)]
    jobs: Option<Vec<&'a RawValue>>,
    t_submit: Option<Scalar>,
    t_run: Option<Scalar>,
    t_cleanup: Option<Scalar>,
    duration: Option<Scalar>,
    expiration: Option<Scalar>,
    nnodes: Option<Scalar>,
    ncores: Option<Scalar>,
    urgency: Option<Scalar>,
    name: Option<Scalar>,
    username: Option<Scalar>,
    userid: Option<Scalar>,
    queue: Option<Scalar>,
}

/// Takes `{"jobs": [...]}`, the bare object that Flux prints for one job, a list, or several of
/// those one after another.
pub(super) fn read(text: &str) -> Result<Parsed, InputError> {
    let (mut reader, mut labeller) = (JobReader::new(text), Labeller::default());
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value.map_err(|error| json_error(&error, "JSON", 1))?;
        let listed = if value.get().starts_with('[') {
            reader.parse(value)?.0
        } else {
            vec![value]
        };
        for raw in listed {
            read_job(raw, ("", ""), &mut reader, &mut labeller)?;
        }
    }
    Ok(reader.finish(labeller.note(), Conventions::default()))
}

/// Ids repeat from one instance to another, so a nested job's is `path` and its own, as in `1/11`.
/// It is in the `outer_queue` of its instance unless it names one.
fn read_job<'a>(
    raw: &'a RawValue,
    (path, outer_queue): (&str, &str),
    reader: &mut JobReader<'a>,
    labeller: &mut Labeller,
) -> Result<(), InputError> {
    fn text(value: &Option<Scalar>) -> Option<&str> {
        value
            .as_ref()
            .map(|Scalar(text)| text.trim())
            .filter(|text| !text.is_empty())
    }
    let (job, line): (ListedJob, _) = reader.parse(raw)?;
    let (nested, queue) = (job.jobs.as_deref(), text(&job.queue).unwrap_or(outer_queue));
    let mut inner_path = path.to_owned();
    match (&job.id, nested) {
        (None, None) => return Err(InputError::new("the job has no `id`", "add it").at_line(line)),
        (None, Some(_)) => {}
        (Some(Scalar(id)), Some([_, ..])) => {
            inner_path.extend([id.trim(), "/"]);
            reader.add(ParsedRow::Skip(INSTANCE));
        }
        (Some(Scalar(id)), _) => {
            let user = text(&job.username).or(text(&job.userid)).unwrap_or("");
            let labels = labeller.labels(text(&job.name).unwrap_or(""), user, queue);
            let parsed = into_row(&job, &format!("{path}{}", id.trim()), labels, line);
            reader.add(parsed.map_err(|error| error.at_line(line))?);
        }
    }
    for &raw in nested.unwrap_or_default() {
        read_job(raw, (&inner_path, queue), reader, labeller)?;
    }
    Ok(())
}

/// `duration` is what was asked for, and `expiration` follows later changes. That one counts from
/// the allocation, shortly before `t_run`, and Fluxion cuts it to whole seconds.
fn limit(job: &ListedJob, start: Time) -> Result<Option<Delay>, InputError> {
    const STARTING: Delay = Delay::from_secs(5);
    const ROUNDING: Delay = Delay::from_secs(1);
    let asked = json::limit("duration", job.duration.as_ref(), Delay::from_secs(1))?
        .filter(|&asked| asked > Delay::ZERO);
    // Without a limit it is centuries away, which is out of range.
    let expiration = seconds("expiration", job.expiration.as_ref())
        .ok()
        .flatten();
    let granted = (expiration.map(|since_1970| Time::ZERO + since_1970))
        .filter(|&expiration| expiration > start)
        .map(|expiration| expiration - start);
    Ok(match (asked, granted) {
        (Some(asked), Some(granted))
            if granted <= asked + ROUNDING && asked <= granted + STARTING =>
        {
            Some(asked)
        }
        _ => granted.or(asked),
    })
}

fn into_row(job: &ListedJob, id: &str, labels: Labels, line: u64) -> Result<ParsedRow, InputError> {
    // Flux writes 0 for a state that the job has not reached.
    let reached = |key, value: &Option<Scalar>| {
        let time = seconds(key, value.as_ref())?.map(|since_1970| Time::ZERO + since_1970);
        Ok::<_, InputError>(time.filter(|&time| time > Time::ZERO))
    };
    let Some(start) = reached("t_run", &job.t_run)? else {
        return Ok(ParsedRow::Skip(NEVER_STARTED));
    };
    let Some(end) = reached("t_cleanup", &job.t_cleanup)? else {
        return Ok(ParsedRow::Skip(NOT_FINISHED));
    };
    let urgency = count("urgency", job.urgency.as_ref())?.unwrap_or(DEFAULT_URGENCY.into());
    if urgency > HIGHEST_URGENCY.into() {
        return Err(InputError::new(
            format!("`urgency` is {urgency}, which is too large"),
            "give 0 to 31",
        ));
    }
    let fields = CommonFields {
        id,
        labels,
        start: Some(start),
        submit: reached("t_submit", &job.t_submit)?,
        runtime: (start <= end).then(|| end - start),
        limit: limit(job, start)?,
        size: Size {
            nodes: count("nnodes", job.nnodes.as_ref())?.unwrap_or(0),
            cores: count("ncores", job.ncores.as_ref())?.unwrap_or(0),
            ..Size::default()
        },
        line,
    };
    Ok(fields.into_row(|row| {
        (row.job.urgency, row.is_dated) = (urgency as u8, true);
        row.identity = Identity::Unique;
    }))
}
