//! What can go wrong for the program that embeds a sandbox.

use std::net::SocketAddr;
use std::path::PathBuf;

/// A sandbox could not be configured, started or read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("sandbox option `{option}`: {reason}")]
    Option { option: String, reason: String },
    #[error("the sandbox's passwords are public, so it listens on loopback only, not on `{0}`")]
    NotLoopback(SocketAddr),
    #[error("the sandbox cannot listen on `{address}`")]
    Listen { address: SocketAddr, source: std::io::Error },
    #[error("the sandbox cannot use its journal `{}`", path.display())]
    Journal { path: PathBuf, source: std::io::Error },
    #[error("the sandbox refused its own first resources: {0}")]
    Seed(String),
    #[error("the sandbox cannot take these names")]
    Names(#[source] crate::NamesError),
    #[error("the sandbox refused the image: {0}")]
    Image(String),
    #[error(transparent)]
    Guests(std::io::Error),
}

impl Error {
    pub(crate) fn with_cause(&self) -> String {
        std::error::Error::source(self)
            .map_or_else(|| self.to_string(), |cause| format!("{self}: {cause}"))
    }
}

/// The connection ended without an answer. The request may have taken effect, or may yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the connection closed before an answer arrived")]
pub struct ConnectionDropped;
