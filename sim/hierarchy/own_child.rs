//! A child that some classes have to themselves, as a shape such as `macro=150+1x32` gives it.

use std::fmt;

/// Written `CLASS=NODES`, or `CLASS=362n12c4g` for a part of each node. Fan-outs may follow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct OwnChild {
    /// Written with `:` between them.
    pub(crate) classes: Vec<String>,
    pub(crate) nodes: u64,
    /// `None` for whole nodes.
    pub(crate) part: Option<NodePart>,
    /// Beneath the child.
    pub(crate) fan_outs: Vec<u64>,
}

/// What a child has of each of its nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NodePart {
    pub(crate) cores: u64,
    pub(crate) gpus: u64,
}

impl OwnChild {
    /// Splits a shape into its own children and the shape of the rest. The error is the part that
    /// cannot be read.
    pub(crate) fn split(shape: &str) -> Result<(Vec<OwnChild>, &str), &str> {
        let Some((own, rest)) = shape.rsplit_once('+') else {
            return Ok((Vec::new(), shape));
        };
        let children = own.split('+').map(|text| OwnChild::read(text).ok_or(text));
        Ok((children.collect::<Result<_, _>>()?, rest))
    }

    /// The reverse of [`OwnChild::split`].
    pub(crate) fn join(children: &[OwnChild], rest: &str) -> String {
        let own: String = children.iter().map(|child| format!("{child}+")).collect();
        own + rest
    }

    fn read(text: &str) -> Option<OwnChild> {
        let (classes, sizes) = text.rsplit_once('=')?;
        let classes = Vec::from_iter(classes.split(':').map(|name| name.trim().to_owned()));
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
        write!(out, "{}={}", self.classes.join(":"), self.nodes)?;
        match self.part {
            Some(NodePart { cores, gpus: 0 }) => write!(out, "n{cores}c")?,
            Some(NodePart { cores, gpus }) => write!(out, "n{cores}c{gpus}g")?,
            None => {}
        }
        self.fan_outs.iter().try_for_each(|n| write!(out, "x{n}"))
    }
}

const TIMES: [char; 3] = ['x', 'X', '×'];

fn positive(text: &str) -> Option<u64> {
    text.trim().parse().ok().filter(|&number| number > 0)
}

/// Reads `1x32x36`. There is at least one, and none is 0.
pub(super) fn numbers(text: &str) -> Option<Vec<u64>> {
    text.split(TIMES).map(positive).collect()
}
