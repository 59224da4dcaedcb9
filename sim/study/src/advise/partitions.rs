//! Trees in which classes have children of their own, and the steps from one such tree to another.

use hiersim_engine::{
    hierarchy::{NodePart, OwnChild},
    workload::{ClassDemand, Classes, MachineSize},
};

use super::neighbours;

/// Each halves the interval in which a makespan is sought.
const BISECTIONS: u32 = 60;

pub(super) struct Partitions<'a> {
    pub(super) classes: &'a Classes,
    pub(super) machine: &'a MachineSize,
}

/// The classes of one child.
type ChildClasses<'a> = Vec<&'a ClassDemand>;

impl<'a> Partitions<'a> {
    /// The likeliest first. Classes whose jobs span nodes always have their own, as that lets the
    /// other leaves be small.
    pub(super) fn first(&self) -> Vec<String> {
        let named = self.classes.all.iter().filter(|class| class.name.is_some());
        let (mut wide, mut narrow): (ChildClasses, ChildClasses) =
            named.partition(|class| class.widest > 1);
        wide.sort_by_key(|class| std::cmp::Reverse(class.widest));
        // Some class must be left for the rest of the tree.
        wide.truncate(self.classes.all.len().saturating_sub(1));
        let wide: Vec<ChildClasses> = wide.into_iter().map(|class| vec![class]).collect();
        narrow.sort_by(|a, b| b.node_seconds.total_cmp(&a.node_seconds));
        let mut on_gpus = narrow.clone();
        on_gpus.retain(|class| class.cores_per_gpu.is_some());

        let with = |more: ChildClasses<'a>| self.sized(&[&wide[..], &[more]].concat());
        let mut layouts = vec![self.beside_gpus(&wide, &on_gpus), self.sized(&wide)];
        layouts.extend((on_gpus.len() > 1).then(|| with(on_gpus)));
        layouts.extend(narrow.into_iter().map(|class| with(vec![class])));
        // The wide classes may not all fit side by side.
        layouts.extend((1..wide.len()).map(|count| self.sized(&wide[..count])));
        let layouts = layouts.into_iter().flatten();
        let shapes = |own: Vec<OwnChild>| {
            let widest = self.rest(&own).map(|class| class.widest).max()?;
            let most = (self.left_by(&own)?.nodes / widest.max(1)).max(1);
            let tree = |leaves| OwnChild::join(&own, &format!("1x{leaves}"));
            (!own.is_empty()).then(|| [tree(most.isqrt()), tree(most)])
        };
        let shapes: Vec<[String; 2]> = layouts.filter_map(shapes).collect();
        let each = |at: usize| shapes.iter().map(move |pair| pair[at].clone());
        each(0).chain(each(1)).collect()
    }

    /// Those that differ in the shape of the rest, or in one child's size or fan-out.
    pub(super) fn near(&self, shape: &str) -> Vec<String> {
        let Ok((own, rest)) = OwnChild::split(shape) else {
            return Vec::new();
        };
        let reshaped = self.left_by(&own).map(|left| neighbours::of(rest, &left));
        let mut near: Vec<String> = (reshaped.into_iter().flatten())
            .map(|rest| match &*rest {
                "1" if !own.is_empty() => OwnChild::join(&own, "1x1"),
                _ => OwnChild::join(&own, &rest),
            })
            .collect();
        for at in 0..own.len() {
            for child in self.changed(&own[at]) {
                let mut own = own.clone();
                own[at] = child;
                self.spread_parts(&mut own);
                near.extend(self.left_by(&own).map(|_| OwnChild::join(&own, rest)));
            }
        }
        near
    }

    /// Whether, going by nodes alone, some job that flat could run fits no leaf that is open to it.
    pub(super) fn is_too_fine(&self, shape: &str) -> bool {
        let is_short = |nodes: u64, fan_outs: &[u64], class: &ClassDemand| {
            let largest = fan_outs.iter().fold(nodes, |nodes, &n| nodes.div_ceil(n));
            (largest + 1..=self.machine.nodes).contains(&class.widest)
        };
        let check = || {
            let (own, rest) = OwnChild::split(shape).ok()?;
            let (left, rest) = (self.left_by(&own)?, neighbours::fan_outs(rest)?);
            let is_too_small = |child: &OwnChild| {
                (self.tenants(child)).any(|class| is_short(child.nodes, &child.fan_outs, class))
            };
            Some(
                own.iter().any(is_too_small)
                    || (self.rest(&own)).any(|class| is_short(left.nodes, &rest, class)),
            )
        };
        self.machine.unlike_nodes.is_none() && check() == Some(true)
    }

    fn changed(&self, child: &OwnChild) -> Vec<OwnChild> {
        let mut all = Vec::new();
        let mut add = |change: &dyn Fn(&mut OwnChild)| {
            let mut changed = child.clone();
            change(&mut changed);
            all.push(changed);
        };
        let (n, leaves) = (child.nodes, child.fan_outs.first().copied().unwrap_or(1));
        match child.part {
            Some(NodePart { cores, gpus }) => {
                for cores in [cores + gpus, cores.saturating_sub(gpus).max(1)] {
                    add(&|child| child.part = Some(NodePart { cores, gpus }));
                }
            }
            None => {
                let widest = self.tenants(child).map(|class| class.widest).max();
                for step in [n / 4, n / 16, 1, widest.unwrap_or(1)] {
                    add(&|child| child.nodes = n + step);
                    add(&|child| child.nodes = n.saturating_sub(step).max(widest.unwrap_or(1)));
                }
            }
        }
        for leaves in [leaves * 4, leaves * 2, leaves / 2] {
            add(&|child| child.fan_outs = Vec::from_iter((leaves > 1).then_some(leaves)));
        }
        all
    }

    /// Whole nodes for each child, so that all of them and the rest would end at about one time.
    fn sized(&self, children: &[ChildClasses]) -> Option<Vec<OwnChild>> {
        let mut own: Vec<OwnChild> = children.iter().map(|of| child_for(of, None)).collect();
        let rest: ChildClasses = self.rest(&own).collect();
        let fits = |makespan_s: f64| {
            let all = children.iter().chain([&rest]);
            let nodes = all.map(|tenants| nodes_for(tenants, makespan_s));
            nodes.fold(0, u64::saturating_add) <= self.machine.nodes
        };
        let work: f64 = self.classes.all.iter().map(|of| of.node_seconds).sum();
        let (mut too_short, mut enough) = (0.0, work + 1.0);
        fits(enough).then_some(())?;
        for _ in 0..BISECTIONS {
            match (too_short + enough) / 2.0 {
                middle if fits(middle) => enough = middle,
                middle => too_short = middle,
            }
        }
        for (child, tenants) in own.iter_mut().zip(children) {
            child.nodes = nodes_for(tenants, enough);
        }
        Some(own)
    }

    /// The GPUs of all nodes that the wide classes leave go to one child, with the cores that its
    /// jobs need. The other cores of those nodes go to the rest.
    fn beside_gpus(&self, wide: &[ChildClasses], on_gpus: &ChildClasses) -> Option<Vec<OwnChild>> {
        let machine = self.machine;
        let gpus = machine.gpus.checked_div(machine.nodes)?;
        let cores_per_gpu = on_gpus.iter().flat_map(|class| class.cores_per_gpu).max()?;
        let cores = gpus.saturating_mul(cores_per_gpu);
        (machine.unlike_nodes.is_none() && gpus > 0).then_some(())?;
        let mut own = self.sized(wide)?;
        own.push(child_for(on_gpus, Some(NodePart { cores, gpus })));
        self.spread_parts(&mut own);
        Some(own)
    }

    /// A child that has parts of nodes lies on all that are not taken whole.
    fn spread_parts(&self, own: &mut [OwnChild]) {
        let nodes = self.machine.nodes.saturating_sub(whole_nodes(own));
        let parts = own.iter_mut().filter(|child| child.part.is_some());
        parts.for_each(|child| child.nodes = nodes);
    }

    /// `None` if they leave no core.
    fn left_by(&self, own: &[OwnChild]) -> Option<MachineSize> {
        if own.is_empty() {
            return Some(self.machine.clone());
        }
        let nodes = self.machine.nodes.checked_sub(whole_nodes(own))?;
        let parts = own.iter().flat_map(|child| child.part);
        let taken = parts.fold(0, |sum, part| part.cores.saturating_add(sum));
        let cores = nodes * (self.machine.cores / self.machine.nodes.max(1)).checked_sub(taken)?;
        (cores > 0).then(|| MachineSize {
            nodes,
            cores,
            ..self.machine.clone()
        })
    }

    fn tenants(&self, child: &OwnChild) -> impl Iterator<Item = &'a ClassDemand> {
        (self.classes.all.iter()).filter(|class| is_tenant(class, child))
    }

    /// The classes that have no child of their own.
    fn rest(&self, own: &[OwnChild]) -> impl Iterator<Item = &'a ClassDemand> {
        (self.classes.all.iter()).filter(|class| !own.iter().any(|child| is_tenant(class, child)))
    }
}

fn is_tenant(class: &ClassDemand, child: &OwnChild) -> bool {
    child.classes.iter().any(|name| class.name == Some(name))
}

fn whole_nodes(own: &[OwnChild]) -> u64 {
    let whole = own.iter().filter(|child| child.part.is_none());
    whole.fold(0, |sum, child| child.nodes.saturating_add(sum))
}

/// It has no nodes yet.
fn child_for(tenants: &ChildClasses, part: Option<NodePart>) -> OwnChild {
    let names = tenants.iter().flat_map(|class| class.name);
    OwnChild {
        classes: names.map(str::to_owned).collect(),
        nodes: 0,
        part,
        fan_outs: Vec::new(),
    }
}

/// The fewest on which the classes could end by then, or else with their longest job.
fn nodes_for(tenants: &ChildClasses, makespan_s: f64) -> u64 {
    let work: f64 = tenants.iter().map(|class| class.node_seconds).sum();
    let time = (tenants.iter().map(|class| class.longest_s)).fold(makespan_s, f64::max);
    // Rounding in the sum must not cost a node.
    let nodes = (work / time - 1e-6).ceil() as u64;
    (tenants.iter().map(|class| class.widest)).fold(nodes.max(1), u64::max)
}
