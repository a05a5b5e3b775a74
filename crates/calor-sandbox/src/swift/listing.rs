//! The listing of an account's containers or a container's objects.

use serde_json::Value;

use crate::cloud::Context;
use crate::json::{Json, wrap};
use crate::wire::{Outcome, Refusal, Reply, Request};

/// One page of `entries` by name, as JSON or as lines.
pub(super) fn list(context: &Context, request: &Request, mut entries: Vec<Value>) -> Outcome {
    if request.method == "HEAD" {
        return Ok(Reply::empty(204));
    }
    let [prefix, marker, end, delimiter] = ["prefix", "marker", "end_marker", "delimiter"]
        .map(|name| request.parameter(name).unwrap_or_default());
    let limit = request
        .parameter("limit")
        .map_or(Ok(usize::MAX), str::parse)
        .map_err(|_| Refusal::new(412, "The limit is not a number."))?;
    entries.sort_by(|a, b| a.text("name").cmp(b.text("name")));
    let fold = |entry: &Value| {
        let name = entry.text("name");
        Some(
            match name.strip_prefix(prefix)?.split_once(delimiter).filter(|_| !delimiter.is_empty())
            {
                Some((folder, _)) => [prefix, folder, delimiter].concat().into(),
                None => entry.clone(),
            },
        )
    };
    let name = |entry: &Value| entry.as_str().unwrap_or(entry.text("name")).to_owned();
    let is_inside =
        |entry: &Value| *name(entry) > *marker && (end.is_empty() || *name(entry) < *end);
    let mut page: Vec<_> = entries.iter().filter_map(fold).filter(is_inside).collect();
    page.dedup();
    page.truncate(limit.min(context.options.page_size.unwrap_or(context.service.page_size)));
    if request.parameter("format") == Some("json")
        || request.header("accept").is_some_and(|accept| accept.contains("json"))
    {
        return Ok(Reply::ok(
            &page
                .into_iter()
                .map(|entry| if entry.is_string() { wrap("subdir", entry) } else { entry })
                .collect(),
        ));
    }
    let lines: String = page.iter().map(|entry| name(entry) + "\n").collect();
    Ok(Reply::bytes(if lines.is_empty() { 204 } else { 200 }, "text/plain; charset=utf-8", lines))
}
