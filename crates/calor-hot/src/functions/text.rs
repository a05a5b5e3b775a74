//! Joining and splitting text.

use std::borrow::Cow;

use calor_model::{Data, EvalError, Expr, ExprKind, Value, python};

use super::call::{Call, ITEM_BYTES, Outcome, item_at};
use super::marks::{marked, unknown_in};
use super::{Mistake, Site};
use crate::version::Version;

pub(super) fn join(site: &Site) -> Result<Expr, Mistake> {
    // From this version on it takes several lists, and maps and lists as items.
    let is_modern = site.version() >= Version::Liberty;
    let arguments = if is_modern { site.list(2..) } else { site.list(2..=2) }?;
    site.call(
        [arguments[0].clone(), site.group(&arguments[1..])],
        move |call, [separator, lists]| {
            let (mut parts, mut sources) = (Vec::new(), Vec::new());
            for (list_index, list) in lists.items().iter().enumerate() {
                if list.is_unknown() || list.is_null() || (is_modern && !python::truthy(list)) {
                    continue;
                }
                for (index, item) in call.list(list, "what it joins")?.iter().enumerate() {
                    sources.push(item);
                    parts.push(match item.data() {
                        Data::Null | Data::Unknown(_) => Cow::from(""),
                        Data::List(_) | Data::Map(_) if is_modern => {
                            python::dumps_sorted(item).into()
                        }
                        _ => call
                            .text(item, "each item")
                            .map_err(|error| {
                                error.at(call.span(1, &[list_index.into(), index.into()]))
                            })?
                            .into(),
                    });
                }
            }
            let between =
                if separator.is_unknown() { "" } else { call.text(&separator, "its separator")? };
            if let Some(unknown) = unknown_in([&separator, &lists]) {
                return Ok(unknown);
            }
            let separators = between.len().saturating_mul(parts.len().saturating_sub(1));
            call.check_size(
                parts.iter().fold(separators, |sum, part| sum.saturating_add(part.len())),
            )?;
            let result = marked(parts.join(between), [&separator, &lists]);
            // The length of a secret list is secret too.
            if let Some(redactions) = call.scope.redactions()
                && let Some(text) = result.as_str().filter(|_| result.is_secret())
                && !lists.items().iter().any(Value::is_secret)
            {
                let parts = sources.iter().zip(&parts).map(|(it, part)| redactions.part(it, part));
                let between = redactions.part(&separator, between);
                redactions.add(text, &parts.collect::<Vec<_>>().join(&between));
            }
            Ok(result)
        },
    )
}

pub(super) fn split(site: &Site) -> Result<Expr, Mistake> {
    let is_text = site.arguments.constant().and_then(Value::as_str).is_some();
    if is_text || matches!(site.arguments.kind(), ExprKind::Map(_)) {
        return Err(site.wrong_shape(site.arguments, "its arguments", "a list"));
    }
    site.call([site.arguments.clone()], |call, [arguments]| {
        if let Some(unknown) = unknown_in([&arguments]) {
            return Ok(unknown);
        }
        let [separator, text, rest @ ..] = arguments.items() else {
            return Err(call.misuse("needs a separator and a string"));
        };
        if text.is_null() {
            return Ok(Value::NULL);
        }
        let pieces = pieces(call, separator, text)?;
        let result =
            rest.first().map_or(Ok(pieces.clone()), |index| piece(call, &pieces, index))?;
        Ok(result.marked_like(&arguments))
    })
}

pub(super) fn cfn_split(site: &Site) -> Result<Expr, Mistake> {
    let [separator, text] = site.exactly()?;
    let is_written = separator.constant().and_then(Value::as_str).is_some();
    site.call([separator, text], move |call, [separator, text]| {
        if !is_written {
            return Err(call.error("needs its separator written out as a string"));
        }
        unknown_in([&text])
            .map_or_else(|| Ok(pieces(call, &separator, &text)?.marked_like(&text)), Ok)
    })
}

/// A null separator stands for any run of white space.
fn pieces(call: &Call, separator: &Value, text: &Value) -> Outcome {
    let text = call.text(text, "what it splits")?;
    let separator =
        (!separator.is_null()).then(|| call.text(separator, "its separator")).transpose()?;
    let pieces = || -> Box<dyn Iterator<Item = &str>> {
        match separator {
            Some(separator) => Box::new(text.split(separator)),
            None => Box::new(text.split_whitespace()),
        }
    };
    if separator == Some("") {
        return Err(call.error("cannot split at an empty separator"));
    }
    pieces().try_fold(0, |bytes, piece| {
        call.check_size(bytes).map(|()| bytes + ITEM_BYTES + piece.len())
    })?;
    Ok(Value::list(pieces()))
}

fn piece(call: &Call, pieces: &Value, index: &Value) -> Result<Value, EvalError> {
    let number =
        python::to_int(index).ok_or_else(|| call.wrong_kind(index, "its index", "an integer"))?;
    item_at(pieces.items(), &number).cloned().ok_or_else(|| {
        let count = pieces.items().len();
        call.error(format!("has no piece {}: it found {count}", index.brief()))
            .with_hint("pieces are counted from 0".to_owned())
    })
}
