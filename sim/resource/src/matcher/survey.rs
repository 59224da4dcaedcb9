//! What is regular about each type of resource in one graph, which lets a search work on whole words.

use super::{Catalog, Graph, Matcher, Place, policy::ById};
use crate::machine::ResourceType;

/// Of one type, in a graph without twins.
#[derive(Clone, Debug, Default)]
pub(super) struct TypeSurvey {
    /// Whether its vertices lie in order of id plus bias, with no ties.
    pub(super) scores_rise: bool,
    /// The places of each one's subtree, if all have as many and the instance has each of them whole.
    pub(super) extent: Option<u32>,
    /// The type of their children, if each has just one row of leaves.
    pub(super) only_row: Option<ResourceType>,
    /// Whether its vertices are leaves whose ids rise within each node.
    pub(super) is_orderly_leaf: bool,
    /// Whether any lies in no node.
    pub(super) is_outside_nodes: bool,
    /// For nodes: whether there is no host in one, and siblings in one lie in order of serial.
    pub(super) is_orderly_within: bool,
    last_score: Option<i64>,
    /// The node of the last vertex, and that vertex's id.
    last_in_node: (Option<Place>, i32),
}

impl Matcher {
    pub(super) fn survey(&self, kind: ResourceType) -> &TypeSurvey {
        let surveys = self.surveys.get_or_init(|| {
            let mut surveyor = Surveyor {
                catalog: &self.catalog,
                graph: &self.graph,
                scoring: self.fast_scoring,
                are_nodes_orderly: true,
                surveys: vec![TypeSurvey::default(); self.machine().kind_names().len()],
            };
            surveyor.visit(Place::ROOT, 0, None);
            if let Some(node) = self.catalog.node {
                surveyor.surveys[node.index()].is_orderly_within = surveyor.are_nodes_orderly;
            }
            // The root is in no run.
            surveyor.surveys[self.graph.kind(Place::ROOT).index()] = TypeSurvey::default();
            Box::new(surveyor.surveys.into())
        });
        &surveys[kind.index()]
    }
}

struct Surveyor<'a> {
    catalog: &'a Catalog,
    graph: &'a Graph,
    scoring: Option<ById>,
    are_nodes_orderly: bool,
    surveys: Vec<TypeSurvey>,
}

impl Surveyor<'_> {
    fn visit(&mut self, parent: Place, mut bias: i64, mut node: Option<Place>) {
        let (machine, graph) = (&self.catalog.machine, self.graph);
        if Some(graph.kind(parent)) == self.catalog.node {
            node = Some(parent);
            bias = (self.scoring).map_or(bias, |it| it.bias(machine, graph.vertex(parent)));
        }
        let mut last_sibling = None;
        for &run in graph.runs(parent) {
            let last = Place(run.range().end.0 - run.stride);
            self.are_nodes_orderly &= node.is_none()
                || (last_sibling < Some(graph.vertex(run.first))
                    && !self.catalog.is_host(run.kind));
            last_sibling = Some(graph.vertex(last));
            let survey = &mut self.surveys[run.kind.index()];
            let row_of = |place| match graph.runs(place) {
                [row] if row.stride == 1 => Some(row.kind),
                _ => None,
            };
            if survey.last_score.is_none() {
                survey.only_row = row_of(run.first);
                let is_nested = self.catalog.facts(run.kind).has_beneath(run.kind);
                (survey.scores_rise, survey.is_orderly_leaf) = (!is_nested, true);
                survey.extent = (!is_nested).then_some(run.stride);
            }
            // Ids rise within a run.
            let id = |place| machine.id(graph.vertex(place));
            let score = |place| i64::from(id(place)) + bias;
            survey.is_orderly_leaf &=
                run.stride == 1 && survey.last_in_node < (node, id(run.first));
            survey.is_outside_nodes |= node.is_none();
            survey.last_in_node = (node, id(last));
            survey.scores_rise &= survey.last_score < Some(score(run.first));
            survey.last_score = Some(score(last));
            let is_cut = run.stride > 1 && run.places().any(|place| graph.is_partial(place));
            survey
                .extent
                .take_if(|extent| *extent != run.stride || is_cut);
            (survey.only_row)
                .take_if(|kind| run.places().any(|place| row_of(place) != Some(*kind)));
            if run.stride > 1 {
                run.places().for_each(|child| self.visit(child, bias, node));
            }
        }
    }
}
