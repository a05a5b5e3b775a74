//! Writes the key file so that no crash or race loses a key.

use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// The file appears whole or not at all, for its owner alone, and outlasts a power cut.
pub(crate) fn create(path: &Path, line: String) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    fs_err::create_dir_all(folder)?;
    match draft(folder, &[line])?.persist_noclobber(&path) {
        Err(refusal) if refusal.error.kind() != ErrorKind::AlreadyExists => Err(refusal.error),
        _ => fs_err::File::open(folder)?.sync_all(),
    }
}

/// As safe as [`create`]. The file keeps its owner and mode, or a rotation by root would
/// lock the service out.
pub(crate) fn rewrite(
    path: &Path,
    edit: impl FnOnce(&mut Vec<String>) -> io::Result<()>,
) -> io::Result<()> {
    let path = fs_err::canonicalize(path)?;
    let folder = path.parent().unwrap_or(&path);
    let guard = fs_err::File::open(folder)?.into_file();
    guard.lock()?;
    let mut lines = fs_err::read_to_string(&path)?.split_whitespace().map(String::from).collect();
    edit(&mut lines)?;
    let (old, new) = (fs_err::metadata(&path)?, draft(folder, &lines)?);
    std::os::unix::fs::fchown(new.as_file(), Some(old.uid()), Some(old.gid()))?;
    new.as_file().set_permissions(old.permissions())?;
    new.persist(&path)?;
    guard.sync_all()
}

fn draft(folder: &Path, lines: &[String]) -> io::Result<tempfile::NamedTempFile> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", lines.join("\n"))?;
    file.as_file().sync_all().map(|()| file)
}
