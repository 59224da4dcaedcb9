//! What is asked for? Flux's canonical jobspec (RFC 14) and its version 1 (RFC 25).

mod constraint;
mod count;
mod hostlist;
mod read;

use std::path::Path;

pub(crate) use constraint::{Constraint, Host};
pub(crate) use count::Count;
pub(crate) use hostlist::{Hostlist, IdSet};
pub(crate) use read::Refusal;

use crate::{
    input::{InputError, Source},
    time::Delay,
};

pub(crate) const SLOT: &str = "slot";

/// A request for resources.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Jobspec {
    pub(crate) resources: Vec<Resource>,
    /// `None` is until the horizon.
    pub(crate) duration: Option<Delay>,
    pub(crate) constraint: Option<Constraint>,
    /// What each selected node draws from the pools above it.
    pub(crate) demands: Vec<Demand>,
    /// For errors that show only against a machine.
    pub(crate) file: Option<String>,
}

/// One entry of `resources` or of a `with`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Resource {
    pub(crate) type_name: String,
    pub(crate) count: Count,
    /// Whether it says `exclusive: true`.
    pub(crate) exclusive: bool,
    pub(crate) with: Vec<Resource>,
    /// Whether `with` may match at any depth, as the top level does. No file can say so; it is for
    /// requests made from a trace, which knows nothing of sockets.
    pub(crate) with_any_depth: bool,
    pub(crate) line: u64,
}

/// An amount for each node, such as watts, from one subsystem.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Demand {
    pub(crate) subsystem: String,
    pub(crate) per_node: u64,
    pub(crate) line: u64,
}

impl Jobspec {
    /// Reads a YAML or JSON file.
    pub fn load(path: impl AsRef<Path>) -> Result<Jobspec, InputError> {
        Jobspec::read(&Source::File(path.as_ref().to_owned())).map_err(Refusal::into_error)
    }

    pub(crate) fn read(source: &Source) -> Result<Jobspec, Refusal> {
        let name = source.name();
        let mut jobspec = read::parse(&source.text()?).map_err(|r| r.map(|e| e.in_file(&name)))?;
        jobspec.file = Some(name);
        Ok(jobspec)
    }

    /// Reads YAML or JSON text.
    pub fn parse(text: &str) -> Result<Jobspec, InputError> {
        read::parse(text).map_err(Refusal::into_error)
    }

    pub(crate) fn of(resources: Vec<Resource>) -> Jobspec {
        Jobspec {
            resources,
            duration: None,
            constraint: None,
            demands: Vec::new(),
            file: None,
        }
    }

    /// Places an error on one of the jobspec's lines.
    pub(crate) fn locate(&self, line: u64, error: InputError) -> InputError {
        match &self.file {
            Some(file) => error.at_line(line).in_file(file),
            None => error.at_line(line),
        }
    }
}

impl Resource {
    pub(crate) fn shared(type_name: &str, count: u64) -> Resource {
        Resource {
            type_name: type_name.to_owned(),
            count: Count::exactly(count),
            exclusive: false,
            with: Vec::new(),
            with_any_depth: false,
            line: 0,
        }
    }

    pub(crate) fn exclusive(type_name: &str, count: u64) -> Resource {
        Resource {
            exclusive: true,
            ..Resource::shared(type_name, count)
        }
    }

    pub(crate) fn holding_at_any_depth(self, with: Vec<Resource>) -> Resource {
        Resource {
            with,
            with_any_depth: true,
            ..self
        }
    }

    pub(crate) fn is_slot(&self) -> bool {
        self.type_name == SLOT
    }
}
