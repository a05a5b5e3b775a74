//! Files that calor finds or writes for the user.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

/// Whoever watches for the file sees it whole, and only its owner can read it.
pub(crate) fn write_private(path: &Path, text: &str) -> Result<()> {
    let write = || {
        // A link, a pipe or a device such as /dev/stdout must be written to, not replaced.
        if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
            return std::fs::write(path, text);
        }
        let path = std::path::absolute(path)?;
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&path).map(drop).map_err(|refusal| refusal.error)
    };
    let written = write().map_err(|error| std::io::Error::from(error.kind()));
    written.with_context(|| format!("could not write `{}`", path.display()))
}

/// The files in a folder, at any depth, whose names have one of these endings. Hidden entries are
/// passed over, and so are links to folders, which could lead in a circle.
pub(crate) fn search(folder: &Path, endings: &[&str]) -> Result<Vec<String>> {
    let mut entries = fs_err::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(fs_err::DirEntry::file_name);
    let mut found = Vec::new();
    for entry in entries {
        let path = entry.path();
        let name = path.to_string_lossy();
        if entry.file_type()?.is_dir() {
            found.extend(search(&path, endings)?);
        } else if endings.iter().any(|ending| name.ends_with(ending)) && path.is_file() {
            found.push(name.into_owned());
        }
    }
    Ok(found)
}
