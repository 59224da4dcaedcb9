//! What serde finds wrong with a document, in a user's words.

use std::fmt::Display;

use serde::de::{self, Expected, Unexpected};

use super::{error::InputError, names::suggest};

/// serde tells an error type the facts, such as an unknown key and the known ones. This keeps them.
#[derive(Debug, thiserror::Error)]
#[error("{error}")]
pub(super) struct DeserializeError {
    pub(super) error: InputError,
    /// The byte at which the innermost key or value at fault begins.
    pub(super) offset: Option<usize>,
}

impl DeserializeError {
    fn new(problem: impl Into<String>, remedy: impl Into<String>) -> DeserializeError {
        DeserializeError {
            error: InputError::new(problem, remedy),
            offset: None,
        }
    }

    pub(super) fn at(mut self, offset: usize) -> DeserializeError {
        self.offset.get_or_insert(offset);
        self
    }
}

/// The remedy for a value that is not `expected`, which for a number is the name of a Rust type.
pub(super) fn give(expected: &str) -> String {
    let wanted = match expected {
        "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number of 0 or more",
        "a nonzero u32" | "a nonzero u64" => "a whole number of 1 or more",
        "i32" | "i64" => "a whole number",
        "f32" | "f64" => "a number",
        "a boolean" | "boolean" => "true or false",
        "a sequence" => return "give a list, in square brackets".to_owned(),
        "a map" => return "give a table of keys and values".to_owned(),
        _ if expected.starts_with("struct ") => return give("a map"),
        _ => return format!("give {expected}"),
    };
    format!("give {wanted}, without quotes")
}

impl de::Error for DeserializeError {
    /// Our own types pass their errors as [`InputError::in_one_line`] writes them.
    fn custom<T: Display>(message: T) -> DeserializeError {
        let message = message.to_string();
        let parts = message.split_once("; ");
        let (problem, remedy) = parts.unwrap_or((&message, "correct it at this line"));
        DeserializeError::new(problem, remedy)
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> DeserializeError {
        DeserializeError::new(
            format!("invalid type: {found}"),
            give(&expected.to_string()),
        )
    }

    fn invalid_value(found: Unexpected, expected: &dyn Expected) -> DeserializeError {
        DeserializeError::new(
            format!("invalid value: {found}"),
            give(&expected.to_string()),
        )
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> DeserializeError {
        let remedy = suggest(name, known.iter().copied());
        DeserializeError::new(format!("unknown variant `{name}`"), remedy)
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> DeserializeError {
        let remedy = suggest(name, known.iter().copied());
        DeserializeError::new(format!("unknown field `{name}`"), remedy)
    }

    fn missing_field(name: &'static str) -> DeserializeError {
        DeserializeError::new(format!("missing field `{name}`"), "add it")
    }
}
