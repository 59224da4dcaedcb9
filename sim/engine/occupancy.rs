//! How full each node is, and has been. Run times stretch with it.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::instance::{Instance, InstanceId, Instances};
use crate::{
    machine::VertexId,
    matcher::{Holding, Matcher, Selection},
    queue::JobKey,
    time::Time,
};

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

/// Cores whose jobs slow each other down.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Neighbourhood {
    Node(VertexId),
    /// Its scheduler is taken to spread jobs evenly over its nodes.
    Instance(InstanceId),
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

/// The neighbourhoods of one job, and what they had totalled when its run began.
struct Stay {
    places: SmallVec<[(Neighbourhood, u64); 1]>,
    since: Time,
    total: u128,
}

pub(super) struct Occupancy {
    gauges: FxHashMap<Neighbourhood, Gauge>,
    stays: FxHashMap<JobKey, Stay>,
}

fn spreads(instance: &Instance) -> bool {
    instance.role.costs.cores.spread && instance.nodes > 1
}

impl Occupancy {
    pub(super) fn new(instances: &Instances) -> Occupancy {
        let root = instances.root().matcher();
        let everything = Selection::holding(root.graph(), root.nodes().iter().copied());
        let nodes = footprint(root, &everything).into_iter();
        let nodes = nodes.map(|(node, cores)| (Neighbourhood::Node(node), cores));
        let spreading = instances.ids().filter(|&id| spreads(&instances[id]));
        let shares = spreading.map(|id| (Neighbourhood::Instance(id), instances[id].cores.into()));
        let idle = |(place, cores)| {
            let gauge = Gauge {
                cores,
                ..Gauge::default()
            };
            (place, gauge)
        };
        Occupancy {
            gauges: nodes.chain(shares).map(idle).collect(),
            stays: FxHashMap::default(),
        }
    }

    pub(super) fn move_in(
        &mut self,
        now: Time,
        key: JobKey,
        (id, instance): (InstanceId, &Instance),
        holding: &Holding,
    ) {
        let matcher = instance.matcher();
        let nodes = footprint(matcher, matcher.selection(holding)).into_iter();
        let places: SmallVec<_> = match spreads(instance) {
            true => [(Neighbourhood::Instance(id), nodes.map(|on| on.1).sum())].into(),
            false => nodes
                .map(|(node, cores)| (Neighbourhood::Node(node), cores))
                .collect(),
        };
        for &(place, cores) in &places {
            self.gauge(place, now).busy += cores;
        }
        let (since, total) = (now, 0);
        self.stays.insert(
            key,
            Stay {
                places,
                since,
                total,
            },
        );
    }

    pub(super) fn move_out(&mut self, now: Time, key: JobKey) {
        for (place, cores) in self
            .stays
            .remove(&key)
            .into_iter()
            .flat_map(|stay| stay.places)
        {
            self.gauge(place, now).busy -= cores;
        }
    }

    pub(super) fn begin_run(&mut self, now: Time, key: JobKey) {
        if let Some(stay) = self.stays.get_mut(&key) {
            let totals = stay
                .places
                .iter()
                .map(|(place, _)| self.gauges[place].total_at(now));
            (stay.since, stay.total) = (now, totals.sum());
        }
    }

    /// The part of the cores beside a job that others have held, on average since its run began.
    /// It is 1 for a job that fills its nodes by itself.
    pub(super) fn fullness(&self, now: Time, key: JobKey) -> f64 {
        let stay = &self.stays[&key];
        let gauges = || stay.places.iter().map(|(place, _)| &self.gauges[place]);
        let own: u64 = stay.places.iter().map(|&(_, cores)| cores).sum();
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

    fn gauge(&mut self, place: Neighbourhood, now: Time) -> &mut Gauge {
        let gauge = self.gauges.entry(place).or_default();
        (gauge.total, gauge.updated) = (gauge.total_at(now), now);
        gauge
    }
}
