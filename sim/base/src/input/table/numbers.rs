//! Numbers with decimal commas or grouped digits.

const GROUP_MARKS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];

/// `text` as Rust reads it, if it is a well-formed number with `mark` as its decimal mark.
pub(super) fn plain(text: &str, mark: char) -> Option<String> {
    let (sign, text) = match text.strip_prefix(['-', '\u{2212}']) {
        Some(rest) => ("-", rest),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    let (text, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
    let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
    let other_mark = if mark == '.' { ',' } else { '.' };
    let groups: Vec<_> = whole
        .split(|c| c == other_mark || GROUP_MARKS.contains(&c))
        .collect();
    let is_well_grouped = groups.len() == 1
        || (1..=3).contains(&groups[0].len())
            && !groups[0].starts_with('0')
            && groups[1..].iter().all(|group| group.len() == 3);
    let whole = groups.concat();
    let is_digits = whole
        .bytes()
        .chain(fraction.bytes())
        .all(|byte| byte.is_ascii_digit());
    let point = if fraction.is_empty() { "" } else { "." };
    let number = format!("{sign}{whole}{point}{fraction}{exponent}");
    (is_well_grouped && is_digits && number.parse::<f64>().is_ok()).then_some(number)
}

/// The decimal mark that a number proves its file to use, such as the comma of `1,5`.
pub(super) fn proven_mark(text: &str) -> Option<char> {
    if !text.contains(['.', ',']) {
        return None;
    }
    match (plain(text, '.'), plain(text, ',')) {
        (Some(_), None) => Some('.'),
        (None, Some(_)) => Some(','),
        _ => None,
    }
}
