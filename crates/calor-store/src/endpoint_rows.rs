//! Guest endpoints as rows of text, whatever the database.

use calor_core::guest::{Endpoint, EndpointKey, EndpointKind, Signal};
use calor_core::{RecordId, StackId, StoreError};

use crate::encoding::decode_row;
use crate::statement::{Change, Column, Statement};
use crate::{Keyring, Sealer, decode, encode, failed};

const KINDS: [EndpointKind; 3] =
    [EndpointKind::Reader, EndpointKind::Task, EndpointKind::Collector];

/// Inserts or overwrites the endpoints of these records, which are distinct.
pub(crate) fn upsert(
    sealer: &Sealer,
    stack: StackId,
    endpoints: &[&(RecordId, Endpoint)],
) -> Result<Change, StoreError> {
    let each = || endpoints.iter().map(|(_, endpoint)| endpoint);
    let bodies = each().map(|endpoint| encode(sealer, &identity(endpoint.key.as_str()), endpoint));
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

/// None if it is damaged.
pub(crate) fn decode_endpoint(keyring: &Keyring, key: &str, body: &str) -> Option<Endpoint> {
    decode_row(keyring, &identity(key), body)
}

pub(crate) fn seal_signal(
    sealer: &Sealer,
    key: &EndpointKey,
    signal: &Signal,
) -> Result<String, StoreError> {
    let json = serde_json::to_string(signal).map_err(|error| failed("encode a signal", error))?;
    sealer.seal(&identity(key.as_str()), &json)
}

/// None if it is damaged.
pub(crate) fn open_signal(
    keyring: &Keyring,
    key: &str,
    number: i64,
    sealed: &str,
) -> Result<Option<Signal>, StoreError> {
    let identity = identity(key);
    let json = keyring.open_row(&identity, sealed)?;
    let signal = json.and_then(|json| decode(keyring, &identity, &json).ok());
    Ok(signal.map(|signal| Signal { number: number.cast_unsigned(), ..signal }))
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
