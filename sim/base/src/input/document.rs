//! Reads TOML and YAML documents.

use serde::de::{DeserializeOwned, Error as _};
use serde_saphyr::{
    Error as YamlError, ExternalMessageSource, budget::BudgetBreach, granit_parser::ErrorKind,
};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::{
    deserialize_error::{DeserializeError, give},
    error::InputError,
    names::suggest,
    source::Source,
    toml_values::TomlValue,
};

impl Source {
    /// Reads a TOML document, and returns its text too, for turning spans into lines.
    pub fn toml<T: DeserializeOwned>(&self) -> Result<(T, String), InputError> {
        self.check_rereadable()?;
        let text = self.text()?;
        let document = check_not_empty(&text).and_then(|()| parse_toml(&text));
        Ok((document.map_err(|error| error.in_file(&self.name()))?, text))
    }
}

pub fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T, InputError> {
    let line = |offset: Option<usize>| offset.map_or(0, |offset| Source::line_at(text, offset));
    let table = DeTable::parse(text).map_err(|error| {
        // The parser's errors have a span and a message, but no kind.
        let cause = match error.message() {
            message if message.contains("recurs") => too_deep("TOML", 80),
            message => InputError::new(
                format!("bad TOML: {message}"),
                "correct the TOML at this line",
            ),
        };
        at_line(cause, text, line(error.span().map(|span| span.start)))
    })?;
    if let Some(version) = table.get_ref().get("format_version") {
        let version = version.get_ref().as_integer();
        check_format_version(version.and_then(|number| number.as_str().parse().ok()))?;
    }
    let root = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
    T::deserialize(TomlValue(root)).map_err(|found| found.error.at_line(line(found.offset)))
}

/// Reads YAML or JSON. `what` names the kind of file in the error.
pub fn parse_yaml<T: DeserializeOwned>(text: &str, what: &str) -> Result<T, InputError> {
    check_not_empty(text)?;
    serde_saphyr::from_str(text).map_err(|error| {
        let line = error.location().map_or(1, |location| location.line());
        at_line(yaml_error(&error, what), text, line)
    })
}

fn yaml_error(error: &YamlError, what: &str) -> InputError {
    let bad =
        |problem: &str, remedy: &str| InputError::new(format!("bad {what}: {problem}"), remedy);
    let over = |limit: &str| {
        InputError::new(
            format!("the YAML {limit}"),
            "use fewer aliases, or split the file",
        )
    };
    match error.without_snippet() {
        YamlError::AliasError { error, .. } => yaml_error(error, what),
        YamlError::Budget { breach, .. } => match breach {
            BudgetBreach::Depth { .. } => too_deep("YAML", 64),
            BudgetBreach::Nodes { .. } => over("expands past the limit of 250,000 values"),
            BudgetBreach::ScalarBytes { .. } => over("expands past the limit of 64 MiB"),
            _ => over("is over a limit on anchors and aliases"),
        },
        YamlError::ExternalMessage { source, .. }
            if matches!(&**source, ExternalMessageSource::Parser(cause)
                if matches!(cause.kind(), ErrorKind::RecursionLimitExceeded)) =>
        {
            too_deep("YAML", 64)
        }
        YamlError::SerdeUnknownField {
            field, expected, ..
        } => InputError::new(
            format!("unknown field `{field}`"),
            suggest(field, expected.iter().copied()),
        ),
        YamlError::SerdeUnknownVariant {
            variant, expected, ..
        } => {
            let remedy = suggest(variant, expected.iter().copied());
            InputError::new(format!("unknown variant `{variant}`"), remedy)
        }
        YamlError::SerdeMissingField { field, .. } => DeserializeError::missing_field(field).error,
        YamlError::SerdeInvalidType {
            unexpected,
            expected,
            ..
        }
        | YamlError::SerdeInvalidValue {
            unexpected,
            expected,
            ..
        } => bad(&format!("invalid value: {unexpected}"), &give(expected)),
        YamlError::InvalidScalar { ty, .. } => bad("the value is of the wrong kind", &give(ty)),
        YamlError::NullIntoString { .. } => {
            bad("a key has no value", "give it one, or remove the key")
        }
        YamlError::Message { msg, .. } => DeserializeError::custom(msg).error,
        other => bad(
            &other.to_string(),
            &format!("correct the {what} at this line"),
        ),
    }
}

pub(super) fn too_deep(format: &str, levels: usize) -> InputError {
    InputError::new(
        format!("the {format} is nested past the limit of {levels} levels"),
        "nest fewer lists and tables",
    )
}

/// Text copied from a web page has no-break spaces, which the reader of an error cannot see.
fn at_line(error: InputError, text: &str, line: u64) -> InputError {
    let at_fault = text.lines().nth((line as usize).saturating_sub(1));
    if at_fault.is_some_and(|at_fault| at_fault.contains('\u{a0}')) {
        InputError::new(
            error.problem(),
            "the line has a no-break space: type a plain one",
        )
    } else {
        error
    }
    .at_line(line)
}

/// Every stored format is at version 1, which is also what a file without a version means.
pub fn check_format_version(version: Option<i64>) -> Result<(), InputError> {
    match version {
        Some(1) => Ok(()),
        Some(newer @ 2..) => Err(InputError::new(
            format!("format_version {newer} is newer than this hiersim, which reads version 1"),
            "upgrade hiersim",
        )),
        _ => Err(InputError::new(
            "format_version is not a version number",
            "write `format_version = 1`",
        )),
    }
}

/// An empty file would pass for one that takes every default.
fn check_not_empty(text: &str) -> Result<(), InputError> {
    if text.trim().is_empty() {
        Err(InputError::new("the file is empty", "check that it was saved").at_line(1))
    } else {
        Ok(())
    }
}
