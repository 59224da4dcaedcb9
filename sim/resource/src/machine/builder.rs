//! Assembles a machine and checks that each subsystem can be walked.

use std::ops::Range;

use hiersim_base::input::{InputError, require_memory};
use rustc_hash::FxHashMap;

use super::graph::{
    Link, MOST_LEVELS, MOST_VERTICES, Machine, ResourceType, Subsystem, Template, Vertex, VertexId,
};

/// Keeps the matcher's type-by-type tables small.
const MOST_KINDS: usize = 1024;
/// Sizes are summed over millions of vertices, and the sum must fit a planner.
pub(super) const LARGEST_SIZE: u64 = 1 << 35;

#[derive(Default)]
pub(super) struct Builder {
    pub(super) machine: Machine,
    templates: FxHashMap<Template, u32>,
}

pub(super) fn too_many_vertices() -> InputError {
    InputError::new(
        format!("the machine would be over the limit of {MOST_VERTICES} vertices or edges"),
        "lower the counts, or model many small units as one pool with a `size`",
    )
}

pub(super) fn too_deep() -> InputError {
    InputError::new(
        format!("the machine is over the limit of {MOST_LEVELS} levels"),
        "remove some levels",
    )
}

impl Builder {
    /// Goes on from a finished machine, whose vertices keep their ids.
    pub(super) fn resume(machine: Machine) -> Builder {
        Builder {
            templates: machine.templates.iter().cloned().zip(0..).collect(),
            machine,
        }
    }

    pub(super) fn template(
        &mut self,
        resource_type: &str,
        basename: &str,
        unit: &str,
        size: u64,
    ) -> Result<u32, InputError> {
        let machine = &mut self.machine;
        let kind = machine.kind_named(resource_type).unwrap_or_else(|| {
            machine.kinds.push(resource_type.to_owned());
            ResourceType(machine.kinds.len() as u16 - 1)
        });
        if machine.kinds.len() > MOST_KINDS {
            return Err(InputError::new(
                format!("the machine is over the limit of {MOST_KINDS} resource types"),
                "give like resources one `type`, and tell them apart by `basename`",
            ));
        }
        let template = Template {
            kind,
            basename: basename.to_owned(),
            unit: unit.to_owned(),
            size,
        };
        Ok(*self.templates.entry(template).or_insert_with_key(|new| {
            machine.templates.push(new.clone());
            machine.templates.len() as u32 - 1
        }))
    }

    /// Fails if that many more vertices would pass the limit, or not fit in memory.
    pub(super) fn make_room(&mut self, vertices: u64) -> Result<(), InputError> {
        if vertices.saturating_add(self.machine.vertex_count() as u64) > MOST_VERTICES {
            return Err(too_many_vertices());
        }
        require_memory(
            vertices * size_of::<Vertex>() as u64,
            || format!("a machine of {vertices} vertices"),
            "model fewer nodes, or give the process more memory",
        )?;
        self.machine.vertices.reserve(vertices as usize);
        Ok(())
    }

    pub(super) fn add_vertex(&mut self, template: u32, id: i32, rank: i32) -> VertexId {
        self.machine.vertices.push(Vertex { template, id, rank });
        VertexId(self.machine.vertices.len() as u32 - 1)
    }

    /// Finds or starts a subsystem, and returns its index.
    pub(super) fn subsystem(&mut self, name: &str) -> usize {
        let subsystems = &mut self.machine.subsystems;
        let known = subsystems.iter().position(|known| known.name == name);
        known.unwrap_or_else(|| {
            subsystems.push(Subsystem {
                name: name.to_owned(),
                ..Subsystem::default()
            });
            subsystems.len() - 1
        })
    }

    pub(super) fn set_root(&mut self, name: &str, root: VertexId) -> Result<(), InputError> {
        let index = self.subsystem(name);
        match self.machine.subsystems[index].root.replace(root) {
            None => Ok(()),
            Some(_) => Err(InputError::new(
                format!("subsystem `{name}` has a second root"),
                "keep one root in each subsystem, and put the other beneath it",
            )),
        }
    }

    pub(super) fn link(&mut self, subsystem: usize, source: VertexId, targets: Range<u32>) {
        self.machine.subsystems[subsystem].link(source, targets);
    }

    pub(super) fn finish(mut self) -> Machine {
        self.machine.node_sizes.take();
        self.machine.totals.take();
        (self.machine.subsystems.iter_mut()).for_each(Subsystem::index_links);
        self.machine
    }
}

impl Subsystem {
    pub(super) fn link(&mut self, source: VertexId, targets: Range<u32>) {
        self.parents.take();
        let made = self.links.len() as u32;
        match self.links.last_mut() {
            Some(last) if last.source == source && last.targets.end == targets.start => {
                last.targets.end = targets.end;
            }
            _ => self.links.push(Link {
                source,
                targets,
                made,
            }),
        }
    }

    pub(super) fn index_links(&mut self) {
        self.links.sort_by_key(|link| link.source);
        self.first_link.clear();
        for (index, link) in self.links.iter().enumerate() {
            (self.first_link).resize(link.source.0 as usize + 1, index as u32);
        }
        self.first_link.push(self.links.len() as u32);
    }
}

/// What is known of the part of a subsystem beneath one vertex.
#[derive(Clone, Copy, Default)]
enum Explored {
    #[default]
    No,
    OnTheWayDown,
    Yes {
        levels: u8,
        /// Counts a vertex once for each route to it, as the matcher lays it out.
        routes: u32,
    },
}

impl Machine {
    /// Refuses cycles, and graphs too deep or too large to walk. A pure MULTIPLY recipe has none.
    pub(super) fn check_walkable(&self) -> Result<(), InputError> {
        for subsystem in &self.subsystems {
            let mut explored = vec![Explored::No; self.vertices.len()];
            for link in &subsystem.links {
                self.explore(subsystem, link.source, 1, &mut explored)?;
            }
        }
        Ok(())
    }

    fn explore(
        &self,
        subsystem: &Subsystem,
        vertex: VertexId,
        depth: usize,
        explored: &mut [Explored],
    ) -> Result<(u8, u32), InputError> {
        match explored[vertex.0 as usize] {
            Explored::Yes { levels, routes } => return Ok((levels, routes)),
            Explored::OnTheWayDown => {
                let name = self.vertex_name(vertex);
                return Err(InputError::new(
                    format!(
                        "subsystem `{}` has a cycle through `{name}`",
                        subsystem.name
                    ),
                    "remove the edge that leads back up, or move it to a subsystem of its own",
                ));
            }
            Explored::No if depth > MOST_LEVELS => return Err(too_deep()),
            Explored::No => explored[vertex.0 as usize] = Explored::OnTheWayDown,
        }
        let (mut levels, mut routes) = (1, 1);
        for child in subsystem.children(vertex) {
            let below = self.explore(subsystem, child, depth + 1, explored)?;
            (levels, routes) = (levels.max(below.0 + 1), routes + below.1);
            if usize::from(levels) > MOST_LEVELS {
                return Err(too_deep());
            } else if u64::from(routes) > MOST_VERTICES {
                return Err(too_many_vertices());
            }
        }
        explored[vertex.0 as usize] = Explored::Yes { levels, routes };
        Ok((levels, routes))
    }
}
