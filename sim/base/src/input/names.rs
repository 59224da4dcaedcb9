//! Choosing among named things, with a suggestion when a name is misspelt.

use std::fmt;

use serde::{Deserialize, Deserializer, de};

use super::error::InputError;

/// More names than this would bury the suggestion.
const MOST_NAMES_LISTED: usize = 24;

/// A remedy for an unknown name: the nearest known one, if any is near, and then the list.
pub fn suggest<'a>(unknown: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let mut list = known[..known.len().min(MOST_NAMES_LISTED)].join(", ");
    if known.len() > MOST_NAMES_LISTED {
        list.push_str(", ...");
    }
    let unknown = unknown.to_lowercase();
    let distance = |name: &str| strsim::damerau_levenshtein(&unknown, &name.to_lowercase());
    match known.iter().min_by_key(|name| distance(name)) {
        Some(name) if distance(name) <= name.len().div_ceil(3) => {
            format!("did you mean `{name}`? The choices are: {list}")
        }
        _ => format!("use one of: {list}"),
    }
}

/// Looks `name` up in a table, ignoring letter case. `what` names the kind of thing in the error.
pub fn choose<T: Clone>(what: &str, name: &str, table: &[(&str, T)]) -> Result<T, InputError> {
    table
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(name.trim()))
        .map(|(_, value)| value.clone())
        .ok_or_else(|| {
            InputError::new(
                format!("unknown {what} `{name}`"),
                suggest(name, table.iter().map(|(known, _)| *known)),
            )
        })
}

/// Gives a field-less enum `name`, `Display` and `FromStr` from one list of spellings.
#[macro_export]
macro_rules! named_enum {
    ($type:ident, $what:literal, { $($variant:ident => $name:literal),+ $(,)? }) => {
        impl $type {
            /// As flags and files spell it.
            #[allow(unreachable_pub, reason = "the enum may be private")]
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),+
                }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                out.pad(self.name())
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::input::InputError;

            fn from_str(name: &str) -> Result<Self, Self::Err> {
                $crate::input::choose($what, name, &[$(($name, Self::$variant)),+])
            }
        }
    };
}

/// A string or a number in a structured file, as text, so that `seed = 1` and `seed = "1"` agree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scalar(pub String);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Scalar, D::Error> {
        deserializer.deserialize_any(ScalarVisitor)
    }
}

struct ScalarVisitor;

impl de::Visitor<'_> for ScalarVisitor {
    type Value = Scalar;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a number or a string")
    }

    fn visit_str<E>(self, value: &str) -> Result<Scalar, E> {
        Ok(Scalar(value.to_owned()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Scalar, E> {
        Ok(Scalar(value.to_string()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Scalar, E> {
        Ok(Scalar(value.to_string()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Scalar, E> {
        Ok(Scalar(value.to_string()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_near_miss_is_suggested_and_a_far_one_is_not() {
        assert!(suggest("macth", ["match", "cancel"]).starts_with("did you mean `match`?"));
        assert_eq!(suggest("xyzzy", ["low", "high"]), "use one of: low, high");
    }
}
