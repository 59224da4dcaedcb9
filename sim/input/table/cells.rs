//! Splits one line into cells. The `csv` crate cannot do it: `sacct` writes quotes that mean
//! nothing, and typed files have spaces before quotes that do.

use std::ops::Range;

/// The buffers are reused from row to row.
#[derive(Clone, Debug, Default)]
pub(super) struct Cells {
    text: String,
    ranges: Vec<Range<usize>>,
}

impl Cells {
    /// Returns `false` if the line ends within quotes.
    pub(super) fn split(&mut self, line: &str, delimiter: char) -> bool {
        self.text.clear();
        self.ranges.clear();
        let mut rest = Some(line);
        while let Some(text) = rest {
            let start = self.text.len();
            let quoted = text.trim_start_matches(' ').strip_prefix('"');
            let closed = quoted.map(|inside| close_quote(inside, delimiter));
            rest = match closed {
                Some(Quote::Closed(cell, after)) => {
                    self.text.push_str(cell.replace("\"\"", "\"").trim());
                    after
                }
                Some(Quote::Open) if delimiter != '|' => return false,
                _ => {
                    let (cell, after) = text.split_once(delimiter).unzip();
                    self.text.push_str(cell.unwrap_or(text).trim());
                    after
                }
            };
            self.ranges.push(start..self.text.len());
        }
        true
    }

    pub(super) fn len(&self) -> usize {
        self.ranges.len()
    }

    /// Empty past the end.
    pub(super) fn get(&self, index: usize) -> &str {
        self.ranges
            .get(index)
            .map_or("", |range| &self.text[range.clone()])
    }

    pub(super) fn iter(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        (0..self.len()).map(|index| self.get(index))
    }

    pub(super) fn copy(&mut self, from: usize, to: usize) {
        self.ranges[to] = self.ranges[from].clone();
    }

    /// Joins the `extra` cells after `index` to it.
    pub(super) fn merge(&mut self, index: usize, extra: usize, delimiter: char) {
        if extra > 0 {
            let parts: Vec<_> = self.iter().skip(index).take(extra + 1).collect();
            let (start, joined) = (self.text.len(), parts.join(&delimiter.to_string()));
            self.text.push_str(&joined);
            self.ranges.drain(index + 1..=index + extra);
            self.ranges[index] = start..self.text.len();
        }
    }
}

enum Quote<'a> {
    /// The cell, and what follows its delimiter.
    Closed(&'a str, Option<&'a str>),
    Open,
    /// It closes in the middle of the cell, so it is part of the text.
    Literal,
}

fn close_quote(inside: &str, delimiter: char) -> Quote<'_> {
    let mut from = 0;
    while let Some(offset) = inside[from..].find('"') {
        let (cell, after) = (&inside[..from + offset], &inside[from + offset + 1..]);
        if after.starts_with('"') {
            from += offset + 2;
            continue;
        }
        let after = after.trim_start_matches(' ');
        return match after.strip_prefix(delimiter) {
            None if !after.trim().is_empty() => Quote::Literal,
            rest => Quote::Closed(cell, rest),
        };
    }
    Quote::Open
}
