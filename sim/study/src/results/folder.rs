//! The folder that a command writes to. One process holds it at a time.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
};

use hiersim_base::input::{InputError, Inputs, identify};

use super::{
    WriteError,
    contents::{self, Contents},
    files::{folder_of, needs_force},
    leftovers::{self, Leftover, Leftovers},
};

const LOCK: &str = ".hiersim-lock";
/// Starts the name of the folder in which a sweep gathers its results.
const UNFINISHED: &str = "unfinished-";
pub(crate) const FINGERPRINT_DIGITS: usize = 12;

/// Dropping it lets another process in, and removes the folders that were made for it if they are empty.
pub struct OutputFolder {
    path: PathBuf,
    pub(super) contents: Contents,
    /// Nothing that is published replaces one of these.
    pub(super) inputs: Inputs,
    leftovers: Leftovers,
    /// These go first, so that the lock's file is removed while it is still locked.
    _guards: Vec<leftovers::Guard>,
    _lock: File,
}

impl OutputFolder {
    /// Takes the folder `out`, or else a new one, `results/STEM-N`.
    pub fn claim(
        out: Option<&Path>,
        stem: &str,
        contents: Contents,
    ) -> Result<OutputFolder, WriteError> {
        let leftovers = Leftovers::default();
        loop {
            let path = out.map_or_else(|| first_unused(stem), Path::to_owned);
            check_not_file(&path)?;
            let missing = path.ancestors().take_while(|folder| !folder.exists());
            let made: Vec<PathBuf> = missing.map(Path::to_owned).collect();
            let made = made
                .into_iter()
                .map(|folder| leftovers.guard(Leftover::EmptyFolder(folder)));
            let mut guards: Vec<_> = made.collect();
            let make = || match out {
                Some(_) => fs::create_dir_all(&path),
                None => fs::create_dir_all(folder_of(&path)).and_then(|()| fs::create_dir(&path)),
            };
            match make().and_then(|()| lock(&path.join(LOCK))) {
                Ok(lock) => {
                    guards.insert(0, leftovers.guard(Leftover::File(path.join(LOCK))));
                    return Ok(OutputFolder {
                        path,
                        contents,
                        inputs: Inputs::default(),
                        leftovers,
                        _guards: guards,
                        _lock: lock,
                    });
                }
                // Another process made it first, and it is theirs to remove.
                Err(cause)
                    if out.is_none()
                        && cause.kind() == io::ErrorKind::AlreadyExists
                        && path.exists() =>
                {
                    guards.into_iter().for_each(leftovers::Guard::keep);
                }
                Err(cause) => return Err(WriteError::new(&path, cause)),
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Not even `may_replace` lets these files be replaced.
    pub fn protect(&mut self, inputs: &Inputs) {
        self.inputs.merge(inputs);
    }

    pub fn leftovers(&self) -> &Leftovers {
        &self.leftovers
    }

    /// Refuses now, before any work is done, what publishing would: `names` are sure to be written.
    pub fn check(&self, may_replace: bool, names: &[&str]) -> Result<(), InputError> {
        if !may_replace {
            return check_vacant(&self.path, self.contents);
        }
        let unfinished = unfinished_in(&self.path).into_iter().flat_map(|folder| {
            let files = contents::files_in(&folder, &|_| true);
            files.into_iter().map(move |file| folder.join(file))
        });
        let earlier = contents::earlier_results(self.contents, &self.path);
        (earlier
            .iter()
            .map(|file| self.path.join(file))
            .chain(unfinished))
        .try_for_each(|path| self.inputs.check_not_replaced(&path))?;
        names
            .iter()
            .try_for_each(|name| self.check_file(Path::new(name)))
    }

    /// Refuses to replace an input, or a file that hiersim did not write.
    pub(super) fn check_file(&self, file: &Path) -> Result<(), InputError> {
        let path = self.path.join(file);
        self.inputs.check_not_replaced(&path)?;
        if path.symlink_metadata().is_err() || contents::is_ours(self.contents, &self.path, file) {
            return Ok(());
        }
        Err(InputError::new(
            format!(
                "`{}` is in the way, and hiersim did not write it",
                path.display()
            ),
            "move it, or choose another --out; --force replaces only hiersim's own results",
        ))
    }
}

/// Fails with `ResourceBusy` if another process holds it.
fn lock(path: &Path) -> io::Result<File> {
    // The holder removes the file as it lets go. A lock on a file that has gone would exclude nobody.
    loop {
        let before = identify(path);
        let file = File::options().create(true).append(true).open(path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Err(io::ErrorKind::ResourceBusy.into()),
            Ok(()) if identify(path) != before => {}
            // Some cluster file systems have no locks, which is no reason to stop.
            _ => return Ok(file),
        }
    }
}

fn check_not_file(folder: &Path) -> Result<(), InputError> {
    if folder.is_file() {
        Err(InputError::new(
            format!("`{}` is a file", folder.display()),
            "give --out a folder",
        ))
    } else {
        Ok(())
    }
}

/// Refuses a folder that holds results already. Other files in it are left alone.
pub fn check_vacant(folder: &Path, contents: Contents) -> Result<(), InputError> {
    check_not_file(folder)?;
    if contents(Path::new(contents::JOURNAL)).is_some() && !unfinished_in(folder).is_empty() {
        return Err(InputError::new(
            format!("`{}` has an unfinished sweep", folder.display()),
            "add --resume to complete it, choose another --out, or add --force to replace it",
        ));
    }
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let names = entries.map(|entry| PathBuf::from(entry.file_name()));
    let taken = names.filter(|name| contents(name).is_some()).min();
    taken.map_or(Ok(()), |name| {
        let (folder, name) = (folder.display(), name.display());
        Err(needs_force(format!(
            "`{folder}` already has results ({name})"
        )))
    })
}

/// The first of `results/STEM-1`, `results/STEM-2` and so on that does not exist.
pub fn first_unused(stem: &str) -> PathBuf {
    let mut numbered = (1..).map(|number| Path::new("results").join(format!("{stem}-{number}")));
    (numbered.find(|path| path.symlink_metadata().is_err())).expect("the numbers do not run out")
}

/// Where the sweep with this fingerprint gathers its results.
pub(crate) fn unfinished(folder: &Path, fingerprint: &str) -> PathBuf {
    folder.join(format!("{UNFINISHED}{fingerprint:.FINGERPRINT_DIGITS$}"))
}

/// The folders of sweeps that were cut short.
pub fn unfinished_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let ours = entries.filter(|entry| {
        let name = entry.file_name();
        let digits = name.to_str().and_then(|name| name.strip_prefix(UNFINISHED));
        digits.is_some_and(|digits| {
            digits.len() == FINGERPRINT_DIGITS && digits.bytes().all(|b| b.is_ascii_hexdigit())
        })
    });
    ours.map(|entry| entry.path()).collect()
}
