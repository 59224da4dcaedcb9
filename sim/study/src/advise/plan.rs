//! What a search may vary, and how long it may take.

use std::{
    num::NonZeroUsize,
    time::{Duration, Instant},
};

use hiersim_base::input::InputError;
use hiersim_engine::settings::{Key, Resize, Setting, WideJobs};

use crate::sweep::{Plan, Settings, Study};

const DEFAULT_TIME: Duration = Duration::from_secs(10);
/// Those that may have several values.
const OPEN_SETTINGS: [Setting; 4] = [
    Setting::Shape,
    Setting::Routing,
    Setting::Order,
    Setting::Seed,
];

/// When a search stops, unless it finds nothing better before. With neither limit, it has 10 s.
#[derive(Clone, Copy, Debug, Default)]
pub struct Budget {
    /// Wall time. What [`Plan::for_advice`] took to read the inputs counts too.
    pub time: Option<Duration>,
    /// Simulations of the search, with flat's. A tree takes one for each seed. With only this
    /// limit, the advice repeats exactly.
    pub runs: Option<NonZeroUsize>,
}

impl Budget {
    /// The limit on wall time that applies.
    pub fn time_limit(&self) -> Option<Duration> {
        self.time.or(self.runs.is_none().then_some(DEFAULT_TIME))
    }
}

impl Plan {
    /// The case that `hiersim advise` makes of these settings.
    ///
    /// Shapes, routings or orders that they give limit the search to those, and flat. Unless they
    /// say otherwise, it tries only what the launch script can run.
    pub fn for_advice(settings: &Settings) -> Result<Plan, InputError> {
        let began = Instant::now();
        let mut plan = Plan::new(with_wide_jobs(settings.load_study()?))?.into_advisable()?;
        plan.reading_time = began.elapsed();
        Ok(plan)
    }

    /// Changes nothing in a plan from [`Plan::for_advice`].
    pub(super) fn into_advisable(mut self) -> Result<Plan, InputError> {
        if !self.study.has(Setting::WideJobs) {
            self = Plan::new(with_wide_jobs(self.study))?;
        }
        let open = OPEN_SETTINGS.map(Key::from);
        match self.varied().into_iter().find(|key| !open.contains(key)) {
            None => Ok(self),
            Some(key) => Err(InputError::new(
                format!("`advise` answers for one case, but `{key}` has several values"),
                "give it one value, or compare them with `hiersim sweep`",
            )),
        }
    }
}

fn with_wide_jobs(mut study: Study) -> Study {
    if !study.has(Setting::WideJobs) {
        // A tree that resizes is beyond the script anyway, and so need not turn jobs away.
        let resize = study.axes.get(&Setting::Resize.into());
        let is_on_demand = |value: &String| value.parse() == Ok(Resize::OnDemand);
        let wide_jobs = if resize.is_some_and(|axis| axis.values.iter().any(is_on_demand)) {
            WideJobs::Shrink
        } else {
            WideJobs::Reject
        };
        study.set(Setting::WideJobs, [wide_jobs.name()]);
    }
    study
}
