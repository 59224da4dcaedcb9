//! What a sweep can vary: a setting, a field of the cost profile, or a study's named case.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Role, Setting, Simulation};
use crate::{input::InputError, workload::WorkloadOptions};

/// Starts the name of a key that replaces one field of the cost profile.
pub(crate) const TUNE_PREFIX: &str = "tune.";
const CASE: &str = "case";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) enum Key {
    Setting(Setting),
    /// By its dotted name, such as `link.latency`.
    Tuned(String),
    Case,
}

impl Key {
    pub(crate) fn find(name: &str) -> Option<Key> {
        match name.strip_prefix(TUNE_PREFIX) {
            Some(field) => Some(Key::Tuned(field.to_owned())),
            None if name == CASE => Some(Key::Case),
            None => Setting::find(name).map(Key::Setting),
        }
    }

    pub(crate) fn role(&self) -> Role {
        match self {
            Key::Setting(setting) => setting.role(),
            Key::Tuned(_) => Setting::Cost.role(),
            Key::Case => Role::Problem,
        }
    }

    /// As [`Setting::apply`]. A case does nothing itself, but through the settings that it gives.
    pub(crate) fn apply(
        &self,
        text: &str,
        simulation: &mut Simulation,
        options: &mut WorkloadOptions,
    ) -> Result<(), InputError> {
        match self {
            Key::Setting(setting) => setting.apply(text, simulation, options),
            Key::Tuned(field) => simulation.levels.tune(field, text),
            Key::Case => Ok(()),
        }
    }

    /// In words, as in `queue depth`.
    pub(crate) fn label(&self) -> String {
        match self {
            Key::Tuned(field) => field.replace('_', " "),
            _ => self.to_string().replace('_', " "),
        }
    }

    /// Names such as `easy` speak for themselves, and numbers need their setting beside them.
    pub(crate) fn describe(&self, value: &str) -> String {
        match self {
            Key::Setting(Setting::Njobs) => format!("{value} jobs"),
            Key::Setting(Setting::Order) if value.is_empty() => "own order".to_owned(),
            Key::Setting(Setting::Order) => format!("{value} first"),
            Key::Setting(Setting::Resize) => format!("resize {value}"),
            Key::Setting(Setting::Shape) | Key::Case => value.to_owned(),
            _ if value != "all" && value.starts_with(char::is_alphabetic) => value.to_owned(),
            _ => format!("{} {value}", self.label()),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Key::Setting(setting) => setting.fmt(out),
            Key::Tuned(field) => write!(out, "{TUNE_PREFIX}{field}"),
            Key::Case => out.pad(CASE),
        }
    }
}

impl From<Setting> for Key {
    fn from(setting: Setting) -> Key {
        Key::Setting(setting)
    }
}

impl PartialEq<Setting> for Key {
    fn eq(&self, setting: &Setting) -> bool {
        matches!(self, Key::Setting(own) if own == setting)
    }
}

impl From<Key> for String {
    fn from(key: Key) -> String {
        key.to_string()
    }
}

impl TryFrom<String> for Key {
    type Error = String;

    fn try_from(name: String) -> Result<Key, String> {
        Key::find(&name).ok_or_else(|| format!("`{name}` is no setting of this version"))
    }
}
