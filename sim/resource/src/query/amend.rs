//! The commands that name resources outright: `update`, `partial-cancel`, `attach` and `remove`.

use std::{path::Path, sync::Arc, time::Instant};

use hiersim_base::{
    input::{InputError, Source, choose},
    time::{Delay, Time},
};
use rustc_hash::FxHashSet;

use super::{
    json::Extras,
    session::{CommandError, Job, Session, failure, job_id, no_such_job, state_at, success},
};
use crate::{
    machine::{JobResources, LoadFormat, Machine, PathIndex, VertexId},
    matcher::Place,
};

type Outcome = Result<(), CommandError>;

const FORMATS: [(&str, LoadFormat); 3] = [
    ("jgf", LoadFormat::Jgf),
    ("jgf_shorthand", LoadFormat::JgfShorthand),
    ("rv1exec", LoadFormat::Rv1exec),
];

impl Session {
    /// The start decides whether it is a reservation, as in Fluxion.
    pub(super) fn update(&mut self, arguments: &[&str]) -> Outcome {
        choose(
            "kind of update",
            arguments[0],
            &[("allocate", ()), ("reserve", ())],
        )?;
        let format = choose("format", arguments[1], &FORMATS)?;
        let (path, id) = (arguments[2], job_id(arguments[3])?);
        let (start, duration): (Delay, Delay) = (arguments[4].parse()?, arguments[5].parse()?);
        if duration.as_nanos() == 0 || start == Delay::LONGEST {
            let problem = "the job would have no time";
            return Err(InputError::new(
                problem,
                "give a duration above 0, and a start under 100 years",
            )
            .into());
        } else if self.grant(id).is_some() {
            return Err(refusal(
                format!("job {id} is live already"),
                "choose another id",
            ));
        }
        let began = Instant::now();
        let named = self.read_resources(path, |machine, text| match format {
            LoadFormat::Rv1exec => JobResources::from_resource_set(machine, text),
            _ => JobResources::from_jgf(machine, self.path_index(), text),
        })?;
        self.use_job_id(id);
        let is_shorthand = named.is_shorthand || format == LoadFormat::JgfShorthand;
        let held = self.places(&named.exclusive, is_shorthand);
        let start = Time::ZERO + start;
        // Fluxion books a graph of another subsystem, but has no root to print it from.
        let root = self.matcher.graph().vertex(Place::ROOT);
        let is_shown = format == LoadFormat::Rv1exec
            || named.shared.contains(&root)
            || named.exclusive.contains(&root);
        let booked = match named.unknown {
            Some(error) => Err(error),
            None => self.matcher.place_exactly(&held, start, duration),
        };
        let grant = match booked {
            Ok(grant) => grant,
            Err(error) => {
                self.output.block(&failure(id, false))?;
                return Err(CommandError::Declined(error.in_file(path)));
            }
        };
        let match_time = began.elapsed();
        let (selection, window) = (
            self.matcher.selection(&grant),
            self.matcher.planned_window(&grant),
        );
        let (extras, out) = (Extras::default(), (&mut self.lines, self.output.results()));
        if is_shown {
            (self.style.format).write(&self.matcher, selection, (window, &extras), out)?;
        }
        let (grant, path) = (Some(grant), path.into());
        self.jobs.insert(
            id,
            Job {
                grant,
                start,
                path,
                match_time,
            },
        );
        Ok(self.output.block(&success(id, state_at(start), start))?)
    }

    pub(super) fn partial_cancel(&mut self, arguments: &[&str]) -> Outcome {
        let (id, path) = (job_id(arguments[0])?, arguments[2]);
        let format = choose("format", arguments[1], &FORMATS)?;
        let option = |word: &&str| choose("option of `partial-cancel`", word, &[("stats", ())]);
        let wants_stats = arguments.get(3).map(option).transpose()?.is_some();
        let grant = self.grant(id).ok_or_else(|| no_such_job(id))?;
        if grant.start() > Time::ZERO {
            return Err(refusal(
                format!("job {id} is a reservation"),
                "`cancel` frees it whole",
            ));
        }
        let named = self.read_resources(path, |machine, text| match format {
            LoadFormat::Rv1exec => JobResources::from_ranks_of(machine, text),
            _ => JobResources::from_jgf(machine, self.path_index(), text),
        })?;
        if let Some(error) = named.unknown {
            return Err(CommandError::Declined(error.in_file(path)));
        }

        // A graph lists the ancestors of what it frees. Only what it says nothing more of goes whole.
        let graph = self.matcher.graph();
        let listed = self.places(
            &[named.exclusive, named.shared].concat(),
            named.is_shorthand,
        );
        let parents: FxHashSet<Place> = listed.iter().filter_map(|&p| graph.parent(p)).collect();
        let tips = listed.iter().filter(|place| !parents.contains(place));
        let mut freed: FxHashSet<Place> = tips.flat_map(|&tip| graph.subtree(tip)).collect();
        freed.extend(listed);
        if !(self.matcher.selection(grant).held()).any(|place| freed.contains(&place)) {
            let remedy = format!("`find jobid-alloc={id}` shows what it holds");
            return Err(refusal(
                format!("job {id} holds nothing that is in {path}"),
                &remedy,
            ));
        }
        if let Some(job) = self.jobs.get_mut(&id) {
            let release = |grant| {
                self.matcher
                    .release_part(grant, |place| freed.contains(&place))
            };
            job.grant = job.grant.take().and_then(release);
        }
        if wants_stats {
            // These count the visits of a walk, and like Fluxion we look the vertices up instead.
            let line = |order| format!("PARTIAL CANCEL {order} COUNT=\"0\"\n");
            self.output
                .block(&(line("PREORDER") + &line("POSTORDER")))?;
        }
        Ok(())
    }

    pub(super) fn attach(&mut self, arguments: &[&str]) -> Outcome {
        check_exists(arguments[0])?;
        let grown = self.read_input(arguments[0], |source| {
            self.matcher.machine().with_subgraph(source)
        });
        self.change_machine(grown.map_err(CommandError::Declined)?)
    }

    pub(super) fn remove(&mut self, arguments: &[&str]) -> Outcome {
        let (machine, target) = (self.matcher.machine(), arguments[0]);
        let tops = if choose(
            "last word of `remove`",
            arguments[1],
            &[("true", true), ("false", false)],
        )? {
            machine.at_path(target)
        } else {
            let named = JobResources::from_ranks(machine, &target.parse()?);
            named
                .unknown
                .map_or(Ok(named.exclusive), |e| Err(CommandError::Declined(e)))?
        };
        let dominant = self.matcher.catalog().dominant();
        let removed: FxHashSet<VertexId> =
            tops.iter().flat_map(|&top| dominant.subtree(top)).collect();
        let mut roots = machine
            .subsystems()
            .iter()
            .filter_map(|subsystem| subsystem.root());
        if removed.is_empty() {
            return Err(refusal(
                format!("there is nothing at `{target}`"),
                "`find status=up` under -F jgf lists the paths",
            ));
        } else if roots.any(|root| removed.contains(&root)) {
            return Err(refusal(
                format!("`{target}` is a root"),
                "remove what lies beneath it",
            ));
        }
        self.change_machine(machine.without(&removed))
    }

    fn change_machine(&mut self, machine: Machine) -> Outcome {
        let grants = self.jobs.values_mut().map(|job| &mut job.grant);
        (self.matcher).change_machine(Arc::new(machine), &self.options, grants)?;
        // Both were worked out for the machine as it was.
        self.jobspecs.clear();
        self.paths.take();
        Ok(())
    }

    fn path_index(&self) -> &PathIndex {
        self.paths
            .get_or_init(|| PathIndex::new(self.matcher.machine()))
    }

    fn read_resources(
        &self,
        path: &str,
        read: impl FnOnce(&Machine, &str) -> Result<JobResources, InputError>,
    ) -> Result<JobResources, CommandError> {
        check_exists(path)?;
        let text = self.read_input(path, Source::text_or_json)?;
        Ok(read(self.matcher.machine(), &text).map_err(|error| error.in_file(path))?)
    }

    /// In preorder. Vertices outside the matcher's dominant subsystem have no place.
    fn places(&self, vertices: &[VertexId], with_subtrees: bool) -> Vec<Place> {
        let graph = self.matcher.graph();
        let tops = vertices.iter().filter_map(|&vertex| graph.place_of(vertex));
        let taken = if with_subtrees { usize::MAX } else { 1 };
        let mut places: Vec<Place> = tops
            .flat_map(|top| graph.subtree(top).take(taken))
            .collect();
        places.sort_unstable();
        places.dedup();
        places
    }
}

fn check_exists(path: &str) -> Result<(), CommandError> {
    let absent = |cause| CommandError::Declined(InputError::unreadable(Path::new(path), &cause));
    std::fs::metadata(path).map(drop).map_err(absent)
}

/// For a well-formed command that the state of the session rules out.
fn refusal(problem: String, remedy: &str) -> CommandError {
    CommandError::Declined(InputError::new(problem, remedy))
}
