//! The errors that hiersim promises to stay within.

use hiersim_engine::cost::CostRange;
use hiersim_study::fit::median;

use super::{
    Validation,
    points::{DataSet, Point, grouped},
};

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
        // The papers' bounds are just over what their profiles give, to catch a change for the worse.
        let mut verdicts = [
            errors(
                "mechanisms, each left out",
                self.of(DataSet::Mechanisms),
                [Some(0.10), Some(0.30)],
            ),
            errors(
                "hierarchy, each left out of the fit of one scale",
                self.of(DataSet::Hierarchy),
                [Some(0.10), Some(0.30)],
            ),
            errors(
                "clusters, launch latency",
                self.launch_latencies(),
                [Some(0.25), None],
            ),
            errors(
                "clusters, every figure",
                self.of(DataSet::Clusters),
                [None, None],
            ),
            errors(
                "overlay, not fitted",
                self.of(DataSet::Overlay),
                [None, Some(0.30)],
            ),
            errors(
                "flux-docs 195, nested runs from the flat ones",
                self.of(DataSet::FluxDocs),
                [None, Some(0.25)],
            ),
            errors(
                "Herbein et al., not fitted",
                self.of(DataSet::Herbein),
                [Some(0.065), Some(0.27)],
            ),
            errors(
                "Ahn et al., not fitted",
                self.of(DataSet::Ahn),
                [Some(0.19), Some(2.01)],
            ),
        ]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>();
        for (shape, curve) in grouped(self.of(DataSet::Ahn), |point| &point.shape) {
            let highest = curve
                .iter()
                .max_by(|a, b| a.measured.total_cmp(&b.measured));
            if highest.is_some_and(|point| point.is_fitted) {
                continue;
            }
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
        verdicts.extend(self.reach_of_range());
        verdicts
    }

    /// The range of costs that advice allows for must hold every run and rate from elsewhere.
    fn reach_of_range(&self) -> [Verdict; 2] {
        let CostRange {
            fastest, slowest, ..
        } = CostRange::ELSEWHERE;
        let all = || self.runs_elsewhere().map(Point::slowness);
        let (least, most) = (all().fold(1.0, f64::min), all().fold(1.0, f64::max));
        let verdict = |which: &str, times: f64, end: f64, figure: f64| Verdict {
            what: format!(
                "range of costs: the {which} took {times:.2} times as long, against {end}"
            ),
            figure,
            bound: Some(1.0),
        };
        [
            verdict("fastest", least, fastest, fastest / least),
            verdict("slowest", most, slowest, most / slowest),
        ]
    }
}

/// Over the points that were not fitted.
fn errors<'a>(
    name: &str,
    points: impl Iterator<Item = &'a Point>,
    [median_bound, worst_bound]: [Option<f64>; 2],
) -> Vec<Verdict> {
    let errors: Vec<f64> = points
        .filter(|point| !point.is_fitted)
        .map(|point| point.error().abs())
        .collect();
    let Some(worst) = errors.iter().copied().reduce(f64::max) else {
        return Vec::new();
    };
    vec![
        Verdict {
            what: format!("{name}: median error of {} points", errors.len()),
            figure: median(&errors),
            bound: median_bound,
        },
        Verdict {
            what: format!("{name}: worst error"),
            figure: worst,
            bound: worst_bound,
        },
    ]
}
