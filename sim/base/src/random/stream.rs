//! Seeded streams of random numbers, one for each quantity.

use rand_pcg::Pcg64Mcg;
use sha2::{Digest, Sha256};

/// An independent stream for each seed, purpose and index. The hash and the generator are both
/// fixed by their specifications, so the numbers are the same on every platform and release.
pub fn random_stream(seed: u64, purpose: &str, index: u64) -> Pcg64Mcg {
    let digest = Sha256::new()
        .chain_update(seed.to_le_bytes())
        .chain_update(index.to_le_bytes())
        .chain_update(purpose)
        .finalize();
    Pcg64Mcg::new(u128::from_le_bytes(std::array::from_fn(|at| digest[at])))
}
