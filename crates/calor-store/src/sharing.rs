//! Stores once a large value that many records hold, such as the list that each member of a group
//! is handed. Otherwise the state would grow with the square of the group.
//!
//! Such a value is a row among the stack's resources, with a negative number. A row that uses one
//! has null in its place. Both kinds read `[links, body]`. A value that holds a secret is never shared,
//! as a sealed text opens only in its own row.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use calor_core::{RecordId, ResourceRecord, StackId, StoreError};
use calor_model::{Data, Step, Value};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::body::Body;
use crate::encoding::decode_row;
use crate::rows::Table;
use crate::{Keyring, Sealer, decode, encode};

/// The weight from which a value is worth a row.
const LARGE: usize = 1024;

/// A shared row's number, and where its value goes: a record's field first, then steps inside it.
#[derive(Serialize, Deserialize)]
struct Link(i64, Vec<Step>);

/// The large values that one lease has written.
pub(crate) struct Shares {
    pub(crate) stack: StackId,
    /// By place in memory, which is how the engine shares them.
    seen: HashMap<usize, Seen>,
    lowest_number: i64,
    /// For the next commit.
    pub(crate) fresh: Vec<(i64, String)>,
    pub(crate) unused: Vec<i64>,
}

struct Seen {
    /// Keeps its place from being given to another value.
    _value: Value,
    first_holder: RecordId,
    number: Option<i64>,
}

impl Shares {
    /// `rows` are the stack's shared values and those that link, in order of number. What an earlier
    /// lease shared is never linked anew, so what is unused now stays so.
    pub(crate) fn new(keyring: &Keyring, stack: StackId, rows: &[(i64, Body)]) -> Self {
        let (shared, records) = rows.split_at(rows.partition_point(|(number, _)| *number < 0));
        let (mut used, mut unused, mut is_sure) = (HashSet::new(), Vec::new(), true);
        // A value links only to those that were numbered before it.
        for (number, body) in records.iter().chain(shared) {
            if *number < 0 && !used.contains(number) {
                unused.push(*number);
            } else if is_linking(body) {
                let identity = Table::Resources.identity(stack, number);
                let row = decode::<(Vec<Link>, IgnoredAny)>(keyring, &identity, body);
                is_sure &= row.is_ok();
                used.extend(row.into_iter().flat_map(|(links, _)| links).map(|link| link.0));
            }
        }
        if !is_sure {
            unused.clear();
        }
        // The number of a row that is lost must not come to mean another value.
        let numbers = shared.iter().map(|(number, _)| *number).chain(used);
        let lowest_number = numbers.fold(0, i64::min);
        Self { stack, seen: HashMap::new(), lowest_number, fresh: Vec::new(), unused }
    }

    pub(crate) fn encode(
        &mut self,
        sealer: &Sealer,
        identity: &str,
        record: &ResourceRecord,
    ) -> Result<String, StoreError> {
        let (mut record, mut links) = (Cow::Borrowed(record), Vec::new());
        for (name, read, write) in FIELDS {
            if read(&record).weight() >= LARGE {
                let path = &mut vec![Step::from(name)];
                if let Some(rest) = self.take(sealer, record.id, read(&record), path, &mut links)? {
                    *write(record.to_mut()) = rest;
                }
            }
        }
        match links.is_empty() {
            true => encode(sealer, identity, &record),
            false => encode(sealer, identity, &(links, record)),
        }
    }

    /// What is left of a large value without its shared parts. None if it has none.
    fn take(
        &mut self,
        sealer: &Sealer,
        holder: RecordId,
        value: &Value,
        path: &mut Vec<Step>,
        links: &mut Vec<Link>,
    ) -> Result<Option<Value>, StoreError> {
        match self.number_of(sealer, holder, value)? {
            Some(number) => {
                links.push(Link(number, path.clone()));
                Ok(Some(Value::NULL))
            }
            None => self.take_parts(sealer, holder, value, path, links),
        }
    }

    fn take_parts(
        &mut self,
        sealer: &Sealer,
        holder: RecordId,
        value: &Value,
        path: &mut Vec<Step>,
        links: &mut Vec<Link>,
    ) -> Result<Option<Value>, StoreError> {
        let mut rests = HashMap::new();
        let is_worth_it = |part: &Value| part.weight() >= LARGE && !part.is_secret();
        for (index, part) in value.children().enumerate().filter(|(_, part)| is_worth_it(part)) {
            let key = value.entries().get_index(index).map(|(key, _)| Step::Key(key.clone()));
            path.push(key.unwrap_or(Step::Index(index)));
            rests.extend(self.take(sealer, holder, part, path, links)?.map(|rest| (index, rest)));
            path.pop();
        }
        let mut indexes = 0..;
        Ok((!rests.is_empty()).then(|| {
            value.map_children(|part| {
                indexes.next().and_then(|at| rests.remove(&at)).unwrap_or_else(|| part.clone())
            })
        }))
    }

    /// A value gets a row when a second record holds it.
    fn number_of(
        &mut self,
        sealer: &Sealer,
        holder: RecordId,
        value: &Value,
    ) -> Result<Option<i64>, StoreError> {
        let Some(place) = place(value).filter(|_| value.is_known() && !value.holds_secret()) else {
            return Ok(None);
        };
        let first = || Seen { _value: value.clone(), first_holder: holder, number: None };
        let &mut Seen { first_holder, number, .. } = self.seen.entry(place).or_insert_with(first);
        if number.is_some() || first_holder == holder {
            return Ok(number);
        }
        let mut links = Vec::new();
        let rest = self.take_parts(sealer, first_holder, value, &mut Vec::new(), &mut links)?;
        self.lowest_number -= 1;
        let number = self.lowest_number;
        let identity = Table::Resources.identity(self.stack, number);
        let body = encode(sealer, &identity, &(links, rest.as_ref().unwrap_or(value)))?;
        self.fresh.push((number, body));
        self.seen.entry(place).and_modify(|seen| seen.number = Some(number));
        Ok(Some(number))
    }
}

/// A stack's rows of resources, read.
#[derive(Default)]
pub(crate) struct Decoded {
    pub(crate) records: Vec<ResourceRecord>,
    /// The records that cannot be read, or that link to a value which cannot.
    pub(crate) damaged: Vec<(RecordId, Body)>,
    pub(crate) damaged_values: Vec<Body>,
}

/// `rows` are in order of number.
pub(crate) fn decode_records(
    keyring: &Keyring,
    stack: StackId,
    mut rows: Vec<(i64, Body)>,
) -> Decoded {
    let shared_rows = rows.partition_point(|(number, _)| *number < 0);
    let (mut decoded, mut shared) = (Decoded::default(), HashMap::new());
    for (number, body) in rows.drain(..shared_rows).rev() {
        let row = decode_row(keyring, &Table::Resources.identity(stack, number), &body);
        let whole =
            |(links, rest): (Vec<Link>, Value)| Some(filled(&rest, &resolve(&shared, &links)?, 0));
        match row.and_then(whole) {
            Some(value) => _ = shared.insert(number, value),
            None => decoded.damaged_values.push(body),
        }
    }
    for (number, body) in rows {
        let (id, identity) =
            (RecordId(number.cast_unsigned()), Table::Resources.identity(stack, number));
        match decode_record(keyring, &identity, &shared, &body).filter(|record| record.id == id) {
            Some(record) => decoded.records.push(record),
            None => decoded.damaged.push((id, body)),
        }
    }
    decoded
}

fn decode_record(
    keyring: &Keyring,
    identity: &str,
    shared: &HashMap<i64, Value>,
    body: &str,
) -> Option<ResourceRecord> {
    if !is_linking(body) {
        return decode_row(keyring, identity, body);
    }
    let (links, mut record): (Vec<Link>, ResourceRecord) = decode_row(keyring, identity, body)?;
    let parts = resolve(shared, &links)?;
    for in_field in parts.chunk_by(|left, right| left.0.first() == right.0.first()) {
        let (_, read, write) =
            FIELDS.iter().find(|(name, ..)| in_field[0].0.first() == Some(&(*name).into()))?;
        *write(&mut record) = filled(read(&record), in_field, 1);
    }
    Some(record)
}

type Field = (&'static str, fn(&ResourceRecord) -> &Value, fn(&mut ResourceRecord) -> &mut Value);

/// The fields that take values from templates. Their names are part of the format.
const FIELDS: [Field; 4] = [
    ("properties", |record| &record.properties, |record| &mut record.properties),
    ("metadata", |record| &record.metadata, |record| &mut record.metadata),
    ("attributes", |record| &record.attributes, |record| &mut record.attributes),
    ("aside", |record| &record.late_inputs, |record| &mut record.late_inputs),
];

/// A shared value, and where it goes.
type Part<'a> = (&'a [Step], &'a Value);

fn resolve<'a>(shared: &'a HashMap<i64, Value>, links: &'a [Link]) -> Option<Vec<Part<'a>>> {
    let part = |Link(number, path): &'a Link| Some((path.as_slice(), shared.get(number)?));
    links.iter().map(part).collect()
}

/// `value` with `parts` put back. They are in its order, and `depth` steps of theirs lead to it.
fn filled(value: &Value, parts: &[Part<'_>], depth: usize) -> Value {
    match parts {
        [] => return value.clone(),
        [(path, part)] if path.len() == depth => return (*part).clone(),
        _ => {}
    }
    let by_child = parts.chunk_by(|left, right| left.0.get(depth) == right.0.get(depth));
    let index = |parts: &[Part<'_>]| match parts[0].0.get(depth)? {
        Step::Key(key) => value.entries().get_index_of(key),
        Step::Index(index) => Some(*index),
    };
    let by_child: HashMap<_, _> = by_child.map(|parts| (index(parts), parts)).collect();
    let mut indexes = 0..;
    value.map_children(|child| {
        filled(child, by_child.get(&indexes.next()).copied().unwrap_or_default(), depth + 1)
    })
}

fn is_linking(row: &str) -> bool {
    !row.starts_with('{')
}

fn place(value: &Value) -> Option<usize> {
    match value.data() {
        Data::String(text) => Some(text.as_ptr().addr()),
        Data::List(items) => Some(Arc::as_ptr(items).addr()),
        Data::Map(map) => Some(Arc::as_ptr(map).addr()),
        _ => None,
    }
}
