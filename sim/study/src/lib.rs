//! Many runs: which is best, why, and has it regressed? Their results, and the files that keep them.

pub mod advise;
pub mod analysis;
pub mod calibrate;
pub mod check;
pub mod external;
pub mod fit;
pub mod launch;
pub mod measure;
pub mod results;
pub mod sweep;
