//! The tree in which an instance's brokers are connected, which Flux calls the overlay.

use hiersim_base::{input::Scalar, time::Delay};
use serde::{Deserialize, Deserializer, de};

/// The most children of one broker: the K of `tbon.topo=kary:K`. It is at least 1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FanOut(u32);

/// Flux's.
impl Default for FanOut {
    fn default() -> FanOut {
        FanOut(32)
    }
}

impl<'de> Deserialize<'de> for FanOut {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<FanOut, D::Error> {
        let Scalar(text) = Scalar::deserialize(deserializer)?;
        match text.trim().parse() {
            Ok(0) => Ok(FanOut(u32::MAX)),
            Ok(children) => Ok(FanOut(children)),
            Err(_) => Err(de::Error::custom(format!(
                "`{text}` is not a fan-out; give the K of tbon.topo=kary:K, where 0 makes every broker a child of rank 0"
            ))),
        }
    }
}

impl FanOut {
    /// No other broker has more.
    #[inline(always)]
    pub(super) fn children_of_rank0(self, brokers: u32) -> u64 {
        (brokers - 1).min(self.0).into()
    }

    /// The levels of brokers beneath rank 0.
    fn depth(self, brokers: u32) -> u64 {
        let (last_rank, k) = (u64::from(brokers - 1), u64::from(self.0));
        // The first `d` levels and rank 0 hold (k^(d+1) - 1) / (k - 1) brokers.
        let depth = (last_rank * (k - 1) + 1).checked_ilog(k);
        depth.map_or(last_rank, u64::from)
    }

    /// For work that each broker but rank 0 does, one level after another: the CPU time of them
    /// all, and how long they take if each has a core.
    pub(crate) fn other_brokers_work(self, each: Delay, brokers: u32) -> (Delay, Delay) {
        (
            each.times((brokers - 1).into()),
            each.times(self.depth(brokers)),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_depth_is_the_way_from_the_last_rank_up_to_rank_0() {
        for k in [1, 2, 3, 32, 512, u32::MAX] {
            for brokers in 1..1100 {
                let parent = |&rank: &u32| Some(rank.checked_sub(1)? / k);
                let way = std::iter::successors(Some(brokers - 1), parent);
                assert_eq!(FanOut(k).depth(brokers), way.count() as u64 - 1);
            }
        }
    }
}
