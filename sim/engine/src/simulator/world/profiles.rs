//! What a run's cost profiles say of their own limits.

use std::collections::BTreeSet;

use hiersim_base::input::printable;

use super::clients::uncharged_client;
use crate::{
    cost::{CostProfile, CostRange},
    settings::Simulation,
    simulator::context::Context,
};

impl Simulation {
    /// How far real costs may be from those of its profiles, over all levels.
    pub fn cost_range(&self) -> CostRange {
        let ranges = self.levels.cost.values().iter().map(CostProfile::range);
        ranges.reduce(CostRange::with).unwrap_or_default()
    }
}

/// Those that the profiles have kept from their fit, and any on what they do not charge for.
pub(in crate::simulator) fn cost_warnings(cx: &Context) -> Vec<String> {
    let profiles = cx.tree.0.iter().map(|info| &info.settings.costs);
    let kept = BTreeSet::from_iter(profiles.flat_map(|costs| &costs.calibration.warnings));
    (kept.into_iter())
        .map(|warning| format!("the cost profile is doubtful: {}", printable(warning)))
        .chain(uncharged_client(cx))
        .collect()
}
