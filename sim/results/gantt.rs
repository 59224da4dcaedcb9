//! A Gantt chart of bounded size: the whole history of some evenly spaced cores.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::engine::JobRecord;

const MOST_LANES: usize = 128;
const MOST_BARS_IN_LANE: usize = 160;

#[derive(Default)]
pub(crate) struct Gantt {
    /// By core. Only multiples of two to the power of `thinning` are kept.
    lanes: BTreeMap<u64, Lane>,
    thinning: u32,
}

#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Lane {
    core: u64,
    /// The deepest that ran a job on the core.
    instance: String,
    bars: Vec<Bar>,
    /// How many jobs share a bar. It doubles whenever the lane is full.
    #[serde(skip)]
    jobs_per_bar: u64,
}

/// Start, end, seconds of work between them, number of jobs, and the name of the first job.
#[derive(Deserialize, Serialize)]
struct Bar(f64, f64, f32, u64, String);

impl Gantt {
    pub(super) fn add(&mut self, job: &JobRecord) {
        let Some(start) = job.start else { return };
        let (start, end) = (start.as_secs_f64(), job.end.as_secs_f64());
        let stride = 1 << self.thinning;
        for range in job.resources.ranges() {
            for core in
                (range.start().next_multiple_of(stride)..=*range.end()).step_by(stride as usize)
            {
                let lane = self.lanes.entry(core).or_default();
                if job.instance.len() > lane.instance.len() {
                    (lane.core, lane.instance) = (core, job.instance.to_owned());
                }
                lane.add(start, end, job);
            }
        }
        while self.lanes.len() > MOST_LANES {
            self.thinning += 1;
            self.lanes
                .retain(|core, _| core.trailing_zeros() >= self.thinning);
        }
    }

    pub(crate) fn into_lanes(self) -> Vec<Lane> {
        self.lanes.into_values().collect()
    }
}

impl Lane {
    fn add(&mut self, start: f64, end: f64, job: &JobRecord) {
        let mut bar = Bar(start, end, (end - start) as f32, 1, String::new());
        if let Some(last) = self
            .bars
            .last_mut()
            .filter(|last| last.3 < self.jobs_per_bar)
        {
            return last.absorb(&bar);
        }
        if self.bars.len() == MOST_BARS_IN_LANE {
            self.jobs_per_bar = 2 * self.jobs_per_bar.max(1);
            let mut bars = std::mem::take(&mut self.bars).into_iter();
            while let (Some(mut first), Some(second)) = (bars.next(), bars.next()) {
                first.absorb(&second);
                self.bars.push(first);
            }
        }
        bar.4 = job.name.to_string().chars().take(24).collect();
        self.bars.push(bar);
    }
}

impl Bar {
    fn absorb(&mut self, later: &Bar) {
        (self.1, self.2, self.3) = (later.1, self.2 + later.2, self.3 + later.3);
    }
}
