//! Opens JSON, which may be far larger than other documents, and words its parser's errors.

use super::{
    deserialize_error::give, document::too_deep, error::InputError, memory::require_memory,
    source::Source,
};

const MOST_LEVELS: usize = 128;
/// A generous share of what a reader builds from a value, such as a field of a job or a vertex.
const BYTES_PER_VALUE: u64 = 128;
/// A string may be unescaped in a growing buffer, kept, and quoted in an error.
const COPIES_OF_A_STRING: u64 = 6;

impl Source {
    /// As [`Source::text`], with a higher limit if it is JSON. JSON that is too deep, or that there
    /// is no memory to parse, is refused here, so that no reader needs checks of its own.
    pub fn text_or_json(&self) -> Result<String, InputError> {
        let text = self.long_text()?;
        if text.trim_start().starts_with(['{', '[']) {
            let remedy = "check that this is the file you meant, or split it";
            memory_to_parse(&text)
                .and_then(|bytes| require_memory(bytes, || "parsing the JSON".into(), remedy))
                .map_err(|error| error.in_file(&self.name()))?;
        }
        Ok(text)
    }
}

/// An upper estimate in bytes, from the text's brackets, commas and quotes.
fn memory_to_parse(text: &str) -> Result<u64, InputError> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    let (mut depth, mut values, mut longest_string) = (0_usize, 0, 0);
    while let Some(&byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'{' | b'[' if depth == MOST_LEVELS => {
                return Err(too_deep("JSON", MOST_LEVELS).at_line(Source::line_at(text, at)));
            }
            b'{' | b'[' => (depth, values) = (depth + 1, values + 1),
            b'}' | b']' => depth = depth.saturating_sub(1),
            b',' => values += 1,
            b'"' => {
                let start = at;
                while bytes.get(at).is_some_and(|&byte| byte != b'"') {
                    at += if bytes[at] == b'\\' { 2 } else { 1 };
                }
                longest_string = longest_string.max(at - start);
                at += 1;
            }
            _ => {}
        }
    }
    Ok(values * BYTES_PER_VALUE + longest_string as u64 * COPIES_OF_A_STRING + text.len() as u64)
}

/// `what` names the kind of file. `first_line` is the line on which the parsed text begins.
pub fn json_error(error: &serde_json::Error, what: &str, first_line: u64) -> InputError {
    let place = format!(" at line {} column {}", error.line(), error.column());
    let message = error.to_string();
    let message = message.strip_suffix(&place).unwrap_or(&message);
    // serde_json has no kinds of data error, so the type that was wanted is only in its message.
    let (problem, remedy) = match message.rsplit_once(", expected ") {
        _ if error.is_eof() => (message, "check that the file is whole".to_owned()),
        Some((found, expected)) if error.is_data() => (found, give(expected)),
        _ => (message, format!("correct the {what} at this line")),
    };
    InputError::new(format!("bad {what}: {problem}"), remedy)
        .at_line(first_line + (error.line() as u64).saturating_sub(1))
}
