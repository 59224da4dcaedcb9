//! What the unit tests share.

use proptest::test_runner::{Config, RngSeed};
use rand::RngExt;
use rand_pcg::Pcg64Mcg;

use crate::random::random_stream;

/// The same cases on every run, so that a failure can be repeated and CI does not flake.
/// `PROPTEST_CASES` raises their number for a longer hunt.
pub fn seeded(cases: u32) -> Config {
    let asked = std::env::var("PROPTEST_CASES").ok();
    Config {
        cases: asked.and_then(|text| text.parse().ok()).unwrap_or(cases),
        rng_seed: RngSeed::Fixed(2592),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..Config::default()
    }
}

/// Dice for building a random case from one seed. Cases this tangled shrink poorly, so a failure
/// is reported by its seed.
pub struct Dice(Pcg64Mcg);

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice(random_stream(seed, "test", 0))
    }

    /// Both ends are included.
    pub fn between(&mut self, least: u64, most: u64) -> u64 {
        self.0.random_range(least..=most)
    }

    pub fn percent(&mut self, chance: u64) -> bool {
        self.between(1, 100) <= chance
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.between(1, choices.len() as u64) as usize - 1].clone()
    }
}
