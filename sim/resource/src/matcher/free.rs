//! Counts what no allocation holds.

use super::{Matcher, Place};
use crate::machine::ResourceType;

impl Matcher {
    /// How much of each type is up and not held, at or beneath a place. Reservations hold nothing.
    #[doc(hidden)]
    pub fn free_beneath<const N: usize>(
        &self,
        top: Place,
        kinds: [Option<ResourceType>; N],
    ) -> [u64; N] {
        let (graph, mut free) = (&self.graph, [0; N]);
        if graph.ancestors(top).any(|above| self.is_taken(above)) {
            return free;
        }
        let mut place = top;
        while place < graph.end(top) {
            if self.is_taken(place) || graph.first_twin(place) != place {
                place = graph.end(place);
                continue;
            }
            if let Some(index) = kinds.iter().position(|&it| it == Some(graph.kind(place))) {
                free[index] += graph.size(&self.catalog, place);
            }
            place = Place(place.0 + 1);
        }
        free
    }

    /// Whether a job could have all of a place now.
    #[doc(hidden)]
    pub fn is_idle(&self, place: Place) -> bool {
        let mut upwards = std::iter::once(place).chain(self.graph.ancestors(place));
        self.is_unused(place) && !upwards.any(|above| self.is_taken(above))
    }

    fn is_taken(&self, place: Place) -> bool {
        self.ledger.is_held(&self.graph, place) || self.is_down(self.graph.vertex(place))
    }
}
