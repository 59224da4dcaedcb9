#![no_main]

use hiersim::fuzzing::{through_file, workload};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| through_file(bytes, workload));
