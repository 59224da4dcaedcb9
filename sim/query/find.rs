//! The `find` command. Terms combine from left to right, without precedence, as in Fluxion.

use super::{CommandError, Session, commands::job_id, lacking};
use crate::{
    input::{InputError, choose, suggest},
    jobspec::Hostlist,
    matcher::{Grant, Pick, Place, Selection},
    time::{Time, Window},
};

const DEEPEST_PARENTHESES: usize = 100;
const PREDICATES: [&str; 8] = [
    "status",
    "sched-now",
    "sched-future",
    "jobid-alloc",
    "jobid-reserved",
    "jobid-tag",
    "names",
    "property",
];

/// By place: whether it meets an expression.
type Matches = Vec<bool>;

impl Session {
    pub(super) fn find(&mut self, arguments: &[&str]) -> Result<(), CommandError> {
        let expression = arguments.join(" ");
        let spaced = expression.replace('(', " ( ").replace(')', " ) ");
        let matches = self.evaluate(&mut spaced.split_whitespace(), 0)?;

        let graph = self.matcher.graph();
        let found =
            Selection::holding(graph, graph.places().filter(|place| matches[place.index()]));
        let all_held = Selection::holding(graph, found.places());
        let no_time = Window {
            start: Time::ZERO,
            end: Time::ZERO,
        };
        self.style
            .format
            .write(&self.matcher, &all_held, no_time, self.output.results())?;
        Ok(self
            .output
            .block(&format!("EXPRESSION=\"{expression}\"\n"))?)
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
        let named = || {
            Ok::<_, InputError>(
                self.jobs
                    .get(&job_id(value)?)
                    .and_then(|job| job.grant.as_ref()),
            )
        };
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
            "agfilter" | "jobid-span" => Err(lacking(
                &format!("`find` term `{key}`"),
                &suggest("", PREDICATES),
            )),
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
                .picks()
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
