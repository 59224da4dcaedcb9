//! The cost presets of earlier releases, which stored files may still name.
//!
//! All other migration is in the crate above. This part is here because a hierarchy file names its
//! profiles, and is read in this crate.

use hiersim_base::input::{InputError, Preset, Source};

use crate::cost::CostProfile;

/// Their text must not change, as its hash is in the fingerprints of saved sweeps.
const RETIRED_COSTS: [Preset; 2] = [
    ("flux-v1", include_str!("../costs/retired/flux-v1.toml")),
    (
        "flux-mock-v1",
        include_str!("../costs/retired/flux-mock-v1.toml"),
    ),
];

fn retired_cost(name: &str) -> Option<Preset> {
    RETIRED_COSTS.into_iter().find(|&(known, _)| known == name)
}

pub(crate) fn is_retired_cost(source: &Source) -> bool {
    matches!(source, Source::Preset(preset) if RETIRED_COSTS.contains(preset))
}

/// As [`CostProfile::load`], for a name that a study, a baseline or a hierarchy file may have given.
pub(crate) fn stored_cost(name: &str) -> Result<CostProfile, InputError> {
    match retired_cost(name) {
        Some(preset) => CostProfile::read(Source::Preset(preset)),
        None => CostProfile::load(name),
    }
}

/// For a cost that is typed now. `costs` may list several, and one for each level.
pub fn refuse_retired_costs(costs: &str) -> Result<(), InputError> {
    let mut names = costs.split([',', ':']).map(str::trim);
    names.find_map(retired_cost).map_or(Ok(()), |(name, _)| {
        let current = name.trim_end_matches("-v1");
        Err(InputError::new(
            format!("`{name}` is no longer a cost preset"),
            format!(
                "use `{current}`, which is fitted to more runs. For the same costs as before, give \
                 the file topologies/costs/retired/{name}.toml of hiersim's source"
            ),
        ))
    })
}
