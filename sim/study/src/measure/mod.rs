//! The batch script that measures a site's own Flux for `calibrate`.

use std::num::NonZeroU32;

const PROGRAM: &str = include_str!("measure.py");

/// `flux batch` reads its options from the `# flux:` lines, and its own command line overrides them.
pub fn script(nodes: NonZeroU32) -> String {
    format!(
        r#"#!/bin/sh
# Measures what this site's Flux costs. Written by hiersim {version}.
# Usage: flux batch THIS_SCRIPT [FILE [REPEATS]]
# It writes FILE, by default flux-measurements.csv, and makes each run REPEATS times, by default 3.
# flux: --nodes={nodes} --exclusive --time-limit=20m --job-name=hiersim-measure
exec flux python - "${{1:-flux-measurements.csv}}" "${{2:-3}}" <<'END_OF_PYTHON'
{PROGRAM}END_OF_PYTHON
"#,
        version = env!("CARGO_PKG_VERSION")
    )
}
