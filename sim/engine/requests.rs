//! The workload's distinct jobspecs, compiled once, and which instances can hold each.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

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
    /// By request and form: whether it fits, if that has been asked.
    fits_form: Vec<SmallVec<[Option<bool>; 16]>>,
    /// The same by instance, for requests that tell instances of one form apart.
    fits_instance: FxHashMap<(u32, InstanceId), Option<bool>>,
}

pub(super) struct Facts {
    /// What it takes on the idle machine, or else the least that it asks for.
    pub(super) cores: u32,
    /// Why it can never run, if it cannot.
    pub(super) refusal: Option<String>,
    /// By subsystem, whether or not the matcher heeds it.
    pub(super) demands: Vec<(usize, u64)>,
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
        self.fits_form.push(SmallVec::new());
        Ok(self.compiled.len() as u32 - 1)
    }

    pub(super) fn facts(&self, number: u32) -> &Facts {
        &self.facts[number as usize]
    }

    /// Whether the request matches an instance's whole share, idle and with everything up.
    #[inline(always)]
    pub(super) fn fits(&mut self, number: u32, instances: &Instances, id: InstanceId) -> bool {
        match self.fits_form[number as usize].get(instances[id].form as usize) {
            Some(&Some(fits)) => fits,
            _ => self.find_whether_fits(number, instances, id),
        }
    }

    #[cold]
    fn find_whether_fits(&mut self, number: u32, instances: &Instances, id: InstanceId) -> bool {
        let (request, form) = (&self.compiled[number as usize], instances[id].form as usize);
        let known = if request.depends_on_identity() || id == InstanceId::ROOT {
            self.fits_instance.entry((number, id)).or_default()
        } else {
            let by_form = &mut self.fits_form[number as usize];
            by_form.resize(by_form.len().max(form + 1), None);
            &mut by_form[form]
        };
        *known.get_or_insert_with(|| instances[id].matcher().satisfies(request))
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
