#![no_main]

use hiersim::fuzzing::{jobspec, through_file};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| through_file(bytes, jobspec));
