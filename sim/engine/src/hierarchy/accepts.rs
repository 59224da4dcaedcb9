//! Which jobs a child takes, by their labels.

use hiersim_base::{input::Scalar, labels::Labels};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Deserializer, Serialize, de};

/// For each label that it states, the names of which a job must have one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Accepts {
    #[serde(
        default,
        deserialize_with = "names",
        skip_serializing_if = "Vec::is_empty"
    )]
    class: Vec<String>,
    #[serde(
        default,
        deserialize_with = "names",
        skip_serializing_if = "Vec::is_empty"
    )]
    user: Vec<String>,
    #[serde(
        default,
        deserialize_with = "names",
        skip_serializing_if = "Vec::is_empty"
    )]
    queue: Vec<String>,
}

type Label = fn(Labels) -> Option<&'static str>;

impl Accepts {
    pub(super) fn classes(class: Vec<String>) -> Accepts {
        Accepts {
            class,
            ..Accepts::default()
        }
    }

    /// Whether it states no label. Such a child takes the jobs that no sibling asks for.
    pub(crate) fn is_empty(&self) -> bool {
        self.names().iter().all(|names| names.is_empty())
    }

    fn rules(&self) -> [(&'static str, &[String], Label); 3] {
        [
            ("class", &self.class, Labels::class),
            ("user", &self.user, Labels::user),
            ("queue", &self.queue, Labels::queue),
        ]
    }

    /// The names that it states for the class, the user and the queue.
    pub(crate) fn names(&self) -> [&[String]; 3] {
        self.rules().map(|(_, names, _)| names)
    }

    /// A job's own, in the same order.
    pub(crate) fn names_of(labels: Labels) -> [Option<&'static str>; 3] {
        [labels.class(), labels.user(), labels.queue()]
    }

    /// Whether it states some label, and the job meets every one that it states.
    pub(crate) fn asks_for(&self, labels: Labels) -> bool {
        let is_met = |(_, names, label): (_, &[String], Label)| {
            names.is_empty() || names.iter().any(|name| label(labels) == Some(name))
        };
        !self.is_empty() && self.rules().into_iter().all(is_met)
    }

    /// Each label and name that it states and that is not `known`, which is by label.
    pub(super) fn unmet<'a>(
        &'a self,
        known: &'a [FxHashSet<&str>; 3],
    ) -> impl Iterator<Item = (&'static str, &'a str)> {
        let rules = self.rules().into_iter().zip(known);
        rules.flat_map(|((key, names, _), known)| {
            let unmet = names.iter().filter(|name| !known.contains(name.as_str()));
            unmet.map(move |name| (key, name.as_str()))
        })
    }
}

/// A list, or one name. SWF's users and queues are numbers.
fn names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(
        untagged,
        expecting = "`accepts` has a value that is no name; give a list of names"
    )]
    enum Names {
        One(Scalar),
        Several(Vec<Scalar>),
    }
    match Names::deserialize(deserializer)? {
        Names::One(Scalar(name)) => Ok(vec![name]),
        Names::Several(names) if names.is_empty() => Err(de::Error::custom(
            "`accepts` has an empty list, which no job could meet; name one, or remove the key",
        )),
        Names::Several(names) => Ok(names.into_iter().map(|Scalar(name)| name).collect()),
    }
}
