//! The functions that only compute: `concat`, `merge` and those on strings.

use calor_model::{EvalError, Map, Value, limits, python};

use super::{Call, EvaluationSite, Lowered, Lowering, Outcome, apply, list, too_large};

impl Lowering<'_> {
    pub(super) fn pure(&mut self, call: Call, place: EvaluationSite) -> Lowered {
        let (since, counts, form, compute): (_, _, _, fn(&[Value]) -> Outcome) = match call.name {
            "concat" => (1, 0..=usize::MAX, "[PART, ...]", concat),
            "merge" => (3, 0..=usize::MAX, "[MAP, ...]", merge),
            "string_find" => (0, 2..=2, "[TEXT, PART]", find),
            "string_replace" => (0, 3..=4, "[TEXT, OLD, NEW]`, or add a `COUNT", replace),
            "string_split" => (0, 2..=3, "[TEXT, SEPARATOR]`, or add an `INDEX", split),
            "string_lower" => (0, 1..=1, "TEXT", |it| Ok(text(it, 0)?.to_lowercase().into())),
            _ => (0, 1..=1, "TEXT", |it| Ok(text(it, 0)?.to_uppercase().into())),
        };
        let feature = format!("`{}`", call.name);
        self.blueprint.sections.version.require(self.report, call.span, since, &feature);
        let written = match *counts.end() {
            1 => Some(std::slice::from_ref(call.argument)),
            _ => call.argument.as_list(),
        };
        let written =
            written.filter(|it| counts.contains(&it.len())).ok_or_else(|| call.misuse(form))?;
        let arguments =
            written.iter().map(|it| self.try_lower(it, place)).collect::<Result<Vec<_>, _>>()?;
        let (span, moves_values) = (call.span.clone(), call.name == "merge");
        apply(list(arguments), move |arguments| {
            let result = match arguments.derived_unknown() {
                _ if moves_values => compute(arguments.items()),
                Some(unknown) => Ok(unknown),
                None => compute(arguments.items()).map(|result| result.marked_like(arguments)),
            };
            result.map_err(|error| error.at(&span))
        })
    }
}

fn concat(parts: &[Value]) -> Outcome {
    if parts.iter().map(Value::weight).sum::<usize>() > limits::VALUE_BYTES {
        return Err(too_large());
    }
    Ok(parts.iter().map(python::str).collect::<String>().into())
}

fn merge(maps: &[Value]) -> Outcome {
    if let Some(other) = maps.iter().find(|it| it.as_map().is_none() && !it.is_unknown()) {
        return Err(EvalError::new(format!("`merge` takes maps, not {}", other.kind())));
    }
    Ok(overlay(maps.iter().cloned()))
}

/// The maps' entries, later ones winning. It is unknown if one of them is.
pub(crate) fn overlay(maps: impl IntoIterator<Item = Value>) -> Value {
    let (mut merged, mut secret) = (Map::new(), Value::NULL);
    for map in maps {
        if map.is_unknown() {
            return map.derived_unknown().unwrap_or(map);
        }
        merged.extend(map.entries().clone());
        if map.is_secret() && !map.entries().is_empty() {
            secret = map;
        }
    }
    Value::from(merged).keyed_like(&secret)
}

fn find(arguments: &[Value]) -> Outcome {
    let whole = text(arguments, 0)?;
    Ok(whole.find(text(arguments, 1)?).map_or((-1).into(), |at| whole[..at].chars().count().into()))
}

fn replace(arguments: &[Value]) -> Outcome {
    let (whole, old, new) = (text(arguments, 0)?, text(arguments, 1)?, text(arguments, 2)?);
    let most = integer(arguments, 3)?.and_then(|it| usize::try_from(it).ok()).unwrap_or(usize::MAX);
    if whole.matches(old).take(most).count().saturating_mul(new.len()) > limits::VALUE_BYTES {
        return Err(too_large());
    }
    Ok(whole.replacen(old, new, most).into())
}

fn split(arguments: &[Value]) -> Outcome {
    let separator = Some(text(arguments, 1)?).filter(|it| !it.is_empty());
    let separator = separator.ok_or_else(|| EvalError::new("the separator cannot be empty"))?;
    let pieces = Value::list(text(arguments, 0)?.split(separator));
    let Some(index) = integer(arguments, 2)? else { return Ok(pieces) };
    let piece = Some(pieces.select(&[index.into()])).filter(|piece| !piece.is_null());
    piece.ok_or_else(|| {
        EvalError::new(format!(
            "the text has no piece {}, as it splits into {}",
            arguments[2],
            pieces.items().len()
        ))
    })
}

fn text(arguments: &[Value], index: usize) -> Result<&str, EvalError> {
    let argument = &arguments[index];
    argument.as_str().ok_or_else(|| {
        EvalError::new(format!("argument {} must be a string, not {}", index + 1, argument.kind()))
    })
}

fn integer(arguments: &[Value], index: usize) -> Result<Option<i64>, EvalError> {
    let Some(argument) = arguments.get(index).filter(|it| !it.is_null()) else { return Ok(None) };
    let wrong = || {
        EvalError::new(format!(
            "argument {} must be an integer, not {}",
            index + 1,
            argument.kind()
        ))
    };
    argument.as_i64().ok_or_else(wrong).map(Some)
}
