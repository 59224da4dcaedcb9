//! The numbers that a profile states: times, fixed or drawn, and factors.

use hiersim_base::{random::Distribution, time::Delay};
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Deserializer, de};

pub(super) fn scale<const N: usize>(times: [&mut Delay; N], factor: f64) {
    times
        .into_iter()
        .for_each(|time| *time = time.scaled(factor));
}

/// A time that may be drawn afresh for each use.
#[derive(Clone, Debug)]
pub(crate) enum Cost {
    Fixed(Delay),
    /// With a factor on each draw.
    Drawn(Distribution, f64),
}

impl Cost {
    #[inline(always)]
    pub(crate) fn draw(&self, random: &mut Pcg64Mcg) -> Delay {
        match self {
            Cost::Fixed(delay) => *delay,
            Cost::Drawn(distribution, factor) => {
                Delay::clamped_from_secs_f64(factor * distribution.sample(random))
            }
        }
    }

    pub(super) fn scale(&mut self, by: f64) {
        match self {
            Cost::Fixed(delay) => *delay = delay.scaled(by),
            Cost::Drawn(_, factor) => *factor *= by,
        }
    }
}

impl Default for Cost {
    fn default() -> Cost {
        Cost::Fixed(Delay::ZERO)
    }
}

impl<'de> Deserialize<'de> for Cost {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Cost, D::Error> {
        let distribution = Distribution::deserialize(deserializer)?;
        let Some(seconds) = distribution.as_constant() else {
            return Ok(Cost::Drawn(distribution, 1.0));
        };
        let refusal = || de::Error::custom(format!("{seconds} is not a time; give 0 to 100 years"));
        Delay::checked_from_secs_f64(seconds)
            .map(Cost::Fixed)
            .ok_or_else(refusal)
    }
}

/// A number that is finite and not negative.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "f64")]
pub(crate) struct Factor(pub(crate) f64);

impl TryFrom<f64> for Factor {
    type Error = String;

    fn try_from(number: f64) -> Result<Factor, String> {
        if number.is_finite() && number >= 0.0 {
            Ok(Factor(number))
        } else {
            Err(format!(
                "{number} is out of range; give a finite number of 0 or more"
            ))
        }
    }
}
