//! Fetches a plain URL, with no credentials.

use std::time::Duration;

use http::StatusCode;
use reqwest::redirect::Policy;
use url::Url;

use crate::transport::{client_builder, read_within, root_cause};

const TIME_LIMIT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug)]
pub enum Redirects {
    Follow,
    Refuse,
}

#[derive(Debug, thiserror::Error)]
pub enum DownloadError {
    #[error("{0}")]
    Unanswered(String),
    #[error("it did not arrive within {} s", TIME_LIMIT.as_secs())]
    Late,
    #[error("the server answered {0}")]
    Refused(StatusCode),
    #[error("it is longer than {0} bytes")]
    TooLong(usize),
}

/// The body of a successful answer, if it has at most `limit` bytes.
pub async fn download(
    url: Url,
    limit: usize,
    redirects: Redirects,
) -> Result<Vec<u8>, DownloadError> {
    let policy = match redirects {
        Redirects::Follow => Policy::default(),
        Redirects::Refuse => Policy::none(),
    };
    let client = client_builder().redirect(policy).timeout(TIME_LIMIT).build().map_err(failed)?;
    let mut reply = client.get(url).send().await.map_err(failed)?;
    if !reply.status().is_success() {
        return Err(DownloadError::Refused(reply.status()));
    }
    read_within(&mut reply, limit).await.map_err(failed)?.ok_or(DownloadError::TooLong(limit))
}

fn failed(error: reqwest::Error) -> DownloadError {
    match error.is_timeout() {
        true => DownloadError::Late,
        false => DownloadError::Unanswered(root_cause(error)),
    }
}
