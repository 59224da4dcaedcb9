//! Fits a cost profile to measurements of real Flux.
