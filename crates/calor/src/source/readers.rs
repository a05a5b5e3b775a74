//! Where the files that a source names may come from.

use calor_source::{Disk, File, ReadError, Reader, Source};

/// Reads files, but no URL.
pub(super) struct Offline<'a>(pub(super) &'a dyn Reader);

/// Reads absolute paths and URLs, for a source that has no folder.
pub(super) struct Anywhere<'a>(pub(super) &'a Disk);

/// Takes a file that is no longer on disk from the stack's stored source.
pub(super) struct OrStored<'a> {
    pub(super) reader: &'a dyn Reader,
    pub(super) stored: &'a Source,
}

impl Reader for Offline<'_> {
    fn read(&self, key: &str) -> Result<File, ReadError> {
        if is_url(key) { Err(ReadError::NotFetched) } else { self.0.read(key) }
    }
}

impl Reader for Anywhere<'_> {
    fn read(&self, key: &str) -> Result<File, ReadError> {
        if is_url(key) || (key.starts_with('/') && std::path::Path::new(key).is_file()) {
            self.0.read(key).map_err(|error| ReadError::Failed(error.message))
        } else {
            Err(ReadError::NotFound { name: key.to_owned(), similar: None })
        }
    }
}

impl Reader for OrStored<'_> {
    fn read(&self, key: &str) -> Result<File, ReadError> {
        self.reader.read(key).or_else(|error| match error {
            ReadError::NotFound { .. } => self.stored.file(key).cloned().ok_or(error),
            _ => Err(error),
        })
    }

    fn list(&self) -> Vec<String> {
        self.reader.list()
    }
}

pub(super) fn is_url(key: &str) -> bool {
    key.contains("://")
}
