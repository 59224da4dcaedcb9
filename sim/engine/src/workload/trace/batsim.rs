//! Batsim's JSON workloads.

use std::collections::BTreeMap;

use hiersim_base::{
    input::{InputError, Scalar, json_error, suggest},
    time::{Delay, Time},
};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    columns::ColumnNames,
    json::{self, JobReader, Parsed, count, seconds},
    labeller::Labeller,
    row::{CommonFields, Conventions, ParsedRow, Rule},
    units::Unit,
};
use crate::workload::size::Size;

const WORK: Rule = "the profile gives work, not a run time";
/// Batsim has renamed its types of work several times, but each name holds one of these.
const WORDS_OF_WORK: [&str; 6] = ["par", "ptask", "smpi", "trace", "staging", "usage"];
/// Stops a profile that contains itself, too.
const DEEPEST_COMPOSITION: u32 = 64;

#[derive(Deserialize)]
struct Document<'a> {
    #[serde(borrow)]
    jobs: Vec<&'a RawValue>,
    profiles: BTreeMap<String, Profile>,
    nb_res: Option<Scalar>,
}

#[derive(Deserialize)]
struct BatsimJob {
    id: Scalar,
    subtime: Option<Scalar>,
    walltime: Option<Scalar>,
    res: Option<Scalar>,
    profile: Scalar,
}

#[derive(Deserialize)]
struct Profile {
    #[serde(rename = "type")]
    kind: String,
    delay: Option<Scalar>,
    seq: Option<Vec<Scalar>>,
    #[serde(alias = "nb")]
    repeat: Option<Scalar>,
}

struct Profiles<'a> {
    stated: &'a BTreeMap<String, Profile>,
    /// Without these, nested compositions would take exponential time.
    lengths: BTreeMap<&'a str, Option<Delay>>,
}

impl<'a> Profiles<'a> {
    /// `None` for a profile of work, whose length depends on a platform that we do not model.
    fn length(&mut self, name: &str, depth: u32) -> Result<Option<Delay>, InputError> {
        if let Some(&known) = self.lengths.get(name) {
            return Ok(known);
        }
        let Some((name, profile)) = self.stated.get_key_value(name) else {
            let known = self.stated.keys().map(String::as_str);
            return Err(InputError::new(
                format!("there is no profile `{name}`"),
                suggest(name, known),
            ));
        };
        if depth > DEEPEST_COMPOSITION {
            return Err(InputError::new(
                format!(
                    "profile `{name}` contains itself, or is nested past the limit of {DEEPEST_COMPOSITION} levels"
                ),
                "check its `seq`",
            ));
        }
        let lacks =
            |what: &str| InputError::new(format!("profile `{name}` has no {what}"), "add it");
        let length = match profile.kind.trim().to_lowercase().as_str() {
            "delay" | "delayprofile" => Some(
                seconds("delay", profile.delay.as_ref())?
                    .ok_or_else(|| lacks("`delay` of 0 or more"))?,
            ),
            "composed" | "sequentialcompositionprofile" => {
                let parts = profile.seq.as_ref().ok_or_else(|| lacks("`seq`"))?;
                let lengths = parts
                    .iter()
                    .map(|Scalar(part)| self.length(part, depth + 1));
                let once: Option<Delay> = lengths.sum::<Result<_, _>>()?;
                let repeat = count("repeat", profile.repeat.as_ref())?.unwrap_or(1);
                once.map(|once| once.times(repeat))
            }
            kind if WORDS_OF_WORK.iter().any(|word| kind.contains(word)) => None,
            _ => {
                let problem = format!("profile `{name}` has the unknown type `{}`", profile.kind);
                return Err(InputError::new(
                    problem,
                    suggest(
                        &profile.kind,
                        ["DelayProfile", "SequentialCompositionProfile"],
                    ),
                ));
            }
        };
        if length > Some(Delay::LONGEST) {
            let problem = format!("profile `{name}` lasts longer than the limit of 100 years");
            return Err(InputError::new(problem, "check its `repeat`"));
        }
        self.lengths.insert(name, length);
        Ok(length)
    }
}

pub(super) fn read(text: &str, names: &ColumnNames) -> Result<Parsed, InputError> {
    let document: Document =
        serde_json::from_str(text).map_err(|error| json_error(&error, "JSON", 1))?;
    let mut profiles = Profiles {
        stated: &document.profiles,
        lengths: BTreeMap::new(),
    };
    let limit_unit = names.unit("limit").and_then(Unit::time);
    let mut of_work = Vec::new();
    let (mut reader, mut labeller) = (JobReader::new(text), Labeller::default());
    let mut into_row = |job: BatsimJob, line| {
        let Some(runtime) = profiles.length(&job.profile.0, 0)? else {
            of_work.push((job.profile.0, line));
            return Ok(ParsedRow::Skip(WORK));
        };
        let fields = CommonFields {
            id: job.id.0.trim(),
            submit: seconds("subtime", job.subtime.as_ref())?.map(|submit| Time::ZERO + submit),
            start: None,
            labels: labeller.labels(&job.profile.0, "", ""),
            runtime: Some(runtime),
            limit: json::limit(
                "walltime",
                job.walltime.as_ref(),
                limit_unit.unwrap_or(Delay::from_secs(1)),
            )?,
            size: Size::of_cores(count("res", job.res.as_ref())?.unwrap_or(0)),
            line,
        };
        Ok(fields.into_row(|_| {}))
    };
    for &raw in &document.jobs {
        let (job, line) = reader.parse(raw)?;
        reader.add(into_row(job, line).map_err(|error: InputError| error.at_line(line))?);
    }
    let mut notes = Vec::from_iter(labeller.note());
    if let Some((name, line)) = of_work.first() {
        let error = InputError::new(
            format!(
                "profiles such as `{name}` give work, not a run time, so {} of {} jobs cannot be run",
                of_work.len(),
                document.jobs.len()
            ),
            "hiersim does not model the speed of processors or links, so give those jobs delay profiles",
        );
        if of_work.len() == document.jobs.len() {
            return Err(error.at_line(*line));
        }
        notes.push(error.in_one_line());
    }
    let hosts = count("nb_res", document.nb_res.as_ref()).ok().flatten();
    let conventions = Conventions {
        processors: hosts.filter(|&hosts| hosts > 0),
        limit_without_unit: limit_unit.is_none().then(String::new),
        ..Conventions::default()
    };
    Ok(reader.finish(notes, conventions))
}
