//! The `match`, `multi-match` and `explain` commands.

use std::{
    cell::{Cell, OnceCell},
    rc::Rc,
    time::{Duration, Instant, SystemTime},
};

use hiersim_base::{
    input::{InputError, named_enum},
    time::{Delay, Time, Window},
};

use super::{
    json::Extras,
    labels::labels,
    session::{CommandError, Job, Prepared, Session, failure, state_at, success},
};
use crate::{
    jobspec::{Jobspec, Refusal, Resource, Traverser},
    machine::Machine,
    matcher::{IfBusy, Matcher, Request, Selection, Visits},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operation {
    Allocate,
    AllocateWithSatisfiability,
    AllocateOrReserve,
    Satisfiability,
    Preview,
    PreviewFuture,
}
named_enum!(Operation, "match operation", {
    Allocate => "allocate",
    AllocateWithSatisfiability => "allocate_with_satisfiability",
    AllocateOrReserve => "allocate_orelse_reserve",
    Satisfiability => "satisfiability",
    Preview => "without_allocating",
    PreviewFuture => "without_allocating_future",
});

/// A file's time can be as coarse as this, so one changed this recently might change unseen.
const CLOCK_GRAIN: Duration = Duration::from_millis(20);

/// Types that Fluxion knows on any machine. To ask for one that is absent is no error, only a
/// failed match, and scripts count on its using a job id.
const BUILT_IN: [&str; 8] = [
    "cluster",
    "rack",
    "node",
    "storage_node",
    "socket",
    "core",
    "gpu",
    "ssd",
];

impl Session {
    pub(super) fn match_each(&mut self, arguments: &[&str]) -> Result<(), CommandError> {
        let operation = arguments[0].parse()?;
        for path in &arguments[1..] {
            let jobspec = self.prepare(path)?;
            if !self.match_one(operation, &jobspec)? {
                break;
            }
        }
        Ok(())
    }

    pub(super) fn explain(&mut self, arguments: &[&str]) -> Result<(), CommandError> {
        let jobspec = self.prepare(arguments[0])?;
        let variants = jobspec.variants.as_ref();
        for (variant, request) in variants.map_err(|refusal| refusal.clone().into_error())? {
            let reason = self.matcher.why_not_now(request, duration_of(variant));
            writeln!(self.output.screen(), "INFO: {}: {reason}", jobspec.path)?;
        }
        Ok(())
    }

    fn prepare(&mut self, path: &str) -> Result<Rc<Prepared>, CommandError> {
        let known = self.jobspecs.get(path);
        if let Some(known) = known.filter(|known| !known.is_stale.get()) {
            return Ok(Rc::clone(known));
        }
        let metadata = std::fs::metadata(path).map_err(|cause| {
            CommandError::Declined(InputError::unreadable(path.as_ref(), &cause))
        })?;
        let is_settled = |time: &SystemTime| time.elapsed().is_ok_and(|age| age > CLOCK_GRAIN);
        let stamp =
            (metadata.modified().ok().filter(is_settled)).map(|time| (time, metadata.len()));
        if let Some(known) = known.filter(|known| stamp.is_some() && known.stamp == stamp) {
            known.is_stale.set(false);
            return Ok(Rc::clone(known));
        }
        let jobspec = self.read_input(path, |source| Jobspec::read_for(self.traverser, source));
        if let Ok(jobspec) = &jobspec {
            self.warn_of_unheeded_demands(jobspec)?;
        }
        let compile = |jobspec: Jobspec| {
            let request = Request::new(self.matcher.catalog(), &jobspec).map_err(|error| {
                let absent = absent_types(self.matcher.machine(), &jobspec.resources);
                if !absent.is_empty() && absent.iter().all(|name| BUILT_IN.contains(name)) {
                    Refusal::Hopeless(error)
                } else {
                    Refusal::Malformed(error)
                }
            })?;
            Ok((jobspec, request))
        };
        let is_absent = |name: &str| {
            BUILT_IN.contains(&name) && self.matcher.machine().kind_named(name).is_none()
        };
        let variants = jobspec.and_then(|jobspec| match self.traverser {
            Traverser::Simple => Ok(vec![jobspec]),
            Traverser::Flexible => Ok(jobspec.variants(&is_absent)?),
        });
        let prepared = Rc::new(Prepared {
            path: path.into(),
            variants: variants.and_then(|all| all.into_iter().map(compile).collect()),
            stamp,
            is_stale: Cell::new(false),
            is_diagnosed: Cell::new(false),
        });
        self.jobspecs.insert(path.to_owned(), Rc::clone(&prepared));
        Ok(prepared)
    }

    fn warn_of_unheeded_demands(&mut self, jobspec: &Jobspec) -> std::io::Result<()> {
        let catalog = self.matcher.catalog();
        for demand in &jobspec.demands {
            if let Ok(subsystem) = catalog.machine.require_subsystem(&demand.subsystem)
                && catalog
                    .supplies
                    .iter()
                    .all(|supply| supply.subsystem != subsystem)
            {
                let warning = InputError::new(
                    format!(
                        "this matcher does not enforce the demand on `{}`",
                        demand.subsystem
                    ),
                    "only auxiliary subsystems are enforced; -S ALL has ibnetbw, pfs1bw and power",
                );
                self.output
                    .diagnostic("warning", jobspec.locate(demand.line, warning))?;
            }
        }
        Ok(())
    }

    /// Returns whether it matched.
    fn match_one(
        &mut self,
        operation: Operation,
        jobspec: &Rc<Prepared>,
    ) -> Result<bool, CommandError> {
        let variants = match &jobspec.variants {
            Ok(variants) => variants,
            Err(refusal) => return self.refuse(operation, refusal),
        };
        let began = Instant::now();
        let if_busy = match operation {
            Operation::AllocateOrReserve | Operation::PreviewFuture => IfBusy::Reserve,
            _ => IfBusy::Fail,
        };
        let (variant, request) = self.best_variant(variants, if_busy);
        let duration = duration_of(variant);
        if operation == Operation::Satisfiability {
            let (selection, visits) = self.matcher.select_when_idle(request);
            let is_satisfiable = selection.is_some();
            let verdict = if is_satisfiable {
                "Satisfiable"
            } else {
                "Unsatisfiable"
            };
            let timing = self.timing(began.elapsed(), visits);
            self.output.block(&format!("{verdict} request\n"))?;
            self.output.timing(&timing)?;
            if !is_satisfiable {
                self.diagnose(jobspec, request, duration)?;
            }
            return Ok(is_satisfiable);
        }
        let id = self.next_job_id;
        let (format, match_time) = (self.style.format, OnceCell::new());
        let mut show = |matcher: &Matcher, selection: &Selection, window: Window| {
            match_time.get_or_init(|| began.elapsed());
            let extras = if format.has_graph() {
                labels(matcher, selection, &variant.resources)
            } else {
                Extras::default()
            };
            let out = (&mut self.lines, self.output.results());
            format.write(matcher, selection, (window, &extras), out)
        };
        let (mut matched, mut granted) = (None, None);
        let is_preview = matches!(operation, Operation::Preview | Operation::PreviewFuture);
        if is_preview {
            if let Some((selection, window)) = self.matcher.preview(request, duration, if_busy) {
                show(&self.matcher, &selection, window)?;
                matched = Some(("MATCHED", window.start));
            }
        } else if let Some(grant) = self.matcher.place(request, Time::ZERO, duration, if_busy) {
            let window = self.matcher.planned_window(&grant);
            show(&self.matcher, self.matcher.selection(&grant), window)?;
            matched = Some((state_at(grant.start()), grant.start()));
            granted = Some(grant);
        }
        let match_time = *match_time.get_or_init(|| began.elapsed());
        if !is_preview {
            self.use_job_id(id);
        }
        if let Some(grant) = granted {
            let job = Job {
                start: grant.start(),
                grant: Some(grant),
                path: Rc::clone(&jobspec.path),
                match_time,
            };
            self.jobs.insert(id, job);
        }
        let lines = match matched {
            Some((state, start)) => success(id, state, start),
            None => failure(id, self.says_unsatisfiable(operation, request)),
        };
        let timing = self.timing(match_time, self.matcher.effort().visits);
        self.output.timed_block(&lines, &timing)?;
        if matched.is_none() {
            self.diagnose(jobspec, request, duration)?;
        }
        Ok(matched.is_some())
    }

    /// The first of those that can start soonest, or else the first that could ever match.
    fn best_variant<'a>(
        &mut self,
        variants: &'a [(Jobspec, Request)],
        if_busy: IfBusy,
    ) -> &'a (Jobspec, Request) {
        if let [only] = variants {
            return only;
        }
        let starts = variants.iter().filter_map(|both @ (variant, request)| {
            Some((
                self.matcher
                    .earliest_start(request, duration_of(variant), if_busy)?,
                both,
            ))
        });
        let soonest = starts.min_by_key(|&(start, _)| start).map(|(_, both)| both);
        let satisfiable = || {
            variants
                .iter()
                .find(|(_, request)| self.matcher.satisfies(request))
        };
        soonest.or_else(satisfiable).unwrap_or(&variants[0])
    }

    /// Fluxion's count of nodes comes before its search, and decides the line by itself.
    fn says_unsatisfiable(&self, operation: Operation, request: &Request) -> bool {
        let is_hopeless = || !self.matcher.satisfies(request);
        match operation {
            Operation::AllocateWithSatisfiability => {
                self.matcher.lacks_nodes(request, true) || is_hopeless()
            }
            Operation::AllocateOrReserve | Operation::PreviewFuture => {
                !self.matcher.lacks_nodes(request, false) && is_hopeless()
            }
            _ => false,
        }
    }

    fn refuse(&mut self, operation: Operation, refusal: &Refusal) -> Result<bool, CommandError> {
        let is_hopeless = matches!(refusal, Refusal::Hopeless(_));
        let checks = [
            Operation::AllocateWithSatisfiability,
            Operation::AllocateOrReserve,
            Operation::PreviewFuture,
        ];
        self.output.block(&match operation {
            Operation::Satisfiability => "Unsatisfiable request\n".to_owned(),
            _ => failure(self.next_job_id, is_hopeless && checks.contains(&operation)),
        })?;
        let Refusal::Hopeless(cause) = refusal else {
            return Err(refusal.clone().into_error().into());
        };
        if matches!(
            operation,
            Operation::Allocate
                | Operation::AllocateWithSatisfiability
                | Operation::AllocateOrReserve
        ) {
            self.use_job_id(self.next_job_id);
        }
        self.output.diagnostic("warning", cause)?;
        Ok(false)
    }

    /// Empty unless it was asked for.
    fn timing(&self, time: Duration, Visits { seen, entered }: Visits) -> String {
        if !self.style.elapsed {
            return String::new();
        }
        let time = time.as_secs_f64();
        format!("ELAPSE={time:.9}\nPREORDER VISIT COUNT={seen}\nPOSTORDER VISIT COUNT={entered}\n")
    }

    fn diagnose(
        &mut self,
        jobspec: &Prepared,
        request: &Request,
        duration: Delay,
    ) -> std::io::Result<()> {
        let (path, is_first) = (&jobspec.path, !jobspec.is_diagnosed.replace(true));
        if (is_first || self.style.explains) && !self.matcher.satisfies(request) {
            let reason = self.matcher.why_never(request);
            self.output
                .diagnostic("note", format!("{path} can never match: {reason}"))?;
        } else if self.style.explains {
            let reason = self.matcher.why_not_now(request, duration);
            self.output
                .diagnostic("note", format!("{path} does not match now: {reason}"))?;
        }
        Ok(())
    }
}

fn duration_of(jobspec: &Jobspec) -> Delay {
    jobspec.duration.unwrap_or(Delay::FOREVER)
}

fn absent_types<'a>(machine: &Machine, resources: &'a [Resource]) -> Vec<&'a str> {
    let mut absent = Vec::new();
    for resource in resources {
        if !resource.is_slot() && machine.kind_named(&resource.type_name).is_none() {
            absent.push(&*resource.type_name);
        }
        absent.extend(absent_types(machine, &resource.with));
    }
    absent
}
