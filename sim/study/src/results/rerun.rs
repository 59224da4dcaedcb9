//! What a run's objective came to when it was run again with one thing eased.

use hiersim_base::input::InputError;
use hiersim_engine::cost::CostKind;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub struct Rerun {
    #[serde(rename = "relief")]
    pub(crate) what_if: WhatIf,
    pub(crate) value: f64,
}

/// A change that takes one possible bottleneck away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) enum WhatIf {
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

impl From<WhatIf> for String {
    fn from(what_if: WhatIf) -> String {
        match what_if {
            WhatIf::Free(kind) => kind.name(),
            WhatIf::Only(kind) => return format!("{ONLY}{kind}"),
            WhatIf::AllFree => "all",
            WhatIf::Backfill => "backfill",
            WhatIf::DeeperQueue => "depth",
            WhatIf::Pull => "pull",
            WhatIf::Flat => "flat",
            WhatIf::NoFailures => "failures",
        }
        .to_owned()
    }
}

impl TryFrom<String> for WhatIf {
    type Error = InputError;

    fn try_from(name: String) -> Result<WhatIf, InputError> {
        if let Some(kind) = name.strip_prefix(ONLY) {
            return kind.parse().map(WhatIf::Only);
        }
        let others = [
            WhatIf::AllFree,
            WhatIf::Backfill,
            WhatIf::DeeperQueue,
            WhatIf::Pull,
            WhatIf::Flat,
            WhatIf::NoFailures,
        ];
        let other = others
            .into_iter()
            .find(|&what_if| String::from(what_if) == name);
        other.map_or_else(|| name.parse().map(WhatIf::Free), Ok)
    }
}
