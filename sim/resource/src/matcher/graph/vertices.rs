//! Which vertex of the machine each place of a graph has.

use std::sync::Arc;

use super::Place;
use crate::machine::VertexId;

/// Enough for a cluster, a rack, a node and a socket.
const MOST_LEADING: usize = 4;

/// Most shares are consecutive places of their parent, beneath a few ancestors. Those share the
/// parent's list, which each level of a tree would otherwise repeat.
#[derive(Debug)]
pub(super) struct Vertices {
    /// Those of the first `leading_count` places.
    leading: [VertexId; MOST_LEADING],
    leading_count: u32,
    /// From a later place to its index in the list.
    shift: u32,
    list: Arc<[VertexId]>,
}

impl Vertices {
    pub(super) fn of_list(list: &[VertexId]) -> Vertices {
        Vertices {
            leading: [VertexId(0); MOST_LEADING],
            leading_count: 0,
            shift: 0,
            list: list.into(),
        }
    }

    pub(super) fn at(&self, place: Place) -> VertexId {
        if place.0 < self.leading_count {
            self.leading[place.index()]
        } else {
            self.list[(place.0 + self.shift) as usize]
        }
    }

    /// The vertices of some places, which must be in ascending order. `None` if they cannot share the list.
    pub(super) fn of_part(&self, places: &[Place]) -> Option<Vertices> {
        let goes_on =
            |pair: &[Place]| pair[0].0 >= self.leading_count && pair[0].0 + 1 == pair[1].0;
        let last_gap = places.windows(2).rposition(|pair| !goes_on(pair));
        let (ancestors, rest) = places.split_at(last_gap.map_or(0, |gap| gap + 1));
        let first = rest.first().filter(|first| first.0 >= self.leading_count)?;
        let mut leading = [VertexId(0); MOST_LEADING];
        for (vertex, &place) in leading
            .get_mut(..ancestors.len())?
            .iter_mut()
            .zip(ancestors)
        {
            *vertex = self.at(place);
        }
        Some(Vertices {
            leading,
            leading_count: ancestors.len() as u32,
            shift: first.0 - ancestors.len() as u32 + self.shift,
            list: Arc::clone(&self.list),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(hiersim_base::testing::seeded(200))]

        #[test]
        fn parts_of_parts_have_the_vertices_that_copies_would(
            cuts in prop::collection::vec((prop::collection::vec(0..12_usize, 0..7), 0..12_usize, 0..40_usize), 1..5),
        ) {
            let mut copy: Vec<VertexId> = (0..60).map(|place| VertexId(1000 - 7 * place)).collect();
            let mut vertices = Vertices::of_list(&copy);
            for (scattered, first, count) in cuts {
                let is_kept = |place: &usize| scattered.contains(place) || (first..first + count).contains(place);
                let places: Vec<Place> = (0..copy.len()).filter(is_kept).map(|place| Place(place as u32)).collect();
                copy = places.iter().map(|place| copy[place.index()]).collect();
                vertices = vertices.of_part(&places).unwrap_or_else(|| Vertices::of_list(&copy));
                let found: Vec<_> = (0..copy.len() as u32).map(|place| vertices.at(Place(place))).collect();
                prop_assert_eq!(&found, &copy);
            }
        }
    }

    #[test]
    fn a_node_of_a_rack_shares_the_list_of_the_machine() {
        let machine = Vertices::of_list(&Vec::from_iter((0..15).map(VertexId)));
        let rack = machine
            .of_part(&[0, 8, 9, 10, 11, 12, 13, 14].map(Place))
            .unwrap();
        let node = rack.of_part(&[0, 1, 5, 6, 7].map(Place)).unwrap();
        assert!(Arc::ptr_eq(&node.list, &machine.list));
        assert_eq!(
            [0, 1, 2, 4].map(|place| node.at(Place(place)).0),
            [0, 8, 12, 14]
        );
    }
}
