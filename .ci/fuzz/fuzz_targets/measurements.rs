#![no_main]

use hiersim::fuzzing::{measurements, through_file};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| through_file(bytes, measurements));
