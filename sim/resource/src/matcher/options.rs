//! The settings of a matcher, as `resource-query` spells them.

use std::{fmt, str::FromStr};

use hiersim_base::input::{InputError, choose, named_enum};

use super::MatchPolicy;
use crate::machine::CONTAINMENT;

/// How a matcher chooses. The defaults are Fluxion's.
#[derive(Clone, Debug, Default)]
pub struct MatchOptions {
    pub(crate) policy: MatchPolicy,
    #[doc(hidden)]
    pub subsystems: Subsystems,
    #[doc(hidden)]
    pub traversal: Traversal,
    #[doc(hidden)]
    pub filters: PruneFilters,
}

impl MatchOptions {
    /// Which resources are preferred.
    pub fn policy(self, policy: MatchPolicy) -> MatchOptions {
        MatchOptions { policy, ..self }
    }

    /// How the graph is searched. It never changes what is selected.
    pub fn traversal(self, traversal: Traversal) -> MatchOptions {
        MatchOptions { traversal, ..self }
    }

    /// One of Fluxion's 13 matchers, such as `CA` or `C+PA`.
    pub fn subsystems(self, name: &str) -> Result<MatchOptions, InputError> {
        let subsystems = name.parse()?;
        Ok(MatchOptions { subsystems, ..self })
    }

    /// Filters such as `ALL:core,rack:node`, or `none`.
    pub fn prune_filters(self, filters: &str) -> Result<MatchOptions, InputError> {
        let filters = filters.parse()?;
        Ok(MatchOptions { filters, ..self })
    }
}

/// How the graph is searched. Both ways select the same resources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Traversal {
    /// Stops early wherever that is exact.
    #[default]
    Fast,
    /// The plain scoring walk, with pruning filters.
    Exhaustive,
}
named_enum!(Traversal, "traversal", { Fast => "fast", Exhaustive => "exhaustive" });

/// The subsystem that is walked down, and those that are walked up from each node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subsystems {
    name: &'static str,
    pub(crate) dominant: &'static str,
    pub(crate) auxiliary: &'static [&'static str],
}

const MATCHERS: [(&str, &str, &[&str]); 13] = [
    ("CA", CONTAINMENT, &[]),
    ("IBA", "ibnet", &[]),
    ("IBBA", "ibnetbw", &[]),
    ("PFS1BA", "pfs1bw", &[]),
    ("PA", "power", &[]),
    ("VA", "virtual1", &[]),
    ("C+IBA", CONTAINMENT, &["ibnet"]),
    ("C+PFS1BA", CONTAINMENT, &["pfs1bw"]),
    ("C+PA", CONTAINMENT, &["power"]),
    ("IB+IBBA", "ibnet", &["ibnetbw"]),
    ("C+P+IBA", CONTAINMENT, &["power", "ibnet"]),
    ("V+PFS1BA", "virtual1", &["pfs1bw"]),
    ("ALL", CONTAINMENT, &["ibnet", "ibnetbw", "pfs1bw", "power"]),
];

impl Subsystems {
    fn numbered(index: usize) -> Subsystems {
        let (name, dominant, auxiliary) = MATCHERS[index];
        Subsystems {
            name,
            dominant,
            auxiliary,
        }
    }
}

impl Default for Subsystems {
    fn default() -> Subsystems {
        Subsystems::numbered(0)
    }
}

impl FromStr for Subsystems {
    type Err = InputError;

    fn from_str(name: &str) -> Result<Subsystems, InputError> {
        let all = (0..MATCHERS.len()).map(Subsystems::numbered);
        choose(
            "matcher",
            name,
            &all.map(|s| (s.name, s)).collect::<Vec<_>>(),
        )
    }
}

impl fmt::Display for Subsystems {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.name)
    }
}

/// Which types are totalled beneath which, so that a walk can skip a subtree that has too few.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PruneFilters(pub(super) Vec<Filter>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Filter {
    /// `None` is `ALL`.
    pub(super) at: Option<String>,
    pub(super) totalled: String,
}

impl Default for PruneFilters {
    fn default() -> PruneFilters {
        let everywhere = |totalled: &str| Filter {
            at: None,
            totalled: totalled.to_owned(),
        };
        PruneFilters(vec![everywhere("core"), everywhere("node")])
    }
}

impl FromStr for PruneFilters {
    type Err = InputError;

    fn from_str(text: &str) -> Result<PruneFilters, InputError> {
        let filter = |pair: &str| match pair.split_once(':').map(|(a, b)| (a.trim(), b.trim())) {
            Some((at, totalled)) if !at.is_empty() && !totalled.is_empty() => Ok(Filter {
                at: (at != "ALL").then(|| at.to_owned()),
                totalled: totalled.to_owned(),
            }),
            _ => Err(InputError::new(
                format!("prune filter `{pair}` is not HIGH:LOW"),
                "write filters as in ALL:core,rack:node, or write none",
            )),
        };
        match text.trim() {
            "" => Ok(PruneFilters::default()),
            "none" => Ok(PruneFilters(Vec::new())),
            list => list
                .split(',')
                .map(filter)
                .collect::<Result<_, _>>()
                .map(PruneFilters),
        }
    }
}

impl fmt::Display for PruneFilters {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let pair = |f: &Filter| format!("{}:{}", f.at.as_deref().unwrap_or("ALL"), f.totalled);
        if self.0.is_empty() {
            out.pad("none")
        } else {
            out.pad(&self.0.iter().map(pair).collect::<Vec<_>>().join(","))
        }
    }
}
