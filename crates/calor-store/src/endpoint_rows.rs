//! Guest endpoints as rows of text, whatever the database.

use calor_core::guest::{Endpoint, EndpointKey, EndpointKind, Signal};
use calor_core::{RecordId, StackId, StoreError};

use crate::statement::{Change, Column, Statement};
use crate::{Keyring, decode, encode, failed};

const KINDS: [EndpointKind; 3] =
    [EndpointKind::Reader, EndpointKind::Task, EndpointKind::Collector];

/// Inserts or overwrites the endpoints of these records, which are distinct.
pub(crate) fn upsert(
    keyring: &Keyring,
    stack: StackId,
    endpoints: &[&(RecordId, Endpoint)],
) -> Result<Change, StoreError> {
    let each = || endpoints.iter().map(|(_, endpoint)| endpoint);
    let bodies = each().map(|endpoint| encode(keyring, &identity(endpoint.key.as_str()), endpoint));
    let sql = "INSERT INTO mail (stack_id, number, key, kind, board, body)
               SELECT ?, * FROM ? WHERE TRUE
               ON CONFLICT (stack_id, number) DO UPDATE SET key = excluded.key,
                   kind = excluded.kind, board = excluded.board, body = excluded.body";
    let upsert = Statement::new(sql).text(stack).rows([
        Column::numbers(endpoints.iter().map(|(record, _)| record.0.cast_signed())),
        Column::texts(each().map(|endpoint| endpoint.key.as_str().to_owned())),
        Column::texts(each().map(|endpoint| kind_name(endpoint.kind).to_owned())),
        Column::texts(each().map(|endpoint| endpoint.server_key.clone())),
        Column::texts(bodies.collect::<Result<Vec<_>, _>>()?),
    ]);
    let topics = each().flat_map(Endpoint::topics).map(str::to_owned).collect();
    Ok(Change { steps: vec![upsert], topics })
}

pub(crate) fn decode_endpoint(
    keyring: &Keyring,
    key: &str,
    body: &str,
) -> Result<Endpoint, StoreError> {
    decode(keyring, &identity(key), body)
}

pub(crate) fn seal_signal(
    keyring: &Keyring,
    key: &EndpointKey,
    signal: &Signal,
) -> Result<String, StoreError> {
    let json = serde_json::to_string(signal).map_err(|error| failed("encode a signal", error))?;
    keyring.seal(&identity(key.as_str()), &json)
}

pub(crate) fn open_signal(
    keyring: &Keyring,
    key: &EndpointKey,
    (number, sealed): (i64, String),
) -> Result<Signal, StoreError> {
    let identity = identity(key.as_str());
    let signal = decode(keyring, &identity, &keyring.open(&identity, &sealed)?)?;
    Ok(Signal { number: number.cast_unsigned(), ..signal })
}

pub(crate) fn kind_name(kind: EndpointKind) -> &'static str {
    match kind {
        EndpointKind::Reader => "reader",
        EndpointKind::Task => "task",
        EndpointKind::Collector => "collector",
    }
}

pub(crate) fn kind_named(name: &str) -> Option<EndpointKind> {
    KINDS.into_iter().find(|kind| kind_name(*kind) == name)
}

/// The associated data of the secrets of an endpoint, and of its signals.
pub(crate) fn identity(key: &str) -> String {
    format!("mail {key}")
}
