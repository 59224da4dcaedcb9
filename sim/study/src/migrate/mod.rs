//! Brings the files of earlier releases up to date, before they are typed. No other code of this
//! crate knows that there was an older form.
//!
//! The first release is commit 01227e2 and the second 272bbef. `tests/data/formats` has files of both.

mod diagnosis;
mod journal;

pub(crate) use journal::journal_line;
