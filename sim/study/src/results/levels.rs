//! `levels.csv`: what the decisions of each run were charged, by level of the tree and by outcome.

use std::io::Write;

use hiersim_engine::simulator::{ChargeCurves, DecisionOutcome, Field, LevelCharges};
use serde::{Deserialize, Serialize};

use super::{RunResult, table::rounded};

pub(crate) const LEVELS: &str = "levels.csv";

macro_rules! level_decisions {
    (|$charges:ident| $(#[doc = $doc:literal] $field:ident: $type:ty = $value:expr,)+) => {
        /// The decisions of one level of a run's tree that had one outcome: a row of `levels.csv`.
        ///
        /// Times are what the simulated clock was charged, in seconds.
        #[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
        #[non_exhaustive]
        pub struct LevelDecisions {
            /// The root is level 0.
            pub level: u32,
            /// What came of them.
            pub outcome: DecisionOutcome,
            $(#[doc = $doc] pub $field: $type,)+
        }

        impl LevelDecisions {
            const COLUMNS: &[&str] = &["run", "level", "outcome", $(stringify!($field)),+];

            /// Each column that follows `outcome`, with its doc comment, for the manual.
            #[doc(hidden)]
            pub const MEANINGS: &[(&str, &str)] = &[$((stringify!($field), $doc)),+];

            pub(super) fn of($charges: &LevelCharges) -> LevelDecisions {
                LevelDecisions {
                    level: $charges.level,
                    outcome: $charges.outcome,
                    $($field: $value,)+
                }
            }

            fn cells(&self, run: usize) -> Vec<String> {
                let (run, level) = (run.to_string(), self.level.to_string());
                vec![run, level, self.outcome.to_string(), $(self.$field.value().to_string()),+]
            }
        }
    };
}

level_decisions! { |charges|
    /// All the instances that the level has.
    instances: u64 = charges.instances.into(),
    /// The decisions of this level that had this outcome.
    decisions: u64 = charges.decisions(),
    /// As in `runs.csv`, summed over those decisions.
    vertices_modelled: u64 = charges.vertices_modelled,
    /// The simulated time that they took in all.
    charged_total_s: f64 = rounded(charges.total.as_secs_f64()),
    /// The mean time of one decision.
    charged_mean_s: f64 = rounded(charges.total.as_secs_f64() / charges.decisions() as f64),
    /// The 5th percentile of their times. Each percentile has three digits.
    charged_p05_s: f64 = rounded(charges.quantile_s(0.05)),
    /// The lower quartile.
    charged_p25_s: f64 = rounded(charges.quantile_s(0.25)),
    /// The median.
    charged_p50_s: f64 = rounded(charges.quantile_s(0.5)),
    /// The upper quartile.
    charged_p75_s: f64 = rounded(charges.quantile_s(0.75)),
    /// The 95th percentile.
    charged_p95_s: f64 = rounded(charges.quantile_s(0.95)),
    /// The 99th percentile.
    charged_p99_s: f64 = rounded(charges.quantile_s(0.99)),
    /// The longest.
    charged_max_s: f64 = rounded(charges.longest.as_secs_f64()),
}

/// The charges of each level over simulated time.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct LevelCurves {
    /// Steps count from the first submission.
    pub step_s: f64,
    /// By level: the other decisions, and the matches that failed. Each step that has any gives its
    /// index, its decisions, and their mean charge in seconds.
    pub levels: Vec<[Vec<(u32, u64, f32)>; 2]>,
}

impl LevelCurves {
    pub(crate) fn of(curves: &ChargeCurves) -> LevelCurves {
        let levels = (curves.by_level.iter())
            .map(|curve| [false, true].map(|failed| curve.steps(failed).collect()));
        LevelCurves {
            step_s: curves.step.as_secs_f64(),
            levels: levels.collect(),
        }
    }
}

/// A run that made no decision has no row, and nor has one that an earlier release saved.
pub(super) fn put_levels(
    mut writer: csv::Writer<impl Write>,
    runs: &[RunResult],
) -> csv::Result<()> {
    writer.write_record(LevelDecisions::COLUMNS)?;
    for run in runs {
        for level in &run.levels {
            writer.write_record(level.cells(run.run))?;
        }
    }
    Ok(writer.flush()?)
}
