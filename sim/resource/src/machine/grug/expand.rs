//! Generates the machine that a recipe describes.

use hiersim_base::input::{InputError, suggest};
use rustc_hash::FxHashMap;

use super::recipe::{Method, Recipe, RecipeEdge, RecipeNode};
use crate::machine::{
    builder::{Builder, too_deep, too_many_vertices},
    graph::{MOST_LEVELS, MOST_VERTICES, Machine, VertexId},
};

impl Recipe {
    pub(crate) fn expand(&self) -> Result<Machine, InputError> {
        let plan = Plan::new(self)?;
        let mut expansion = Expansion {
            recipe: self,
            builder: Builder::default(),
            members: vec![Members::default(); self.nodes.len()],
            nodes_ranked: 0,
            edges_made: 0,
        };
        expansion.builder.make_room(plan.vertices)?;
        for step in &plan.steps {
            match *step {
                Step::Root(index) => (expansion.add_root(index))
                    .map_err(|error| error.at_line(self.nodes[index].line))?,
                Step::Edge(edge) => {
                    (expansion.follow(edge)).map_err(|error| error.at_line(edge.line))?
                }
            }
        }
        let mut machine = expansion.builder.finish();
        machine.warnings.splice(0..0, plan.warnings);
        if let Some(edge) = self.edges.iter().rfind(|e| e.method != Method::Multiply) {
            // One association that closes a cycle is the usual case, so its line is the best guess.
            (machine.check_walkable()).map_err(|error| error.at_line(edge.line))?;
        }
        Ok(machine)
    }
}

enum Step<'a> {
    Root(usize),
    Edge(&'a RecipeEdge),
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Pending,
    Open,
    Done,
}

/// The order of expansion, checked before any memory is spent on it.
struct Plan<'a> {
    recipe: &'a Recipe,
    edges_from: Vec<Vec<&'a RecipeEdge>>,
    visits: Vec<Visit>,
    steps: Vec<Step<'a>>,
    /// A lower bound, as an association is counted as linking one vertex.
    vertices: u64,
    warnings: Vec<InputError>,
}

impl<'a> Plan<'a> {
    fn new(recipe: &'a Recipe) -> Result<Plan<'a>, InputError> {
        let mut plan = Plan {
            recipe,
            edges_from: vec![Vec::new(); recipe.nodes.len()],
            visits: vec![Visit::Pending; recipe.nodes.len()],
            steps: Vec::new(),
            vertices: 0,
            warnings: recipe.warnings.clone(),
        };
        for edge in &recipe.edges {
            plan.edges_from[edge.source].push(edge);
        }
        for (index, node) in recipe.nodes.iter().enumerate() {
            if node.root && plan.visits[index] == Visit::Pending {
                plan.steps.push(Step::Root(index));
                plan.vertices += 1;
                plan.descend(index, 1, 1)?;
            }
        }
        if plan.steps.is_empty() {
            let remedy = r#"add <data key="root">1</data> to the node at the top"#;
            let line = recipe.nodes.first().map_or(1, |node| node.line);
            return Err(InputError::new("the recipe has no root", remedy).at_line(line));
        }
        for (node, _) in (recipe.nodes.iter().zip(&plan.visits)).filter(|(_, v)| **v != Visit::Done)
        {
            let problem = format!(
                "no edge leads from a root to `{}`, so it is left out",
                node.key
            );
            let warning = InputError::new(problem, "add an edge to it, or remove it");
            plan.warnings.push(warning.at_line(node.line));
        }
        Ok(plan)
    }

    fn descend(&mut self, node: usize, count: u64, depth: usize) -> Result<(), InputError> {
        self.visits[node] = Visit::Open;
        for edge in std::mem::take(&mut self.edges_from[node]) {
            let [source, target] = [edge.source, edge.target].map(|n| &self.recipe.nodes[n].key);
            let at_edge = |error: InputError| error.at_line(edge.line);
            match self.visits[edge.target] {
                Visit::Open => {
                    let problem = format!("the edge from `{source}` to `{target}` makes a cycle");
                    return Err(at_edge(InputError::new(problem, "remove the edge")));
                }
                Visit::Done => self.warnings.push(at_edge(InputError::new(
                    format!(
                        "`{target}` already has a parent, so the edge from `{source}` is ignored"
                    ),
                    "declare another node of the same type for the second parent",
                ))),
                Visit::Pending if depth == MOST_LEVELS => return Err(at_edge(too_deep())),
                Visit::Pending => {
                    let mut made = 1;
                    if edge.method == Method::Multiply {
                        made = count * u64::from(edge.multi_scale);
                        self.vertices += made;
                    }
                    if self.vertices > MOST_VERTICES {
                        return Err(at_edge(too_many_vertices()));
                    }
                    self.steps.push(Step::Edge(edge));
                    self.descend(edge.target, made, depth + 1)?;
                }
            }
        }
        self.visits[node] = Visit::Done;
        Ok(())
    }
}

/// The vertices that one recipe node stands for.
#[derive(Clone, Default)]
struct Members {
    /// Generated vertices are consecutive, and too many to list.
    generated: std::ops::Range<u32>,
    associated: Vec<VertexId>,
    /// The `multi_scale` of each MULTIPLY edge above, from the root down.
    scales: Vec<u64>,
}

impl Members {
    fn iter(&self) -> impl Iterator<Item = VertexId> + '_ {
        (self.generated.clone().map(VertexId)).chain(self.associated.iter().copied())
    }
}

struct Expansion<'a> {
    recipe: &'a Recipe,
    builder: Builder,
    members: Vec<Members>,
    nodes_ranked: i32,
    edges_made: u64,
}

impl Expansion<'_> {
    fn add_root(&mut self, index: usize) -> Result<(), InputError> {
        let node = &self.recipe.nodes[index];
        let template = self.template(node)?;
        let rank = self.take_ranks(node, 1).unwrap_or(-1);
        let root = self.builder.add_vertex(template, 0, rank);
        self.members[index].generated = root.0..root.0 + 1;
        self.builder.set_root(&node.subsystem, root)
    }

    fn follow(&mut self, edge: &RecipeEdge) -> Result<(), InputError> {
        let subsystems = || {
            self.recipe
                .nodes
                .iter()
                .filter(|n| n.root)
                .map(|n| &*n.subsystem)
        };
        if !subsystems().any(|rooted| rooted == edge.subsystem) {
            return Err(InputError::new(
                format!("`e_subsystem` is `{}`, which has no root", edge.subsystem),
                suggest(&edge.subsystem, subsystems()),
            ));
        }
        let sources = self.members[edge.source].clone();
        let mut targets = Members {
            scales: sources.scales.clone(),
            ..Members::default()
        };
        if edge.method == Method::Multiply {
            targets.generated = self.multiply(edge, &sources)?;
            targets.scales.push(edge.multi_scale.into());
        } else {
            targets.associated = self.associate(edge, &sources)?;
        }
        self.members[edge.target] = targets;
        Ok(())
    }

    fn multiply(
        &mut self,
        edge: &RecipeEdge,
        sources: &Members,
    ) -> Result<std::ops::Range<u32>, InputError> {
        let node = &self.recipe.nodes[edge.target];
        let template = self.template(node)?;
        let subsystem = self.builder.subsystem(&edge.subsystem);
        let each = edge.multi_scale;
        let (id_start, scope) = (i64::from(edge.id_start), edge.id_scope);
        let (id_start, stride) = match scope {
            ..0 => (-1, 0),
            0 => (id_start, 1),
            1.. => (id_start, i64::from(edge.id_stride)),
        };
        let scales_in_scope = sources.scales.iter().rev().take(scope.max(0) as usize);
        let period = scales_in_scope.fold(1, |product, &scale| scale.saturating_mul(product));

        let parents = sources.generated.len() + sources.associated.len();
        self.count_edges(parents as u64 * u64::from(each))?;
        let first = self.builder.machine.vertex_count() as u32;
        for (number, source) in sources.iter().enumerate() {
            let earlier = (number as u64 % period) as i64 * i64::from(each);
            let id = |child: u32| id_start + (earlier + i64::from(child)) * stride;
            if i32::try_from(id(each - 1)).is_err() {
                let problem = format!("the ids of `{}` pass the limit of 32 bits", node.key);
                return Err(InputError::new(problem, "lower `id_start` or `id_stride`"));
            }
            let first_rank = self.take_ranks(node, each);
            let start = self.builder.machine.vertex_count() as u32;
            for child in 0..each {
                let rank = first_rank.map_or(-1, |first| first + child as i32);
                self.builder.add_vertex(template, id(child) as i32, rank);
            }
            self.builder.link(subsystem, source, start..start + each);
        }
        Ok(first..self.builder.machine.vertex_count() as u32)
    }

    fn associate(
        &mut self,
        edge: &RecipeEdge,
        sources: &Members,
    ) -> Result<Vec<VertexId>, InputError> {
        let machine = &self.builder.machine;
        let wanted = &self.recipe.nodes[edge.target].resource_type;
        let kind = machine.kind_named(wanted).ok_or_else(|| {
            let made = machine.kind_names().iter().map(String::as_str);
            InputError::new(
                format!("no vertex of type `{wanted}` exists yet to associate with"),
                format!(
                    "generate it earlier in the file, or {}",
                    suggest(wanted, made)
                ),
            )
        })?;
        let by_path = match edge.method {
            Method::AssociateByPathIn => Some(machine.require_subsystem(&edge.path_subsystem)?),
            _ => None,
        };
        // Vertices are linked where their keys agree. Without paths, all have the same key.
        let key = |vertex, levels_up: u32| match by_path {
            None => Some(String::new()),
            Some(index) => {
                let path = machine.path(&machine.subsystems()[index], vertex)?;
                let kept = path
                    .rsplitn(levels_up as usize + 1, '/')
                    .nth(levels_up as usize);
                kept.map(str::to_owned)
            }
        };
        let mut targets: FxHashMap<String, Vec<VertexId>> = FxHashMap::default();
        for vertex in machine.vertices().filter(|&v| machine.kind(v) == kind) {
            if let Some(key) = key(vertex, edge.target_levels_up) {
                targets.entry(key).or_default().push(vertex);
            }
        }
        let pairs: Vec<(VertexId, &Vec<VertexId>)> = (sources.iter())
            .filter_map(|source| Some((source, targets.get(&key(source, edge.source_levels_up)?)?)))
            .collect();
        self.count_edges(pairs.iter().map(|(_, linked)| linked.len() as u64).sum())?;
        if pairs.is_empty() {
            let warning = InputError::new(
                format!("the edge links nothing, as no `{wanted}` has a matching path"),
                "check `as_tgt_subsystem`, `as_src_uplvl` and `as_tgt_uplvl`",
            );
            (self.builder.machine.warnings).push(warning.at_line(edge.line));
        }

        let subsystem = self.builder.subsystem(&edge.subsystem);
        let mut seen = vec![false; self.builder.machine.vertex_count()];
        let mut linked = Vec::new();
        for (source, targets) in pairs {
            for &target in targets {
                self.builder.link(subsystem, source, target.0..target.0 + 1);
                if !std::mem::replace(&mut seen[target.0 as usize], true) {
                    linked.push(target);
                }
            }
        }
        Ok(linked)
    }

    fn template(&mut self, node: &RecipeNode) -> Result<u32, InputError> {
        (self.builder).template(&node.resource_type, &node.basename, &node.unit, node.size)
    }

    /// The first of `count` new ranks, if the vertices are nodes.
    fn take_ranks(&mut self, node: &RecipeNode, count: u32) -> Option<i32> {
        (node.resource_type == "node").then(|| {
            self.nodes_ranked += count as i32;
            self.nodes_ranked - count as i32
        })
    }

    fn count_edges(&mut self, more: u64) -> Result<(), InputError> {
        self.edges_made += more;
        if self.edges_made > MOST_VERTICES {
            Err(too_many_vertices())
        } else {
            Ok(())
        }
    }
}
