//! Measures what jobs draw from auxiliary pools, whether or not the matcher heeds their demands.

use std::collections::BTreeMap;

use hiersim_base::time::{Delay, Time};
use hiersim_resource::{
    machine::{PoolId, Supply},
    matcher::{Matcher, Selection},
};

use super::resources::Load;
use crate::simulator::facts::JobAt;

/// More points than a chart can show are merged in pairs.
const MOST_POINTS: usize = 8192;

/// The draw over time on a subsystem's largest pool.
#[derive(Clone, Debug)]
pub struct PoolSeries {
    pub subsystem: String,
    pub pool: String,
    pub unit: String,
    pub size: u64,
    /// Each draw holds until the next point.
    pub points: Vec<(Time, u64)>,
}

#[derive(Default)]
pub(super) struct PoolMeter {
    by_subsystem: BTreeMap<usize, Gauges>,
    /// The highest draw on any pool, as a part of its size.
    peak_load: Option<f64>,
    /// The time with any pool over its size.
    overload: Delay,
    overloaded_pools: i64,
    last_change: Time,
}

struct Gauges {
    supply: Supply,
    /// By pool.
    drawn: Vec<u64>,
    /// Amounts times the seconds for which jobs ran: by pool, and of all nodes.
    used: Vec<f64>,
    used_in_all: f64,
    /// By pool: amounts times the seconds for which they were held while some instance had a queue.
    held_while_queued: Vec<f64>,
    largest: Option<(PoolId, PoolSeries)>,
}

impl PoolMeter {
    /// `sign` is 1 when the job gets its resources, and -1 when it gives them back.
    pub(super) fn draw(
        &mut self,
        (now, queue_clock_s): (Time, f64),
        matcher: &Matcher,
        job: &Selection,
        demands: &[(usize, u64)],
        sign: i64,
    ) {
        for &(subsystem, amount) in demands {
            if self.overloaded_pools > 0 {
                self.overload += now - self.last_change;
            }
            self.last_change = now;
            let gauges = self
                .by_subsystem
                .entry(subsystem)
                .or_insert_with(|| Gauges::new(matcher, subsystem));
            for node in job.nodes(matcher.catalog(), matcher.graph()) {
                for &pool in gauges.supply.pools_of(matcher.graph().vertex(node)) {
                    let (size, drawn) = (
                        gauges.supply.pool(pool).size,
                        &mut gauges.drawn[pool.0 as usize],
                    );
                    gauges.held_while_queued[pool.0 as usize] -=
                        sign as f64 * amount as f64 * queue_clock_s;
                    self.overloaded_pools -= i64::from(*drawn > size);
                    *drawn = if sign > 0 {
                        drawn.saturating_add(amount)
                    } else {
                        drawn.saturating_sub(amount)
                    };
                    self.overloaded_pools += i64::from(*drawn > size);
                    self.peak_load = Some(
                        self.peak_load
                            .unwrap_or(0.0)
                            .max(*drawn as f64 / size as f64),
                    );
                }
            }
            if let Some((pool, series)) = &mut gauges.largest {
                series.push(now, gauges.drawn[pool.0 as usize]);
            }
        }
    }

    /// For a job that has run.
    #[inline(never)]
    pub(super) fn add_run(&mut self, ended: &JobAt) {
        let (job, matcher) = (&ended.jobs[ended.key], ended.matcher);
        let Some(holding) = job.holding() else { return };
        let nodes = matcher
            .held_by(holding)
            .nodes(matcher.catalog(), matcher.graph());
        for (subsystem, amount) in &ended.needs.demands {
            let Some(gauges) = self.by_subsystem.get_mut(subsystem) else {
                continue;
            };
            let used = *amount as f64 * ended.run_time().as_secs_f64();
            for &node in &nodes {
                gauges.used_in_all += used;
                for pool in gauges.supply.pools_of(matcher.graph().vertex(node)) {
                    gauges.used[pool.0 as usize] += used;
                }
            }
        }
    }

    /// That of the busiest pool. Only a pool that every job drew on bounds the makespan, since
    /// another scheduler might spread the jobs otherwise; and none does if the matcher ignores them.
    pub(super) fn load(&self) -> Load {
        let mut load = Load::default();
        // An overdrawn pool is one that the matcher ignores, so no job waits for it.
        let is_heeded = self.peak_load <= Some(1.0);
        for gauges in self.by_subsystem.values() {
            let held = gauges.supply.pools().iter().zip(&gauges.held_while_queued);
            for (pool, &held) in held.filter(|_| is_heeded) {
                let busy_s = held / pool.size.max(1) as f64;
                load.busy_while_queued_s = load.busy_while_queued_s.max(busy_s);
            }
            for (pool, &used) in gauges.supply.pools().iter().zip(&gauges.used) {
                let busy_s = used / pool.size.max(1) as f64;
                load.busy_s = Some(busy_s.max(load.busy_s.unwrap_or(0.0)));
                if used == gauges.used_in_all && pool.size == gauges.largest_size() && is_heeded {
                    load.bound_s = load.bound_s.max(busy_s);
                }
            }
        }
        load
    }

    /// The peak load, the time with any pool over its size, and the series.
    pub(super) fn conclude(self) -> (Option<f64>, Delay, Vec<PoolSeries>) {
        let largest = self
            .by_subsystem
            .into_values()
            .filter_map(|gauges| gauges.largest);
        (
            self.peak_load,
            self.overload,
            largest.map(|(_, series)| series).collect(),
        )
    }
}

impl Gauges {
    fn largest_size(&self) -> u64 {
        self.largest.as_ref().map_or(0, |(_, series)| series.size)
    }

    fn new(matcher: &Matcher, subsystem: usize) -> Gauges {
        let machine = matcher.machine();
        let supply = Supply::new(machine, subsystem);
        let largest = supply
            .pools()
            .iter()
            .enumerate()
            .max_by_key(|(_, pool)| pool.size)
            .map(|(index, pool)| {
                let series = PoolSeries {
                    subsystem: machine.subsystems()[subsystem].name().to_owned(),
                    pool: machine.vertex_name(pool.owner),
                    unit: pool.unit.clone(),
                    size: pool.size,
                    points: Vec::new(),
                };
                (PoolId(index as u32), series)
            });
        Gauges {
            drawn: vec![0; supply.pools().len()],
            used: vec![0.0; supply.pools().len()],
            used_in_all: 0.0,
            held_while_queued: vec![0.0; supply.pools().len()],
            supply,
            largest,
        }
    }
}

impl PoolSeries {
    fn push(&mut self, time: Time, drawn: u64) {
        self.points.pop_if(|(last, _)| *last == time);
        if self.points.len() == MOST_POINTS {
            // Keeping the higher of each pair means that no breach is ever smoothed away.
            let (pairs, _) = self.points.as_chunks();
            self.points = pairs
                .iter()
                .map(|&[(time, first), (_, second)]| (time, first.max(second)))
                .collect();
        }
        self.points.push((time, drawn));
    }
}
