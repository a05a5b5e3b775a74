//! Stores a value that is yet to be. A value's own form forgets what its unknown parts wait for.

use calor_model::{Address, Data, Unknown, Value};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Awaited {
    IdOf(Address),
    From(Address),
    Nothing,
}

pub(crate) fn serialize<S: Serializer>(value: &Value, serializer: S) -> Result<S::Ok, S::Error> {
    let mut awaited = Vec::new();
    collect(value, &mut awaited);
    (value, awaited).serialize(serializer)
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    let (value, awaited) = <(Value, Vec<Awaited>)>::deserialize(deserializer)?;
    Ok(restore(&value, &mut awaited.into_iter()))
}

fn collect(value: &Value, awaited: &mut Vec<Awaited>) {
    match value.data() {
        _ if value.is_known() => {}
        Data::Unknown(Unknown::IdOf(address)) => awaited.push(Awaited::IdOf(address.clone())),
        Data::Unknown(Unknown::From(address)) => awaited.push(Awaited::From(address.clone())),
        Data::Unknown(_) => awaited.push(Awaited::Nothing),
        _ => value.children().for_each(|child| collect(child, awaited)),
    }
}

fn restore(value: &Value, awaited: &mut impl Iterator<Item = Awaited>) -> Value {
    match value.data() {
        _ if value.is_known() => value.clone(),
        Data::Unknown(_) => match awaited.next() {
            Some(Awaited::IdOf(address)) => Unknown::IdOf(address).into(),
            Some(Awaited::From(address)) => Unknown::From(address).into(),
            Some(Awaited::Nothing) | None => value.clone(),
        },
        _ => value.map_children(|child| restore(child, awaited)),
    }
}
