//! The plan of textbook backfilling: how much is taken when, and not which resources.
//!
//! Counts protect a job only if any resources of those counts would do for it. Every other job
//! has its reservation pinned in the matcher, and its counts entered here as well.

use hiersim_base::time::{Delay, Time, Window};
use hiersim_resource::{
    machine::ResourceType,
    matcher::{Grant, Matcher, Place, Request, Selection},
    planner::Planner,
};
use smallvec::SmallVec;

/// An amount of each counted kind.
pub(super) type Counts = SmallVec<[u64; 3]>;

pub(super) struct FloatingPlan {
    /// Cores, and every other kind that the graph has as a leaf.
    kinds: Vec<ResourceType>,
    planner: Planner,
    /// The latest reservation, if the planner lacks it. Most are dropped before anything asks of them.
    deferred: Option<(Window, Counts)>,
    /// By request number.
    footprints: Vec<Option<Footprint>>,
    /// What each node has, while all are alike and every job tried has taken whole ones.
    whole_node: Option<Counts>,
    /// Whether all leaves have one parent, and those of a kind one size, so that place means nothing.
    is_one_pool: bool,
}

/// What a request takes on the idle graph. Reservations count this.
#[derive(Clone)]
struct Footprint {
    counts: Counts,
    /// Whether any free resources of those counts would do.
    is_placeless: bool,
    /// Whether it takes whole nodes, and any would do.
    is_whole_nodes: bool,
}

impl FloatingPlan {
    pub(super) fn new(matcher: &Matcher) -> FloatingPlan {
        let graph = matcher.graph();
        let leaves = || (graph.places()).filter(|&place| graph.children(place).next().is_none());
        let mut kinds: Vec<ResourceType> = leaves()
            .map(|leaf| graph.kind(leaf))
            .chain(matcher.catalog().core)
            .collect();
        kinds.sort_unstable();
        kinds.dedup();
        let mut nodes =
            (matcher.nodes().iter()).map(|&node| count(&kinds, matcher, graph.subtree(node)));
        let first_node = nodes.next();
        let has_one_size = |&kind: &ResourceType| {
            all_equal((graph.of_kind(Some(kind))).map(|leaf| graph.size(matcher.catalog(), leaf)))
        };
        FloatingPlan {
            whole_node: first_node.filter(|first| nodes.all(|other| other == *first)),
            is_one_pool: all_equal(leaves().map(|leaf| graph.parent(leaf)))
                && kinds.iter().all(has_one_size),
            planner: Planner::new(&count(&kinds, matcher, graph.places())),
            kinds,
            deferred: None,
            footprints: Vec::new(),
        }
    }

    pub(super) fn counts_of(&self, matcher: &Matcher, selection: &Selection) -> Counts {
        let graph = matcher.graph();
        // Plain cores are the usual case, and need no look beneath them.
        if selection
            .held()
            .all(|place| graph.end(place).index() == place.index() + 1)
        {
            count(&self.kinds, matcher, selection.held())
        } else {
            count(&self.kinds, matcher, selection.occupied(graph))
        }
    }

    pub(super) fn footprint(
        &mut self,
        matcher: &Matcher,
        number: u32,
        request: &Request,
    ) -> &Counts {
        if !matches!(self.footprints.get(number as usize), Some(Some(_))) {
            self.add_footprint(matcher, number, request);
        }
        &self.known_footprint(number).counts
    }

    fn known_footprint(&self, number: u32) -> &Footprint {
        let footprint = self.footprints[number as usize].as_ref();
        footprint.expect("the request has been met")
    }

    #[cold]
    fn add_footprint(&mut self, matcher: &Matcher, number: u32, request: &Request) {
        let (catalog, graph) = (matcher.catalog(), matcher.graph());
        let selection = matcher.select_when_idle(request).0.unwrap_or_default();
        let counts = count(&self.kinds, matcher, selection.occupied(graph));
        let nodes = selection.nodes(catalog, graph).len() as u64;
        let is_plain = request.is_fixed_and_anywhere(catalog);
        let fills = |node: &Counts| {
            // Otherwise it may be by chance that it fills its nodes on the idle graph.
            let always_does = request.least(catalog.node) == nodes
                || matcher.takes_whole_nodes()
                || node.iter().sum::<u64>() == 1;
            always_does && (node.iter().zip(&counts)).all(|(each, &all)| each * nodes == all)
        };
        let is_loose = request.is_loose_leaves(catalog) && !matcher.takes_whole_nodes();
        let footprint = Footprint {
            is_placeless: is_plain && (self.is_one_pool || is_loose),
            is_whole_nodes: is_plain && self.whole_node.as_ref().is_some_and(fills),
            counts,
        };
        let length = self.footprints.len().max(number as usize + 1);
        self.footprints.resize(length, None);
        self.footprints[number as usize] = Some(footprint);
    }

    /// To be called before a job is placed. Returns whether it is the first that may split a node,
    /// so that counts no longer protect the reservations of whole nodes.
    pub(super) fn meet(&mut self, matcher: &Matcher, number: u32, request: &Request) -> bool {
        self.footprint(matcher, number, request);
        if self.whole_node.is_none() || self.known_footprint(number).is_whole_nodes {
            return false;
        }
        self.whole_node = None;
        let mut known = self.footprints.iter().flatten();
        known.any(|other| other.is_whole_nodes && !other.is_placeless)
    }

    /// Whether its counts are enough to protect a request that has been met. They cannot say which
    /// resources are down.
    pub(super) fn expresses(&self, matcher: &Matcher, number: u32) -> bool {
        let footprint = self.known_footprint(number);
        matcher.is_all_up()
            && (footprint.is_placeless || (footprint.is_whole_nodes && self.whole_node.is_some()))
    }

    /// Reserves particular resources, at the earliest later time when the counts are free too.
    pub(super) fn pin(
        &mut self,
        matcher: &mut Matcher,
        request: &Request,
        (now, duration): (Time, Delay),
        counts: &[u64],
    ) -> Option<(Grant, Window)> {
        self.catch_up();
        let counts_fit = |from| self.planner.earliest_fit(from, duration, counts);
        let grant = matcher.reserve_subject_to(request, now, duration, counts_fit)?;
        let window = Window::new(grant.start(), duration);
        self.planner.book(window, counts);
        Some((grant, window))
    }

    fn catch_up(&mut self) {
        if let Some((window, counts)) = self.deferred.take() {
            self.planner.book(window, &counts);
        }
    }

    pub(super) fn fits(&mut self, window: Window, counts: &[u64]) -> bool {
        self.catch_up();
        self.planner.fits_window(window, counts)
    }

    pub(super) fn book(&mut self, window: Window, counts: &[u64]) {
        self.planner.book(window, counts);
    }

    pub(super) fn unbook(&mut self, window: Window, counts: &[u64]) {
        let is_it =
            |deferred: &mut (Window, Counts)| deferred.0 == window && *deferred.1 == *counts;
        if self.deferred.take_if(is_it).is_none() {
            self.planner.unbook(window, counts);
        }
    }

    pub(super) fn free_at(&mut self, now: Time) -> Counts {
        if self
            .deferred
            .as_ref()
            .is_some_and(|(window, _)| window.start <= now)
        {
            self.catch_up();
        }
        (0..self.kinds.len())
            .map(|kind| self.planner.available_at(now, kind))
            .collect()
    }

    /// Whether a request's counts fit a window. Most that do not are over what is `free` at its start.
    pub(super) fn admits(
        &mut self,
        matcher: &Matcher,
        (number, request): (u32, &Request),
        window: Window,
        free: &[u64],
    ) -> bool {
        let counts = self.footprint(matcher, number, request);
        if counts.iter().zip(free).any(|(count, free)| count > free) {
            return false;
        }
        let counts = Counts::from_slice(counts);
        self.fits(window, &counts)
    }

    /// For a job that could not start now. If the counts alone would have let it, the resources
    /// were overdue or pinned, and it claims its counts from the very next instant.
    pub(super) fn reserve(
        &mut self,
        now: Time,
        duration: Delay,
        counts: &Counts,
    ) -> Option<Window> {
        self.catch_up();
        let start = self
            .planner
            .earliest_fit(now, duration, counts)?
            .max(now + Delay::TICK);
        let window = Window::new(start, duration);
        self.deferred = Some((window, Counts::from_slice(counts)));
        Some(window)
    }
}

fn all_equal<T: PartialEq>(mut items: impl Iterator<Item = T>) -> bool {
    (items.next()).is_none_or(|first| items.all(|other| other == first))
}

fn count(kinds: &[ResourceType], matcher: &Matcher, places: impl Iterator<Item = Place>) -> Counts {
    let graph = matcher.graph();
    let mut counts = Counts::from_elem(0, kinds.len());
    let totals = &mut counts[..];
    places.for_each(|place| {
        if let Some(index) = kinds.iter().position(|&kind| kind == graph.kind(place)) {
            totals[index] += graph.size(matcher.catalog(), place);
        }
    });
    counts
}
