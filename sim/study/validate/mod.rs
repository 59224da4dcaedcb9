//! Sets predictions beside measurements of real Flux.
