//! `yaql`.

use std::sync::Arc;

use calor_model::{Data, Diagnostic, EvalError, Expr, ExprKind, Name, Note, Span, Value};
use calor_yaql::{Expression, Limits, Value as Yaql};

use super::call::{Call, Outcome};
use super::marks::{marked, unknown_in};
use super::{Mistake, Site};

pub(super) fn yaql(site: &Site) -> Result<Expr, Mistake> {
    site.only_fields(site.definition.fields)?;
    let expression = site.field("expression")?;
    let data =
        site.field("data").unwrap_or_else(|_| Expr::literal(site.span.clone(), Value::empty_map()));
    let written = match expression.kind() {
        ExprKind::Call { .. } | ExprKind::If { .. } => None,
        _ => Some(parse_written(site, &expression).map_err(Mistake::on_checking)?),
    };
    site.call([expression, data], move |call, [text, data]| {
        if let Some(unknown) = unknown_in([&text, &data]) {
            return Ok(unknown);
        }
        let result = match &written {
            Some(expression) => evaluate(call, expression, &data),
            None => parse(call.text(&text, "`expression`")?, call.span(0, &[]))
                .map_err(|error| EvalError::from(*error))
                .and_then(|expression| evaluate(call, &expression, &data)),
        };
        let hidden = |error| EvalError {
            diagnostic: call.error("failed on a hidden expression").diagnostic,
            ..error
        };
        let result =
            result.map_err(|error| if text.is_secret() { hidden(error) } else { error })?;
        Ok(marked(result, [&text, &data]))
    })
}

fn parse_written(site: &Site, written: &Expr) -> Result<Expression, Mistake> {
    let text = (written.constant().and_then(Value::as_str))
        .ok_or_else(|| site.wrong_shape(written, "`expression`", "a string"))?;
    let expression = parse(text, written.span()).map_err(|error| Mistake::from(*error))?;
    for mut unknown in expression.unknown_functions() {
        let (span, hint) = (place(written.span(), text, unknown.offset), unknown.hint.take());
        site.warn(Diagnostic::warning(&span, unknown.to_string()).with_hint(hint));
    }
    Ok(expression)
}

fn parse(text: &str, span: &Span) -> Result<Expression, Box<Diagnostic>> {
    Expression::parse(text).map_err(|error| {
        let message = format!("this is not valid yaql: {error}");
        let hint =
            "look for an unclosed bracket or quote; yaql's strings take `'` or `\"`".to_owned();
        Diagnostic::error(&place(span, text, error.offset()), message).with_hint(hint).into()
    })
}

fn evaluate(call: &Call, expression: &Expression, data: &Value) -> Outcome {
    let root = Yaql::map([("data", to_yaql(data))]);
    let (result, steps) = expression.evaluate_counting(&root, &Limits::default());
    call.scope.spend(steps, 0)?;
    let result = result.map_err(|error| {
        let span = call.span(0, &[]);
        let span =
            error.offset().map_or_else(|| span.clone(), |at| place(span, expression.source(), at));
        let mut failure = call.error(format!("failed: {error}")).at(&span);
        failure.diagnostic.notes.extend(
            error.detail().filter(|_| !data.holds_secret()).map(|detail| Note::Text(detail.into())),
        );
        failure
    })?;
    from_yaql(call, &result)
}

/// The place of the byte `offset` in `text`, which was written at `span`. YAML may have folded or
/// unescaped the text, so it is found by its line.
fn place(span: &Span, text: &str, offset: usize) -> Span {
    let offset = text.floor_char_boundary(offset);
    let start = text[..offset].rfind('\n').map_or(0, |at| at + 1);
    let line = text[start..].lines().next().filter(|line| !line.trim().is_empty());
    let found = span.file().zip(line).and_then(|(file, line)| {
        let at = span.range().start + file.text()[span.range()].find(line)? + offset - start;
        Some(Span::new(file, at..at + 1))
    });
    found.unwrap_or_else(|| span.clone())
}

fn to_yaql(value: &Value) -> Yaql {
    match value.data() {
        Data::Null | Data::Unknown(_) => Yaql::Null,
        Data::Bool(flag) => Yaql::Bool(*flag),
        Data::Int(number) => Yaql::Int(*number),
        Data::BigInt(number) => Yaql::BigInt(Arc::clone(number)),
        Data::Float(number) => Yaql::Float(*number),
        Data::String(text) => Yaql::String(text.clone()),
        Data::List(items) => Yaql::list(items.iter().map(to_yaql)),
        Data::Map(map) => {
            Yaql::map(map.iter().map(|(key, item)| (Yaql::String(key.clone()), to_yaql(item))))
        }
    }
}

fn from_yaql(call: &Call, value: &Yaql) -> Outcome {
    let entry = |(key, item): &(Yaql, Yaql)| -> Result<(Name, Value), EvalError> {
        Ok((call.key(&from_yaql(call, key)?)?, from_yaql(call, item)?))
    };
    Ok(match value {
        Yaql::Null | Yaql::Withheld(_) => Value::NULL,
        Yaql::Bool(flag) => (*flag).into(),
        Yaql::Int(number) => (*number).into(),
        Yaql::BigInt(number) => (**number).clone().into(),
        Yaql::Float(number) => (*number).into(),
        Yaql::String(text) => text.clone().into(),
        Yaql::List(items) => {
            items.iter().map(|item| from_yaql(call, item)).collect::<Result<Vec<_>, _>>()?.into()
        }
        Yaql::Map(entries) => Value::map(entries.iter().map(entry).collect::<Result<Vec<_>, _>>()?),
    })
}
