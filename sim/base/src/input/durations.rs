//! Lengths of time as people write them in flags and files.

use std::str::FromStr;

use serde::{Deserialize, Deserializer, de};

use super::{error::InputError, names::Scalar};
use crate::time::Delay;

/// Reads `0`, `90` (seconds), `1ms` or `1.5h`.
impl FromStr for Delay {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Delay, InputError> {
        let with_unit = || {
            let nanos = humantime::parse_duration(text.trim()).ok()?.as_nanos();
            Some(Delay::from_nanos(nanos.try_into().ok()?)).filter(|&delay| delay <= Delay::LONGEST)
        };
        Delay::from_decimal(text.trim())
            .or_else(with_unit)
            .ok_or_else(|| {
                InputError::new(
                    format!("`{text}` is not a time between 0 and 100 years"),
                    "give seconds, or a number and a unit: 90, 1ms, 1.5h",
                )
            })
    }
}

impl<'de> Deserialize<'de> for Delay {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Delay, D::Error> {
        let Scalar(text) = Deserialize::deserialize(deserializer)?;
        text.parse()
            .map_err(|error: InputError| de::Error::custom(error.in_one_line()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_read_with_or_without_a_unit() {
        for (text, nanos) in [
            ("0", 0),
            ("90", 90_000_000_000),
            ("1ms", 1_000_000),
            ("1.5h", 5_400_000_000_000),
            ("1e-3", 1_000_000),
            ("29363626.123456789", 29_363_626_123_456_789),
        ] {
            assert_eq!(
                text.parse::<Delay>().unwrap(),
                Delay::from_nanos(nanos),
                "{text}"
            );
        }
    }

    #[test]
    fn impossible_times_are_refused() {
        for text in ["", "-1", "nan", "inf", "soon", "1e30", "200years", "."] {
            assert!(text.parse::<Delay>().is_err(), "{text}");
        }
    }
}
