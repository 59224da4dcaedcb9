//! The commands that are built on sweeps. None of them imports another.

pub(crate) mod advise;
pub(crate) mod calibrate;
pub(crate) mod check;
pub(crate) mod measure;
pub(crate) mod milestone;
pub(crate) mod validate;
