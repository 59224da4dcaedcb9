//! What a sweep can vary: a setting, a field of the cost profile, or a study's named case.

use std::fmt;

use hiersim_base::input::InputError;
use serde::{Deserialize, Serialize};

use super::{Role, Setting, Simulation};
use crate::workload::WorkloadOptions;

/// Starts the name of a key that replaces one field of the cost profile.
pub const TUNE_PREFIX: &str = "tune.";
const CASE: &str = "case";

/// What a sweep can vary: a setting, a field of the cost profile, or a study's named case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub enum Key {
    Setting(Setting),
    /// By its dotted name, such as `link.latency`.
    Tuned(String),
    Case,
}

impl Key {
    #[doc(hidden)]
    pub fn find(name: &str) -> Option<Key> {
        match name.strip_prefix(TUNE_PREFIX) {
            Some(field) => Some(Key::Tuned(field.to_owned())),
            None if name == CASE => Some(Key::Case),
            None => Setting::find(name).map(Key::Setting),
        }
    }

    /// Every setting, and those of `others` that are none, in the order in which they apply. Tuned
    /// fields and the case come after the cost. A sweep needs the machine and the case before the
    /// shape, whose values depend on them.
    pub fn in_order<'a>(others: impl IntoIterator<Item = &'a Key>) -> Vec<Key> {
        let settings = Setting::ALL.iter().map(|&setting| Key::from(setting));
        let mut keys: Vec<Key> = settings.collect();
        let others = (others.into_iter()).filter(|key| !matches!(key, Key::Setting(_)));
        let after_cost = Setting::Cost as usize + 1;
        keys.splice(after_cost..after_cost, others.cloned());
        keys
    }

    /// The items of one flag, which commas separate unless it names a file.
    pub fn items_of<'a>(&self, text: &'a str) -> impl Iterator<Item = String> + use<'a> {
        let is_one = *self == Setting::PruneFilters || std::path::Path::new(text).is_file();
        (text.split(move |c| c == ',' && !is_one)).map(|item| item.trim().to_owned())
    }

    /// The values that a list of items gives runs to choose from. For some keys the whole list is one.
    pub fn alternatives(&self, items: Vec<String>) -> Vec<String> {
        match self {
            Key::Setting(Setting::Columns) => vec![items.join(",")],
            Key::Setting(Setting::ObjectiveClasses) => vec![items.join(":")],
            _ => items,
        }
    }

    #[doc(hidden)]
    pub fn role(&self) -> Role {
        match self {
            Key::Setting(setting) => setting.role(),
            Key::Tuned(_) => Setting::Cost.role(),
            Key::Case => Role::Scenario,
        }
    }

    /// As [`Setting::apply`]. A case does nothing itself, but through the settings that it gives.
    #[doc(hidden)]
    pub fn apply(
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
    #[doc(hidden)]
    pub fn label(&self) -> String {
        match self {
            Key::Tuned(field) => field.replace('_', " "),
            _ => self.to_string().replace('_', " "),
        }
    }

    /// Names such as `easy` speak for themselves, and numbers need their setting beside them.
    #[doc(hidden)]
    pub fn describe(&self, value: &str) -> String {
        match self {
            Key::Setting(Setting::Njobs) => format!("{value} jobs"),
            Key::Setting(Setting::Nodes) if value == "1" => "1 node".to_owned(),
            Key::Setting(Setting::Nodes) => format!("{value} nodes"),
            Key::Setting(Setting::Windows) => format!("window {value}"),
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
