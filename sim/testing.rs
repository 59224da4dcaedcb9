//! What the unit tests share.

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run, so that a failure can be repeated and CI does not flake.
/// `PROPTEST_CASES` raises their number for a longer hunt.
pub(crate) fn seeded(cases: u32) -> Config {
    let asked = std::env::var("PROPTEST_CASES").ok();
    Config {
        cases: asked.and_then(|text| text.parse().ok()).unwrap_or(cases),
        rng_seed: RngSeed::Fixed(2592),
        failure_persistence: None,
        ..Config::default()
    }
}
