//! Match policies: how candidates are scored, and which scores win.

use std::{fmt, str::FromStr, sync::Arc};

use hiersim_base::input::{InputError, choose};

use crate::machine::{Machine, Properties, VertexId};

/// Scores resources as the matcher walks the graph. Implement it to add a match policy.
///
/// Each search gets a fresh visitor. The lowest score wins, and ties keep walk order.
///
/// ```
/// use std::sync::Arc;
/// # mod hiersim {
/// #     pub use hiersim_base::{input::InputError, time::*};
/// #     pub use hiersim_resource::{jobspec::Jobspec, machine::Machine, matcher::*};
/// # }
/// use hiersim::{Jobspec, Machine, MatchOptions, MatchPolicy, Matcher, Vertex, Visitor};
///
/// /// Takes odd-numbered resources before even ones.
/// struct OddFirst;
///
/// impl Visitor for OddFirst {
///     fn post_order(&mut self, vertex: &Vertex) -> i64 {
///         i64::from(vertex.id() % 2 == 0)
///     }
/// }
///
/// let options = MatchOptions::default().policy(MatchPolicy::custom("odd-first", || OddFirst));
/// let mut matcher = Matcher::new(Arc::new(Machine::load("node:1/core:4")?), &options)?;
/// let two_cores = Jobspec::parse("resources: [{type: core, count: 2, exclusive: true}]")?;
/// let grant = matcher.allocate(&two_cores)?.expect("the machine is idle");
/// assert_eq!(matcher.paths(&grant), ["/cluster0/node0/core1", "/cluster0/node0/core3"]);
/// # Ok::<(), hiersim::InputError>(())
/// ```
pub trait Visitor {
    /// The walk has entered a vertex that is up and not held.
    fn pre_order(&mut self, _vertex: &Vertex) {}

    /// The vertex is a candidate: everything asked for beneath it was found. Returns its score.
    fn post_order(&mut self, vertex: &Vertex) -> i64;

    /// Returns the score of a slot, given those of the vertices directly in it.
    fn slot(&mut self, members: &[i64]) -> i64 {
        members
            .iter()
            .fold(0, |sum, &score| sum.saturating_add(score))
    }

    /// The walk is over. May change the scores of the candidates for one top-level entry, which
    /// come in walk order. It is called for each such entry in turn.
    fn finish(&mut self, _scores: &mut [i64]) {}
}

/// A vertex of the machine, as a [`Visitor`] sees it.
pub struct Vertex<'a> {
    pub(super) machine: &'a Machine,
    pub(super) vertex: VertexId,
    pub(super) node: Option<VertexId>,
    pub(super) properties: Option<&'a Properties>,
}

impl Vertex<'_> {
    /// The type, such as `core`.
    pub fn resource_type(&self) -> &str {
        self.machine.kind_name(self.machine.kind(self.vertex))
    }

    /// The name, such as `core3`.
    pub fn name(&self) -> String {
        self.machine.vertex_name(self.vertex)
    }

    /// The number in the name, or -1.
    pub fn id(&self) -> i64 {
        self.machine.id(self.vertex).into()
    }

    /// The units that it offers.
    pub fn size(&self) -> u64 {
        self.machine.template(self.vertex).size
    }

    /// The id of the node that it lies strictly beneath, if any.
    pub fn node_id(&self) -> Option<i64> {
        self.node.map(|node| self.machine.id(node).into())
    }

    /// The value of a property.
    pub fn property(&self, name: &str) -> Option<&str> {
        self.properties?.get(name).map(String::as_str)
    }
}

/// Which resources a matcher prefers. Parse one of Fluxion's names, or bring a [`Visitor`].
#[derive(Clone)]
pub struct MatchPolicy {
    /// Each of 100,000 instances has a copy.
    name_and_scoring: Arc<(String, Scoring)>,
    /// Each node on a selected path is held with its subtree.
    pub(super) whole_nodes: bool,
    /// Children are walked by weight, and only until there are enough.
    pub(super) early_stop: bool,
}

#[derive(Clone)]
pub(super) enum Scoring {
    ById(ById),
    Locality,
    Variation,
    Custom(Arc<dyn Fn() -> Box<dyn Visitor> + Send + Sync>),
}

/// Scores that do not depend on what is free, which is what lets the fast traversal stop early.
#[derive(Clone, Copy, Debug)]
pub(super) struct ById {
    pub(super) low: bool,
    pub(super) node_bias: bool,
}

impl ById {
    /// What a node adds to the score of everything beneath it. The formula is Fluxion's.
    pub(super) fn bias(self, machine: &Machine, node: VertexId) -> i64 {
        if !self.node_bias {
            return 0;
        }
        let serial = (machine.serial(node) % 10_000) as i64;
        (i64::from(machine.id(node)) + 2) * 10_000 + (serial - 1).abs()
    }

    /// Negated where high ids are preferred, as the lowest score wins.
    pub(super) fn score(self, id: i32, bias: i64) -> i64 {
        let score = i64::from(id) + 2 + bias;
        if self.low { score } else { -score }
    }
}

impl Visitor for ById {
    fn post_order(&mut self, at: &Vertex) -> i64 {
        let bias = at.node.map_or(0, |node| self.bias(at.machine, node));
        self.score(at.machine.id(at.vertex), bias)
    }
}

/// Prefers the highest run of consecutive scores at the top level, and is `high` elsewhere.
#[derive(Default)]
struct Locality {
    /// Fluxion lets earlier top-level entries count towards runs (cases `rec-policies-00`, `-07`, `-14`).
    seen: Vec<i64>,
}

impl Visitor for Locality {
    fn post_order(&mut self, at: &Vertex) -> i64 {
        -(at.id() + 2)
    }

    /// The 1 is Fluxion's. It matters only here, where it shifts runs.
    fn slot(&mut self, members: &[i64]) -> i64 {
        members.iter().sum::<i64>() - 1
    }

    fn finish(&mut self, scores: &mut [i64]) {
        self.seen.extend(scores.iter());
        self.seen.sort_unstable();
        self.seen.dedup();
        let runs = self.seen.chunk_by(|a, b| a + 1 == *b);
        let starts: Vec<i64> = runs.map(|run| run[0]).collect();
        for score in scores {
            *score = starts[starts.partition_point(|start| start <= score) - 1];
        }
    }
}

/// Prefers the lowest performance class.
struct Variation;

impl Visitor for Variation {
    fn post_order(&mut self, at: &Vertex) -> i64 {
        const WORST_CLASS: i64 = 9999;
        let class = at.property("perf_class").and_then(|text| text.parse().ok());
        1 + class
            .filter(|class| (0..=WORST_CLASS).contains(class))
            .unwrap_or(WORST_CLASS)
    }
}

impl MatchPolicy {
    /// A policy of your own. `visitor` is called once for each search.
    pub fn custom<V: Visitor + 'static>(
        name: &str,
        visitor: impl Fn() -> V + Send + Sync + 'static,
    ) -> MatchPolicy {
        MatchPolicy::scored(name, Scoring::Custom(Arc::new(move || Box::new(visitor()))))
    }

    fn scored(name: &str, scoring: Scoring) -> MatchPolicy {
        MatchPolicy {
            name_and_scoring: Arc::new((name.into(), scoring)),
            whole_nodes: false,
            early_stop: false,
        }
    }

    fn name(&self) -> &str {
        &self.name_and_scoring.0
    }

    pub(super) fn scoring(&self) -> &Scoring {
        &self.name_and_scoring.1
    }

    fn by_id(name: &str, [low, node_bias, whole_nodes, early_stop]: [bool; 4]) -> MatchPolicy {
        MatchPolicy {
            whole_nodes,
            early_stop,
            ..MatchPolicy::scored(name, Scoring::ById(ById { low, node_bias }))
        }
    }

    /// Reads `policy=low node_centric=true node_exclusive=true stop_on_1_matches=true`.
    fn spelled_out(text: &str) -> Result<MatchPolicy, InputError> {
        const KEYS: [(&str, usize); 4] = [
            ("policy", 0),
            ("node_centric", 1),
            ("node_exclusive", 2),
            ("stop_on_1_matches", 3),
        ];
        let mut switches = [false; 4];
        for setting in text.split_whitespace() {
            let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
            let index = choose("match policy setting", key, &KEYS)?;
            let values = match index {
                0 => [("low", true), ("high", false)],
                _ => [("true", true), ("false", false)],
            };
            switches[index] = choose(&format!("value of `{key}`"), value, &values)?;
        }
        Ok(MatchPolicy::by_id(text.trim(), switches))
    }

    pub(super) fn visitor(&self) -> Box<dyn Visitor> {
        match self.scoring() {
            Scoring::ById(by_id) => Box::new(*by_id),
            Scoring::Locality => Box::<Locality>::default(),
            Scoring::Variation => Box::new(Variation),
            Scoring::Custom(make) => make(),
        }
    }

    /// Fluxion's `variation` sorts the other way when it cuts bundles (cases `t3014-var-aware-*`).
    pub(super) fn bundles_worst_first(&self) -> bool {
        matches!(self.scoring(), Scoring::Variation)
    }
}

/// `first`, as in Fluxion.
impl Default for MatchPolicy {
    fn default() -> MatchPolicy {
        MatchPolicy::by_id("first", [false, true, false, true])
    }
}

impl FromStr for MatchPolicy {
    type Err = InputError;

    fn from_str(text: &str) -> Result<MatchPolicy, InputError> {
        if text.contains('=') {
            return MatchPolicy::spelled_out(text);
        }
        let named = [
            MatchPolicy::default(),
            // Low ids first, node bias, whole nodes, early stop.
            MatchPolicy::by_id("firstnodex", [false, true, true, true]),
            MatchPolicy::by_id("low", [true, false, false, false]),
            MatchPolicy::by_id("high", [false, false, false, false]),
            MatchPolicy::by_id("lonode", [true, true, false, false]),
            MatchPolicy::by_id("hinode", [false, true, false, false]),
            MatchPolicy::by_id("lonodex", [true, true, true, false]),
            MatchPolicy::by_id("hinodex", [false, true, true, false]),
            MatchPolicy::scored("locality", Scoring::Locality),
            MatchPolicy::scored("variation", Scoring::Variation),
        ];
        let table: Vec<_> = named.iter().map(|policy| (policy.name(), policy)).collect();
        choose("match policy", text, &table).cloned()
    }
}

impl fmt::Display for MatchPolicy {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.name())
    }
}

impl fmt::Debug for MatchPolicy {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.name())
    }
}
