//! The `find` command. Terms combine from left to right, without precedence, as in Fluxion.

use hiersim_base::{
    input::{InputError, choose, suggest},
    time::{Time, Window},
};
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::{
    json::Extras,
    session::{CommandError, Session, job_id},
};
use crate::{
    jobspec::Hostlist,
    matcher::{Grant, Pick, Place, Selection},
};

const DEEPEST_PARENTHESES: usize = 100;
const PREDICATES: [&str; 10] = [
    "status",
    "sched-now",
    "sched-future",
    "jobid-alloc",
    "jobid-reserved",
    "jobid-tag",
    "jobid-span",
    "agfilter",
    "names",
    "property",
];

/// By place: whether it meets an expression.
type Matches = Vec<bool>;

impl Session {
    pub(super) fn find(&mut self, arguments: &[&str]) -> Result<(), CommandError> {
        let expression = arguments.join(" ");
        let spaced = expression.replace('(', " ( ").replace(')', " ) ");
        let mut matches = self.evaluate(&mut spaced.split_whitespace(), 0)?;

        let graph = self.matcher.graph();
        let terms = || {
            spaced
                .split_whitespace()
                .filter_map(|term| term.split_once('='))
        };
        let last = |prefix| {
            terms()
                .rfind(|(key, _)| key.starts_with(prefix))
                .map(|(_, value)| value)
        };
        let mut extras = Extras::default();
        if last("agfilter").map(truth).transpose()? == Some(true) {
            extras = self.filter_usage(last("jobid-").map(job_id).transpose()?);
            (graph.places())
                .for_each(|place| matches[place.index()] &= extras.contains_key(&place));
        }
        let found =
            Selection::holding(graph, graph.places().filter(|place| matches[place.index()]));
        let all_held = Selection::holding(graph, found.places(graph));
        let no_time = Window {
            start: Time::ZERO,
            end: Time::ZERO,
        };
        (self.style.format.in_full()).write(
            &self.matcher,
            &all_held,
            (no_time, &extras),
            (&mut self.lines, self.output.results()),
        )?;
        Ok(self
            .output
            .block(&format!("EXPRESSION=\"{expression}\"\n"))?)
    }

    /// For each vertex with a pruning filter: how much of each type that it totals lies beneath it,
    /// and how much of that one job holds, or else all that are allocated.
    fn filter_usage(&self, job: Option<u64>) -> Extras {
        let (matcher, graph) = (&self.matcher, self.matcher.graph());
        let grants: Vec<&Grant> = match job {
            Some(id) => self.grant(id).into_iter().collect(),
            None => (self.jobs.values().filter_map(|job| job.grant.as_ref()))
                .filter(|grant| grant.start() == Time::ZERO)
                .collect(),
        };
        let is_held = self.picked(grants, Pick::is_held);
        let mut amounts: FxHashMap<_, (u64, u64)> = FxHashMap::default();
        for place in graph.places() {
            let size = graph.size(matcher.catalog(), place);
            for above in graph.ancestors(place) {
                let (used, total) = amounts.entry((above, graph.kind(place))).or_default();
                *used += size * u64::from(is_held[place.index()]);
                *total += size;
            }
        }
        let usage = |place: Place| {
            let mut totalled = matcher.types_totalled_at(place);
            totalled.sort_by_key(|&kind| matcher.machine().kind_name(kind));
            let line = |&kind| {
                let (used, total) = amounts.get(&(place, kind)).unwrap_or(&(0, 0));
                (
                    matcher.machine().kind_name(kind),
                    format!("used:{used}, total:{total}"),
                )
            };
            let lines = || totalled.iter().map(line).collect::<Value>();
            (!totalled.is_empty()).then(|| (place, ("agfilter", lines())))
        };
        graph.places().filter_map(usage).collect()
    }

    /// Reads up to the end, or to the parenthesis that closes level `depth`.
    fn evaluate<'a>(
        &self,
        tokens: &mut impl Iterator<Item = &'a str>,
        depth: usize,
    ) -> Result<Matches, InputError> {
        let malformed = |problem: &str| {
            InputError::new(
                format!("the expression {problem}"),
                "write it as in: find status=up and (sched-now=free or names=node[0-3])",
            )
        };
        let mut so_far: Option<Matches> = None;
        let mut operator = None;
        loop {
            let next = match (tokens.next(), depth) {
                (None, 0) | (Some(")"), 1..) => break,
                (None, _) | (Some(")"), _) => return Err(malformed("has unbalanced parentheses")),
                (Some("("), DEEPEST_PARENTHESES) => return Err(malformed("is nested too deeply")),
                (Some("("), _) => self.evaluate(tokens, depth + 1)?,
                (Some(word @ ("and" | "or")), _) => {
                    if so_far.is_none() || operator.replace(word).is_some() {
                        return Err(malformed(&format!("has no term before `{word}`")));
                    }
                    continue;
                }
                (Some(term), _) => self.term(term)?,
            };
            let is_or = operator.take() == Some("or");
            let combine = |(a, &b): (bool, &bool)| if is_or { a || b } else { a && b };
            so_far = Some(match so_far {
                Some(earlier) => earlier.into_iter().zip(&next).map(combine).collect(),
                None => next,
            });
        }
        so_far
            .filter(|_| operator.is_none())
            .ok_or_else(|| malformed("ends without a term"))
    }

    fn term(&self, term: &str) -> Result<Matches, InputError> {
        let (matcher, graph) = (&self.matcher, self.matcher.graph());
        let (key, value) = term.split_once('=').unwrap_or((term, ""));
        let each = |test: &dyn Fn(Place) -> bool| graph.places().map(test).collect::<Matches>();
        let inherited = |yes: &str, no: &str, mut marked: Matches| {
            let wanted = choose(
                &format!("value of `{key}`"),
                value,
                &[(yes, true), (no, false)],
            )?;
            for place in graph.places() {
                marked[place.index()] |= graph
                    .parent(place)
                    .is_some_and(|parent| marked[parent.index()]);
            }
            Ok(marked
                .into_iter()
                .map(|is_marked| is_marked == wanted)
                .collect())
        };
        let live = || self.jobs.values().filter_map(|job| job.grant.as_ref());
        let named = || job_id(value).map(|id| self.grant(id));
        let is_now = |grant: &&Grant| grant.start() == Time::ZERO;
        let is_later = |grant: &&Grant| grant.start() > Time::ZERO;
        match key {
            "status" => inherited(
                "down",
                "up",
                each(&|place| matcher.is_down(graph.vertex(place))),
            ),
            "sched-now" => inherited(
                "allocated",
                "free",
                self.picked(live().filter(is_now), Pick::is_held),
            ),
            "sched-future" => inherited(
                "reserved",
                "free",
                self.picked(live().filter(is_later), Pick::is_held),
            ),
            "jobid-alloc" => Ok(self.picked(named()?.filter(is_now), Pick::is_held)),
            "jobid-reserved" => Ok(self.picked(named()?.filter(is_later), Pick::is_held)),
            "jobid-tag" => Ok(self.picked(named()?, |_| true)),
            "names" => {
                let names: Hostlist = value.parse()?;
                Ok(each(&|place| {
                    names.contains(&matcher.machine().vertex_name(graph.vertex(place)))
                }))
            }
            "property" => {
                let has = |place| {
                    matcher
                        .properties(graph.vertex(place))
                        .is_some_and(|p| p.contains_key(value))
                };
                Ok(each(&has))
            }
            "jobid-span" => {
                let is_tagged = self.picked(named()?, |_| true);
                Ok(each(&|place| {
                    graph.children(place).any(|child| is_tagged[child.index()])
                        && !matcher.types_totalled_at(place).is_empty()
                }))
            }
            "agfilter" => Ok(vec![truth(value)?; graph.len()]),
            _ => Err(InputError::new(
                format!("unknown `find` term `{term}`"),
                suggest(key, PREDICATES),
            )),
        }
    }

    fn picked<'a>(
        &self,
        grants: impl IntoIterator<Item = &'a Grant>,
        counts: fn(Pick) -> bool,
    ) -> Matches {
        let graph = self.matcher.graph();
        let mut marked = vec![false; graph.len()];
        for grant in grants {
            for &pick in self
                .matcher
                .selection(grant)
                .picks(graph)
                .iter()
                .filter(|&&pick| counts(pick))
            {
                marked[graph.first_twin(pick.place()).index()] = true;
            }
        }
        graph
            .places()
            .map(|place| marked[graph.first_twin(place).index()])
            .collect()
    }
}

fn truth(word: &str) -> Result<bool, InputError> {
    let words = [("true", true), ("t", true), ("false", false), ("f", false)];
    choose("value of `agfilter`", word, &words)
}
