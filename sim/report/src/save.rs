//! Draws results as charts and a page, and writes those as `charts/` and `report.html`.

use std::{fs, path::Path};

use hiersim_study::{
    Error,
    results::{OutputFolder, Results, Staging, WriteError, results_contents, write_whole},
};
use rayon::prelude::*;

use super::{Figure, charts::Charts, page};

const CHARTS: &str = "charts";
const PAGE: &str = "report.html";

/// The charts and the page of some results.
#[derive(Default)]
pub struct Report {
    figures: Vec<Figure>,
    page: String,
    warnings: Vec<String>,
}

/// Draws results, and writes nothing. Results without a finished run give an empty report.
pub fn draw(results: &Results) -> Result<Report, Error> {
    if results.finished.is_empty() {
        return Ok(Report::default());
    }
    let charts = Charts::new(results);
    let figures = charts.figures();
    let page = page::page(results, &charts.overview(), |ranking| {
        charts.figures_of(ranking)
    });
    let page = page.map_err(|cause| WriteError::new(Path::new(PAGE), cause))?;
    let asked_for = results.manifest.charts.iter().map(|spec| &spec.name.0);
    let blank = asked_for.filter(|&name| figures.iter().all(|figure| figure.name != *name));
    let warning = |name| {
        format!("the chart `{name}` is not drawn, as no run has a number that it could show")
    };
    let warnings = blank.map(warning).collect();
    Ok(Report {
        figures,
        page,
        warnings,
    })
}

impl Report {
    /// The page, with its style, script, data and charts inside.
    pub fn html(&self) -> &str {
        &self.page
    }

    /// About the charts that a study asks for, and that would be blank.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The name of each chart, and the chart as SVG.
    pub fn charts(&self) -> Result<Vec<(&str, String)>, Error> {
        let mut charts = Vec::new();
        for figure in &self.figures {
            let svg = figure.to_svg();
            let svg = svg.map_err(|cause| WriteError::new(Path::new(&figure.name), cause))?;
            charts.push((figure.name.as_str(), svg));
        }
        Ok(charts)
    }

    /// Writes `charts/` and `report.html` in a folder, as `hiersim report` does. Save the results first.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<(), Error> {
        let folder = OutputFolder::claim(Some(folder.as_ref()), "", results_contents)?;
        let staging = Staging::new(&folder)?;
        self.stage(&staging)?;
        Ok(staging.publish()?)
    }

    /// Adds the files to those that are about to be published.
    #[doc(hidden)]
    pub fn stage(&self, staging: &Staging) -> Result<(), WriteError> {
        if self.page.is_empty() {
            return Ok(());
        }
        let charts = staging.path().join(CHARTS);
        let saved = fs::create_dir_all(&charts)
            .and_then(|()| (self.figures.par_iter()).try_for_each(|figure| figure.save(&charts)));
        saved.map_err(|cause| WriteError::new(&charts, cause))?;
        write_whole(&staging.path().join(PAGE), self.page.as_bytes())
    }
}
