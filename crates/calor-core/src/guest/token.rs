use std::fmt;

use calor_model::{MASK, Value};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Failure;

const TOKEN_BYTES: usize = 24;

/// The right to one endpoint. It is safe in a URL and in a shell.
#[derive(Clone)]
pub struct Token(String);

/// A token's hash, by which the store knows the endpoint. It is no secret.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct EndpointKey(String);

impl Token {
    /// From the system's random source.
    pub fn generate() -> Result<Self, Failure> {
        let mut bytes = [0; TOKEN_BYTES];
        getrandom::fill(&mut bytes)
            .map_err(|error| Failure::new(format!("could not make a token: {error}")))?;
        Ok(Self(hex::encode(bytes)))
    }

    /// Any text will do. Whether it is good for anything is for the store to say.
    pub fn presented(text: &str) -> Self {
        Self(text.to_owned())
    }

    pub fn key(&self) -> EndpointKey {
        EndpointKey(hex::encode(Sha256::digest(&self.0)))
    }

    /// The token's text, marked secret.
    pub fn value(&self) -> Value {
        Value::from(self.0.as_str()).into_secret()
    }

    /// `prefix` and then the token, marked secret.
    pub fn after(&self, prefix: &str) -> Value {
        Value::from(format!("{prefix}{}", self.0)).into_secret()
    }
}

impl EndpointKey {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Apart from the key's own topic, so that a status wakes no guest's poll.
    pub fn status_topic(&self) -> String {
        format!("status-{}", self.0)
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(MASK)
    }
}
