//! What a check runs, and the two things that can be done with it: record it, or compare it.

use std::path::PathBuf;

use hiersim_base::input::{InputError, Inputs};

use super::{
    Baseline, Comparison, Criteria, Subject, Suite,
    compare::compare,
    program::{Gate, ProgramSuite},
    timing::Sampler,
};
use crate::{
    Control, Error,
    external::Program,
    sweep::{InputNote, Settings},
};

const OWN_REPEATS: usize = 30;
/// Fewer, since each is a whole process.
const PROGRAM_REPEATS: usize = 12;

/// The cases of a regression check.
pub struct CheckPlan {
    cases: Cases,
    /// `None` unless speed is recorded and compared too.
    pub wall_time: Option<WallTime>,
    /// Whether valgrind counts a program's instructions too.
    pub instructions: bool,
}

enum Cases {
    Own(Suite),
    /// Another program. Without a suite, it gets the cases of the baseline, or else the built-in ones.
    Of(Program, Option<ProgramSuite>),
}

/// How a check measures speed.
#[derive(Clone, Debug)]
pub struct WallTime {
    /// Samples of each case. Under 5, no slowdown could be significant. By default 30, or 12 for a program.
    pub repeats: Option<usize>,
    /// The `hiersim` command of this build. Our own cases are timed in new processes of it.
    pub command: PathBuf,
}

/// What a check compares with.
#[derive(Clone, Copy)]
pub enum Reference<'a> {
    /// What [`record_baseline`] gave.
    Baseline(&'a Baseline),
    /// Another program, which runs in turn with that of the plan.
    Program(&'a Program),
}

impl CheckPlan {
    /// A case for each run of the settings. With no study, machine, workload or shape, they amend the
    /// built-in suite.
    pub fn new(settings: &Settings) -> Result<CheckPlan, InputError> {
        Suite::new(Subject::new(settings)?).map(|suite| CheckPlan::of(Cases::Own(suite)))
    }

    /// The cases that a baseline was recorded from, amended by the settings. Naming a study starts afresh.
    pub fn repeating(baseline: &Baseline, settings: &Settings) -> Result<CheckPlan, InputError> {
        // A file must not be able to choose what is executed.
        baseline.require_kind(false)?;
        let suite = Suite::new(Subject::new(settings)?.over(&baseline.subject))?;
        Ok(CheckPlan::of(Cases::Own(suite)))
    }

    /// For a program like Fluxion's `resource-query`, which gets its cases in temporary files. They are
    /// those of the baseline that it is compared with, or else the built-in ones.
    pub fn for_program(program: Program) -> CheckPlan {
        CheckPlan::of(Cases::Of(program, None))
    }

    /// The same, with cases made from the machines and jobs of the settings, and from files of
    /// `resource-query` commands. They amend those of a baseline.
    pub fn for_program_with(
        program: Program,
        settings: &Settings,
        commands: &[String],
        baseline: Option<&Baseline>,
    ) -> Result<CheckPlan, InputError> {
        baseline.map_or(Ok(()), |baseline| baseline.require_kind(true))?;
        let mut subject = Subject::new(settings)?;
        for path in commands {
            if !subject.commands.contains(path) {
                subject.commands.push(path.clone());
            }
        }
        let suite = ProgramSuite::new(subject, baseline)?;
        Ok(CheckPlan::of(Cases::Of(program, Some(suite))))
    }

    fn of(cases: Cases) -> CheckPlan {
        CheckPlan {
            cases,
            wall_time: None,
            instructions: false,
        }
    }

    /// What a user should hear about the inputs.
    pub fn input_notes(&self) -> &[InputNote] {
        match &self.cases {
            Cases::Own(suite) => &suite.input_notes,
            Cases::Of(_, Some(suite)) => &suite.input_notes,
            Cases::Of(_, None) => &[],
        }
    }

    /// The files that it read, with that of the baseline that it is compared with.
    #[doc(hidden)]
    pub fn inputs(&self, baseline: Option<&Baseline>) -> Inputs {
        let mut inputs = Inputs::from_iter(baseline.and_then(|baseline| baseline.file.clone()));
        match &self.cases {
            Cases::Own(suite) => inputs.merge(&suite.read),
            Cases::Of(_, Some(suite)) => inputs.merge(&suite.read),
            Cases::Of(_, None) => {}
        }
        inputs
    }

    fn sampler<'a>(&'a self, control: &'a Control) -> Option<Sampler<'a>> {
        self.wall_time.as_ref().map(|timed| Sampler {
            repeats: timed.repeats.unwrap_or(OWN_REPEATS),
            command: &timed.command,
            cancellation: &control.cancellation,
        })
    }

    fn gate<T>(
        &self,
        (program, suite): (&Program, &Option<ProgramSuite>),
        baseline: Option<&Baseline>,
        control: &Control,
        work: impl FnOnce(Gate) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let suite = match suite {
            Some(suite) => suite,
            None => &ProgramSuite::new(Subject::default(), baseline)?,
        };
        work(Gate {
            program,
            suite,
            counts_instructions: self.instructions,
            repeats: (self.wall_time.as_ref()).map(|it| it.repeats.unwrap_or(PROGRAM_REPEATS)),
            control,
        })
    }

    fn require_no_instructions(&self) -> Result<(), InputError> {
        if !self.instructions {
            return Ok(());
        }
        Err(InputError::new(
            "only another program's instructions are counted",
            "make the plan with `CheckPlan::for_program`",
        ))
    }
}

/// Runs the cases of a plan, and gives what a later [`check`] compares with.
///
/// Without wall time, a baseline of our own cases is the same every time, byte for byte.
pub fn record_baseline(plan: &CheckPlan, control: &Control) -> Result<Baseline, Error> {
    match &plan.cases {
        Cases::Own(suite) => {
            plan.require_no_instructions()?;
            Baseline::record(suite, plan.sampler(control), control)
        }
        Cases::Of(program, suite) => plan.gate((program, suite), None, control, |it| it.record()),
    }
}

/// Runs the cases of a plan and judges each against the reference, as `hiersim check` does.
///
/// A regression is no error: see [`Comparison::has_regressed`].
pub fn check(
    plan: &CheckPlan,
    reference: Reference,
    criteria: &Criteria,
    control: &Control,
) -> Result<Comparison, Error> {
    let baseline = match reference {
        Reference::Baseline(baseline) => Some(baseline),
        Reference::Program(_) => None,
    };
    if let Some(baseline) = baseline {
        if plan.wall_time.is_some() {
            baseline.require_wall_times()?;
        }
        baseline.require_kind(matches!(plan.cases, Cases::Of(..)))?;
        if plan.instructions && baseline.counted_with.is_none() {
            let remedy = "save it with --scheduler and --instructions";
            return Err(baseline
                .refusal("the baseline has no instructions", remedy)
                .into());
        }
    }
    match (&plan.cases, reference) {
        (Cases::Of(program, suite), _) => plan.gate((program, suite), baseline, control, |gate| {
            gate.compare(reference, criteria)
        }),
        (Cases::Own(suite), Reference::Baseline(baseline)) => {
            compare(baseline, suite, criteria, plan.sampler(control), control)
        }
        (Cases::Own(_), Reference::Program(_)) => Err(Error::Input(InputError::new(
            "only a program can be compared with another",
            "make the plan with `CheckPlan::for_program`, or compare it with a baseline",
        ))),
    }
}

impl Baseline {
    fn require_wall_times(&self) -> Result<(), InputError> {
        if self.has_wall_times() {
            return Ok(());
        }
        Err(self.refusal("the baseline has no wall times", "save it with --wall-time"))
    }

    fn require_kind(&self, is_of_program: bool) -> Result<(), InputError> {
        match &self.scheduler {
            Some(_) if !is_of_program => Err(self.refusal(
                "the baseline is of another program",
                "name the program to gate with --scheduler",
            )),
            None if is_of_program => Err(self.refusal(
                "the baseline is of hiersim's own cases",
                "save one with --scheduler",
            )),
            _ => Ok(()),
        }
    }

    pub(super) fn refusal(&self, problem: &str, remedy: &str) -> InputError {
        let error = InputError::new(problem, remedy);
        self.file
            .iter()
            .fold(error, |error, file| error.in_file(&file.name()))
    }
}
