//! Whoever runs the program, and can be asked.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};

use super::SharedMemory;
use crate::Config;

/// The way to a person, such as a terminal.
#[async_trait]
pub trait Prompt: Send + Sync {
    /// Asks without echo. An error says why there is no answer, as in "there is no terminal".
    async fn ask(&self, question: &str) -> Result<SecretString, String>;

    fn tell(&self, notice: &str);
}

/// Sessions that have the same person, credentials and scope share their sign-in, so a question is
/// asked once and a code is spent once.
#[derive(Clone)]
pub struct Person {
    pub(super) prompt: Arc<dyn Prompt>,
    memories: Arc<Mutex<HashMap<Vec<String>, SharedMemory>>>,
}

impl Person {
    pub fn new(prompt: Arc<dyn Prompt>) -> Self {
        Self { prompt, memories: Arc::default() }
    }

    pub(super) fn memory(&self, config: &Config) -> SharedMemory {
        let Config { credentials, scope, .. } = config;
        let mut key = vec![config.cloud_id(), format!("{credentials:?} {scope:?}")];
        key.extend(credentials.secrets().iter().map(|secret| secret.expose_secret().to_owned()));
        Arc::clone(self.memories.lock().entry(key).or_default())
    }
}

impl std::fmt::Debug for Person {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Person")
    }
}
