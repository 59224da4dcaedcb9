//! How far a profile can be trusted.

use serde::Deserialize;

/// Where real costs may lie, as factors on a profile's CPU times.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "[f64; 2]")]
pub struct CostRange {
    /// At most 1.
    pub fastest: f64,
    /// At least 1.
    pub slowest: f64,
    /// Whether it comes from measurements of the site's own Flux.
    pub is_from_site: bool,
}

impl CostRange {
    /// The least and the greatest of measured over predicted time, among the published runs and
    /// rates of other sites and versions of Flux. `hiersim validate` checks that they lie within it.
    pub const ELSEWHERE: CostRange = CostRange {
        fastest: 0.28,
        slowest: 18.0,
        is_from_site: false,
    };

    /// The narrowest that holds both.
    pub(crate) fn with(self, other: CostRange) -> CostRange {
        CostRange {
            fastest: self.fastest.min(other.fastest),
            slowest: self.slowest.max(other.slowest),
            is_from_site: self.is_from_site && other.is_from_site,
        }
    }
}

impl Default for CostRange {
    fn default() -> CostRange {
        CostRange::ELSEWHERE
    }
}

impl TryFrom<[f64; 2]> for CostRange {
    type Error = String;

    fn try_from([fastest, slowest]: [f64; 2]) -> Result<CostRange, String> {
        if (0.001..=1.0).contains(&fastest) && (1.0..=1000.0).contains(&slowest) {
            Ok(CostRange {
                fastest,
                slowest,
                is_from_site: true,
            })
        } else {
            Err(format!(
                "[{fastest}, {slowest}] is not a range of costs; give a factor of 0.001 to 1 and one of 1 to 1000, such as [0.7, 1.4]"
            ))
        }
    }
}

/// What `calibrate` found of its own fit.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Calibration {
    pub(super) range: CostRange,
    /// Every run with the profile repeats them.
    pub(crate) warnings: Vec<String>,
}
