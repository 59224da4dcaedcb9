//! Looks upwards: a vertex's parents and its paths, which are worked out only when asked for.

use rustc_hash::FxHashMap;

use super::graph::{MOST_LEVELS, Machine, Parents, Subsystem, VertexId};

const NO_PARENT: VertexId = VertexId(u32::MAX);

impl Subsystem {
    pub(crate) fn parents(&self, child: VertexId) -> impl Iterator<Item = VertexId> + '_ {
        let parents = self.parents.get_or_init(|| self.find_parents());
        let first = parents.first.get(child.0 as usize);
        let later = parents.later.get(&child).into_iter().flatten();
        (first.into_iter().chain(later).copied()).filter(|&parent| parent != NO_PARENT)
    }

    fn find_parents(&self) -> Parents {
        let mut links: Vec<_> = self.links.iter().collect();
        links.sort_by_key(|link| link.made);
        let length = links.iter().map(|link| link.targets.end).max();
        let mut first = vec![NO_PARENT; length.unwrap_or(0) as usize];
        let mut later: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for link in links {
            for target in link.targets.clone() {
                match &mut first[target as usize] {
                    unset if *unset == NO_PARENT => *unset = link.source,
                    _ => later.entry(VertexId(target)).or_default().push(link.source),
                }
            }
        }
        Parents { first, later }
    }
}

impl Machine {
    /// A vertex's path in a subsystem, if it is in it.
    pub(crate) fn path(&self, subsystem: &Subsystem, vertex: VertexId) -> Option<String> {
        let stated = self.details(vertex).map(|details| &details.paths);
        if let Some(path) = stated.and_then(|paths| paths.get(&subsystem.name)) {
            return Some(path.clone());
        }
        // As in Fluxion, a second parent renames the vertex but not what is already beneath it.
        let mut parent = subsystem.parents(vertex).last();
        if parent.is_none() && subsystem.root != Some(vertex) {
            return None;
        }
        let mut upwards = vec![vertex];
        while let Some(above) = parent.filter(|_| upwards.len() < MOST_LEVELS) {
            upwards.push(above);
            parent = subsystem.parents(above).next();
        }
        let mut path = String::new();
        for &step in upwards.iter().rev() {
            path.push('/');
            self.push_name(step, &mut path);
        }
        Some(path)
    }

    /// The vertices at a path in any subsystem. Siblings without numbers share one path.
    pub(crate) fn at_path(&self, path: &str) -> Vec<VertexId> {
        let mut found = Vec::new();
        let mut name = String::new();
        for subsystem in &self.subsystems {
            let mut level: Vec<VertexId> = subsystem.root.into_iter().collect();
            for (depth, wanted) in path.trim_matches('/').split('/').enumerate() {
                if depth > 0 {
                    level = (level.iter().flat_map(|&v| subsystem.children(v))).collect();
                }
                level.retain(|&vertex| {
                    name.clear();
                    self.push_name(vertex, &mut name);
                    name == wanted
                });
            }
            found.extend(level);
        }
        let stated = (self.details.iter()).filter(|(_, d)| d.paths.values().any(|p| p == path));
        found.extend(stated.map(|(&vertex, _)| vertex));
        found.sort_unstable();
        found.dedup();
        found
    }
}

/// Every vertex by its paths, for files that name vertices by the thousand.
pub(crate) struct PathIndex(FxHashMap<String, Vec<VertexId>>);

impl PathIndex {
    pub(crate) fn new(machine: &Machine) -> PathIndex {
        let mut by_path: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for subsystem in &machine.subsystems {
            for vertex in machine.vertices() {
                if let Some(path) = machine.path(subsystem, vertex) {
                    by_path.entry(path).or_default().push(vertex);
                }
            }
        }
        PathIndex(by_path)
    }

    pub(super) fn at(&self, path: &str) -> &[VertexId] {
        self.0.get(path).map_or(&[], Vec::as_slice)
    }
}
