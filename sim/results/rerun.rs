//! What a run's objective came to when it was run again with one thing eased.

use serde::{Deserialize, Serialize};

use crate::{cost::CostKind, input::InputError};

#[derive(Clone, Copy, Deserialize, Serialize)]
pub(crate) struct Rerun {
    pub(crate) relief: Relief,
    pub(crate) value: f64,
}

/// A change that takes one possible bottleneck away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) enum Relief {
    Free(CostKind),
    AllFree,
    Backfill,
    Pull,
    Flat,
}

impl From<Relief> for String {
    fn from(relief: Relief) -> String {
        match relief {
            Relief::Free(kind) => kind.name(),
            Relief::AllFree => "all",
            Relief::Backfill => "backfill",
            Relief::Pull => "pull",
            Relief::Flat => "flat",
        }
        .to_owned()
    }
}

impl TryFrom<String> for Relief {
    type Error = InputError;

    fn try_from(name: String) -> Result<Relief, InputError> {
        let others = [
            Relief::AllFree,
            Relief::Backfill,
            Relief::Pull,
            Relief::Flat,
        ];
        let other = others
            .into_iter()
            .find(|&relief| String::from(relief) == name);
        other.map_or_else(|| name.parse().map(Relief::Free), Ok)
    }
}
