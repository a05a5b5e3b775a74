//! Tells a service's word that a thing is gone from every other 404.

use serde_json::Value;

use super::words;
use crate::{Response, Service};

/// What most services' web framework says when nothing has given it a reason.
const STOCK_SENTENCE: &str = "The resource could not be found.";
const SWIFTS_PAGE: &str = "<html><h1>Not Found</h1><p>The resource could not be found.</p></html>";

/// Whether a 404 or 410 is this service's answer about the resource. A service words that
/// otherwise than its answer to a path, a method or a version that it lacks.
pub(super) fn says_gone(service: Service, reply: &Response) -> bool {
    let body = reply.json().unwrap_or_default();
    let has_text = |value: &Value| value.as_str().is_some_and(|text| !text.is_empty());
    let is_particular_type = |value: &Value| has_text(value) && value != "HTTPNotFound";
    let is_pecans = body["code"] == 404 && has_text(&body["title"]);
    match service {
        // The stock sentence is their answer to a call of another microversion.
        Service::Compute | Service::Volume | Service::Database => {
            let message = &body["itemNotFound"]["message"];
            has_text(message) && message != STOCK_SENTENCE
        }
        // Manila says it of missing shares and security services too.
        Service::SharedFileSystem => has_text(&body["itemNotFound"]["message"]),
        // `HTTPNotFound` is also what a policy hides an existing resource behind.
        Service::Network => is_particular_type(&body["NeutronError"]["type"]),
        Service::Orchestration => body["code"] == 404 && is_particular_type(&body["error"]["type"]),
        // Only Keystone answers `HEAD`, and its page for an unknown path is HTML.
        Service::Identity if reply.bytes().is_empty() => {
            let is_json = reply.header("content-type").is_some_and(|it| it.contains("json"));
            is_json && reply.request_id().is_some()
        }
        Service::Identity => body["error"]["code"] == 404 && has_text(&body["error"]["title"]),
        // Ironic's fault is JSON inside a text.
        Service::Baremetal => {
            let fault = serde_json::from_str(body["error_message"].as_str().unwrap_or_default());
            fault.is_ok_and(|fault: Value| has_text(&fault["faultstring"]))
        }
        Service::Workflow => has_text(&body["faultstring"]),
        Service::Image => glance_says_gone(reply, &body),
        // A missing pool or policy in a child's path is found out before the usual handler runs.
        Service::LoadBalancer => {
            has_text(&body["faultstring"]) || (is_pecans && has_text(&body["description"]))
        }
        Service::KeyManager => {
            let description = body["description"].as_str().unwrap_or_default();
            is_pecans && !description.is_empty() && !description.starts_with("The version")
        }
        Service::Dns => {
            let kind = body["type"].as_str().unwrap_or_default();
            body["code"] == 404 && kind.ends_with("_not_found")
        }
        Service::Alarming => has_text(&body["error_message"]["faultstring"]),
        // Blazar's answer to an unknown path has `error` in place of `error_code`.
        Service::Reservation => body["error_code"] == 404 && has_text(&body["error_message"]),
        Service::ContainerInfra => body["errors"][0]["code"] == "client",
        Service::ObjectStore => swift_says_gone(reply, &body),
    }
}

/// Glance's error is JSON, HTML or plain text, by the `Accept` header that reaches it.
fn glance_says_gone(reply: &Response, body: &Value) -> bool {
    let is_json_form = body["code"].is_string() && body["title"].is_string();
    let names_image = words::extract(reply.bytes()).0.to_lowercase().contains("image");
    (is_json_form || reply.request_id().is_some()) && names_image
}

/// Swift and radosgw have no unknown paths, and put a transaction id even on an answer to `HEAD`.
/// Their bodies tell where a gateway has dropped it.
fn swift_says_gone(reply: &Response, body: &Value) -> bool {
    let ids = ["x-trans-id", "x-openstack-request-id"].map(|name| reply.header(name));
    if ids.into_iter().flatten().any(|id| id.starts_with("tx")) {
        return true;
    }
    // With its Swift API off, radosgw takes the path's first segment for an S3 bucket.
    let is_s3 = reply.header("x-amz-request-id").is_some();
    let text = String::from_utf8_lossy(reply.bytes());
    let code = body["Code"].as_str().unwrap_or(text.trim());
    !is_s3 && matches!(code, "NoSuchKey" | "NoSuchBucket" | SWIFTS_PAGE)
}
