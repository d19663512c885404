//! Where a report goes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::{Report, Result};

pub enum Output {
    /// Standard error.
    Table,
    /// A file, in the format of its extension.
    File(PathBuf, &'static str),
}

fn unwritable(path: &Path, error: &io::Error) -> String {
    format!("cannot write {}: {error}", path.display())
}

impl Output {
    /// Checks that a file can be written, and leaves it as it is until there is a report.
    pub fn file(tool: &str, path: &Path, formats: &[&'static str]) -> Result<Self> {
        let is_named =
            |format: &&str| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(format));
        let format = formats.iter().copied().find(is_named).or(is_named(&"txt").then_some(""));
        let format = format.ok_or_else(|| {
            let (path, formats) = (path.display(), formats.join(", ."));
            format!("cannot tell the format of '{path}': --{tool}-output takes .{formats} or .txt")
        })?;
        let tried = match File::create_new(path) {
            Ok(_) => fs::remove_file(path),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                File::options().write(true).open(path).map(drop)
            }
            Err(error) => Err(error),
        };
        let absolute = tried.and_then(|()| std::path::absolute(path));
        Ok(Self::File(absolute.map_err(|error| unwritable(path, &error))?, format))
    }

    pub fn write(self, report: Report) -> Result {
        match self {
            Self::Table => io::stderr()
                .write_all(&report(""))
                .map_err(|error| unwritable("standard error".as_ref(), &error)),
            Self::File(path, format) => {
                fs::write(&path, report(format)).map_err(|error| unwritable(&path, &error))
            }
        }
    }
}
