//! Which nodes a job may use (RFC 31).

use hiersim_base::input::{InputError, Scalar};
use serde::Deserialize;

use super::{hostlist::Hostlist, idset::IdSet};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constraint {
    Property { name: String, present: bool },
    Hosts(Hostlist),
    Ranks(IdSet),
    All(Vec<Constraint>),
    Any(Vec<Constraint>),
    Not(Box<Constraint>),
}

/// What a constraint can ask of a node.
pub(crate) trait Host {
    fn name(&self) -> String;
    fn rank(&self) -> Option<u64>;
    fn has_property(&self, name: &str) -> bool;
}

impl Constraint {
    pub(crate) fn allows(&self, host: &impl Host) -> bool {
        match self {
            Constraint::Property { name, present } => host.has_property(name) == *present,
            Constraint::Hosts(list) => list.contains(&host.name()),
            Constraint::Ranks(set) => host.rank().is_some_and(|rank| set.contains(rank)),
            Constraint::All(parts) => parts.iter().all(|part| part.allows(host)),
            Constraint::Any(parts) => parts.is_empty() || parts.iter().any(|p| p.allows(host)),
            Constraint::Not(inner) => !inner.allows(host),
        }
    }
}

/// A constraint as a file states it. Several keys in one map must all hold.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Stated {
    properties: Option<Vec<Scalar>>,
    hostlist: Option<Vec<Scalar>>,
    ranks: Option<Vec<Scalar>>,
    and: Option<Vec<Stated>>,
    or: Option<Vec<Stated>>,
    not: Option<Vec<Stated>>,
}

impl Stated {
    pub(super) fn check(self) -> Result<Constraint, InputError> {
        let each = |list: Vec<Stated>| {
            list.into_iter()
                .map(Stated::check)
                .collect::<Result<_, _>>()
        };
        let mut parts = Vec::new();
        for Scalar(property) in self.properties.unwrap_or_default() {
            parts.push(Constraint::Property {
                present: !property.starts_with('^'),
                name: property.trim_start_matches('^').to_owned(),
            });
        }
        if let Some(lists) = self.hostlist {
            let lists: Vec<String> = lists.into_iter().map(|Scalar(list)| list).collect();
            parts.push(Constraint::Hosts(lists.join(",").parse()?));
        }
        if let Some(sets) = self.ranks {
            let sets: Vec<_> = sets
                .iter()
                .map(|set| set.0.trim_matches(['[', ']']))
                .collect();
            parts.push(Constraint::Ranks(sets.join(",").parse()?));
        }
        if let Some(list) = self.and {
            parts.push(Constraint::All(each(list)?));
        }
        if let Some(list) = self.or {
            parts.push(Constraint::Any(each(list)?));
        }
        if let Some(list) = self.not {
            parts.push(Constraint::Not(Box::new(Constraint::All(each(list)?))));
        }
        Ok(Constraint::All(parts))
    }
}
