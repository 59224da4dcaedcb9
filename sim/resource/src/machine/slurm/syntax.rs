//! Splits `slurm.conf` into statements, and a statement into `Key=Value` pairs.

use hiersim_base::input::InputError;

/// Each statement with its first line, without comments. A backslash continues it on the next line.
pub(super) fn statements(text: &str) -> Vec<(u64, String)> {
    let mut statements: Vec<(u64, String)> = Vec::new();
    let mut is_continued = false;
    for (line, number) in text.lines().zip(1..) {
        let is_comment = |&(at, _): &(usize, &str)| !line[..at].ends_with('\\');
        let end = line.match_indices('#').find(is_comment);
        let line = line[..end.map_or(line.len(), |(at, _)| at)].trim_end();
        let content = line.strip_suffix('\\').unwrap_or(line);
        match statements.last_mut().filter(|_| is_continued) {
            Some((_, statement)) => statement.push_str(content),
            None => statements.push((number, content.trim_start().to_owned())),
        }
        is_continued = line.ends_with('\\');
    }
    statements
}

/// The first word of a statement, in lower case, and what follows it.
pub(super) fn keyword(statement: &str) -> (String, &str) {
    let end = statement.find(|c: char| c == '=' || c.is_whitespace());
    let (word, rest) = statement.split_at(end.unwrap_or(statement.len()));
    (word.to_lowercase(), rest.trim())
}

/// A value may be in double quotes.
pub(super) fn pairs(statement: &str) -> Result<Vec<(&str, &str)>, InputError> {
    let (mut pairs, mut rest) = (Vec::new(), statement.trim());
    while !rest.is_empty() {
        let pair = rest.split_once('=').map(|(key, after)| (key.trim(), after));
        let Some((key, after)) = pair.filter(|(key, _)| !key.contains(char::is_whitespace)) else {
            let word = rest.split_whitespace().next().unwrap_or(rest);
            return Err(InputError::new(
                format!("`{word}` is not KEY=VALUE"),
                "write lists without spaces, and put other values that have them in double quotes",
            ));
        };
        let start = after.trim_start();
        let (mut value, mut next) = start.split_once(char::is_whitespace).unwrap_or((start, ""));
        if let Some(quoted) = start.strip_prefix('"') {
            (value, next) = quoted.split_once('"').ok_or_else(|| {
                InputError::new(
                    format!("the value of `{key}` has no closing quote"),
                    "add it",
                )
            })?;
        } else if start.len() < after.len() && value.contains('=') {
            (value, next) = ("", start);
        }
        pairs.push((key, value));
        rest = next.trim_start();
    }
    Ok(pairs)
}
