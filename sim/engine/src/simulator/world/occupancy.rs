//! How full each node is, and has been. Run times stretch with it.

use hiersim_base::time::Time;
use hiersim_resource::{
    machine::VertexId,
    matcher::{Matcher, Selection},
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::queue::JobKey;

/// A job's nodes, each with the job's cores there.
pub(super) type Footprint = SmallVec<[(VertexId, u64); 2]>;

pub(super) fn footprint(matcher: &Matcher, selection: &Selection) -> Footprint {
    let (catalog, graph) = (matcher.catalog(), matcher.graph());
    let nodes = selection
        .cores(catalog, graph)
        .filter_map(|core| graph.enclosing(core, catalog.node));
    let mut counts = Footprint::new();
    for node in nodes.map(|node| graph.vertex(node)) {
        match counts.last_mut() {
            Some((last, count)) if *last == node => *count += 1,
            _ => counts.push((node, 1)),
        }
    }
    counts
}

#[derive(Clone, Copy, Default)]
struct Gauge {
    cores: u64,
    busy: u64,
    /// Busy core-nanoseconds until `updated`.
    total: u128,
    updated: Time,
}

impl Gauge {
    fn total_at(&self, now: Time) -> u128 {
        self.total + u128::from(self.busy) * u128::from((now - self.updated).as_nanos())
    }
}

/// The nodes of one job, and what they had totalled when its run began.
struct Stay {
    nodes: Footprint,
    since: Time,
    total: u128,
}

pub(super) struct Occupancy {
    gauges: FxHashMap<VertexId, Gauge>,
    stays: FxHashMap<JobKey, Stay>,
}

impl Occupancy {
    pub(super) fn new(root: &Matcher) -> Occupancy {
        let everything = Selection::holding(root.graph(), root.nodes().iter().copied());
        let idle = |(node, cores)| {
            let gauge = Gauge {
                cores,
                ..Gauge::default()
            };
            (node, gauge)
        };
        Occupancy {
            gauges: footprint(root, &everything).into_iter().map(idle).collect(),
            stays: FxHashMap::default(),
        }
    }

    pub(super) fn occupy(&mut self, now: Time, key: JobKey, nodes: Footprint) {
        for &(node, cores) in &nodes {
            self.gauge(node, now).busy += cores;
        }
        let (since, total) = (now, 0);
        self.stays.insert(
            key,
            Stay {
                nodes,
                since,
                total,
            },
        );
    }

    pub(super) fn vacate(&mut self, now: Time, key: JobKey) {
        for (node, cores) in self
            .stays
            .remove(&key)
            .into_iter()
            .flat_map(|stay| stay.nodes)
        {
            self.gauge(node, now).busy -= cores;
        }
    }

    pub(super) fn begin_run(&mut self, now: Time, key: JobKey) {
        if let Some(stay) = self.stays.get_mut(&key) {
            let totals = stay
                .nodes
                .iter()
                .map(|(node, _)| self.gauges[node].total_at(now));
            (stay.since, stay.total) = (now, totals.sum());
        }
    }

    /// The part of the cores beside a job that others have held, on average since its run began.
    /// It is 1 for a job that fills its nodes by itself.
    pub(super) fn fullness(&self, now: Time, key: JobKey) -> f64 {
        let stay = &self.stays[&key];
        let gauges = || stay.nodes.iter().map(|(node, _)| &self.gauges[node]);
        let own: u64 = stay.nodes.iter().map(|&(_, cores)| cores).sum();
        let room = gauges().map(|gauge| gauge.cores).sum::<u64>() - own;
        let busy = match (now - stay.since).as_nanos() {
            0 => gauges().map(|gauge| gauge.busy).sum::<u64>() as f64,
            nanos => {
                let total: u128 = gauges().map(|gauge| gauge.total_at(now)).sum();
                (total - stay.total) as f64 / nanos as f64
            }
        };
        match (own, room) {
            (0, _) => 0.0,
            (_, 0) => 1.0,
            _ => ((busy - own as f64) / room as f64).clamp(0.0, 1.0),
        }
    }

    fn gauge(&mut self, node: VertexId, now: Time) -> &mut Gauge {
        let gauge = self.gauges.entry(node).or_default();
        (gauge.total, gauge.updated) = (gauge.total_at(now), now);
        gauge
    }
}
