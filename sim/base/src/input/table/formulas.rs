//! Keeps text in a CSV file from being run as a formula by a spreadsheet, and reads it back.

use std::borrow::Cow;

/// Text that only apostrophes keep from being a formula counts too, so that no two texts are
/// written alike.
fn needs_apostrophe(text: &str) -> bool {
    let bare = text.trim_start_matches(['\'', ' ']);
    bare.starts_with(['=', '+', '-', '@', '\t', '\r']) && !bare.parse().is_ok_and(f64::is_finite)
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
pub fn escape_formula(text: &str) -> Cow<'_, str> {
    if needs_apostrophe(text) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

/// The text that [`escape_formula`] was given.
pub fn unescape_formula(cell: &str) -> &str {
    (cell
        .strip_prefix('\'')
        .filter(|rest| needs_apostrophe(rest)))
    .unwrap_or(cell)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_reads_back_as_it_was() {
        for (text, written) in [
            ("=1+1", "'=1+1"),
            ("-O3", "'-O3"),
            ("'=1", "''=1"),
            ("'tis", "'tis"),
            ("-5", "-5"),
            ("'-5", "'-5"),
            ("", ""),
        ] {
            assert_eq!(
                (&*escape_formula(text), unescape_formula(written)),
                (written, text)
            );
        }
    }
}
