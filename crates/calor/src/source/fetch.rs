//! Downloads a template, an environment or a file.

use std::time::Duration;

use anyhow::{Result, ensure};
use calor_source::ReadError;
use calor_source::limits::FILE_BYTES;
use url::Url;

const TIME_LIMIT: Duration = Duration::from_secs(30);

/// Files are read by code that does not await, inside a runtime or not, so this brings its own.
pub(super) fn fetch(url: &Url) -> Result<Vec<u8>, String> {
    let run = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let outcome = runtime.block_on(async { tokio::time::timeout(TIME_LIMIT, get(url)).await });
        runtime.shutdown_background();
        let seconds = TIME_LIMIT.as_secs();
        outcome.map_err(|_| anyhow::anyhow!("it did not arrive within {seconds} s"))?
    };
    let outcome = std::thread::scope(|scope| scope.spawn(run).join());
    let outcome = outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    outcome.map_err(|error| error.root_cause().to_string())
}

async fn get(url: &Url) -> Result<Vec<u8>> {
    // This fails only if a provider has been chosen already.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange but needs no CMake")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let agent = concat!("calor/", env!("CARGO_PKG_VERSION"));
    let client = reqwest::Client::builder().user_agent(agent).build()?;
    let mut reply = client.get(url.clone()).send().await?;
    ensure!(reply.status().is_success(), "the server answered {}", reply.status());
    let mut body = Vec::new();
    while let Some(chunk) = reply.chunk().await? {
        ensure!(body.len() + chunk.len() <= FILE_BYTES, ReadError::TooLarge);
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
