//! Parses XML within limits, and finds the line of an element.

use hiersim_base::input::{InputError, Source};
use roxmltree::{Document, Error, Node, ParsingOptions};

/// GraphML needs only four levels, and hwloc about twenty.
const DEEPEST_XML: usize = 200;

pub(super) struct Xml<'a> {
    pub(super) document: Document<'a>,
    /// Lines of the file before the XML.
    skipped: u64,
    newlines: Vec<usize>,
}

impl<'a> Xml<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Xml<'a>, InputError> {
        check_nesting(text)?;
        if let Some(offset) = text.find("<!ENTITY") {
            let error = InputError::new(
                "the XML declares an entity, and the limit is none, since entities can multiply",
                "remove the declaration, and write its text out in full",
            );
            return Err(error.at_line(Source::line_at(text, offset)));
        }
        // The XML declaration must come first, but editors and heredocs leave blank lines above it.
        let body = text.trim_start();
        let skipped = Source::line_at(text, text.len() - body.len()) - 1;
        let options = ParsingOptions {
            allow_dtd: true,
            ..ParsingOptions::default()
        };
        // hwloc ends the XML that it exports to a buffer with a NUL.
        let body = body.trim_end().trim_end_matches('\0');
        let document = Document::parse_with_options(body, options).map_err(|error| {
            let line = match error {
                Error::UnexpectedEndOfStream | Error::UnclosedRootNode => {
                    Source::line_at(body, body.len())
                }
                _ => error.pos().row.into(),
            };
            InputError::new(
                format!("the XML is malformed or cut short: {error}"),
                "give a whole file, as `hiersim grug gen` or `lstopo --of xml` writes it",
            )
            .at_line(skipped + line)
        })?;
        Ok(Xml {
            document,
            skipped,
            newlines: body.match_indices('\n').map(|(offset, _)| offset).collect(),
        })
    }

    pub(super) fn line(&self, element: Node) -> u64 {
        let start = element.range().start;
        self.skipped + 1 + self.newlines.partition_point(|&newline| newline < start) as u64
    }
}

/// An upper estimate is enough here, as the limit is far above any real file.
fn check_nesting(text: &str) -> Result<(), InputError> {
    let mut depth = 0_usize;
    for (offset, _) in text.match_indices('<') {
        let tag = text[offset + 1..].split(['<', '>']).next().unwrap_or("");
        if tag.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if !tag.starts_with(['!', '?']) && !tag.ends_with('/') {
            depth += 1;
        }
        if depth > DEEPEST_XML {
            let problem = format!("the XML is nested past the limit of {DEEPEST_XML} levels");
            let error = InputError::new(problem, "close each element before the next");
            return Err(error.at_line(Source::line_at(text, offset)));
        }
    }
    Ok(())
}
