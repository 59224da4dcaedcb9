//! What a run's objective came to when it was run again with one thing eased.

use hiersim_base::input::InputError;
use hiersim_engine::cost::CostKind;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub struct Rerun {
    pub(crate) relief: Relief,
    pub(crate) value: f64,
}

/// A change that takes one possible bottleneck away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) enum Relief {
    Free(CostKind),
    /// All other costs are free.
    Only(CostKind),
    AllFree,
    Backfill,
    DeeperQueue,
    Pull,
    Flat,
    NoFailures,
}

const ONLY: &str = "only-";

impl From<Relief> for String {
    fn from(relief: Relief) -> String {
        match relief {
            Relief::Free(kind) => kind.name(),
            Relief::Only(kind) => return format!("{ONLY}{kind}"),
            Relief::AllFree => "all",
            Relief::Backfill => "backfill",
            Relief::DeeperQueue => "depth",
            Relief::Pull => "pull",
            Relief::Flat => "flat",
            Relief::NoFailures => "failures",
        }
        .to_owned()
    }
}

impl TryFrom<String> for Relief {
    type Error = InputError;

    fn try_from(name: String) -> Result<Relief, InputError> {
        if let Some(kind) = name.strip_prefix(ONLY) {
            return kind.parse().map(Relief::Only);
        }
        let others = [
            Relief::AllFree,
            Relief::Backfill,
            Relief::DeeperQueue,
            Relief::Pull,
            Relief::Flat,
            Relief::NoFailures,
        ];
        let other = others
            .into_iter()
            .find(|&relief| String::from(relief) == name);
        other.map_or_else(|| name.parse().map(Relief::Free), Ok)
    }
}
