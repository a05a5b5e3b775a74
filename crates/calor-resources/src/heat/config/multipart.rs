//! The body of `OS::Heat::MultipartMime`.

use calor_core::Failure;
use calor_model::{Problem, Step, Value, limits};

use crate::heat::mime::{self, Part};

/// `body_of` gives what a part's `config` stands for.
pub(super) fn message(parts: &Value, body_of: impl Fn(&Value) -> Value) -> Result<Value, Failure> {
    let bodies = Value::list(parts.items().iter().map(|part| body_of(&part["config"])));
    if let Some(unknown) = parts.derived_unknown().or_else(|| bodies.derived_unknown()) {
        return Ok(unknown);
    }
    if bodies.weight() > limits::VALUE_BYTES {
        return Err(Failure::new(format!(
            "the parts hold more than {} MiB together",
            limits::VALUE_BYTES >> 20
        )));
    }
    let mut joined = Vec::new();
    for (index, (part, body)) in parts.items().iter().zip(bodies.items()).enumerate() {
        let Some(body) = body.as_str() else {
            return Err(Failure::new(format!(
                "`parts[{index}]` names a config whose body is {}, not text",
                body.kind()
            )));
        };
        let text = |key: &str| part[key].as_str().unwrap_or_default().to_owned();
        if text("type") == "multipart" {
            joined.extend(mime::split(body).unwrap_or_default());
        } else {
            joined.push(Part {
                body: body.to_owned(),
                subtype: text("subtype"),
                filename: text("filename"),
            });
        }
    }
    Ok(Value::from(mime::join(&joined)).marked_like(parts).marked_like(&bodies))
}

/// Heat leaves out a `multipart` part that holds no such message, and says nothing.
pub(super) fn left_out(parts: &Value, body_of: impl Fn(&Value) -> Value) -> Vec<Problem> {
    let is_left_out = |part: &Value| {
        part["type"].as_str() == Some("multipart")
            && body_of(&part["config"]).as_str().is_some_and(|body| mime::split(body).is_none())
    };
    let indexes = parts.items().iter().enumerate().filter(|(_, part)| is_left_out(part));
    let warning = |(index, _)| {
        let message = format!("`parts[{index}]` is left out, as it is not a multipart message");
        Problem::warning(["parts".into(), Step::Index(index), "type".into()], message)
            .with_hint("`type: text` takes it in as it is".to_owned())
    };
    indexes.map(warning).collect()
}
