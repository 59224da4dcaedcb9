//! Numbers that must lie in a range.

use std::{fmt, num::IntErrorKind, str::FromStr};

use serde::{Deserialize, Deserializer, de};

use super::{error::InputError, names::Scalar};

pub fn check_positive(what: &str, value: Option<f64>) -> Result<(), InputError> {
    match value {
        Some(value) if !(value.is_finite() && value > 0.0) => Err(InputError::new(
            format!("{what} is {value}"),
            "give a finite number above 0",
        )),
        _ => Ok(()),
    }
}

/// A count of at least 1, or `all`, which is the default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit(pub u32);

impl Limit {
    pub const ALL: Limit = Limit(u32::MAX);
}

impl Default for Limit {
    fn default() -> Limit {
        Limit::ALL
    }
}

impl FromStr for Limit {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Limit, InputError> {
        match text.trim().parse::<u64>() {
            Ok(count @ 1..) => Ok(Limit(count.try_into().unwrap_or(u32::MAX))),
            Err(cause) if *cause.kind() == IntErrorKind::PosOverflow => Err(InputError::new(
                format!("`{text}` is too large"),
                "give a smaller number, or all",
            )),
            _ if text.trim().eq_ignore_ascii_case("all") => Ok(Limit::ALL),
            _ => Err(InputError::new(
                format!("`{text}` is not a limit"),
                "give a whole number of 1 or more, or all",
            )),
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Limit::ALL => out.pad("all"),
            Limit(count) => count.fmt(out),
        }
    }
}

impl<'de> Deserialize<'de> for Limit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Limit, D::Error> {
        let Scalar(text) = Scalar::deserialize(deserializer)?;
        (text.parse()).map_err(|error: InputError| de::Error::custom(error.in_one_line()))
    }
}
