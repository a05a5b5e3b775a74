//! The user at the terminal, to whom a sign-in turns for a password, a passcode or an approval.

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use calor_openstack::{Person, Prompt};
use secrecy::SecretString;

use crate::questions;
use crate::terminal::{self, BOLD, Floor};

/// One for the whole command, which may reach its cloud several times.
pub(crate) static USER: LazyLock<Person> = LazyLock::new(|| Person::new(Arc::new(Terminal)));

struct Terminal;

#[async_trait]
impl Prompt for Terminal {
    async fn ask(&self, question: &str) -> Result<SecretString, String> {
        questions::ask_secret_aside(question).await.map(SecretString::from).map_err(str::to_owned)
    }

    fn tell(&self, notice: &str) {
        let _floor = Floor::take();
        terminal::say(BOLD, notice);
    }
}
