//! How long hiersim itself took over a run. Only these results differ between repeats.

/// The wall times of one run.
#[derive(Clone, Debug, PartialEq)]
pub struct Timing {
    /// To simulate the run and write its records.
    pub wall_s: f64,
    /// In the order of [`DecisionTime::ALL`]. `None` if no decision was timed.
    decision_ns: Option<[u64; DecisionTime::ALL.len()]>,
}

impl Timing {
    pub(super) fn of(wall_s: f64, decision_ns: impl Fn(DecisionTime) -> Option<u64>) -> Timing {
        let timed = Vec::from_iter(DecisionTime::ALL.into_iter().filter_map(decision_ns));
        Timing {
            wall_s,
            decision_ns: timed.try_into().ok(),
        }
    }

    /// A percentile of the wall time of one decision. `None` if no decision was timed.
    pub fn decision_ns(&self, time: DecisionTime) -> Option<u64> {
        self.decision_ns.map(|all| all[time as usize])
    }
}

/// A percentile of the wall time of one decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecisionTime {
    /// The 5th.
    P05,
    /// The lower quartile.
    P25,
    /// The median.
    P50,
    /// The upper quartile.
    P75,
    /// The 90th.
    P90,
    /// The 95th.
    P95,
    /// The 99th.
    P99,
    /// The longest.
    Max,
}

impl DecisionTime {
    /// From the shortest.
    pub const ALL: [DecisionTime; 8] = {
        use DecisionTime::*;
        [P05, P25, P50, P75, P90, P95, P99, Max]
    };

    pub(super) fn percentile(self) -> u8 {
        [5, 25, 50, 75, 90, 95, 99, 100][self as usize]
    }
}
