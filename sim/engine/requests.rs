//! The workload's distinct jobspecs, compiled once, and which instances can hold each.

use rustc_hash::FxHashMap;

use super::instance::{InstanceId, Instances};
use crate::{
    input::InputError,
    jobspec::Jobspec,
    matcher::{Matcher, Request},
    workload::JobspecId,
};

#[derive(Default)]
pub(super) struct Requests {
    pub(super) compiled: Vec<Request>,
    facts: Vec<Facts>,
    /// By jobspec id: an index of the two lists above.
    numbers: Vec<Option<u32>>,
    holds: FxHashMap<(Holder, u32), bool>,
}

pub(super) struct Facts {
    /// What it takes on the idle machine, or else the least that it asks for.
    pub(super) cores: u32,
    /// Why it can never run, if it cannot.
    pub(super) refusal: Option<String>,
    /// By subsystem, whether or not the matcher heeds it.
    pub(super) demands: Vec<(usize, u64)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Form(u32),
    Instance(InstanceId),
}

impl Requests {
    pub(super) fn number(
        &mut self,
        id: JobspecId,
        jobspec: &Jobspec,
        root: &Matcher,
    ) -> Result<u32, InputError> {
        let index = id.0 as usize;
        if let Some(&Some(number)) = self.numbers.get(index) {
            return Ok(number);
        }
        let (catalog, graph) = (root.catalog(), root.graph());
        let compiled = Request::new(catalog, jobspec);
        let (request, facts) = match compiled {
            // A file that names an unknown type has a mistake. A workload that wants GPUs from a
            // machine with none only has jobs that cannot run.
            Err(error) if jobspec.file.is_some() => return Err(error),
            Err(error) => (
                Request::for_share(catalog, Vec::new()),
                Facts::refused(0, error.problem().to_owned()),
            ),
            Ok(request) => {
                let facts = match root.select_when_idle(&request).0 {
                    Some(selection) => {
                        let subsystem = |name| catalog.machine.require_subsystem(name).ok();
                        let demands = jobspec.demands.iter();
                        Facts {
                            cores: selection.cores(catalog, graph).count() as u32,
                            refusal: None,
                            demands: demands
                                .filter_map(|d| Some((subsystem(&d.subsystem)?, d.per_node)))
                                .collect(),
                        }
                    }
                    None => Facts::refused(request.least(catalog.core), root.why_never(&request)),
                };
                (request, facts)
            }
        };
        self.numbers.resize(self.numbers.len().max(index + 1), None);
        self.numbers[index] = Some(self.compiled.len() as u32);
        self.compiled.push(request);
        self.facts.push(facts);
        Ok(self.compiled.len() as u32 - 1)
    }

    pub(super) fn facts(&self, number: u32) -> &Facts {
        &self.facts[number as usize]
    }

    /// Whether the request matches an instance's whole share, idle and with everything up.
    pub(super) fn fits(&mut self, number: u32, instances: &Instances, id: InstanceId) -> bool {
        let request = &self.compiled[number as usize];
        let holder = match request.depends_on_identity() {
            true => Holder::Instance(id),
            false => Holder::Form(instances[id].form),
        };
        *(self.holds.entry((holder, number)))
            .or_insert_with(|| instances[id].matcher().satisfies(request))
    }
}

impl Facts {
    fn refused(cores: u64, reason: String) -> Facts {
        Facts {
            cores: cores.try_into().unwrap_or(u32::MAX),
            refusal: Some(format!("it can never fit the machine: {reason}")),
            demands: Vec::new(),
        }
    }
}
