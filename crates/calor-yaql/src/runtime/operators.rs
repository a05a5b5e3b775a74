//! Operators, indexing and member access on evaluated operands.

use std::cmp::Ordering;
use std::sync::Arc;

use super::time::{self, Timespan};
use super::{Cursor, Entries, Key, Machine, Mutability, Object, equal, number, set, text};
use crate::error::{ErrorKind, EvalError, Result};
use crate::library;
use crate::syntax::Operator;

pub(crate) fn unary(machine: &Machine, operator: Operator, operand: Object) -> Result<Object> {
    match (operator, &operand) {
        (Operator::Not, _) => Ok(Object::Bool(!operand.is_truthy())),
        (Operator::Minus, Object::Timespan(span)) => {
            Timespan::new(-span.microseconds()).map(Object::Timespan)
        }
        (Operator::Minus, _) if operand.is_number() => number::negate(machine, &operand),
        _ if operand.is_number() || matches!(operand, Object::Timespan(_)) => Ok(operand),
        _ => Err(mismatch(format!(
            "`{}` cannot be applied to {}",
            operator.spelling(),
            operand.type_name()
        ))),
    }
}

pub(crate) fn binary(
    machine: &Machine,
    operator: Operator,
    left: &Object,
    right: &Object,
) -> Result<Object> {
    let test = match operator {
        Operator::Equal => equal(machine, left, right)?,
        Operator::NotEqual => !equal(machine, left, right)?,
        Operator::Less => compare(machine, operator, left, right)?.is_some_and(Ordering::is_lt),
        Operator::LessOrEqual => {
            compare(machine, operator, left, right)?.is_some_and(Ordering::is_le)
        }
        Operator::Greater => compare(machine, operator, left, right)?.is_some_and(Ordering::is_gt),
        Operator::GreaterOrEqual => {
            compare(machine, operator, left, right)?.is_some_and(Ordering::is_ge)
        }
        Operator::In | Operator::Matches | Operator::NotMatches => {
            search(machine, operator, left, right)?
        }
        _ if left.is_number() && right.is_number() => {
            return number::arithmetic(machine, operator, left, right);
        }
        _ => return combine(machine, operator, left, right),
    };
    Ok(Object::Bool(test))
}

/// Null comes before everything, and sets are ordered by inclusion. `operator` only names the
/// culprit in an error.
pub(crate) fn compare(
    machine: &Machine,
    operator: Operator,
    left: &Object,
    right: &Object,
) -> Result<Option<Ordering>> {
    Ok(match (left, right) {
        (Object::Null, _) | (_, Object::Null) => Some(right.is_null().cmp(&left.is_null())),
        _ if left.is_number() && right.is_number() => number::compare(machine, left, right)?,
        (Object::String(left), Object::String(right)) => {
            machine.read(left).map(|()| Some(left.cmp(right)))?
        }
        (Object::DateTime(left), Object::DateTime(right)) => {
            Some(left.instant().cmp(&right.instant()))
        }
        (Object::Timespan(left), Object::Timespan(right)) => {
            Some(left.microseconds().cmp(&right.microseconds()))
        }
        _ if left.is_set() && right.is_set() => {
            let by_size = left.size().cmp(&right.size());
            let (part, whole) = if by_size.is_le() { (left, right) } else { (right, left) };
            set::is_subset(machine, part, whole)?.then_some(by_size)
        }
        _ => return Err(unsupported(operator, left, right)),
    })
}

fn search(machine: &Machine, operator: Operator, left: &Object, right: &Object) -> Result<bool> {
    match (operator, left, right) {
        (Operator::In, Object::String(part), Object::String(whole)) => {
            machine.read(whole).map(|()| whole.contains(&**part))
        }
        (Operator::In, _, _) if right.is_iterable() => set::contains(machine, right, left),
        (
            Operator::Matches | Operator::NotMatches,
            Object::String(text),
            Object::String(_) | Object::Regex(_),
        ) => Ok(library::is_match(machine, right, text)? == (operator == Operator::Matches)),
        _ => Err(unsupported(operator, left, right)),
    }
}

/// Arithmetic operators on what is not a pair of numbers.
fn combine(machine: &Machine, operator: Operator, left: &Object, right: &Object) -> Result<Object> {
    match (operator, left, right) {
        (Operator::Plus, Object::String(left), Object::String(right)) => {
            machine.string(&[&**left, &**right].concat())
        }
        (
            Operator::Plus,
            Object::List(Mutability::Frozen, left),
            Object::List(Mutability::Frozen, right),
        ) => machine.tuple([left.as_slice(), right.as_slice()].concat()),
        (Operator::Plus, Object::Dict(_, left), Object::Dict(_, right)) => {
            merge(machine, left, right)
        }
        (Operator::Plus, Object::Set(_), Object::Set(_)) => {
            set::combine(machine, left, right, |a, b| a | b)
        }
        (Operator::Plus, _, _) if left.is_iterable() && right.is_iterable() => {
            Ok(Cursor::chain(vec![Cursor::over(left)?, Cursor::over(right)?]).into_stream())
        }
        (Operator::Minus, _, _) if left.is_set() && right.is_set() => {
            set::combine(machine, left, right, |a, b| a - b)
        }
        (Operator::Multiply, _, _) => {
            match (repeat(machine, left, right)?, repeat(machine, right, left)?) {
                (Some(repeated), _) | (_, Some(repeated)) => Ok(repeated),
                _ => time::arithmetic(operator, left, right)?
                    .ok_or_else(|| unsupported(operator, left, right)),
            }
        }
        _ => time::arithmetic(operator, left, right)?
            .ok_or_else(|| unsupported(operator, left, right)),
    }
}

/// `base` with the entries of `changes` put in.
pub(crate) fn merge(machine: &Machine, base: &Entries, changes: &Entries) -> Result<Object> {
    let mut merged = base.clone();
    for (key, value) in changes {
        merged.insert(key.paid(machine)?.clone(), value.clone());
    }
    machine.dict(Mutability::Frozen, merged)
}

fn repeat(machine: &Machine, what: &Object, times: &Object) -> Result<Option<Object>> {
    let Some(times) = times.as_index() else { return Ok(None) };
    let times = usize::try_from(times).unwrap_or(0);
    match what {
        Object::String(text) => {
            machine.allocate::<u8>(text.len().saturating_mul(times))?;
            machine.string(&text.repeat(times)).map(Some)
        }
        Object::List(mutability, items) => {
            let length = items.len().saturating_mul(times);
            machine.spend(length)?;
            machine.allocate::<Object>(length)?;
            machine
                .list(*mutability, items.iter().cycle().take(length).cloned().collect())
                .map(Some)
        }
        _ => Ok(None),
    }
}

/// `target.name`: a key of a dictionary, a property of a date, or the same of every item of a
/// collection.
pub(crate) fn member(
    machine: &Machine,
    target: &Object,
    name: &Arc<str>,
    offset: usize,
) -> Result<Object> {
    match target {
        Object::Dict(_, entries) => {
            let key = Key::new(machine, Object::String(name.clone()))?;
            entries.get(&key).cloned().ok_or_else(|| missing_key(Some(name)))
        }
        _ if target.is_iterable() => {
            let name = name.clone();
            let select = move |machine: &Machine, item| {
                member(machine, &item, &name, offset).map_err(|e| e.at(offset))
            };
            Ok(Cursor::over(target)?.map(select).into_stream())
        }
        _ => time::property(target, name)?.ok_or_else(|| {
            let hint = if target.is_null() { "; `?.` passes null through" } else { "" };
            EvalError::new(
                ErrorKind::UnknownFunction,
                format!("{} has no member `{name}`{hint}", target.type_name()),
            )
        }),
    }
}

/// `target[arguments]`. `literal` is the key, if the expression spells it out.
pub(crate) fn index(
    machine: &Machine,
    target: &Object,
    arguments: &[Object],
    literal: Option<&str>,
) -> Result<Object> {
    match (target, arguments) {
        (Object::List(_, items), [position]) if let Some(position) = position.as_index() => {
            let from_start = if position < 0 { position + items.len() as i64 } else { position };
            let item = usize::try_from(from_start).ok().and_then(|index| items.get(index));
            item.cloned().ok_or_else(|| {
                EvalError::new(ErrorKind::Index, "the index is outside the list")
                    .with_detail(format!("index {position} of {} items", items.len()))
            })
        }
        (Object::Dict(_, entries), [key, default @ ..]) if default.len() <= 1 => {
            match entries.get(&Key::new(machine, key.clone())?).or(default.first()) {
                Some(value) => Ok(value.clone()),
                None => Err(missing_key(literal).with_detail(text::repr(machine, key)?)),
            }
        }
        _ => {
            let types: Vec<_> = arguments.iter().map(Object::type_name).collect();
            let hint = match target {
                Object::String(_) => "; use `.substring()`",
                _ => list_hint(target),
            };
            Err(mismatch(format!(
                "{} cannot be indexed by [{}]{hint}",
                target.type_name(),
                types.join(", ")
            )))
        }
    }
}

/// Advice for a collection that was used as if it were a list.
pub(crate) fn list_hint(object: &Object) -> &'static str {
    if object.is_iterable() && !object.is_list() { "; `.toList()` makes a list of it" } else { "" }
}

fn missing_key(name: Option<&str>) -> EvalError {
    let key = name.map_or_else(|| "such key".to_owned(), |name| format!("key `{name}`"));
    EvalError::new(
        ErrorKind::Key,
        format!("the dict has no {key}; `.get(key, default)` allows for that"),
    )
}

fn unsupported(operator: Operator, left: &Object, right: &Object) -> EvalError {
    let hint = match (operator, left, right) {
        (Operator::Plus, Object::String(_), _) | (Operator::Plus, _, Object::String(_)) => {
            "; convert with `str()`"
        }
        (Operator::In, _, Object::Dict(..)) => "; use `.containsKey()`",
        _ => "",
    };
    mismatch(format!(
        "`{}` cannot be applied to {} and {}{hint}",
        operator.spelling(),
        left.type_name(),
        right.type_name()
    ))
}

pub(super) fn mismatch(message: impl Into<String>) -> EvalError {
    EvalError::new(ErrorKind::Arguments, message)
}
