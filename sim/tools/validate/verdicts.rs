//! The errors that hiersim promises to stay within.

use super::{Point, Set, Validation, grouped};
use crate::fit::median;

const WORST_ERROR: f64 = 0.30;
const PEAK_ERROR: f64 = 0.25;
/// Before and after its peak, a curve that rises and falls is under this part of it.
const SHOULDER: f64 = 0.9;

pub(crate) struct Verdict {
    pub(crate) what: String,
    pub(crate) figure: f64,
    /// `None` for a figure that is only reported.
    pub(crate) bound: Option<f64>,
}

impl Verdict {
    pub(crate) fn holds(&self) -> bool {
        self.bound.is_none_or(|bound| self.figure.abs() <= bound)
    }
}

impl Validation {
    pub(crate) fn verdicts(&self) -> Vec<Verdict> {
        let trees = self.of(Set::Herbein).filter(|point| !point.is_fitted);
        let unfitted = self.of(Set::Ahn).filter(|point| !point.is_fitted);
        let mut verdicts = Vec::new();
        verdicts.extend(errors(
            "today's Flux, each left out",
            self.of(Set::Hierarchy),
            Some(0.10),
        ));
        verdicts.extend(errors(
            "Herbein et al., all",
            self.of(Set::Herbein),
            Some(0.07),
        ));
        verdicts.extend(errors("Herbein et al., not fitted", trees, None));
        verdicts.extend(errors("Ahn et al., not fitted", unfitted, None));
        for (shape, curve) in grouped(self.of(Set::Ahn), |point| &point.shape) {
            let peak =
                |of: fn(&Point) -> f64| curve.iter().map(|point| of(point)).fold(0.0, f64::max);
            let (simulated, measured) =
                (peak(|point| point.simulated), peak(|point| point.measured));
            let ends = curve[0].simulated.max(curve[curve.len() - 1].simulated);
            verdicts.push(Verdict {
                what: format!(
                    "Ahn et al., {shape}: peak of {simulated:.1} against {measured:.1} jobs/s"
                ),
                figure: simulated / measured - 1.0,
                bound: Some(PEAK_ERROR),
            });
            verdicts.push(Verdict {
                what: format!("Ahn et al., {shape}: higher end of the curve, as part of its peak"),
                figure: ends / simulated,
                bound: Some(SHOULDER),
            });
        }
        verdicts
    }
}

fn errors<'a>(
    name: &str,
    points: impl Iterator<Item = &'a Point>,
    bound: Option<f64>,
) -> Vec<Verdict> {
    let mut errors: Vec<f64> = points.map(|point| point.error().abs()).collect();
    let Some(worst) = errors.iter().copied().reduce(f64::max) else {
        return Vec::new();
    };
    vec![
        Verdict {
            what: format!("{name}: median error of {} points", errors.len()),
            figure: median(&mut errors),
            bound,
        },
        Verdict {
            what: format!("{name}: worst error"),
            figure: worst,
            bound: bound.and(Some(WORST_ERROR)),
        },
    ]
}
