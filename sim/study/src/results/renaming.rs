//! Gives the files of runs that an earlier release saved today's names of instances, so that no
//! folder that is written to has two kinds.

use std::{
    fs::File,
    io::{self, BufReader, BufWriter},
    path::Path,
};

use super::{
    Layout, Results, RunFile, RunResult, Staging, WriteError, contents, results_contents,
    write_with,
};
use crate::migrate::instance_names;

impl RunResult {
    pub(super) fn may_have_old_names(&self) -> bool {
        self.model_revision <= instance_names::LAST_REVISION
    }
}

impl Results {
    /// Stages a renamed copy of each file in `folder` that has the old names, and returns how many.
    /// The folder may be that of `staging` itself.
    #[doc(hidden)]
    pub fn stage_renamed(&self, folder: &Path, staging: &Staging) -> Result<usize, WriteError> {
        let mut count = 0;
        for run in self.finished.iter().filter(|run| run.may_have_old_names()) {
            let inner = Layout::of(&self.manifest).folder_of(run.run);
            for file in RunFile::ALL {
                let relative = inner.join(file.name());
                let path = folder.join(&relative);
                let open = || File::open(&path).map(BufReader::new);
                let failed = |cause: io::Error| WriteError::new(&path, cause);
                let are_old = || instance_names::are_old_in(file, open()?);
                if contents::is_ours(results_contents, folder, &relative)
                    && are_old().map_err(failed)?
                {
                    write_with(&staging.folder(&inner)?.join(file.name()), |copy| {
                        instance_names::in_file(file, open().map_err(failed)?, BufWriter::new(copy))
                            .map_err(failed)
                    })?;
                    count += 1;
                }
            }
        }
        Ok(count)
    }
}
