//! Values into a template and out of it.

use std::sync::Arc;

use calor_model::{Data, Map, Value, limits, python};
use minijinja::value::{Enumerator, Object, ObjectRepr, ValueKind};
use minijinja::{Error, ErrorKind, State, Value as Jinja};
use parking_lot::Mutex;

/// A list or a map with Python's methods that change it. It holds copies, so never itself.
#[derive(Debug)]
struct Changeable(Mutex<Value>);

pub(super) fn to_jinja(value: &Value) -> Jinja {
    match value.data() {
        Data::List(items) => items.iter().map(to_jinja).collect::<Vec<_>>().into(),
        Data::Map(entries) => Jinja::from_iter(entries.iter().map(|(key, value)| {
            let value = to_jinja(value);
            match key.strip_suffix("()") {
                Some(method) => (method, Jinja::from_function(move || value.clone())),
                None => (&**key, value),
            }
        })),
        _ => Jinja::from_serialize(value.revealed()),
    }
}

pub(super) fn from_jinja(value: &Jinja) -> Result<Value, Error> {
    let mut room = crate::limits::NODES;
    convert(value, 0, &mut room)
}

/// As Python's `str` spells it.
pub(super) fn spell(value: &Jinja) -> Result<String, Error> {
    Ok(match value.kind() {
        ValueKind::Seq | ValueKind::Map | ValueKind::Iterable | ValueKind::Number => {
            python::str(&from_jinja(value)?).into_owned()
        }
        _ => value.to_string(),
    })
}

/// Anything but a list, or a map with text for keys, is left as it is.
pub(super) fn changeable(value: Jinja) -> Result<Jinja, Error> {
    let copy = from_jinja(&value)?;
    let is_faithful = copy.as_str().is_none() && to_jinja(&copy) == value;
    Ok(match is_faithful && matches!(value.kind(), ValueKind::Seq | ValueKind::Map) {
        true => Jinja::from_object(Changeable(Mutex::new(copy))),
        false => value,
    })
}

pub(super) fn invalid(why: &'static str) -> Error {
    Error::new(ErrorKind::InvalidOperation, why)
}

fn convert(value: &Jinja, depth: usize, room: &mut usize) -> Result<Value, Error> {
    let cost = 1 + value.as_str().map_or(0, |text| text.len() / 16);
    *room = room.checked_sub(cost).filter(|_| depth < limits::VALUE_DEPTH).ok_or_else(too_large)?;
    Ok(match value.kind() {
        ValueKind::Undefined | ValueKind::None => Value::NULL,
        ValueKind::Bool => value.is_true().into(),
        ValueKind::Number if value.is_integer() => {
            python::loads(&value.to_string()).map_err(|_| too_large())?
        }
        ValueKind::Number => f64::try_from(value.clone())?.into(),
        ValueKind::Seq | ValueKind::Iterable => {
            let items = value.try_iter()?.map(|item| convert(&item, depth + 1, room));
            items.collect::<Result<Vec<_>, _>>()?.into()
        }
        ValueKind::Map => {
            let entry = |key: Jinja| {
                Ok((key.to_string().into(), convert(&value.get_item(&key)?, depth + 1, room)?))
            };
            value.try_iter()?.map(entry).collect::<Result<Map, Error>>()?.into()
        }
        _ => value.to_string().into(),
    })
}

fn too_large() -> Error {
    invalid("a value is too large")
}

impl Object for Changeable {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if self.0.lock().as_list().is_some() { ObjectRepr::Seq } else { ObjectRepr::Map }
    }

    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        let held = self.0.lock();
        let item = key.as_usize().and_then(|index| held.items().get(index));
        item.or_else(|| held.get(&key.to_string())).map(to_jinja)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let held = self.0.lock();
        match held.as_list() {
            Some(items) => Enumerator::Seq(items.len()),
            None => Enumerator::Values(held.entries().keys().map(|it| (&**it).into()).collect()),
        }
    }

    fn call_method(
        self: &Arc<Self>,
        _: &State,
        method: &str,
        arguments: &[Jinja],
    ) -> Result<Jinja, Error> {
        let given = arguments.iter().map(from_jinja).collect::<Result<Vec<_>, _>>()?;
        let mut held = self.0.lock();
        let changed: Value = match (held.as_list(), method, &given[..]) {
            (Some(items), "append", [_]) => [items, &given].concat().into(),
            (Some(items), "extend", [more]) => [items, more.items()].concat().into(),
            (None, "update", [more]) => {
                Value::map(held.entries().clone().into_iter().chain(more.entries().clone()))
            }
            _ => return Err(ErrorKind::UnknownMethod.into()),
        };
        if changed.weight() > crate::limits::NODES {
            return Err(too_large());
        }
        *held = changed;
        Ok(().into())
    }
}
