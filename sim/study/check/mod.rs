//! The regression gate: a study against a saved baseline.
