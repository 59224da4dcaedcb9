//! Routings and queue policies that are Python classes. `hiersim/policy.py` has their bases.

use std::sync::{Arc, Mutex, PoisonError};

use hiersim_base::{
    input::InputError,
    time::{Delay, Time},
};
use hiersim_engine::{
    policy::{PolicyError, PolicyInstance, gigabytes},
    queue::{
        Attempt, Free, NewPriorities, Pass, Priorities, QueuePolicy, Queueing, WaitingJob, sortable,
    },
    routing::{Child, Children, Handover, Router, Routing},
};
use hiersim_study::Cancellation;
use pyo3::{
    call::PyCallArgs,
    exceptions::PyValueError,
    intern,
    prelude::*,
    types::{PyDict, PyList, PyString, PyTuple},
};
use rustc_hash::FxHashMap;

use crate::error::raise;

/// Ends a call. The first exception of a policy does that, and is raised again in the caller.
#[derive(Clone, Default)]
pub(crate) struct Stop {
    pub(crate) cancellation: Cancellation,
    exception: Arc<Mutex<Option<PyErr>>>,
}

impl Stop {
    pub(crate) fn take_exception(&self) -> Option<PyErr> {
        (self
            .exception
            .lock()
            .unwrap_or_else(PoisonError::into_inner))
        .take()
    }

    fn raise(&self, exception: PyErr) {
        let mut first = (self.exception.lock()).unwrap_or_else(PoisonError::into_inner);
        first.get_or_insert(exception);
        self.cancellation.cancel();
    }
}

/// A user's class, and what is needed of `hiersim.policy` to call it.
pub(crate) struct Class {
    kind: Py<PyAny>,
    module: Py<PyModule>,
    /// `tuple.__new__`, which makes a named tuple without running any Python.
    new_tuple: Py<PyAny>,
    defined: Vec<String>,
    stop: Stop,
}

impl Class {
    pub(crate) fn new(kind: &Bound<PyAny>, stop: &Stop) -> PyResult<Arc<Class>> {
        let module = kind.py().import("hiersim.policy")?;
        Ok(Arc::new(Class {
            kind: kind.clone().unbind(),
            new_tuple: kind.py().get_type::<PyTuple>().getattr("__new__")?.unbind(),
            defined: module.call_method1("_defined", (kind,))?.extract()?,
            module: module.unbind(),
            stop: stop.clone(),
        }))
    }

    pub(crate) fn routing(self: Arc<Class>, name: &str, handover: &str) -> PyResult<Routing> {
        let handover = match handover {
            "push" => Handover::Push,
            "blind" => Handover::Blind,
            "pull" => Handover::Pull,
            other => {
                let problem = format!("the `handover` of routing `{name}` is `{other}`");
                return Err(raise(InputError::new(problem, "give push, blind or pull")));
            }
        };
        Ok(Routing::custom(name, move |parent| {
            Ok(PythonRouter {
                policy: Policy::new(&self, parent),
                handover,
                told: Vec::new(),
                children: None,
            })
        }))
    }

    pub(crate) fn queue_policy(self: Arc<Class>, name: &str) -> QueuePolicy {
        QueuePolicy::per_instance(name, move |instance| PythonQueueing {
            policy: Policy::new(&self, instance),
            jobs: FxHashMap::default(),
            starts_rest: false,
        })
    }

    fn defines(&self, method: &str) -> bool {
        self.defined.iter().any(|name| name == method)
    }

    /// A named tuple of the type with this name.
    fn make<'py>(
        &self,
        name: &Bound<'py, PyString>,
        fields: impl IntoPyObject<'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let kind = self.module.bind(name.py()).getattr(name)?;
        self.new_tuple.bind(name.py()).call1((kind, fields))
    }

    fn job<'py>(&self, py: Python<'py>, job: &WaitingJob) -> PyResult<Bound<'py, PyAny>> {
        let fields = (
            job.id,
            job.submit.as_secs_f64(),
            job.limit.map(Delay::as_secs_f64),
            job.cores,
            job.urgency,
            job.labels.class().unwrap_or(""),
            job.labels.user().unwrap_or(""),
            job.labels.queue().unwrap_or(""),
            job.nodes,
            job.gpus,
            gigabytes(job.memory_mb),
        );
        self.make(intern!(py, "Job"), fields)
    }
}

/// One instance's object of a class. The first call makes it, so that checking a tree runs nothing.
struct Policy {
    class: Arc<Class>,
    instance: PolicyInstance,
    /// With its list of the times at which it has asked to be woken.
    object: Option<(Py<PyAny>, Py<PyList>)>,
    now: Time,
    /// Set if the object has yet to be told.
    free: Option<Free>,
}

impl Policy {
    fn new(class: &Arc<Class>, instance: &PolicyInstance) -> Policy {
        Policy {
            class: Arc::clone(class),
            instance: instance.clone(),
            object: None,
            now: Time::ZERO,
            free: None,
        }
    }

    /// Does some work with the interpreter's lock. An exception ends the whole call.
    fn attach<T>(
        &mut self,
        work: impl for<'py> FnOnce(&mut Policy, Python<'py>) -> PyResult<T>,
    ) -> Result<T, PolicyError> {
        if self.class.stop.cancellation.is_cancelled() {
            return Err("the work was cancelled".into());
        }
        Python::attach(|py| work(self, py)).map_err(|exception| {
            self.class.stop.raise(exception);
            "it raised an exception".into()
        })
    }

    /// Brings the object up to date, and calls a method. Returns the list of times too.
    fn call<'py>(
        &mut self,
        method: &Bound<'py, PyString>,
        arguments: impl PyCallArgs<'py>,
        now: Time,
    ) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyList>)> {
        let (py, it) = (method.py(), &self.instance);
        let (object, times) = match &self.object {
            Some(made) => made,
            None => {
                let about = (&self.class.kind, &it.name, it.cores, it.nodes, it.seed);
                let object = self.class.module.bind(py).call_method1("_create", about)?;
                let times = object.getattr("_wake_times")?.cast_into::<PyList>()?;
                &*self.object.insert((object.unbind(), times.unbind()))
            }
        };
        let object = object.bind(py);
        if std::mem::replace(&mut self.now, now) != now {
            object.setattr(intern!(py, "now"), now.as_secs_f64())?;
        }
        if let Some(free) = self.free.take() {
            let fields = (free.nodes, free.cores, free.gpus, gigabytes(free.memory_mb));
            let free = self.class.make(intern!(py, "Free"), fields)?;
            object.setattr(intern!(py, "free"), free)?;
        }
        let answer = object.call_method1(method, arguments)?;
        Ok((answer, times.bind(py).clone()))
    }

    fn ask<'py>(
        &mut self,
        method: &Bound<'py, PyString>,
        arguments: impl PyCallArgs<'py>,
        now: Time,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (answer, times) = self.call(method, arguments, now)?;
        if !times.is_empty() {
            for seconds in times.extract::<Vec<f64>>()? {
                (self.instance.wake_at_seconds(seconds, now))
                    .map_err(|problem| self.mistake(method, &problem))?;
            }
            times.call_method0("clear")?;
        }
        Ok(answer)
    }

    /// Under `--policy` such a call has no answer to carry a time, and a class must do the same in both.
    fn tell<'py>(
        &mut self,
        method: &Bound<'py, PyString>,
        arguments: impl PyCallArgs<'py>,
        now: Time,
    ) -> PyResult<()> {
        if self.call(method, arguments, now)?.1.is_empty() {
            return Ok(());
        }
        let problem = self.class.module.bind(method.py()).getattr("_LATE_WAKE")?;
        Err(self.mistake(method, &problem.to_string()))
    }

    fn wake(&mut self, now: Time) -> Result<(), PolicyError> {
        if !self.class.defines("woken") {
            return Ok(());
        }
        self.attach(|policy, py| policy.ask(intern!(py, "woken"), (), now).map(drop))
    }

    /// No traceback can show where a method returned, so this names it.
    fn mistake(&self, method: &Bound<PyString>, problem: &str) -> PyErr {
        let class = self.class.kind.bind(method.py()).getattr("__name__");
        let class = class.map_or_else(|_| String::new(), |name| name.to_string());
        let at = &self.instance.name;
        raise(InputError::new(
            format!("`{class}.{method}` failed at instance {at}: {problem}"),
            "correct the policy; help(hiersim.policy) says what is asked of it",
        ))
    }

    fn wrong_answer(&self, method: &Bound<PyString>, answer: &Bound<PyAny>, wanted: &str) -> PyErr {
        self.mistake(method, &format!("it returned {answer:?}, and not {wanted}"))
    }
}

struct PythonRouter {
    policy: Policy,
    handover: Handover,
    /// What the list has of each child. Only changes are made, as a parent can have thousands.
    told: Vec<Option<(Child, bool)>>,
    children: Option<Py<PyList>>,
}

impl Router for PythonRouter {
    fn route(
        &mut self,
        job: &WaitingJob,
        children: &mut Children,
        now: Time,
    ) -> Result<Option<usize>, PolicyError> {
        let all = children.all();
        if !(0..all.len()).any(|child| children.can_take(child)) {
            return Ok(None);
        }
        self.told.resize(all.len(), None);
        self.policy.attach(|policy, py| {
            let list = (self.children).get_or_insert_with(|| PyList::empty(py).unbind());
            let list = list.bind(py);
            for (position, (&child, told)) in all.iter().zip(&mut self.told).enumerate() {
                let can_take = children.can_take(position);
                let earlier = told.replace((child, can_take));
                if earlier == *told {
                    continue;
                }
                let fields = (
                    position,
                    child.cores,
                    child.leaves,
                    child.load,
                    can_take,
                    child.nodes,
                    child.free_cores(),
                    child.free_gpus(),
                    gigabytes(child.free_memory_mb()),
                );
                let child = policy.class.make(intern!(py, "Child"), fields)?;
                match earlier {
                    Some(_) => list.set_item(position, child)?,
                    None => list.append(child)?,
                }
            }
            // A copy, as a policy may well sort it.
            let (method, list) = (intern!(py, "route"), list.get_slice(0, all.len()));
            let answer = policy.ask(method, (policy.class.job(py, job)?, list), now)?;
            match answer.extract::<Option<usize>>() {
                Ok(child) if child.is_none_or(|child| children.can_take(child)) => Ok(child),
                _ => {
                    let wanted = "None or the position of a child that can take the job";
                    Err(policy.wrong_answer(method, &answer, wanted))
                }
            }
        })
    }

    fn left(&mut self, job: &WaitingJob, child: usize, now: Time) -> Result<(), PolicyError> {
        if !self.policy.class.defines("left") {
            return Ok(());
        }
        self.policy.attach(|policy, py| {
            let job = policy.class.job(py, job)?;
            policy.tell(intern!(py, "left"), (job, child), now)
        })
    }

    fn woken(&mut self, now: Time) -> Result<(), PolicyError> {
        self.policy.wake(now)
    }

    fn handover(&self) -> Handover {
        self.handover
    }
}

struct PythonQueueing {
    policy: Policy,
    /// By id: those that Python has been shown, and that have not left.
    jobs: FxHashMap<u32, Py<PyAny>>,
    /// Whether the policy has answered for all the rest of this pass.
    starts_rest: bool,
}

impl PythonQueueing {
    fn with_job<T>(
        &mut self,
        job: &WaitingJob,
        work: impl for<'py> FnOnce(&mut Policy, Bound<'py, PyAny>) -> PyResult<T>,
    ) -> Result<T, PolicyError> {
        self.policy.attach(|policy, py| {
            let shown = match self.jobs.remove(&job.id) {
                Some(shown) => shown.into_bound(py),
                None => policy.class.job(py, job)?,
            };
            self.jobs.insert(job.id, shown.clone().unbind());
            work(policy, shown)
        })
    }
}

fn new_priorities(answer: &Bound<PyAny>) -> PyResult<NewPriorities> {
    let mut new = NewPriorities::default();
    for (key, table) in answer.cast::<PyDict>()? {
        match &*key.cast::<PyString>()?.to_cow()? {
            "id" => new.id = table.extract()?,
            "user" => new.user = table.extract()?,
            "class" => new.class = table.extract()?,
            "queue" => new.queue = table.extract()?,
            other => return Err(PyValueError::new_err(other.to_owned())),
        }
    }
    Ok(new)
}

impl Queueing for PythonQueueing {
    fn free_changed(&mut self, free: Free, _: Time) -> Result<(), PolicyError> {
        self.policy.free = Some(free);
        Ok(())
    }

    fn woken(&mut self, now: Time) -> Result<(), PolicyError> {
        self.policy.wake(now)
    }

    fn priority(&mut self, job: &WaitingJob, now: Time) -> Result<i64, PolicyError> {
        if !self.policy.class.defines("priority") {
            return Ok(sortable(job.urgency.into()));
        }
        self.with_job(job, |policy, job| {
            let method = intern!(job.py(), "priority");
            let answer = policy.ask(method, (job,), now)?;
            let number = answer.extract::<f64>().ok().filter(|it| it.is_finite());
            let wrong = || policy.wrong_answer(method, &answer, "a finite number");
            number.map(sortable).ok_or_else(wrong)
        })
    }

    fn reorder(&mut self, queue: Priorities, now: Time) -> Result<(), PolicyError> {
        self.starts_rest = false;
        if !self.policy.class.defines("reorder") {
            return Ok(());
        }
        let new = self.policy.attach(|policy, py| {
            let method = intern!(py, "reorder");
            let answer = policy.ask(method, (), now)?;
            let new = (!answer.is_none()).then(|| new_priorities(&answer));
            let wanted = "None or priorities by id, user, class or queue";
            (new.transpose()).map_err(|_| policy.wrong_answer(method, &answer, wanted))
        })?;
        if let Some(new) = new {
            new.apply(queue);
        }
        Ok(())
    }

    fn attempt(
        &mut self,
        job: &WaitingJob,
        pass: &Pass,
        now: Time,
    ) -> Result<Attempt, PolicyError> {
        if self.starts_rest {
            return Ok(Attempt::Start);
        }
        let attempt;
        (attempt, self.starts_rest) = self.with_job(job, |policy, job| {
            let (py, so_far) = (job.py(), (pass.started, pass.skipped, pass.reserved));
            let so_far = policy.class.make(intern!(py, "Pass"), so_far)?;
            let method = intern!(py, "attempt");
            let answer = policy.ask(method, (job, so_far), now)?;
            Ok(match answer.extract::<String>().as_deref() {
                Ok("start") => (Attempt::Start, false),
                Ok("start-rest") => (Attempt::Start, true),
                Ok("reserve") => (Attempt::StartOrReserve, false),
                Ok("skip") => (Attempt::Skip, false),
                Ok("end") => (Attempt::EndPass, false),
                _ => {
                    let wanted = "START, START_REST, RESERVE, SKIP or END";
                    return Err(policy.wrong_answer(method, &answer, wanted));
                }
            })
        })?;
        Ok(attempt)
    }

    fn started(&mut self, job: &WaitingJob, now: Time) -> Result<(), PolicyError> {
        if !self.policy.class.defines("started") {
            return Ok(());
        }
        self.with_job(job, |policy, job| {
            policy.tell(intern!(job.py(), "started"), (job,), now)
        })
    }

    fn ended(
        &mut self,
        job: &WaitingJob,
        held: Option<Delay>,
        now: Time,
    ) -> Result<(), PolicyError> {
        if self.policy.class.defines("ended") {
            self.with_job(job, |policy, job| {
                let method = intern!(job.py(), "ended");
                policy.tell(method, (job, held.map(Delay::as_secs_f64)), now)
            })?;
        }
        self.jobs.remove(&job.id);
        Ok(())
    }
}
