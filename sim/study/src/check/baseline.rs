//! The baseline file: what was run, and what it gave.

use std::{collections::BTreeMap, path::Path};

use hiersim_base::input::{InputError, Source, check_format_version, json_error};
use hiersim_engine::simulator::MODEL_REVISION;
use serde::{Deserialize, Serialize};

use super::{
    Subject, Suite,
    case::Measures,
    schedule::Fingerprint,
    timing::{self, Sampler},
};
use crate::{Control, Error};

const FORMAT_VERSION: u32 = 1;

/// What the cases of a check gave, for a later check to compare with.
#[derive(Serialize, Deserialize)]
pub struct Baseline {
    format_version: u32,
    pub(super) tool_version: String,
    /// Tells a later release what its settings meant.
    #[serde(skip_deserializing)]
    model_revision: u32,
    pub(super) subject: Subject,
    /// The program whose matching jobs these are, if they are not hiersim's own cases.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scheduler: Option<String>,
    /// The SHA-256 of each file that was read.
    pub(super) inputs: BTreeMap<String, String>,
    /// What the wall times were taken with, if there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) timed_with: Option<String>,
    /// The valgrind that counted the instructions, if there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) counted_with: Option<String>,
    pub(super) cases: Vec<SavedCase>,
    /// Of the runs that have just made it.
    #[serde(skip)]
    pub warnings: Vec<String>,
    /// `None` unless it was loaded.
    #[serde(skip)]
    pub(super) file: Option<Source>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct SavedCase {
    pub(super) name: String,
    pub(super) settings: BTreeMap<String, String>,
    pub(super) measures: Measures,
    pub(super) schedule: Fingerprint,
    /// For each repeat: the case's time over that of the reference workload.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) relative_times: Vec<f64>,
    /// Of a program that only starts. The case's instructions are without these.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) start: Measures,
    /// The instructions of a program's busiest functions.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) functions: BTreeMap<String, u64>,
    /// Each of a program's answers, in words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) placements: Vec<String>,
}

/// Read first, as a newer format may have changed all the rest.
#[derive(Deserialize)]
struct Header {
    format_version: serde_json::Value,
}

impl Baseline {
    /// Without a sampler it holds no wall time, and is the same from run to run, byte for byte.
    pub(super) fn record(
        suite: &Suite,
        sampler: Option<Sampler>,
        control: &Control,
    ) -> Result<Baseline, Error> {
        let (mut cases, mut warnings) = (Vec::new(), Vec::new());
        for case in &suite.cases {
            let observed = case.work.observe(&control.cancellation)?;
            warnings.push((case.name.as_str(), observed.warnings));
            cases.push(SavedCase {
                name: case.name.clone(),
                settings: case.settings.clone(),
                measures: observed.measures,
                schedule: observed.schedule.fingerprint(),
                ..SavedCase::default()
            });
            control.report(cases.len() as f64, Some(suite.cases.len()));
        }
        if let Some(sampler) = sampler {
            let samples = sampler.sample(suite, (0..cases.len()).collect())?;
            for (case, times) in cases.iter_mut().zip(samples) {
                case.relative_times = times;
            }
        }
        Ok(Baseline {
            timed_with: sampler.map(|_| timing::build()),
            cases,
            warnings: suite.worth_telling(&warnings),
            ..Baseline::new(&suite.subject, &suite.inputs)
        })
    }

    /// With no cases yet.
    pub(super) fn new(subject: &Subject, inputs: &BTreeMap<String, String>) -> Baseline {
        Baseline {
            format_version: FORMAT_VERSION,
            tool_version: env!("CARGO_PKG_VERSION").to_owned(),
            model_revision: MODEL_REVISION,
            subject: subject.clone(),
            scheduler: None,
            inputs: inputs.clone(),
            timed_with: None,
            counted_with: None,
            cases: Vec::new(),
            warnings: Vec::new(),
            file: None,
        }
    }

    /// Reads a file that holds [`Baseline::to_json`], as `hiersim check --save` writes.
    pub fn load(path: &Path) -> Result<Baseline, InputError> {
        let source = Source::File(path.into());
        let parsed = Baseline::parse(&source.text_or_json()?);
        let mut baseline = parsed.map_err(|error| error.in_file(&source.name()))?;
        baseline.file = Some(source);
        Ok(baseline)
    }

    fn parse(text: &str) -> Result<Baseline, InputError> {
        let remedy = "give a file that `hiersim check --save FILE` wrote";
        let damaged = |error: serde_json::Error| {
            let cause = json_error(&error, "baseline", 1);
            InputError::new(cause.problem(), remedy).at_line(error.line() as u64)
        };
        let header: Header = serde_json::from_str(text).map_err(damaged)?;
        check_format_version(header.format_version.as_i64())?;
        let baseline: Baseline =
            serde_json::from_str(&crate::migrate::baseline(text)).map_err(damaged)?;
        baseline.subject.check()?;
        if baseline.cases.is_empty() {
            Err(InputError::new("the baseline has no cases", remedy))
        } else {
            Ok(baseline)
        }
    }

    /// Whether it was recorded with wall times.
    pub fn has_wall_times(&self) -> bool {
        let is_timed = |case: &SavedCase| !case.relative_times.is_empty();
        match self.scheduler {
            // Its short cases are not timed.
            Some(_) => self.cases.iter().any(is_timed),
            None => self.cases.iter().all(is_timed),
        }
    }

    /// As in `12 cases of the built-in suite`.
    pub fn describe(&self) -> String {
        let plural = if self.cases.len() == 1 { "" } else { "s" };
        format!(
            "{} case{plural} of {}",
            self.cases.len(),
            self.scheduler.clone().unwrap_or(self.subject.describe())
        )
    }

    /// The text of its file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("all the keys are strings") + "\n"
    }
}
