//! Inputs with which a fuzzer once made hiersim panic, hang or run out of memory.
