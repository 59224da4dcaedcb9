#![no_main]

use hiersim::fuzzing::{machine, through_file};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| through_file(bytes, machine));
