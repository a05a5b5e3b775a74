//! Imports from the web. Nothing is fetched: a download takes a moment, and fails if its host is
//! under `.invalid`.

use serde_json::{Value, json};

use super::IMAGE;
use crate::cloud::{Context, DUE};
use crate::json::{Json, wrap};
use crate::wire::{Outcome, Refusal, Reply, require};

pub(super) const TASKS: &str = "_tasks";
pub(crate) const METHOD: &str = "web-download";

pub(super) fn methods(context: &Context) -> Reply {
    let offered = Vec::from_iter((!context.options.without.contains(METHOD)).then_some(METHOD));
    Reply::ok(&wrap("import-methods", json!({"type": "array", "value": offered})))
}

pub(super) fn begin(context: &mut Context, id: &str, body: &Value) -> Outcome {
    let mut image = context.draft(&IMAGE, id)?;
    require(body["method"]["name"] == METHOD, || {
        Refusal::bad(format!("The only import method is {METHOD}."))
    })?;
    let source = url::Url::parse(body["method"].text("uri")).ok();
    let source = source.filter(|source| matches!(source.scheme(), "http" | "https"));
    let source = source.ok_or_else(|| Refusal::bad("The URI must be an HTTP or HTTPS one."))?;
    require(image["status"] == "queued" && image[DUE].is_null(), || {
        Refusal::new(409, "The image has its data, or is getting it.")
    })?;
    let task = json!({"id": context.uuid().to_string(), "status": "processing", "message": "", "created_at": context.time()});
    image.set(TASKS, [task].as_slice());
    image.set("_unreachable", source.host_str().is_some_and(|host| host.ends_with(".invalid")));
    context.schedule(&mut image, context.options.volume_time);
    context.save(&IMAGE, image);
    Ok(Reply::empty(202))
}

pub(super) fn finish(context: &mut Context, mut image: Value) {
    let mut task = image.list(TASKS).last().cloned().unwrap_or_default();
    if image.unset("_unreachable") == true {
        task.merge(json!({"status": "failure", "message": "The host has no address."}));
    } else {
        task.set("status", "success");
        image.merge(json!({"status": "active", "size": 1 << 20}));
    }
    image.unset(DUE);
    image.set(TASKS, [task].as_slice());
    context.save(&IMAGE, image);
}
