//! When synthetic jobs are submitted.

use hiersim_base::{
    input::{InputError, check_positive, named_enum},
    random::{Distribution, Weights, random_stream},
    time::{Delay, Time},
};
use serde::Deserialize;

use super::{lublin, sampler::Variable};

const SECONDS_PER_DAY: f64 = 86_400.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Process {
    AtOnce,
    Poisson,
    Bursts,
    Daily,
    Lublin,
}
named_enum!(Process, "arrival process", {
    AtOnce => "at-once",
    Poisson => "poisson",
    Bursts => "bursts",
    Daily => "daily",
    Lublin => "lublin",
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Stated {
    process: String,
    gap: Option<Distribution>,
    load: Option<f64>,
    burst: Option<Distribution>,
    cycle: Option<Vec<f64>>,
}

impl Stated {
    pub(super) fn check(&self) -> Result<Arrivals, InputError> {
        let process = self.process.parse()?;
        check_positive("`load`", self.load)?;
        let has_own_pace = process == Process::Lublin;
        let keys = [
            ("`gap`", has_own_pace && self.gap.is_some(), false),
            (
                "`gap` or `load`",
                has_own_pace || self.gap.is_some() || self.load.is_some(),
                process != Process::AtOnce,
            ),
            ("`burst`", self.burst.is_some(), process == Process::Bursts),
            ("`cycle`", self.cycle.is_some(), process == Process::Daily),
        ];
        for (key, is_given, is_needed) in keys {
            let (fault, remedy) = match (is_given, is_needed) {
                (true, false) => ("takes no", "remove it, or choose another `process`"),
                (false, true) => ("needs", "add it to [arrivals]"),
                _ => continue,
            };
            return Err(InputError::new(
                format!("the {process} process {fault} {key}"),
                remedy,
            ));
        }
        if has_own_pace {
            return Ok(Arrivals {
                gap: Some(lublin::gap()),
                burst: None,
                cycle: Some(Weights::new(lublin::cycle())?),
                load: self.load,
            });
        }
        // With a target load, only the form of the gaps matters.
        let gap = self.gap.clone().unwrap_or(Distribution::constant(1.0));
        let gap = match (process, gap.as_constant()) {
            (Process::AtOnce, _) => None,
            (Process::Poisson | Process::Daily, Some(mean)) => {
                Some(Distribution::exponential(mean))
            }
            (Process::Poisson, None) => {
                return Err(InputError::new(
                    "the gaps of a poisson process are exponential, so `gap` is just their mean",
                    "give a time, or use `process = \"bursts\"` with `burst = 1`",
                ));
            }
            _ => Some(gap),
        };
        Ok(Arrivals {
            gap,
            burst: self.burst.clone(),
            cycle: self.cycle.clone().map(Weights::new).transpose()?,
            load: self.load,
        })
    }
}

/// Every process is this one with parts left out. The default is all at once.
#[derive(Clone, Debug, Default)]
pub(super) struct Arrivals {
    /// Seconds from one burst to the next.
    gap: Option<Distribution>,
    /// Jobs in a burst, if not one.
    burst: Option<Distribution>,
    /// The relative rates in equal parts of a day.
    cycle: Option<Weights>,
    pub(super) load: Option<f64>,
}

impl Arrivals {
    pub(super) fn is_at_once(&self) -> bool {
        self.gap.is_none()
    }

    /// Jobs that come all at once have no gaps to scale, so a load makes them a Poisson process.
    pub(super) fn with_load(&self, load: f64) -> Arrivals {
        Arrivals {
            gap: self.gap.clone().or(Some(Distribution::exponential(1.0))),
            load: Some(load),
            ..self.clone()
        }
    }

    pub(super) fn clock(&self, seed: u64) -> Clock {
        let variable = |purpose, law: &Option<_>| {
            law.as_ref()
                .map(|law| Variable::new(law, random_stream(seed, purpose, 0)))
        };
        Clock {
            gap: variable("gap", &self.gap),
            burst: variable("burst", &self.burst),
            cycle: self.cycle.clone(),
            stretch: 1.0,
            steady_seconds: None,
            left_in_burst: 0,
            now: Time::ZERO,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Clock {
    gap: Option<Variable>,
    burst: Option<Variable>,
    pub(super) cycle: Option<Weights>,
    /// Multiplies gaps before the cycle bends them, so that a day stays a day at any load.
    pub(super) stretch: f64,
    /// The sum of the gaps so far, from the first burst on.
    steady_seconds: Option<f64>,
    left_in_burst: u64,
    now: Time,
}

impl Clock {
    #[inline]
    pub(super) fn next_submit(&mut self) -> Time {
        let Some(gap) = &mut self.gap else {
            return Time::ZERO;
        };
        if self.left_in_burst == 0 {
            let steady = self.steady_seconds.map_or(0.0, |sum| sum + gap.number());
            self.steady_seconds = Some(steady);
            let steady = (steady * self.stretch).min(Delay::LONGEST.as_secs_f64());
            let seconds = self
                .cycle
                .as_ref()
                .map_or(steady, |cycle| bend(steady, cycle));
            // Rounding must not put a job before its predecessor.
            self.now = self
                .now
                .max(Time::ZERO + Delay::clamped_from_secs_f64(seconds));
            self.left_in_burst = self.burst.as_mut().map_or(1, Variable::count).max(1);
        }
        self.left_in_burst -= 1;
        self.now
    }
}

/// The time at which a cycle has brought as many jobs as a steady rate brings in `steady` seconds.
fn bend(steady: f64, cycle: &Weights) -> f64 {
    let days = steady / SECONDS_PER_DAY;
    let part = cycle.index_at(days.fract());
    let within = (days.fract() - cycle.share_before(part)) / cycle.share(part);
    (days.trunc() + (part as f64 + within) / cycle.count() as f64) * SECONDS_PER_DAY
}
