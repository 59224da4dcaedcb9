//! Divides the memory of a site's nodes more finely than into gigabytes, for a run that needs it.
//!
//! The grain is the bytes that one of their memory vertices stands for.

use std::collections::BTreeMap;

use hiersim_base::input::InputError;

use super::{
    builder::Builder,
    graph::{Machine, VertexId},
    hosts::{BYTES_PER_MB, MEGABYTES_PER_GB, Part},
};
use crate::jobspec::IdSet;

impl Machine {
    /// For a site's machine as it was read, and a grain under a gigabyte. Vertices are only added,
    /// so the others keep their ids.
    #[doc(hidden)]
    pub fn with_grain(&self, grain: u64) -> Result<Machine, InputError> {
        let (site, node) = (self.site().with_grain(grain), self.kind_named("node"));
        let mut builder = Builder::resume(self.clone());
        for vertex in self.vertices().filter(|&v| Some(self.kind(v)) == node) {
            if let Some(kind) = site.kind_of_rank(self.rank(vertex)) {
                let present = Part::memory(kind.megabytes.unwrap_or(0));
                let ids = IdSet::first(kind.size.memory).without(&present.ids);
                builder.add_parts(vertex, &[Part { ids, ..present }])?;
            }
        }
        Ok(builder.finish().at(site))
    }

    /// The bytes of each memory vertex, if it was divided by [`Machine::with_grain`].
    #[doc(hidden)]
    pub fn memory_grain(&self) -> Option<u64> {
        self.site.as_ref()?.grain
    }

    /// The sum of some memory vertices, in the unit of the machine as it was read. Those of a whole
    /// node come to the same at any grain.
    #[doc(hidden)]
    pub fn memory_of(&self, vertices: impl Iterator<Item = VertexId>) -> u64 {
        let Some(site) = self.site.as_ref().filter(|site| site.grain.is_some()) else {
            return vertices.map(|vertex| self.template(vertex).size).sum();
        };
        let mut by_rank: BTreeMap<i32, u64> = BTreeMap::new();
        for vertex in vertices {
            *by_rank.entry(self.rank(vertex)).or_default() += 1;
        }
        let gigabytes = |(rank, count): (i32, u64)| {
            let kind = site.kind_of_rank(rank)?;
            Some(count * (kind.megabytes? / MEGABYTES_PER_GB) / kind.size.memory)
        };
        by_rank.into_iter().filter_map(gigabytes).sum()
    }

    /// An amount of a type for a message, in the unit of the machine as it was read.
    pub(crate) fn amount_text(&self, resource_type: &str, amount: u64) -> String {
        match self.site.as_ref().and_then(|site| site.grain) {
            Some(grain) if resource_type == "memory" => {
                let gigabyte = (MEGABYTES_PER_GB * BYTES_PER_MB) as f64;
                let gigabytes = amount as f64 * grain as f64 / gigabyte;
                ((gigabytes * 1e3).round() / 1e3).to_string()
            }
            _ => amount.to_string(),
        }
    }
}
