//! Many runs: which is best, why, and has it regressed? Their results, and the files that keep them.
//!
//! [`sweep::Settings`] make a [`sweep::Plan`], from which [`sweep::run`], [`sweep::sweep`] and
//! [`advise::advise`] make values. None of them writes or prints. The Python of the launch script is in
//! `launch_script/`, beside `src/`.

pub mod advise;
pub mod analysis;
pub mod calibrate;
pub mod check;
mod control;
mod error;
pub mod external;
pub mod fit;
pub mod launch;
pub mod launchers;
pub mod measure;
mod migrate;
pub mod results;
pub mod sweep;

pub use control::{Cancellation, Control, Progress, ThreadLife};
pub use error::Error;
