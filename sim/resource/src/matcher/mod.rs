//! Which resources? Matches requests to a graph as Fluxion does, and keeps track of the result.
//!
//! | Word | In this module |
//! | --- | --- |
//! | Place | A vertex's position in the preorder of one instance's graph, so a subtree is a range |
//! | Twins | The places of one vertex that has several parents |
//! | Branch | A vertex that has children. Any other is a leaf. |
//! | Word | 64 consecutive places, as the bits of a mask |
//! | Entry | One line of a jobspec's `resources`: a type or a slot, with a count |
//! | Closed | Held by a job, or with all of its cores held |
//! | Early stop | A policy such as `first`, whose walk ends as soon as it has enough |
//! | Weight | What was free beneath a branch when it was last selected. An early stop visits the heaviest first. |

mod allowed_shares;
mod amend;
mod api;
mod bits;
mod book;
mod catalog;
mod free;
mod graph;
mod inspect;
mod node_runs;
mod options;
mod policy;
mod request;
mod reserve;
mod resize;
mod search;
mod selection;
mod share;
mod shortage;
mod state;
mod status;
mod survey;
#[cfg(test)]
mod tests;
mod unplanned;

use std::sync::{Arc, OnceLock};

pub use allowed_shares::{Access, AllowedShares};
use catalog::Amounts;
pub use catalog::Catalog;
pub(crate) use graph::Graph;
pub use graph::Place;
use hiersim_base::time::{Delay, Time, Window};
pub use options::{MatchOptions, Traversal};
use policy::{ById, Scoring};
pub use policy::{MatchPolicy, Vertex, Visitor};
pub use request::Request;
pub(crate) use search::Visits;
use search::{Index, Probe, When};
pub use selection::Selection;
pub(crate) use selection::{Pick, Places};
pub use share::{Lease, Portion};
pub use state::Holding;
use state::{Booking, Bookings, Budget, CacheKey, Calendar, Conditions, Ledger, Timeline};

use crate::machine::Machine;

/// Selects resources for jobspecs, and remembers who has what.
///
/// Its clock stays at zero, as that of `resource-query` does.
///
/// ```
/// use std::sync::Arc;
/// # mod hiersim {
/// #     pub use hiersim_base::{input::InputError, time::*};
/// #     pub use hiersim_resource::{jobspec::Jobspec, machine::Machine, matcher::*};
/// # }
/// use hiersim::{Jobspec, Machine, MatchOptions, Matcher, Time};
///
/// let machine = Arc::new(Machine::load("node:1/core:4")?);
/// let mut matcher = Matcher::new(machine, &MatchOptions::default())?;
/// let node = Jobspec::parse(
///     "{resources: [{type: node, count: 1, exclusive: true}], attributes: {system: {duration: 60}}}",
/// )?;
/// let first = matcher.allocate(&node)?.expect("the machine is idle");
/// assert!(matcher.allocate(&node)?.is_none());
/// let second = matcher.allocate_or_reserve(&node)?.expect("the node comes free");
/// assert_eq!(second.start(), Time::from_secs(60));
/// matcher.cancel(first);
/// # Ok::<(), hiersim::InputError>(())
/// ```
#[derive(Debug)]
pub struct Matcher {
    catalog: Arc<Catalog>,
    graph: Graph,
    policy: MatchPolicy,
    /// Set if the fast traversal was asked for, and serves this graph, and the policy scores by id.
    fast_scoring: Option<ById>,
    /// Windows end here at the latest.
    horizon: Time,
    ledger: Ledger,
    /// From the first reservation on, so FCFS never pays for it. The fast traversal has a calendar,
    /// and the exhaustive one a timeline.
    calendar: Option<Box<Calendar>>,
    timeline: Option<Box<Timeline>>,
    conditions: Conditions,
    budget: Budget,
    /// For the fast traversal, unless it stops early on a small graph.
    index: Option<Box<Index>>,
    bookings: Bookings,
    nodes: graph::Rare<Place>,
    /// By type.
    surveys: graph::Rare<survey::TypeSurvey>,
    node_run_cache: OnceLock<Box<node_runs::NodeRunCache>>,
    effort: Effort,
}

/// An allocation or a reservation, to be handed back to the [`Matcher`] that made it.
#[derive(Debug, PartialEq, Eq)]
pub struct Grant {
    holding: Holding,
    start: Time,
}

impl Grant {
    /// When the resources are the job's.
    pub fn start(&self) -> Time {
        self.start
    }

    #[doc(hidden)]
    pub fn into_holding(self) -> Holding {
        self.holding
    }
}

/// What the last operation took.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    /// By our own traversal.
    pub visits: Visits,
    /// The vertices that Fluxion's walk would have visited. No shortcut of ours changes this.
    pub modelled: u64,
}

impl Effort {
    /// Of a request that the totals at the root rule out.
    const OF_ROOT_TOTALS: Effort = Effort {
        visits: Visits {
            seen: 1,
            entered: 0,
        },
        modelled: 1,
    };
}

/// What to do if the resources are not free now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfBusy {
    Fail,
    Reserve,
}

impl Matcher {
    #[doc(hidden)]
    pub fn whole(catalog: Arc<Catalog>, policy: MatchPolicy, traversal: Traversal) -> Matcher {
        let graph = Graph::whole(&catalog);
        let budget = Budget::whole(&catalog, &graph);
        let mut matcher = Matcher::over(catalog, graph, budget, policy, traversal);
        for vertex in matcher.machine().down_at_start() {
            matcher.set_down(vertex, true);
        }
        matcher
    }

    fn over(
        catalog: Arc<Catalog>,
        graph: Graph,
        budget: Budget,
        policy: MatchPolicy,
        traversal: Traversal,
    ) -> Matcher {
        let ledger = Ledger::new(&catalog, &graph);
        let is_fast = traversal == Traversal::Fast && !graph.has_twins();
        let (fast_scoring, index) = match *policy.scoring() {
            Scoring::ById(by_id) if is_fast && policy.early_stop => {
                (Some(by_id), Index::by_weight(&graph))
            }
            Scoring::ById(by_id) if is_fast => (Some(by_id), Some(Index::default())),
            Scoring::Locality | Scoring::Variation if is_fast => (None, Some(Index::default())),
            _ => (None, None),
        };
        Matcher {
            catalog,
            graph,
            policy,
            fast_scoring,
            horizon: Time::NEVER,
            ledger,
            calendar: None,
            timeline: None,
            surveys: OnceLock::new(),
            node_run_cache: OnceLock::new(),
            conditions: Conditions::default(),
            budget,
            index: index.map(Box::new),
            bookings: Bookings::default(),
            nodes: OnceLock::new(),
            effort: Effort::default(),
        }
    }

    /// Allocates or reserves. A grant that starts after `now` is a reservation.
    #[doc(hidden)]
    pub fn place(
        &mut self,
        request: &Request,
        now: Time,
        duration: Delay,
        if_busy: IfBusy,
    ) -> Option<Grant> {
        match (self.find_now(request, Place::ROOT, now, duration), if_busy) {
            (Some(booking), _) => Some(self.book(booking)),
            (None, IfBusy::Fail) => None,
            (None, IfBusy::Reserve) => self.reserve(request, now, duration),
        }
    }

    /// A reservation that is kept from the last pass is charged as if it had been searched for.
    fn reserve(&mut self, request: &Request, now: Time, duration: Delay) -> Option<Grant> {
        let key = CacheKey {
            request: request.serial,
            duration,
        };
        if let Some(calendar) = self.calendar.as_deref_mut().filter(|_| request.is_monotone)
            && let live = calendar.reservation_count()
            && let Some((booking, modelled)) = calendar.cache.recall(key, live, now)
        {
            self.effort.modelled += modelled;
            return Some(self.enter(booking));
        }
        let before = self.effort.modelled;
        let mut booking = self.find_later(request, now, duration)?;
        if let Some(calendar) = &mut self.calendar {
            let (live, modelled) = (calendar.reservation_count(), self.effort.modelled - before);
            calendar.cache.note(key, live, (&mut booking, modelled));
        }
        Some(self.book(booking))
    }

    /// Selects without allocating. Like Fluxion, it still steers later early-stop searches.
    pub(crate) fn preview(
        &mut self,
        request: &Request,
        duration: Delay,
        if_busy: IfBusy,
    ) -> Option<(Selection, Window)> {
        let booking = self.find(request, Place::ROOT, Time::ZERO, duration, if_busy)?;
        self.reweigh(&booking.selection, false);
        Some((booking.selection, booking.window))
    }

    fn find(
        &mut self,
        request: &Request,
        top: Place,
        now: Time,
        duration: Delay,
        if_busy: IfBusy,
    ) -> Option<Booking> {
        let found = self.find_now(request, top, now, duration);
        found.or_else(|| {
            (if_busy == IfBusy::Reserve).then(|| self.find_later(request, now, duration))?
        })
    }

    fn find_now(
        &mut self,
        request: &Request,
        top: Place,
        now: Time,
        duration: Delay,
    ) -> Option<Booking> {
        let window = self.window(now, duration);
        if top == Place::ROOT && !self.has_totals_now(request, window) {
            self.effort = Effort::OF_ROOT_TOTALS;
            return None;
        }
        self.search_now(request, top, window)
    }

    fn search_now(&mut self, request: &Request, top: Place, window: Window) -> Option<Booking> {
        if top == Place::ROOT {
            search::prepare_ranking(self, request);
        }
        if self
            .calendar
            .as_ref()
            .is_some_and(|calendar| calendar.reservation_count() > 0)
        {
            self.turn_calendar(When::Now(window));
        }
        let mut probe = Probe::new(self, request, When::Now(window));
        probe.notes_unusable =
            request.shape.is_some() && self.index.is_some() && probe.is_unplanned();
        let mut visits = Visits::default();
        let found = search::search(probe, top, &mut visits);
        let modelled = match &found {
            Some((selection, _)) => self.modelled_walk(selection, self.ledger.walk_size()),
            None if probe.has_totals(top) => self.ledger.walk_size(),
            None => 1,
        };
        if let (true, Some(index)) = (probe.notes_unusable, &mut self.index) {
            search::mark_unusable(index, &self.graph, request);
        }
        self.effort = Effort { visits, modelled };
        found.map(|(selection, draws)| Booking::new(selection, window, false, draws))
    }

    /// Whether the root's totals, in the ledger and the calendar, allow for a request. Most tries of
    /// a busy machine end here.
    fn has_totals_now(&self, request: &Request, window: Window) -> bool {
        let Some(root) = self
            .graph
            .branch(Place::ROOT)
            .filter(|_| !self.graph.has_twins())
        else {
            return true;
        };
        let covers = |needs: &Amounts| {
            (self.ledger.free(root).iter().zip(needs)).all(|(free, needs)| free >= needs)
                && self.calendar.as_ref().is_none_or(|calendar| {
                    calendar.reservation_count() == 0
                        || calendar.totals().fits_window(window, needs)
                })
        };
        match self.catalog.facts(self.graph.kind(Place::ROOT)).column {
            None => covers(&request.needs),
            Some(_) => covers(&Probe::new(self, request, When::Idle).needs_beneath(Place::ROOT)),
        }
    }

    fn find_later(&mut self, request: &Request, now: Time, duration: Delay) -> Option<Booking> {
        let (selection, draws, window) = self.search_later(request, now, duration)?;
        self.effort.modelled += self.modelled_walk(&selection, self.ledger.idle_walk_size());
        Some(Booking::new(selection, window, true, draws))
    }

    /// A successful early stop visits about what it selects. Other policies walk all that is open.
    fn modelled_walk(&self, selection: &Selection, open: u64) -> u64 {
        if self.policy.early_stop {
            selection.walked_count(&self.catalog, &self.graph)
        } else {
            open
        }
    }

    /// What the request would get with no job anywhere and everything up, and the visits it took.
    #[doc(hidden)]
    pub fn select_when_idle(&self, request: &Request) -> (Option<Selection>, Visits) {
        let mut visits = Visits::default();
        let found = search::search(
            Probe::new(self, request, When::Idle),
            Place::ROOT,
            &mut visits,
        );
        (found.map(|(selection, _)| selection), visits)
    }

    #[doc(hidden)]
    pub fn satisfies(&self, request: &Request) -> bool {
        self.select_when_idle(request).0.is_some()
    }

    pub(crate) fn why_not_now(&self, request: &Request, duration: Delay) -> String {
        search::explain(Probe::new(
            self,
            request,
            When::Now(self.window(Time::ZERO, duration)),
        ))
    }

    #[doc(hidden)]
    pub fn why_never(&self, request: &Request) -> String {
        search::explain(Probe::new(self, request, When::Idle))
    }

    fn window(&self, start: Time, duration: Delay) -> Window {
        let end = Window::new(start, duration).end.min(self.horizon);
        Window { start, end }
    }

    fn booking(&self, grant: &Grant) -> &Booking {
        self.bookings.at(grant.holding.slot())
    }

    #[doc(hidden)]
    pub fn selection(&self, grant: &Grant) -> &Selection {
        &self.booking(grant).selection
    }

    #[doc(hidden)]
    pub fn planned_window(&self, grant: &Grant) -> Window {
        self.window_of(&grant.holding)
    }

    /// Not for a holding from [`Matcher::allocate_unplanned`].
    #[doc(hidden)]
    pub fn window_of(&self, holding: &Holding) -> Window {
        self.bookings.at(holding.slot()).window
    }

    /// The cores that an allocation for the request keeps from all other jobs.
    #[inline]
    #[doc(hidden)]
    pub fn cores_taken(&self, request: &Request, holding: &Holding) -> u32 {
        let is_exact = request.unit_leaves == self.catalog.core && !self.policy.whole_nodes;
        match request.unit_leaves.filter(|_| is_exact) {
            Some(_) => request.entries[0].count.min() as u32,
            None => self.held_by(holding).core_count(&self.catalog, &self.graph) as u32,
        }
    }

    #[doc(hidden)]
    pub fn effort(&self) -> Effort {
        self.effort
    }

    #[doc(hidden)]
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    #[doc(hidden)]
    pub fn machine(&self) -> &Machine {
        &self.catalog.machine
    }

    #[doc(hidden)]
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// In preorder.
    #[doc(hidden)]
    pub fn nodes(&self) -> &[Place] {
        (self.nodes).get_or_init(|| Box::new(self.graph.of_kind(self.catalog.node).collect()))
    }
}
