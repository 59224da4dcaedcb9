//! What commands write, and what is left when they are disturbed.

mod charts;
#[cfg(unix)]
mod faults;
mod folders;
mod levels;
#[cfg(unix)]
mod names;
mod telemetry;
mod warnings;
