//! `hiersim milestone`.

use std::{path::PathBuf, time::Duration};

use hiersim_study::{
    external::Program,
    results::{OutputFolder, Staging},
};

use crate::{
    Failure, Table, interrupt,
    milestone::{Milestone, Scale, TREE_COLUMNS},
    print, tell, warn,
};

/// For another program to fill the machine once, which takes Fluxion about 4 s.
const TIMEOUT: Duration = Duration::from_secs(120);

/// Measure and draw the charts of the 2017 Flux scheduler milestone
///
/// Times the planner and the matcher for the report's six charts, then runs workloads from
/// throughput to capability through trees from shallow to deep, and names each bottleneck.
#[derive(clap::Args)]
pub(crate) struct MilestoneArgs {
    /// Finish sooner: stop the planner at 2^14 spans, with fewer repeats and smaller machines
    #[arg(long)]
    quick: bool,
    /// Add a program such as Fluxion's resource-query, or a quoted command, to the chart 2592-core
    #[arg(long, value_name = "PATH")]
    scheduler: Option<String>,
    /// The folder for the results [default: a new one under results/]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace results that the folder already has
    #[arg(long)]
    force: bool,
}

impl MilestoneArgs {
    pub(crate) fn run(self) -> Result<(), Failure> {
        // Before the measuring, so that a bad path does not cost a minute.
        let folder = OutputFolder::claim(self.out.as_deref(), "milestone", Milestone::contents)?;
        folder.check(self.force, &[])?;
        let interrupts = interrupt::watch(Some(&folder));
        if cfg!(debug_assertions) {
            warn(&"this is a debug build, so its times are several times too long");
        }
        let scale = if self.quick {
            Scale::QUICK
        } else {
            Scale::FULL
        };
        let scheduler = self
            .scheduler
            .map(|command| Program::new(&command, TIMEOUT))
            .transpose()?;
        let milestone = Milestone::measure(&scale, scheduler.as_ref(), &interrupts, &|step| {
            tell("measuring", &step)
        })?;
        let staging = Staging::new(&folder)?;
        milestone.write(staging.path())?;
        staging.publish()?;

        let mut claims = Table::new(["chart", "reported in 2017", "measured"]);
        for claim in &milestone.claims {
            claims.row([claim.chart, claim.reported, &claim.measured].map(str::to_owned));
        }
        let mut trees = Table::new(TREE_COLUMNS);
        for run in &milestone.bottlenecks {
            trees.row(run.clone());
        }
        print(&format!(
            "{claims}\n{trees}\nThe charts and their CSV files are in {}\n",
            folder.path().display()
        ))
    }
}
