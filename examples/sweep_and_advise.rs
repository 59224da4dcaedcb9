//! Sweeps some trees, and then asks for the best one. It writes no file.
//!
//! Run it with `cargo run --example sweep_and_advise`.

use std::num::NonZeroUsize;

use hiersim::{Budget, Control, Error, Metric, Plan, Progress, Settings};

fn main() -> Result<(), Error> {
    let campaign = Settings::new([
        ("machine", "node:32/core:36"),
        ("njobs", "10000"),
        ("runtime", "1s"),
    ])?;

    let mut trees = campaign.clone();
    trees.set("shape", "1,1x4,1x32,1x32x6")?;
    let show = |progress: Progress| eprint!("\r{:.1} runs are done", progress.done);
    let control = Control {
        progress: Some(&show),
        ..Control::default()
    };
    let results = hiersim::sweep(&Plan::for_sweep(&trees)?, &control)?;
    eprintln!();
    for (_, configurations) in hiersim::rankings(&results) {
        for configuration in &configurations {
            let makespan = configuration.mean(Metric::Makespan).unwrap_or(f64::NAN);
            println!("{:6} {makespan:6.1} s", configuration.label);
        }
        println!("{}", hiersim::bottleneck(&configurations[0]));
    }

    // With a limit on runs and none on time, the advice is the same on every host.
    let budget = Budget {
        time: None,
        runs: NonZeroUsize::new(12),
    };
    let advice = hiersim::advise(Plan::for_advice(&campaign)?, budget, &Control::default())?;
    if let (Some(best), Some(gain)) = (advice.best(), advice.gain_over_flat()) {
        println!("Run {}: it is {gain:.1} times as fast as flat.", best.label);
    }
    Ok(())
}
