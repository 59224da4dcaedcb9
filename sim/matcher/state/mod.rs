//! What a matcher knows of its resources: who has what and when, and what is down.

mod budget;
mod conditions;
mod ledger;
mod timeline;

pub(super) use budget::{Budget, Draws, PoolKey};
pub(super) use conditions::Conditions;
pub(super) use ledger::Ledger;
pub(super) use timeline::Timeline;

use super::{
    Selection,
    catalog::{Amounts, Catalog},
    graph::{Graph, Place},
    selection::Pick,
};
use crate::time::Window;

/// A live allocation or reservation. It records what it has, so that release needs no search.
#[derive(Clone, Debug)]
pub(super) struct Booking {
    pub(super) selection: Selection,
    pub(super) window: Window,
    /// A reservation has nothing yet. An allocation has its resources until it is cancelled, even
    /// past the end of its window.
    pub(super) is_reservation: bool,
    pub(super) draws: Draws,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Change {
    Book,
    Unbook,
}

impl Change {
    fn apply<T: std::ops::AddAssign + std::ops::SubAssign>(self, counter: &mut T, amount: T) {
        match self {
            Change::Book => *counter += amount,
            Change::Unbook => *counter -= amount,
        }
    }
}

/// What a selection has strictly beneath one of its picks.
#[derive(Default)]
struct Tally {
    held: Amounts,
    /// Whether it holds a totalled type or a leaf type.
    holds_tracked: bool,
    /// Whether the pick lies beneath a held one.
    is_covered: bool,
}

/// Visits each pick, children first, with its tally.
fn for_each_tally(
    catalog: &Catalog,
    graph: &Graph,
    selection: &Selection,
    visit: &mut impl FnMut(Pick, &Tally),
) {
    let mut picks = selection.picks();
    let end = graph.end(Place::ROOT);
    tally_until(
        catalog,
        graph,
        &mut picks,
        end,
        &mut Tally::default(),
        false,
        visit,
    );
}

fn tally_until(
    catalog: &Catalog,
    graph: &Graph,
    picks: &mut &[Pick],
    end: Place,
    sum: &mut Tally,
    is_covered: bool,
    visit: &mut impl FnMut(Pick, &Tally),
) {
    let nothing = Tally {
        is_covered,
        ..Tally::default()
    };
    while let Some((&pick, rest)) = picks.split_first().filter(|(pick, _)| pick.place() < end) {
        *picks = rest;
        let place = pick.place();
        if graph.branch(place).is_some() {
            let mut inner = Tally { ..nothing };
            let covers = is_covered || pick.is_held();
            tally_until(
                catalog,
                graph,
                picks,
                graph.end(place),
                &mut inner,
                covers,
                visit,
            );
            visit(pick, &inner);
            (sum.held.iter_mut().zip(inner.held)).for_each(|(sum, more)| *sum += more);
            sum.holds_tracked |= inner.holds_tracked;
        } else {
            visit(pick, &nothing);
        }
        if pick.is_held() {
            let facts = catalog.facts(graph.kind(place));
            if let Some(column) = facts.column {
                sum.held[column] += graph.size(catalog, place);
            }
            sum.holds_tracked |= facts.column.is_some() || facts.is_ever_leaf;
        }
    }
}
