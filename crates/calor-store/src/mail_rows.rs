//! Guest mail as rows of text, whatever the database.

use calor_engine::mail::{Mail, MailKey, MailKind, Signal};
use calor_engine::{RecordId, StackId, StoreError};

use crate::statement::{Change, Column, Statement};
use crate::{Keyring, decode, encode, failed};

const KINDS: [MailKind; 3] = [MailKind::Reader, MailKind::Task, MailKind::Collector];

/// Inserts or overwrites the mail of these records, which are distinct.
pub(crate) fn post(
    keyring: &Keyring,
    stack: StackId,
    mail: &[&(RecordId, Mail)],
) -> Result<Change, StoreError> {
    let each = || mail.iter().map(|(_, mail)| mail);
    let bodies = each().map(|mail| encode(keyring, &identity(mail.key.as_str()), mail));
    let sql = "INSERT INTO mail (stack_id, number, key, kind, board, body)
               SELECT ?, * FROM ? WHERE TRUE
               ON CONFLICT (stack_id, number) DO UPDATE SET key = excluded.key,
                   kind = excluded.kind, board = excluded.board, body = excluded.body";
    let upsert = Statement::new(sql).text(stack).rows([
        Column::numbers(mail.iter().map(|(record, _)| record.0.cast_signed())),
        Column::texts(each().map(|mail| mail.key.as_str().to_owned())),
        Column::texts(each().map(|mail| kind_name(mail.kind).to_owned())),
        Column::texts(each().map(|mail| mail.board.clone())),
        Column::texts(bodies.collect::<Result<Vec<_>, _>>()?),
    ]);
    let topics = each().flat_map(Mail::topics).map(str::to_owned).collect();
    Ok(Change { steps: vec![upsert], topics })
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
pub(crate) fn identity(key: &str) -> String {
    format!("mail {key}")
}
