//! The auxiliary pools of one matcher, such as power, planned over time.

use std::collections::BTreeMap;

use hiersim_base::time::Window;

use super::{Booking, Change, Draws, PoolKey};
use crate::{
    machine::VertexId,
    matcher::{
        catalog::Catalog,
        graph::{Graph, Place},
        request::Request,
    },
    planner::Planner,
};

#[derive(Debug, Default)]
pub(in crate::matcher) struct Budget {
    /// In the order of their keys.
    accounts: Box<[(PoolKey, Account)]>,
}

#[derive(Debug)]
struct Account {
    size: u64,
    /// The matcher's cores that draw on the pool. Children's shares are in proportion to these.
    cores: u64,
    /// By allocations, which may outlast their planned end.
    drawn_now: u64,
    plan: Planner,
}

impl Budget {
    /// `size` says how much of a pool is this matcher's, given its cores that draw on it.
    fn new(catalog: &Catalog, graph: &Graph, size: impl Fn(PoolKey, u64) -> u64) -> Budget {
        let mut cores: BTreeMap<PoolKey, u64> = BTreeMap::new();
        for (index, supply) in catalog.supplies.iter().enumerate() {
            for node in graph.of_kind(catalog.node) {
                let is_core = |&place: &Place| Some(graph.kind(place)) == catalog.core;
                let on_node = graph.subtree(node).filter(is_core).count() as u64;
                for &pool in supply.pools_of(graph.vertex(node)) {
                    *cores.entry((index, pool)).or_default() += on_node;
                }
            }
        }
        let account = |(key, cores)| {
            let size = size(key, cores);
            let account = Account {
                size,
                cores,
                drawn_now: 0,
                plan: Planner::new(&[size]),
            };
            (key, account)
        };
        Budget {
            accounts: cores.into_iter().map(account).collect(),
        }
    }

    fn position(&self, key: PoolKey) -> usize {
        (self.accounts.binary_search_by_key(&key, |entry| entry.0))
            .expect("a node's pools have accounts")
    }

    pub(in crate::matcher) fn whole(catalog: &Catalog, graph: &Graph) -> Budget {
        Budget::new(catalog, graph, |(supply, pool), _| {
            catalog.supplies[supply].pool(pool).size
        })
    }

    /// A child's part of each pool. It rounds down, so that siblings never add up to more.
    pub(in crate::matcher) fn share(&self, catalog: &Catalog, child: &Graph) -> Budget {
        Budget::new(catalog, child, |key, cores| {
            let ours = &self.accounts[self.position(key)].1;
            (u128::from(ours.size) * u128::from(cores) / u128::from(ours.cores.max(1))) as u64
        })
    }

    /// The size of every pool: what a parent must set aside for this budget.
    pub(in crate::matcher) fn sizes(&self) -> Draws {
        let sizes = self.accounts.iter();
        sizes.map(|(key, account)| (*key, account.size)).collect()
    }

    /// What is left of a pool during a window, or on the idle machine. `at_present` says that the
    /// window starts now.
    pub(in crate::matcher) fn room(
        &self,
        key: PoolKey,
        window: Option<Window>,
        at_present: bool,
    ) -> u64 {
        let account = &self.accounts[self.position(key)].1;
        let planned = window.map_or(account.size, |window| account.plan.available_in(window, 0));
        if at_present {
            planned.min(account.size.saturating_sub(account.drawn_now))
        } else {
            planned
        }
    }

    /// What one node of a request takes from each pool above it.
    pub(in crate::matcher) fn draws_of<'a>(
        catalog: &'a Catalog,
        request: &'a Request,
        node: VertexId,
    ) -> impl Iterator<Item = (PoolKey, u64)> + 'a {
        request.demands.iter().flat_map(move |&(supply, amount)| {
            let pools = catalog.supplies[supply].pools_of(node).iter();
            pools.map(move |&pool| ((supply, pool), amount))
        })
    }

    pub(in crate::matcher) fn apply(&mut self, booking: &Booking, change: Change) {
        for (key, amount) in booking.draws() {
            let position = self.position(*key);
            let account = &mut self.accounts[position].1;
            if !booking.is_reservation() {
                change.apply(&mut account.drawn_now, *amount);
            }
            match change {
                Change::Book => account.plan.book(booking.window, &[*amount]),
                Change::Unbook => account.plan.unbook(booking.window, &[*amount]),
            }
        }
    }
}
