//! The matcher's public methods, which take jobspecs and keep the clock at zero.

use std::sync::Arc;

use hiersim_base::{
    input::InputError,
    time::{Delay, Time},
};

use super::{Catalog, Grant, IfBusy, MatchOptions, Matcher, Request};
use crate::{jobspec::Jobspec, machine::Machine};

impl Matcher {
    /// A matcher over a whole, idle machine.
    pub fn new(machine: Arc<Machine>, options: &MatchOptions) -> Result<Matcher, InputError> {
        let catalog = Arc::new(Catalog::new(machine, options.subsystems, &options.filters)?);
        let mut matcher = Matcher::whole(catalog, options.policy.clone(), options.traversal);
        matcher.horizon = Time::ZERO + Delay::LONGEST;
        Ok(matcher)
    }

    /// Allocates resources now, if enough are free for the jobspec's duration.
    pub fn allocate(&mut self, jobspec: &Jobspec) -> Result<Option<Grant>, InputError> {
        self.match_jobspec(jobspec, IfBusy::Fail)
    }

    /// Allocates now, or else reserves at the earliest time that the jobspec matches.
    pub fn allocate_or_reserve(&mut self, jobspec: &Jobspec) -> Result<Option<Grant>, InputError> {
        self.match_jobspec(jobspec, IfBusy::Reserve)
    }

    /// Whether the jobspec matches the empty machine with everything up.
    pub fn is_satisfiable(&self, jobspec: &Jobspec) -> Result<bool, InputError> {
        let request = Request::new(&self.catalog, jobspec)?;
        Ok(self.satisfies(&request))
    }

    /// Says why the jobspec cannot be allocated now: which level runs short, and by how much.
    pub fn explain(&self, jobspec: &Jobspec) -> Result<String, InputError> {
        let request = Request::new(&self.catalog, jobspec)?;
        Ok(self.why_not_now(&request, jobspec.duration.unwrap_or(Delay::FOREVER)))
    }

    /// Frees a grant's resources. Other reservations stay where they are.
    ///
    /// # Panics
    /// May panic if another matcher made the grant.
    pub fn cancel(&mut self, grant: Grant) {
        self.release(grant.holding);
    }

    /// The paths of the vertices that a grant holds, in preorder.
    ///
    /// # Panics
    /// May panic if another matcher made the grant.
    pub fn paths(&self, grant: &Grant) -> Vec<String> {
        let path = |place| {
            self.machine()
                .path(self.catalog.dominant(), self.graph.vertex(place))
        };
        self.selection(grant).held().filter_map(path).collect()
    }

    /// The vertices that the last allocation or reservation looked at.
    pub fn vertices_visited(&self) -> u64 {
        self.effort.visits.seen
    }

    pub(super) fn match_jobspec(
        &mut self,
        jobspec: &Jobspec,
        if_busy: IfBusy,
    ) -> Result<Option<Grant>, InputError> {
        let request = Request::new(&self.catalog, jobspec)?;
        Ok(self.place(
            &request,
            Time::ZERO,
            jobspec.duration.unwrap_or(Delay::FOREVER),
            if_busy,
        ))
    }
}
