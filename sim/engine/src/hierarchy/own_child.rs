//! A child that some classes have to themselves, as a shape such as `macro=150+1x32` gives it.

use std::{fmt, num::IntErrorKind};

/// Written `CLASS=NODES`, or `CLASS=362n12c4g` for a part of each node. Fan-outs may follow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OwnChild {
    /// Written with `:` between them.
    pub classes: Vec<String>,
    pub nodes: u64,
    /// `None` for whole nodes.
    pub part: Option<NodePart>,
    /// Beneath the child.
    pub fan_outs: Vec<u64>,
}

/// What a child has of each of its nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodePart {
    pub cores: u64,
    pub gpus: u64,
}

impl OwnChild {
    /// Splits a shape into its own children and the shape of the rest. The error is the part that
    /// cannot be read.
    pub fn split(shape: &str) -> Result<(Vec<OwnChild>, &str), &str> {
        let Some((own, rest)) = shape.rsplit_once('+') else {
            return Ok((Vec::new(), shape));
        };
        // A `+` before a child's `=` is part of a name, as in `c++=4+1x2`.
        let (mut children, mut start) = (Vec::new(), 0);
        for end in own.match_indices('+').map(|(at, _)| at).chain([own.len()]) {
            let text = &own[start..end];
            if text.contains('=') || end == own.len() {
                children.push(OwnChild::read(text).ok_or(text)?);
                start = end + 1;
            }
        }
        Ok((children, rest))
    }

    /// The reverse of [`OwnChild::split`].
    pub fn join(children: &[OwnChild], rest: &str) -> String {
        let own: String = children.iter().map(|child| format!("{child}+")).collect();
        own + rest
    }

    fn read(text: &str) -> Option<OwnChild> {
        let (classes, sizes) = text.rsplit_once('=')?;
        let classes = Vec::from_iter(classes.split(':').map(|name| unescaped(name.trim())));
        let (size, fan_outs) = match sizes.split_once(TIMES) {
            Some((size, beneath)) => (size, numbers(beneath)?),
            None => (sizes, Vec::new()),
        };
        let (nodes, part) = match size.trim().split_once('n') {
            Some((nodes, each)) => {
                let (cores, gpus) = each.split_once('c')?;
                let gpus = match gpus {
                    "" => 0,
                    _ => positive(gpus.strip_suffix('g')?)?,
                };
                let cores = positive(cores)?;
                (nodes, Some(NodePart { cores, gpus }))
            }
            None => (size, None),
        };
        (!classes.iter().any(String::is_empty)).then_some(OwnChild {
            classes,
            nodes: positive(nodes)?,
            part,
            fan_outs,
        })
    }
}

impl fmt::Display for OwnChild {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let classes = Vec::from_iter(self.classes.iter().map(|name| escaped(name)));
        write!(out, "{}={}", classes.join(":"), self.nodes)?;
        match self.part {
            Some(NodePart { cores, gpus: 0 }) => write!(out, "n{cores}c")?,
            Some(NodePart { cores, gpus }) => write!(out, "n{cores}c{gpus}g")?,
            None => {}
        }
        self.fan_outs.iter().try_for_each(|n| write!(out, "x{n}"))
    }
}

/// Spells what would end a name, or be lost from it, as a URL does: `a:b` is `a%3Ab`.
fn escaped(name: &str) -> String {
    let spelt = |(at, c): (usize, char)| {
        let is_outer = at == 0 || at + c.len_utf8() == name.len();
        if !(":,=%".contains(c) || c.is_control() || (c.is_whitespace() && is_outer)) {
            return c.to_string();
        }
        let bytes = c.to_string().into_bytes();
        bytes.iter().map(|byte| format!("%{byte:02X}")).collect()
    };
    name.char_indices().map(spelt).collect()
}

/// A `%` that has no two hexadecimal digits after it stands for itself.
fn unescaped(name: &str) -> String {
    let mut parts = name.split('%');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        let digits = part.get(..2).filter(|digits| !digits.starts_with('+'));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].into_iter().chain(part[2..].bytes())),
            None => bytes.extend("%".bytes().chain(part.bytes())),
        }
    }
    String::from_utf8(bytes).unwrap_or_else(|_| name.to_owned())
}

const TIMES: [char; 3] = ['x', 'X', '×'];

/// A number that is too large counts as the largest, so that the limit which it passes is named.
fn positive(text: &str) -> Option<u64> {
    match text.trim().parse::<u64>() {
        Err(cause) if *cause.kind() == IntErrorKind::PosOverflow => Some(u64::MAX),
        parsed => parsed.ok().filter(|&number| number > 0),
    }
}

/// Reads `1x32x36`. There is at least one, and none is 0.
pub(super) fn numbers(text: &str) -> Option<Vec<u64>> {
    text.split(TIMES).map(positive).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_of_a_class_reads_back() {
        let names = [
            "c++", "+", "a:b", "=1+1", "a=2+b", "x,y", " é\n", "50%", "%41",
        ];
        let child = |name: &str| OwnChild {
            classes: vec![name.to_owned(), "plain".to_owned()],
            nodes: 3,
            part: None,
            fan_outs: vec![2],
        };
        let children = Vec::from(names.map(child));
        let shape = OwnChild::join(&children, "1x4");
        assert!(shape.starts_with("c++:plain=3x2++:plain=3x2+a%3Ab:plain=3x2+"));
        assert_eq!(OwnChild::split(&shape), Ok((children, "1x4")));
    }
}
