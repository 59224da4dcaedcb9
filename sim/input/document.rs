//! Reads TOML, YAML and JSON, and puts their parsers' complaints in a user's words.

use serde::de::DeserializeOwned;

use super::{InputError, Source, suggest};

const FEWER_LEVELS: &str = "nest fewer lists and tables";
const FEWER_ALIASES: &str = "use fewer aliases, or split the file";

/// The parsers' own limits: the format, a phrase of the message, the problem and the remedy.
#[rustfmt::skip]
const LIMITS: [(&str, &str, &str, &str); 8] = [
    ("TOML", "recurs", "is nested past the limit of 80 levels", FEWER_LEVELS),
    ("JSON", "recursion limit", "is nested past the limit of 128 levels", FEWER_LEVELS),
    ("YAML", "recursion limit", "is nested past the limit of 64 levels", FEWER_LEVELS),
    ("YAML", "budget breached: Depth", "is nested past the limit of 64 levels", FEWER_LEVELS),
    ("YAML", "budget breached: Nodes", "expands past the limit of 250,000 values", FEWER_ALIASES),
    ("YAML", "budget breached: TotalScalar", "expands past the limit of 64 MiB", FEWER_ALIASES),
    ("YAML", "budget breached: ScalarBytes", "expands past the limit of 64 MiB", FEWER_ALIASES),
    ("YAML", "budget breached", "is over a limit on anchors and aliases", FEWER_ALIASES),
];

/// The names that parsers give to Rust's types, and what a user would call them.
const TYPES: [(&str, &str); 7] = [
    ("u8", "a whole number of 0 or more"),
    ("u32", "a whole number of 0 or more"),
    ("u64", "a whole number of 0 or more"),
    ("usize", "a whole number of 0 or more"),
    ("i32", "a whole number"),
    ("i64", "a whole number"),
    ("f64", "a number"),
];

impl Source {
    /// Reads a TOML document, and returns its text too, for turning spans into lines.
    pub(crate) fn toml<T: DeserializeOwned>(&self) -> Result<(T, String), InputError> {
        self.check_rereadable()?;
        let text = self.text()?;
        let parse = || {
            let text = tidied(&text)?;
            let locate = |error: toml::de::Error| {
                let line = error
                    .span()
                    .map_or(0, |at| Source::line_at(&text, at.start));
                complaint("TOML", error.message(), "TOML").at_line(line)
            };
            let table: toml::Table = toml::from_str(&text).map_err(locate)?;
            if let Some(version) = table.get("format_version") {
                check_format_version(version.as_integer())?;
            }
            Ok((toml::from_str(&text).map_err(locate)?, text))
        };
        parse().map_err(|error: InputError| error.in_file(&self.name()))
    }
}

/// Reads YAML or JSON. `what` names the kind of file in the error.
pub(crate) fn parse_yaml<T: DeserializeOwned>(text: &str, what: &str) -> Result<T, InputError> {
    serde_saphyr::from_str(&tidied(text)?).map_err(|error| {
        let line = error.location().map_or(1, |location| location.line());
        complaint("YAML", &error.without_snippet().to_string(), what).at_line(line)
    })
}

/// `first_line` is the line on which the parsed piece of text begins.
pub(crate) fn json_error(error: &serde_json::Error, what: &str, first_line: u64) -> InputError {
    let line = first_line + (error.line() as u64).saturating_sub(1);
    complaint("JSON", &error.to_string(), what).at_line(line)
}

/// Every stored format is at version 1, which is also what a file without a version means.
pub(crate) fn check_format_version(version: Option<i64>) -> Result<(), InputError> {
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

/// An empty file would pass for one that takes every default. Text that was copied from a web page
/// has no-break spaces, which look like spaces and mean none to a parser.
fn tidied(text: &str) -> Result<String, InputError> {
    match text.trim().is_empty() {
        true => Err(InputError::new("the file is empty", "check that it was saved").at_line(1)),
        false => Ok(text.replace('\u{a0}', " ")),
    }
}

fn complaint(format: &str, message: &str, what: &str) -> InputError {
    // A message that quotes the file may quote any phrase.
    let own_words = message.split(['`', '"']).next().unwrap_or(message);
    let is_met = |limit: &&(&str, &str, _, _)| limit.0 == format && own_words.contains(limit.1);
    match LIMITS.iter().find(is_met) {
        Some((.., problem, remedy)) => InputError::new(format!("the {format} {problem}"), *remedy),
        None => parser_error(message, what),
    }
}

/// Finds a problem and a remedy in the message of a serde parser. `what` names the kind of file.
pub(crate) fn parser_error(message: &str, what: &str) -> InputError {
    let message = message.split(" at line ").next().unwrap_or(message).trim();
    let bad =
        |problem: &str, remedy: &str| InputError::new(format!("bad {what}: {problem}"), remedy);
    if let Some((problem, expected)) = message.split_once(", expected ")
        && problem.starts_with("unknown ")
    {
        let unknown = problem.split('`').nth(1).unwrap_or(problem);
        let known = expected
            .trim_start_matches("one of ")
            .split([',', ' ', '`']);
        let known =
            known.filter(|name| !name.is_empty() && (*name != "or" || expected.contains(',')));
        return InputError::new(problem, suggest(unknown, known));
    }
    if let Some((opening, last)) = message.rsplit_once(' ')
        && let Some((_, wanted)) = TYPES.iter().find(|(name, _)| *name == last)
    {
        let found = opening.split_once(", expected").map(|(found, _)| found);
        let remedy = format!("give {wanted}, without quotes");
        return bad(
            found.unwrap_or("the value is not a number of the right kind"),
            &remedy,
        );
    }
    if message.starts_with("cannot deserialize null") {
        return bad("a key has no value", "give it one, or remove the key");
    }
    if message.starts_with("missing field") {
        return bad(message, "add it");
    }
    match message.split_once("; ") {
        Some((problem, remedy)) => InputError::new(problem, remedy),
        None => bad(message, &format!("correct the {what} at this line")),
    }
}
