//! Guest mail as rows of text, whatever the database.

use calor_engine::StoreError;
use calor_engine::mail::{Mail, MailKey, MailKind, Owner, Signal};

use crate::{Keyring, decode, encode, failed};

pub(crate) struct MailRow {
    pub(crate) stack_id: String,
    pub(crate) number: i64,
    pub(crate) key: String,
    pub(crate) kind: &'static str,
    pub(crate) board: Option<String>,
    pub(crate) body: String,
}

const KINDS: [MailKind; 3] = [MailKind::Reader, MailKind::Task, MailKind::Collector];

impl MailRow {
    pub(crate) fn new(keyring: &Keyring, owner: Owner, mail: &Mail) -> Result<Self, StoreError> {
        Ok(Self {
            stack_id: owner.stack.to_string(),
            number: owner.record.0.cast_signed(),
            key: mail.key.as_str().to_owned(),
            kind: kind_name(mail.kind),
            board: mail.board.clone(),
            body: encode(keyring, &identity(mail.key.as_str()), mail)?,
        })
    }

    /// As [`Mail::topics`].
    pub(crate) fn topics(&self) -> impl Iterator<Item = String> {
        [self.key.clone()].into_iter().chain(self.board.clone())
    }
}

pub(crate) fn decode_mail(keyring: &Keyring, key: &str, body: &str) -> Result<Mail, StoreError> {
    decode(keyring, &identity(key), body)
}

pub(crate) fn seal_signal(
    keyring: &Keyring,
    key: &MailKey,
    signal: &Signal,
) -> Result<String, StoreError> {
    let json = serde_json::to_string(signal).map_err(|error| failed("encode a signal", error))?;
    keyring.seal(&identity(key.as_str()), &json)
}

pub(crate) fn open_signal(
    keyring: &Keyring,
    key: &MailKey,
    (number, sealed): (i64, String),
) -> Result<Signal, StoreError> {
    let identity = identity(key.as_str());
    let signal = decode(keyring, &identity, &keyring.open(&identity, &sealed)?)?;
    Ok(Signal { number: number.cast_unsigned(), ..signal })
}

pub(crate) fn kind_name(kind: MailKind) -> &'static str {
    match kind {
        MailKind::Reader => "reader",
        MailKind::Task => "task",
        MailKind::Collector => "collector",
    }
}

pub(crate) fn kind_named(name: &str) -> Option<MailKind> {
    KINDS.into_iter().find(|kind| kind_name(*kind) == name)
}

/// The associated data of the secrets of a piece of mail, and of its signals.
fn identity(key: &str) -> String {
    format!("mail {key}")
}
