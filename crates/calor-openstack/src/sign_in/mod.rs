//! Signs in by any method, and asks a person for what the settings lack.
//!
//! A password that was typed is kept for later sign-ins. A code counts once, so renewing its token
//! takes the provider's refresh token, or the person again.

mod keystone;
mod oidc;
mod person;

use std::sync::Arc;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use tokio::time::Instant;

use crate::auth::{Token, read_token};
use crate::session::Connection;
use crate::{Config, Error, ErrorKind, Factor, Response};
pub(crate) use keystone::given_token;
pub use person::{Person, Prompt};

/// A slip of the finger must not end an operation, and more would risk locking the account.
const TRIES: u32 = 3;
/// How long a person who has failed or declined is left alone, however many requests wait.
const RESPITE: Duration = Duration::from_secs(60);

pub(crate) type SharedMemory = Arc<tokio::sync::Mutex<Memory>>;

/// What one sign-in leaves for the next.
#[derive(Default)]
pub(crate) struct Memory {
    /// Keystone's last reply, and when it was asked for. Each session reads its own catalog there.
    granted: Option<(Response, Instant)>,
    /// It was typed, and accepted.
    password: Option<SecretString>,
    refresh_token: Option<SecretString>,
    /// Whether the last token cost a code, or an approval.
    is_code_spent: bool,
    gave_up: Option<(Error, Instant)>,
}

impl Memory {
    pub(crate) fn of(config: &Config) -> SharedMemory {
        config.person.as_ref().map(|person| person.memory(config)).unwrap_or_default()
    }
}

/// One try at signing in.
struct Attempt<'a> {
    connection: &'a Connection,
    memory: &'a mut Memory,
    /// Whether there is a token to go on with, so that an outage is not worth waiting out.
    is_optional: bool,
    /// When the last request went to Keystone. A person may have taken minutes before that.
    asked_at: Instant,
    /// What was typed or received, beside the secrets of the settings.
    secrets: Vec<SecretString>,
    typed_password: Option<SecretString>,
    uses_code: bool,
    answers: Answers,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Answers {
    Unasked,
    Given,
    Withheld,
}

impl Connection {
    /// A token that is not due for renewal, and is not `rejected` unless Keystone still stands by it.
    pub(crate) async fn sign_in(
        &self,
        rejected: Option<&Token>,
        is_optional: bool,
    ) -> Result<Token, Error> {
        let mut memory = self.memory.lock().await;
        if let Some(token) = self.recall(&mut memory, rejected).await {
            return Ok(token);
        }
        if let Some((error, _)) = memory.gave_up.as_ref().filter(|(_, at)| at.elapsed() < RESPITE) {
            return Err(error.clone());
        }
        let mut tries = 0;
        loop {
            tries += 1;
            let mut attempt = Attempt::new(self, &mut memory, is_optional);
            let error = match attempt.run().await {
                Ok(token) => return Ok(token),
                Err(error) => attempt.explain(error),
            };
            let is_refused = error.kind() == ErrorKind::Unauthorized;
            match attempt.answers {
                Answers::Given if is_refused && tries < TRIES => {
                    attempt.tell(&format!("That was refused: {}", error.message()));
                    continue;
                }
                Answers::Given | Answers::Withheld if is_refused => {
                    memory.gave_up = Some((error.clone(), Instant::now()));
                }
                _ => {}
            }
            return Err(error);
        }
    }

    async fn recall(&self, memory: &mut Memory, rejected: Option<&Token>) -> Option<Token> {
        let (reply, asked_at) = memory.granted.as_ref()?;
        let token = read_token(&self.config, reply, *asked_at).ok().filter(Token::is_fresh)?;
        if rejected.is_none_or(|bad| bad.secret.expose_secret() != token.secret.expose_secret()) {
            return Some(token);
        }
        // A service that is badly set up refuses every token, which is no reason to ask for a code.
        if memory.is_code_spent
            && Attempt::new(self, memory, true).look_up(&token.secret).await.is_ok()
        {
            return Some(token);
        }
        memory.granted = None;
        None
    }
}

impl<'a> Attempt<'a> {
    fn new(connection: &'a Connection, memory: &'a mut Memory, is_optional: bool) -> Self {
        Self {
            connection,
            secrets: memory.password.iter().chain(&memory.refresh_token).cloned().collect(),
            memory,
            is_optional,
            asked_at: Instant::now(),
            typed_password: None,
            uses_code: false,
            answers: Answers::Unasked,
        }
    }

    fn config(&self) -> &'a Config {
        &self.connection.config
    }

    async fn run(&mut self) -> Result<Token, Error> {
        let reply = self.get_token().await?;
        let token = read_token(self.config(), &reply, self.asked_at)?;
        self.keep_password();
        self.memory.is_code_spent |= self.uses_code;
        let is_needed = self.config().person.is_some() || self.memory.is_code_spent;
        self.memory.granted = is_needed.then_some((reply, self.asked_at));
        Ok(token)
    }

    /// The password that was typed has been accepted.
    fn keep_password(&mut self) {
        self.memory.password = self.typed_password.take().or(self.memory.password.take());
    }

    /// `given` is what the settings have.
    async fn obtain(
        &mut self,
        factor: Factor,
        given: Option<&SecretString>,
        user: &str,
    ) -> Result<SecretString, Error> {
        self.uses_code |= factor == Factor::Passcode;
        let is_spent = factor == Factor::Passcode && self.memory.is_code_spent;
        let known = match factor {
            Factor::Password => given.or(self.memory.password.as_ref()),
            Factor::Passcode => given.filter(|_| !is_spent),
        };
        if let Some(known) = known {
            return Ok(known.clone());
        }
        let (config, setting) = (self.config(), factor.setting());
        let (which, cloud) = (if is_spent { "new " } else { "" }, &config.name);
        let question = format!("Enter a {which}{setting} for `{user}` in cloud `{cloud}`:");
        let answer = match &config.person {
            Some(person) => person.prompt.ask(&question).await,
            None => Err("there is no one to ask".to_owned()),
        };
        self.answers = if answer.is_ok() { Answers::Given } else { Answers::Withheld };
        let answer = answer.map_err(|why| match is_spent {
            true => self.run_out(&format!("it takes a new passcode, and {why}")),
            false => self.failure(format!(
                "a {setting} is needed, and {why}; set `OS_{}`",
                setting.to_uppercase()
            )),
        })?;
        self.secrets.push(answer.clone());
        if factor == Factor::Password {
            self.typed_password = Some(answer.clone());
        }
        Ok(answer)
    }

    fn tell(&self, notice: &str) {
        if let Some(person) = &self.config().person {
            person.prompt.tell(notice);
        }
    }

    fn run_out(&self, why: &str) -> Error {
        self.failure(format!(
            "the token has run out and cannot be renewed: {why}. Sign in again to go on; \
             for long work with no one there, use an application credential"
        ))
    }

    fn failure(&self, message: String) -> Error {
        Error::new(ErrorKind::Unauthorized, message)
            .with_context(format!("cannot authenticate with {}", self.config()))
    }

    fn hide_secrets(&self, error: Error) -> Error {
        let secrets = self.config().credentials.secrets().into_iter().chain(&self.secrets);
        secrets.fold(error, |error, secret| error.hiding(secret.expose_secret()))
    }

    /// The caller's own request was never sent, so Keystone's 404 or 500 must not pass for its.
    fn explain(&self, error: Error) -> Error {
        let config = self.config();
        let kind = if error.is_refusal() || error.kind() == ErrorKind::Unauthorized {
            ErrorKind::Unauthorized
        } else {
            ErrorKind::Unreachable
        };
        let error = match error.status() {
            None => error,
            // Keystone's reply echoes nothing, and masking a password that is also a word would
            // reveal it.
            Some(401) => error.with_context(format!("{config} refused the credentials")),
            Some(_) => {
                self.hide_secrets(error).with_context(format!("cannot authenticate with {config}"))
            }
        };
        error.with_kind(kind)
    }
}
