#![no_main]

use hiersim::fuzzing::{study, through_file};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| through_file(bytes, study));
