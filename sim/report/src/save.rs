//! Writes `charts/` and `report.html` from a sweep's results.

use std::{fs, path::Path};

use hiersim_study::results::{Results, Staging, WriteError, write_whole};
use rayon::prelude::*;

use super::{charts, page};

/// Without a run there is nothing to draw.
pub fn save(results: &Results, staging: &Staging) -> Result<(), WriteError> {
    if results.finished.is_empty() {
        return Ok(());
    }
    let folder = staging.folder(Path::new(""))?;
    let (figures, charts) = (charts::figures(results), folder.join("charts"));
    let saved = fs::create_dir_all(&charts)
        .and_then(|()| (figures.par_iter()).try_for_each(|figure| figure.save(&charts)));
    saved.map_err(|cause| WriteError::new(&charts, cause))?;
    let path = folder.join("report.html");
    let page = page::page(&page::data::data(results), &figures);
    let page = page.map_err(|cause| WriteError::new(&path, cause))?;
    write_whole(&path, page.as_bytes())
}
