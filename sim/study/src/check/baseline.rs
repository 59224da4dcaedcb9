//! The baseline file: what was run, and what it gave.

use std::{collections::BTreeMap, path::Path};

use hiersim_base::input::{InputError, Source, check_format_version, json_error};
use serde::{Deserialize, Serialize};

use super::{Sampler, Subject, Suite, case::Measures, schedule::Fingerprint, timing};

const FORMAT_VERSION: u32 = 1;
/// Counts the meanings that the cost presets `flux` and `flux-mock` have had.
pub(super) const FLUX_PRESETS_VERSION: u32 = 2;

fn first_version() -> u32 {
    1
}

#[derive(Serialize, Deserialize)]
pub struct Baseline {
    format_version: u32,
    pub(super) tool_version: String,
    #[serde(default = "first_version")]
    pub(super) flux_presets_version: u32,
    pub subject: Subject,
    /// The program whose matching jobs these are, if they are not hiersim's own cases.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scheduler: Option<String>,
    /// The SHA-256 of each file that was read.
    pub(super) inputs: BTreeMap<String, String>,
    /// What the wall times were taken with, if there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) timed_with: Option<String>,
    pub(super) cases: Vec<SavedCase>,
    /// Of the runs that have just made it.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SavedCase {
    pub(super) name: String,
    pub(super) settings: BTreeMap<String, String>,
    pub(super) measures: Measures,
    pub(super) schedule: Fingerprint,
    /// For each repeat: the case's time over that of the reference workload.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) relative_times: Vec<f64>,
}

/// Read first, as a newer format may have changed all the rest.
#[derive(Deserialize)]
struct Header {
    format_version: serde_json::Value,
}

impl Baseline {
    /// Without a sampler it holds no wall time, and is the same from run to run, byte for byte.
    pub fn record(suite: &Suite, sampler: Option<Sampler>) -> Result<Baseline, InputError> {
        let (mut cases, mut warnings) = (Vec::new(), Vec::new());
        for case in &suite.cases {
            let observed = case.work.observe()?;
            warnings.push((case.name.as_str(), observed.warnings));
            cases.push(SavedCase {
                name: case.name.clone(),
                settings: case.settings.clone(),
                measures: observed.measures,
                schedule: observed.schedule.fingerprint(),
                relative_times: Vec::new(),
            });
        }
        if let Some(sampler) = sampler {
            let samples = sampler.sample(suite, (0..cases.len()).collect())?;
            for (case, times) in cases.iter_mut().zip(samples) {
                case.relative_times = times;
            }
        }
        Ok(Baseline {
            format_version: FORMAT_VERSION,
            tool_version: env!("CARGO_PKG_VERSION").to_owned(),
            flux_presets_version: FLUX_PRESETS_VERSION,
            subject: suite.subject.clone(),
            scheduler: None,
            inputs: suite.inputs.clone(),
            timed_with: sampler.map(|_| timing::build()),
            cases,
            warnings: suite.worth_telling(&warnings),
        })
    }

    pub(super) fn of_scheduler(name: &str, cases: Vec<SavedCase>, is_timed: bool) -> Baseline {
        Baseline {
            format_version: FORMAT_VERSION,
            tool_version: env!("CARGO_PKG_VERSION").to_owned(),
            flux_presets_version: FLUX_PRESETS_VERSION,
            subject: Subject::default(),
            scheduler: Some(name.to_owned()),
            inputs: BTreeMap::new(),
            timed_with: is_timed.then(timing::build),
            cases,
            warnings: Vec::new(),
        }
    }

    pub fn load(path: &Path) -> Result<Baseline, InputError> {
        let source = Source::File(path.into());
        Baseline::parse(&source.text_or_json()?).map_err(|error| error.in_file(&source.name()))
    }

    fn parse(text: &str) -> Result<Baseline, InputError> {
        let remedy = "give a file that `hiersim check --save FILE` wrote";
        let damaged = |error: serde_json::Error| {
            let cause = json_error(&error, "baseline", 1);
            InputError::new(cause.problem(), remedy).at_line(error.line() as u64)
        };
        let header: Header = serde_json::from_str(text).map_err(damaged)?;
        check_format_version(header.format_version.as_i64())?;
        let baseline: Baseline = serde_json::from_str(text).map_err(damaged)?;
        baseline.subject.check()?;
        if baseline.cases.is_empty() {
            Err(InputError::new("the baseline has no cases", remedy))
        } else {
            Ok(baseline)
        }
    }

    pub fn has_wall_times(&self) -> bool {
        let is_timed = |case: &SavedCase| !case.relative_times.is_empty();
        self.cases.iter().all(is_timed)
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

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("all the keys are strings") + "\n"
    }
}
