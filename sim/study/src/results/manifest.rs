//! `manifest.json`: what was asked for, and how to tell that two folders hold the same study.

use std::{
    fmt, fs,
    io::{self, BufWriter, Write},
    path::Path,
    str::FromStr,
};

use hiersim_base::input::{InputError, check_format_version};
use hiersim_engine::settings::Key;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{ChartSpec, Column, MANIFEST, Warning, WriteError, write_with};
use crate::migrate;

/// Of a results folder. It rises only with a change that older folders must be migrated for.
pub(crate) const FORMAT_VERSION: u32 = 1;
pub(crate) const MOST_RUNS: usize = 1_000_000;
const MOST_VALUES_SHOWN: usize = 8;

/// Every `count`th run, from run number `index`. Slow runs are neighbours, and this spreads them.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Shard {
    pub(crate) index: usize,
    pub count: usize,
}

impl Shard {
    pub const WHOLE: Shard = Shard { index: 0, count: 1 };

    /// The numbers of its runs, in a sweep of `total`.
    pub fn runs(self, total: usize) -> impl ExactSizeIterator<Item = usize> {
        (self.index..total).step_by(self.count.max(1))
    }
}

impl FromStr for Shard {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Shard, InputError> {
        let number = |digits: &str| match digits.parse::<usize>() {
            Err(cause) if *cause.kind() == std::num::IntErrorKind::PosOverflow => Some(usize::MAX),
            parsed => parsed.ok(),
        };
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| Some((number(index)?, number(count)?)));
        match numbers {
            Some((_, count)) if count > MOST_RUNS => Err(InputError::new(
                format!("`{text}` has more shards than a sweep can have runs"),
                format!("give at most {MOST_RUNS}"),
            )),
            Some((index, count)) if index < count => Ok(Shard { index, count }),
            _ => Err(InputError::new(
                format!("`{text}` is not a shard"),
                "give I/N, with I counted from 0: three shards are 0/3, 1/3 and 2/3",
            )),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}

/// What a run or a sweep was asked for, as `manifest.json` has it.
#[derive(Clone, Deserialize, Serialize)]
pub struct Manifest {
    pub(crate) format_version: u32,
    pub(crate) tool: String,
    /// Of the hiersim that wrote it.
    pub tool_version: String,
    pub(crate) command: String,
    /// From the study file.
    pub title: Option<String>,
    /// Likewise.
    pub note: Option<String>,
    /// A hash of all that decides the results, but for the shard.
    pub fingerprint: String,
    /// Of the whole sweep.
    pub(crate) runs: usize,
    /// The part of the sweep that these results hold.
    pub shard: Shard,
    pub(crate) record: String,
    /// The flags that limited what was recorded, if any did.
    pub focus: String,
    #[serde(default)]
    /// What the jobs were grouped by.
    pub group_by: Option<String>,
    /// The list of values of each setting, with the defaults.
    pub settings: Map<String, Value>,
    /// The settings that have several values.
    pub varied: Vec<Key>,
    /// The combinations that do not fit the machine.
    #[doc(hidden)]
    #[serde(default)]
    pub left_out: super::LeftOut,
    #[doc(hidden)]
    pub charts: Vec<ChartSpec>,
    pub(crate) inputs: Vec<Value>,
    pub(crate) traces: Vec<Value>,
    pub(crate) warnings: Vec<Warning>,
    /// In the order of their numbers.
    pub failures: Vec<FailedRun>,
}

/// A run that gave no results.
#[derive(Clone, Deserialize, Serialize)]
pub struct FailedRun {
    /// Its number in the sweep.
    pub run: usize,
    /// What went wrong, and the remedy.
    pub error: String,
}

/// Read first, as a newer format may have changed all the rest.
#[derive(Deserialize)]
struct Header {
    #[serde(default)]
    format_version: Value,
}

impl Manifest {
    #[doc(hidden)]
    pub fn read(folder: &Path) -> Result<Manifest, InputError> {
        let path = folder.join(MANIFEST);
        let text = fs::read(&path).map_err(|cause| InputError::unreadable(&path, &cause))?;
        let damaged = |cause: serde_json::Error| {
            InputError::new(
                format!("it is not a manifest of hiersim: {cause}"),
                "name a folder that `run`, `sweep` or `merge` wrote",
            )
        };
        let parse = || {
            let header: Header = serde_json::from_slice(&text).map_err(damaged)?;
            check_format_version(header.format_version.as_i64())?;
            let mut manifest: Manifest = serde_json::from_slice(&text).map_err(damaged)?;
            migrate::instance_names::in_manifest(&mut manifest);
            manifest.shard.to_string().parse::<Shard>()?;
            let unknown = (manifest.charts.iter().flat_map(ChartSpec::columns))
                .find(|(_, name)| Column::find(name).is_none());
            if let Some((_, name)) = unknown {
                return Err(InputError::new(
                    format!("a chart names `{name}`, which is no column of runs.csv or timing.csv"),
                    "correct the name, or run the sweep again",
                ));
            }
            if manifest.runs <= MOST_RUNS {
                Ok(manifest)
            } else {
                Err(InputError::new(
                    "it has more runs than a sweep can have",
                    "run the sweep again",
                ))
            }
        };
        parse().map_err(|error: InputError| error.in_file(&path.display().to_string()))
    }

    /// What sets it apart from another, in words. `None` if they are of the same study.
    pub(crate) fn difference_from(&self, other: &Manifest) -> Option<String> {
        let mut keys = self.settings.keys().chain(other.settings.keys());
        let setting = keys.find(|&key| self.settings.get(key) != other.settings.get(key));
        Some(match setting {
            _ if self.fingerprint == other.fingerprint => return None,
            Some(key) => match [self, other].map(|each| each.settings.get(key).map(listed)) {
                [Some(own), Some(theirs)] => format!("its `{key}` is {own} instead of {theirs}"),
                [Some(own), None] => format!("it also sets `{key}`, to {own}"),
                [None, _] => format!("it does not set `{key}`"),
            },
            None if self.tool_version != other.tool_version => {
                format!("hiersim {} wrote it", self.tool_version)
            }
            None if self.inputs != other.inputs => "an input file has changed".to_owned(),
            None if self.runs != other.runs => {
                format!(
                    "it has {} runs instead of {}, so another release began one of them",
                    self.runs, other.runs
                )
            }
            None => "it records other detail".to_owned(),
        })
    }

    pub(crate) fn write(&self, folder: &Path) -> Result<(), WriteError> {
        let path = folder.join(MANIFEST);
        write_with(&path, |file| {
            let mut out = BufWriter::new(file);
            let written = serde_json::to_writer_pretty(&mut out, self).map_err(io::Error::from);
            (written
                .and_then(|()| writeln!(out))
                .and_then(|()| out.flush()))
            .map_err(|cause| WriteError::new(&path, cause))
        })
    }
}

/// The values of a setting, as a flag gives them.
fn listed(values: &Value) -> String {
    let all = values.as_array().map_or(&[][..], Vec::as_slice);
    let shown = all.iter().take(MOST_VALUES_SHOWN).filter_map(Value::as_str);
    let shown = Vec::from_iter(shown).join(",");
    match all.len().saturating_sub(MOST_VALUES_SHOWN) {
        0 => format!("`{shown}`"),
        more => format!("`{shown}` and {more} more"),
    }
}
