//! Keeps text from files from driving a terminal.

use std::borrow::Cow;

/// `text` with each control character but the line feed and the tab spelt out, as in `\u001b`.
/// That is JSON's spelling too, so printed JSON stays valid.
pub fn printable(text: &str) -> Cow<'_, str> {
    // The second and third are the marks that reverse the order of what follows them.
    let is_control = |c: char| {
        c.is_control() && c != '\n' && c != '\t'
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_control) {
        return text.into();
    }
    let spelt = |c| {
        if is_control(c) {
            format!("\\u{:04x}", u32::from(c))
        } else {
            c.to_string()
        }
    };
    text.chars().map(spelt).collect::<String>().into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn control_characters_are_spelt_out_and_layout_is_kept() {
        assert_eq!(
            super::printable("é\x1b[31m\r\u{9b}\u{202e}\tb\n"),
            "é\\u001b[31m\\u000d\\u009b\\u202e\tb\n"
        );
    }
}
