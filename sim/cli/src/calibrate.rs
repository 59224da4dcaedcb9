//! `hiersim calibrate`.

use std::path::PathBuf;

use hiersim_base::input::{InputError, Inputs, Source};
use hiersim_engine::cost::{CostProfile, CostRange};
use hiersim_study::{
    calibrate::read_evidence,
    fit::{Filter, Fit, Period, Reading, Trial, site_range},
    results::{check_replaceable, write_whole},
};

use super::{Failure, Table, print, tell, warn};

/// Fit the overheads of the model to measurements of real Flux
///
/// Simulates what was measured, and adjusts the times of a cost profile until the two agree. --cost
/// takes the file that it writes.
#[derive(clap::Args)]
pub(super) struct CalibrateArgs {
    /// What the script of `measure` wrote, tables of runs, results of flux schedbench, job eventlogs, journals, or the output of resource-query -e
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The cost profile to write
    #[arg(short, long, value_name = "PROFILE.toml")]
    out: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
    /// The profile to start from. Every fixed time that it states is fitted
    #[arg(long, value_name = "PROFILE", default_value = "flux")]
    from: String,
    /// Fit only these fields. cost_scale is one factor on every CPU time
    #[arg(long, value_name = "FIELD,...", value_delimiter = ',')]
    only: Vec<String>,
    /// Use only the rows of tables that meet this: COLUMN=A,B or COLUMN!=A,B or COLUMN<=N or COLUMN>=N
    #[arg(long = "where", value_name = "CONDITION")]
    filters: Vec<Filter>,
    /// What a table's throughputs are divided by: makespan, or total, which adds start and shutdown
    #[arg(long, value_name = "PERIOD", default_value = "makespan")]
    throughput_over: Period,
    /// What the jobs of eventlogs ran on [default: as many cores as they held at once]
    #[arg(long)]
    machine: Option<String>,
    /// Write the profile for mock jobs, which are never launched
    #[arg(long)]
    mock: bool,
}

impl CalibrateArgs {
    pub(super) fn run(self, inputs: &mut Inputs) -> Result<(), Failure> {
        check_replaceable(&self.out, self.force)?;
        let start = CostProfile::load(&self.from)?;
        let sources: Vec<Source> = self
            .files
            .iter()
            .map(|path| Source::File(path.into()))
            .collect();
        let reading = Reading {
            filters: self.filters.clone(),
            throughput_over: self.throughput_over,
            machine: self.machine.clone(),
        };
        let evidence = read_evidence(&sources, &reading);
        inputs.extend(sources.into_iter().chain([start.source().clone()]));
        let evidence = evidence?;
        for run in evidence.trials.iter().filter_map(Trial::run) {
            inputs.merge(&run.simulation.inputs());
        }
        evidence.notes.iter().for_each(|note| tell("read", note));
        let mut fit = Fit::new(&start, &self.only, &evidence.trials)?;
        let (residuals, misfit) = residuals(&fit, &evidence.trials)?;
        let mut warnings = evidence.doubts();
        // The times that it leaves alone are as doubtful as they were.
        if !self.only.is_empty() || fit.parameters.iter().any(|it| !it.is_determined()) {
            let kept = start.warnings().iter().filter(|it| !warnings.contains(it));
            warnings.extend(kept.cloned().collect::<Vec<_>>());
        }
        let range = if warnings.is_empty() {
            site_range(&fit.profile, &evidence.trials)?
        } else {
            None
        };
        warnings.extend(misfit);
        warnings.iter().for_each(|warning| warn(warning));
        let report = format!("{residuals}\n{}\n{}", parameters(&fit), reach(range));
        if self.mock {
            fit.profile = fit.profile.for_mock_jobs();
        }
        let profile = format!("{}{}", self.provenance(), fit.to_toml(range, &warnings));
        inputs.check_not_replaced(&self.out)?;
        write_whole(&self.out, profile.as_bytes())?;
        print(&format!(
            "{report}\nThe profile is in {}\n",
            self.out.display()
        ))
    }

    /// Names no folder, so that the file is the same wherever it is made.
    fn provenance(&self) -> String {
        const MOST_NAMED: usize = 8;
        let names = self.files.iter().filter_map(|path| path.file_name());
        let mut names: Vec<_> = names
            .map(|name| name.to_string_lossy().escape_debug().to_string())
            .collect();
        if names.len() > MOST_NAMED {
            names = vec![format!("{} files", names.len())];
        }
        let mut text = format!(
            "# Fitted by hiersim calibrate to {}. Times are seconds.\n",
            names.join(", ")
        );
        if !self.filters.is_empty() {
            let filters: Vec<_> = self.filters.iter().map(Filter::to_string).collect();
            text += &format!("# Rows: {}\n", filters.join(" ").escape_debug());
        }
        text
    }
}

/// With a warning, if some are large.
fn residuals(fit: &Fit, trials: &[Trial]) -> Result<(Table, Option<String>), InputError> {
    let mut table = Table::new([
        "what was run",
        "measure",
        "measured_s",
        "fitted_s",
        "residual",
    ]);
    let mut far_out = 0;
    for trial in trials {
        for (fitted, &(measure, real)) in trial
            .simulate(&fit.profile)?
            .into_iter()
            .zip(&trial.measured)
        {
            far_out += usize::from(!(0.5..=2.0).contains(&(fitted / real)));
            table.row([
                trial.name.clone(),
                measure.to_string(),
                format!("{real:.6}"),
                format!("{fitted:.6}"),
                format!("{:+.1}%", 100.0 * (fitted / real - 1.0)),
            ]);
        }
    }
    let warning = (far_out > 0).then(|| {
        format!("{far_out} measured figures are out by more than a factor of 2, so the profile does not describe them")
    });
    Ok((table, warning))
}

fn reach(range: Option<CostRange>) -> String {
    let CostRange {
        fastest, slowest, ..
    } = range.unwrap_or_default();
    let reason = match range {
        Some(_) => "",
        None => {
            ", as for an unknown site. To narrow that, run the script of `hiersim measure` on idle nodes"
        }
    };
    format!("Advice will allow for {fastest} to {slowest} times these costs{reason}.")
}

fn parameters(fit: &Fit) -> String {
    // Beyond this many, the table is easier to read than a list.
    const MOST_NAMED: usize = 5;
    let mut table = Table::new(["parameter", "start_s", "fitted_s", "certainty"]);
    for parameter in &fit.parameters {
        table.row([
            parameter.field.clone(),
            parameter.start_s.to_string(),
            parameter.fitted_s.to_string(),
            parameter.verdict(),
        ]);
    }
    let free = fit
        .parameters
        .iter()
        .filter(|parameter| !parameter.is_determined());
    let free: Vec<&str> = free.map(|parameter| &*parameter.field).collect();
    let named = match free.len() {
        ..=MOST_NAMED => free.join(", "),
        count => format!("{count} of these {} parameters", fit.parameters.len()),
    };
    if free.is_empty() {
        format!("{table}\nThe data determine every parameter.")
    } else {
        format!(
            "{table}\nThe data do not determine {named}. Other values would fit about as well, so these depend on the starting profile{}.",
            if fit.cost_scale().is_some() {
                ", and its CPU times follow cost_scale"
            } else {
                ""
            }
        )
    }
}
