//! Brings the files of earlier releases up to date, before they are typed. No other code of this
//! crate knows that there was an older form.
//!
//! The first release is commit 01227e2 and the second 272bbef. `tests/data/formats` has files of both.
//! The names of retired cost presets are resolved in [`hiersim_engine::migrate`].

mod baseline;
mod diagnosis;
pub(crate) mod instance_names;
mod journal;
mod scheduler_cases;

pub(crate) use baseline::baseline;
pub(crate) use journal::{is_added_setting, journal_line};
pub(crate) use scheduler_cases::retired_case;
