//! Measuring real Flux, and fitting costs to it.

mod calibrate;
mod measure;
mod trust;
