//! The commands that are built on sweeps. None of them imports another.

pub(crate) mod advise;
pub(crate) mod calibrate;
pub(crate) mod check;
pub(crate) mod milestone;
pub(crate) mod validate;

/// The request of the 2017 milestone report: a core of a socket of a node, of which only the core is held.
const ONE_CORE: &str = "{resources: [{type: node, count: 1, with: \
    [{type: socket, count: 1, with: [{type: core, count: 1, exclusive: true}]}]}], \
    attributes: {system: {duration: 3600}}}";
