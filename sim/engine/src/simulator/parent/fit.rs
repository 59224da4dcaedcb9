//! Which instances could run which requests, with everything up and with the nodes that are down.

use hiersim_resource::machine::VertexId;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::simulator::{
    context::Context,
    ids::InstanceId,
    instance::{Instance, Instances},
};

/// Which of the nodes that are down count as down.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Outlook {
    /// All of them.
    Now,
    /// Those that will never come back.
    Eventually,
}

/// Each answer is for an idle instance, and is worked out once.
#[derive(Default)]
pub(super) struct Fit {
    /// By request and form, with everything up.
    by_form: Vec<SmallVec<[Option<bool>; 16]>>,
    /// The same by instance, for requests that tell instances of one form apart.
    by_instance: FxHashMap<(u32, InstanceId), bool>,
    /// By request and parent: whether it fits some child, where to ask them all would be slow.
    by_parent: FxHashMap<(u32, InstanceId), bool>,
    /// Likewise, whether it fits the children that accept it, taken together.
    together: FxHashMap<(u32, InstanceId), bool>,
    /// By outlook.
    down: [FxHashSet<VertexId>; 2],
    /// By instance with nodes down: whether a request fits what is left.
    survivors: FxHashMap<InstanceId, FxHashMap<(u32, Outlook), bool>>,
}

impl Fit {
    pub(super) fn new(down_at_start: Vec<VertexId>) -> Fit {
        let down = [down_at_start.into_iter().collect(), FxHashSet::default()];
        Fit {
            down,
            ..Fit::default()
        }
    }

    pub(super) fn is_all_up(&self) -> bool {
        self.down[Outlook::Now as usize].is_empty()
    }

    pub(super) fn set_down(&mut self, at: InstanceId, node: VertexId, is_down: bool) {
        if is_down {
            self.down[Outlook::Now as usize].insert(node)
        } else {
            self.down[Outlook::Now as usize].remove(&node)
        };
        self.survivors.remove(&at);
    }

    pub(super) fn retire(&mut self, node: VertexId) {
        self.down[Outlook::Eventually as usize].insert(node);
        self.survivors.clear();
    }

    /// Whether the request may go to an instance, and could run in it or beneath it with everything up.
    #[inline(always)]
    pub(super) fn fits(
        &mut self,
        id: InstanceId,
        request: u32,
        instances: &Instances,
        cx: &Context,
    ) -> bool {
        if !cx.requests.may_go_to(request, id) {
            return false;
        }
        let by_form = self.by_form.get(request as usize);
        match by_form.and_then(|known| known.get(instances[id].form() as usize)) {
            Some(&Some(fits)) => fits,
            _ => self.find_whether_fits(id, request, instances, cx),
        }
    }

    #[cold]
    fn find_whether_fits(
        &mut self,
        id: InstanceId,
        number: u32,
        instances: &Instances,
        cx: &Context,
    ) -> bool {
        if let Some(&known) = self.by_instance.get(&(number, id)) {
            return known;
        }
        let (request, instance) = (cx.requests.get(number), &instances[id]);
        let is_restricted = cx.requests.is_restricted_at(number, id);
        let fits = if !instance.is_leaf() && cx.simulation.rejects_wide_jobs() {
            self.fits_some_child(id, number, instances, cx)
        } else if is_restricted {
            self.fits_some_child(id, number, instances, cx)
                || self.fits_together(id, number, instances, cx)
        } else {
            instance.first_matcher().satisfies(request)
        };
        if is_restricted || request.depends_on_identity() || id == InstanceId::ROOT {
            self.by_instance.insert((number, id), fits);
        } else {
            self.by_form
                .resize(cx.requests.all().len(), SmallVec::new());
            let (by_form, form) = (&mut self.by_form[number as usize], instance.form() as usize);
            by_form.resize(by_form.len().max(form + 1), None);
            by_form[form] = Some(fits);
        }
        fits
    }

    /// Whether a parent could run the request on the shares of those beneath it that accept it.
    pub(super) fn fits_together(
        &mut self,
        id: InstanceId,
        request: u32,
        instances: &Instances,
        cx: &Context,
    ) -> bool {
        let wide = cx.requests.get(cx.requests.as_wide(request));
        let known = self.together.entry((request, id));
        *known.or_insert_with(|| instances[id].first_matcher().satisfies(wide))
    }

    #[inline]
    pub(super) fn fits_some_child(
        &mut self,
        id: InstanceId,
        request: u32,
        instances: &Instances,
        cx: &Context,
    ) -> bool {
        if cx.requests.has_accepts() || cx.requests.get(request).depends_on_identity() {
            return self.fits_any_of_all(id, request, instances, cx);
        }
        (cx.tree[id].examples.iter()).any(|&child| self.fits(child, request, instances, cx))
    }

    #[inline(never)]
    fn fits_any_of_all(
        &mut self,
        id: InstanceId,
        request: u32,
        instances: &Instances,
        cx: &Context,
    ) -> bool {
        if let Some(&known) = self.by_parent.get(&(request, id)) {
            return known;
        }
        let fits = (cx.tree.children(id)).any(|child| self.fits(child, request, instances, cx));
        self.by_parent.insert((request, id), fits);
        fits
    }

    /// Whether the instance takes work, and could run the request on its nodes that are up.
    #[inline(always)]
    pub(super) fn can_take(
        &mut self,
        id: InstanceId,
        request: u32,
        instances: &Instances,
        cx: &Context,
    ) -> bool {
        instances[id].takes_work()
            && self.fits(id, request, instances, cx)
            && (self.is_all_up() || self.survives(id, request, Outlook::Now, instances, cx))
    }

    #[inline]
    pub(super) fn some_child_can_run(
        &mut self,
        id: InstanceId,
        request: u32,
        instances: &Instances,
        cx: &Context,
    ) -> bool {
        self.fits_some_child(id, request, instances, cx)
            && (self.is_all_up()
                || self.some_child_survives(id, request, Outlook::Now, instances, cx))
    }

    fn some_child_survives(
        &mut self,
        id: InstanceId,
        request: u32,
        outlook: Outlook,
        instances: &Instances,
        cx: &Context,
    ) -> bool {
        cx.tree.children(id).any(|child| {
            self.fits(child, request, instances, cx)
                && self.survives(child, request, outlook, instances, cx)
        })
    }

    /// Whether the request fits those of the instance's present nodes that are up.
    pub(super) fn fits_what_is_up(&self, request: u32, instance: &Instance, cx: &Context) -> bool {
        let down = self.down[Outlook::Now as usize].iter().copied();
        (instance.matcher()).satisfies_without(cx.requests.get(request), down)
    }

    /// Whether a request that fits the instance with everything up also fits what is left.
    pub(super) fn survives(
        &mut self,
        id: InstanceId,
        request: u32,
        outlook: Outlook,
        instances: &Instances,
        cx: &Context,
    ) -> bool {
        let matcher = instances[id].first_matcher();
        if matcher.is_all_up() {
            return true;
        } else if let Some(&known) = self
            .survivors
            .get(&id)
            .and_then(|known| known.get(&(request, outlook)))
        {
            return known;
        }
        let needs_leaf = cx.simulation.rejects_wide_jobs();
        let survives = match needs_leaf && self.fits_some_child(id, request, instances, cx) {
            true => self.some_child_survives(id, request, outlook, instances, cx),
            false if cx.requests.is_restricted_at(request, id) => {
                let down = self.down[outlook as usize].iter().copied();
                matcher.satisfies_without(cx.requests.get(cx.requests.as_wide(request)), down)
                    || self.some_child_survives(id, request, outlook, instances, cx)
            }
            false => matcher.satisfies_without(
                cx.requests.get(request),
                self.down[outlook as usize].iter().copied(),
            ),
        };
        self.survivors
            .entry(id)
            .or_default()
            .insert((request, outlook), survives);
        survives
    }
}
