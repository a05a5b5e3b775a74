//! Downloads a template, an environment or a file.

use calor_openstack::{DownloadError, Redirects, download};
use calor_source::ReadError;
use calor_source::limits::FILE_BYTES;
use url::Url;

/// Files are read by code that does not await, inside a runtime or not, so this brings its own.
pub(super) fn fetch(url: &Url) -> Result<Vec<u8>, String> {
    let run = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| error.to_string())?;
        let outcome = runtime.block_on(download(url.clone(), FILE_BYTES, Redirects::Follow));
        runtime.shutdown_background();
        outcome.map_err(|error| match error {
            DownloadError::TooLong(_) => ReadError::TooLarge.to_string(),
            other => other.to_string(),
        })
    };
    let outcome = std::thread::scope(|scope| scope.spawn(run).join());
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
