//! Files that calor writes for the user.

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
