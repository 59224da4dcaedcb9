#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| drop(hiersim::fuzzing::settings(text)));
