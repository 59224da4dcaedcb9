#![no_main]

use hiersim::fuzzing::{cost, through_file};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| through_file(bytes, cost));
