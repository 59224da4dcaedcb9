//! Carries the figures of a miniature over to the whole tree and all its tasks.

use hiersim_base::time::Delay;
use hiersim_engine::{
    settings::{Setting, Simulation},
    simulator::{CoreUse, Summary},
    workload::Census,
};
use statrs::distribution::{ContinuousCDF, Normal};

use super::{Tree, miniature::Miniature, parents::Start};
use crate::{results::RunResult, sweep::Run};

/// Each halves the interval in which the last end is sought.
const BISECTIONS: u32 = 20;

pub(super) struct Projection<'a> {
    pub(super) census: &'a Census,
    pub(super) tree: &'a Tree,
    pub(super) miniature: &'a Miniature,
    /// How much later the leaves of the tree are up than those of the miniature.
    pub(super) later_start: Start,
}

impl Projection<'_> {
    /// Figures that it cannot carry over, such as percentiles, are absent.
    pub(super) fn result(&self, run: &Run) -> RunResult {
        let (census, small) = (self.census, &self.miniature.result);
        let needed_s = self.makespan_s(&run.simulation);
        let deadline_s = run.simulation.deadline.map(Delay::as_secs_f64);
        let cut_at = deadline_s.filter(|&deadline_s| needed_s > deadline_s);
        let makespan_s = cut_at.unwrap_or(needed_s);
        let ended = cut_at.map_or(census.jobs, |time_s| {
            ((self.part_ended_by(time_s) * census.jobs as f64) as u64).min(census.jobs - 1)
        });
        let times = ended as f64 / small.summary.jobs as f64;
        // Counted in the miniature, these would differ from tree to tree by chance, and decide the ranking.
        let attempts = i32::from(run.simulation.retries) + 1;
        let failing =
            (census.jobs - census.overruns) as f64 * run.simulation.fail_rate.powi(attempts);
        let killed = (census.overruns + failing as u64) * ended / census.jobs;
        let cores = small.summary.machine_cores * self.tree.nodes / self.miniature.tree.nodes;
        let useful_s = census.core_seconds.mean() * ended as f64;
        let wait_s =
            small.summary.mean_wait_s + self.later_start.mean_s + self.miniature.extra_s / 2.0;
        let all_nodes_s = census.node_seconds.mean() * census.jobs as f64 / self.tree.nodes as f64;

        let mut summary = Summary::default();
        (summary.jobs, summary.unfinished) = (census.jobs, census.jobs - ended);
        (summary.killed, summary.completed) = (killed, ended - killed);
        summary.makespan_s = makespan_s;
        summary.total_s = makespan_s + small.summary.total_s - small.summary.makespan_s;
        summary.node_hours = Some(self.tree.nodes as f64 * summary.total_s / 3600.0);
        summary.lower_bound_s = all_nodes_s.max(census.longest_s()).min(makespan_s);
        summary.lower_bound_by = small.summary.lower_bound_by;
        summary.arrival_span_s = Some(Delay::ZERO);
        summary.throughput_jobs_per_s = (makespan_s > 0.0).then(|| ended as f64 / makespan_s);
        summary.mean_wait_s = wait_s.max(0.0) * makespan_s / needed_s.max(f64::MIN_POSITIVE);
        let runtime_s = census.runtime_s.mean();
        summary.mean_bounded_slowdown =
            ((summary.mean_wait_s + runtime_s) / runtime_s.max(10.0)).max(1.0);
        summary.utilization = (useful_s / (cores as f64 * makespan_s)).min(1.0);
        (summary.scarcest, summary.scarcest_use) =
            (small.summary.scarcest, small.summary.scarcest_use);
        let widths = self.tree.fan_outs.iter().scan(1, |width, children| {
            *width *= children;
            Some(*width)
        });
        summary.instances = 1 + widths.sum::<u64>();
        (summary.leaves, summary.levels) = (self.tree.leaves(), small.summary.levels);
        summary.machine_cores = cores;

        let mut result = small.clone();
        *result.summary = summary.rounded();
        *result.core_seconds = self.core_seconds(&result.summary, times);
        result.settings = run.settings.clone();
        result.settings.fill_breadth_and_depth();
        result.settings.set(Setting::Nodes, self.tree.nodes);
        result
    }

    /// What is lost at the start follows the cores, and all other losses follow the tasks.
    fn core_seconds(&self, summary: &Summary, times: f64) -> [f64; CoreUse::COUNT] {
        let (small, cores) = (&self.miniature.result, summary.machine_cores as f64);
        let all = cores * summary.makespan_s;
        let mut parts = CoreUse::ALL.map(|part| match part {
            CoreUse::Useful | CoreUse::Idle => 0.0,
            CoreUse::Startup => {
                let each_s = small.core_seconds(part) / small.summary.machine_cores as f64;
                cores * (each_s + self.later_start.mean_s).max(0.0)
            }
            _ => small.core_seconds(part) * times,
        });
        let (lost, room) = (parts.iter().sum::<f64>(), all * (1.0 - summary.utilization));
        if lost > room {
            parts = parts.map(|part| part * room / lost);
        }
        parts[CoreUse::Useful as usize] = all * summary.utilization;
        parts[CoreUse::Idle as usize] = (room - lost).max(0.0);
        parts
    }

    /// From the miniature's first start of a job to its last.
    fn span_s(&self) -> f64 {
        self.miniature.reached_at(1.0) - self.miniature.reached_at(0.0)
    }

    /// With no deadline.
    fn makespan_s(&self, simulation: &Simulation) -> f64 {
        let (miniature, start, extra_s) =
            (self.miniature, self.later_start, self.miniature.extra_s);
        let mut routings = simulation.levels.routing.values().iter();
        let is_dealt = routings.any(|it| matches!(&*it.to_string(), "round-robin" | "random"));
        // Otherwise only the first round is dealt, and the leaves that are up first take the rest.
        let rest_s = miniature.reached_at(1.0) + extra_s - miniature.reached(miniature.round - 1);
        let rest_s = rest_s.max(0.0);
        let rest_delay_s = start.first_s() + (2.0 * rest_s * start.spread_s()).sqrt();
        let rest_delay_s = rest_delay_s.min(start.mean_s);
        let bulk_delay_s = if is_dealt {
            start.last_s + self.imbalance_s()
        } else {
            rest_delay_s.max(start.last_s - rest_s)
        };
        let bulk_s = self.bulk_end_s() + extra_s + bulk_delay_s + self.longest_bundle_s();

        let workload = &simulation.workload;
        let keeps_places = workload.order.0.is_empty() && !workload.has_dependencies();
        let others_s = (miniature.bundle - 1) as f64 * self.census.runtime_s.mean();
        let end = |&(place, runtime_s): &(f64, f64)| {
            let place = if keeps_places { place } else { 0.0 };
            let end_s = miniature.reached_at(place) + place * extra_s + others_s + runtime_s;
            if is_dealt || place * (miniature.full_count as f64) < miniature.round as f64 {
                (end_s + start.first_s(), start.spread_s())
            } else {
                (end_s + rest_delay_s, 0.0)
            }
        };
        let ends: Vec<(f64, f64)> = self.census.longest.iter().map(end).collect();
        bulk_s.max(median_of_latest(&ends))
    }

    /// The miniature's makespan. If it was shortened, a long task that it began early is left out,
    /// as the full run would have gone on beyond that.
    fn bulk_end_s(&self) -> f64 {
        let (miniature, makespan_s) = (self.miniature, self.miniature.result.summary.makespan_s);
        let last_end_from = |from_s: f64| {
            let later = miniature.spans.iter().filter(|span| span.start >= from_s);
            later.map(|span| span.end).fold(0.0, f64::max)
        };
        if miniature.is_shortened() {
            let halfway_s = miniature.reached_at(0.0) + self.span_s() / 2.0;
            makespan_s - last_end_from(0.0) + last_end_from(halfway_s)
        } else {
            makespan_s
        }
    }

    /// Where tasks are dealt blindly: how much further the busiest of all leaves is behind than the
    /// busiest of the miniature's.
    fn imbalance_s(&self) -> f64 {
        let (miniature, leaves) = (self.miniature, self.miniature.tree.leaves());
        let excess =
            |among: u64, tasks: u64| largest_of(among) * (tasks as f64 / leaves as f64).sqrt();
        let excess =
            excess(self.tree.leaves(), miniature.full_count) - excess(leaves, miniature.count());
        let leaf_cores = miniature.result.summary.machine_cores as f64 / leaves as f64;
        self.census.core_seconds.deviation() * excess / leaf_cores
    }

    /// Likewise, how much longer the longest bundle of the last round is.
    fn longest_bundle_s(&self) -> f64 {
        let among = |nodes| largest_of(self.census.slots_on(nodes));
        let deviation_s = self.census.runtime_s.deviation();
        (among(self.tree.nodes) - among(self.miniature.tree.nodes))
            * deviation_s
            * ((self.miniature.bundle - 1) as f64).sqrt()
    }

    /// Of all tasks.
    fn part_ended_by(&self, time_s: f64) -> f64 {
        let (miniature, time_s) = (self.miniature, time_s - self.later_start.mean_s);
        let part_with = |has: &dyn Fn(f64, f64) -> bool| {
            let spans = miniature.spans.iter();
            spans.filter(|span| has(span.start, span.end)).count() as f64
                / miniature.spans.len() as f64
        };
        let (first_s, extra_s) = (miniature.reached_at(0.0), self.miniature.extra_s);
        let last_s = (miniature.spans.iter().map(|span| span.start)).fold(0.0, f64::max);
        if extra_s <= (last_s - first_s) / 8.0 {
            return part_with(&|_, end_s| end_s <= time_s);
        }
        let begun_by_s = time_s - self.census.runtime_s.mean();
        let progress = ((begun_by_s - first_s) / (last_s - first_s + extra_s)).clamp(0.0, 1.0);
        if miniature.result.summary.utilization < 0.5 {
            // The leaf sets the pace, and slows as it sees more jobs.
            part_with(&|start_s, _| start_s < first_s + progress * (last_s - first_s))
        } else {
            progress
        }
    }
}

/// The expected largest of so many standard normal values, by Blom's formula.
fn largest_of(count: u64) -> f64 {
    Normal::standard().inverse_cdf((count as f64 - 0.375) / (count as f64 + 0.25))
}

/// Each of `times` is its earliest, and how much later it may be, with equal chances. Which leaf
/// gets a long task is as good as chance.
fn median_of_latest(times: &[(f64, f64)]) -> f64 {
    let latest = |of: fn(&(f64, f64)) -> f64| times.iter().map(of).fold(0.0, f64::max);
    let (mut early, mut late) = (latest(|time| time.0), latest(|time| time.0 + time.1));
    let open = times
        .iter()
        .filter(|&&(first, spread)| first + spread > early);
    let open: Vec<&(f64, f64)> = open.collect();
    for _ in 0..BISECTIONS {
        let middle = early.midpoint(late);
        let chances = (open.iter()).map(|(first, spread)| ((middle - first) / spread).min(1.0));
        if chances.product::<f64>() < 0.5 {
            early = middle;
        } else {
            late = middle;
        }
    }
    late
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_of_uniform_times_has_the_median_of_their_product() {
        assert_eq!(median_of_latest(&[(3.0, 0.0), (1.0, 1.5)]), 3.0);
        let of_two = median_of_latest(&[(10.0, 2.0), (10.0, 2.0)]);
        assert!((of_two - 10.0 - 2.0_f64.sqrt()).abs() < 1e-4, "{of_two}");
    }
}
