//! Where the agent's files are, and how they are written.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fs_err::os::unix::fs::OpenOptionsExt;
use fs_err::{File, OpenOptions};
use serde::de::DeserializeOwned;

/// The folder that stands for `/`.
pub(crate) struct Root(PathBuf);

impl Root {
    pub(crate) fn new(folder: &Path) -> Result<Self> {
        Ok(Self(fs_err::canonicalize(folder)?))
    }

    /// The folder, unless it is the real root, where programs know best where their files are.
    pub(crate) fn moved(&self) -> Option<&Path> {
        self.0.parent().map(|_| self.0.as_path())
    }

    pub(crate) fn path(&self, absolute: &str) -> PathBuf {
        self.0.join(absolute.trim_start_matches('/'))
    }

    /// A path of which a deployment chose a part.
    pub(crate) fn checked_path(&self, absolute: &str) -> Result<PathBuf> {
        let climbs = Path::new(absolute).components().any(|part| part == Component::ParentDir);
        ensure!(!climbs, "the path `{absolute}` has `..` in it");
        Ok(self.path(absolute))
    }
}

/// Makes a folder that only its owner can read, unless it exists.
pub(crate) fn make_folder(folder: &Path) -> Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    folder.parent().map(fs_err::create_dir_all).transpose()?;
    let made = std::fs::DirBuilder::new().mode(0o700).create(folder);
    made.with_context(|| format!("could not make the folder `{}`", folder.display()))
}

/// Opens an empty file. A new one is private; an old one keeps its owner and mode.
pub(crate) fn create(path: &Path) -> Result<File> {
    path.parent().map(make_folder).transpose()?;
    Ok(OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path)?)
}

pub(crate) fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    Ok(create(path)?.write_all(content.as_ref())?)
}

/// After a power cut the file is the old one or the new one, and the new one once this returns.
pub(crate) fn commit(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let draft = path.with_extension("draft");
    let mut file = create(&draft)?;
    file.write_all(content.as_ref())?;
    file.sync_all()?;
    fs_err::rename(draft, path)?;
    path.parent().map(|folder| File::open(folder)?.sync_all()).transpose()?;
    Ok(())
}

/// Gives `None` for a file that does not exist.
pub(crate) fn optional<T>(result: std::io::Result<T>) -> std::io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let parsed = optional(fs_err::read(path))?.map(|bytes| serde_json::from_slice(&bytes));
    parsed.transpose().with_context(|| format!("could not read `{}`", path.display()))
}
