//! The routes of Heat's CloudFormation API that guests call.
//!
//! The access key is the token of a resource's endpoint, so it is all the authority there is, as on
//! the other guest routes. The stack, the resource and the signature in the URL are not read.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use calor_engine::guest::Token;
use calor_resources::protocol::{Call, document};
use serde::Deserialize;
use serde_json::json;

use super::{Guests, Refusal, metadata, signal};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Parameters {
    #[serde(rename = "AWSAccessKeyId")]
    access_key: String,
    action: String,
    content_type: String,
    logical_resource_id: String,
}

pub(super) async fn signal(
    guests: State<Arc<Guests>>,
    Query(parameters): Query<Parameters>,
    body: Body,
) -> Result<Json<serde_json::Value>, Refusal> {
    signal::take(guests, Path(parameters.access_key), body).await
}

pub(super) async fn describe(
    State(guests): State<Arc<Guests>>,
    Query(parameters): Query<Parameters>,
) -> Result<Response, Refusal> {
    match parameters.action.as_str() {
        "DescribeStackResource" => {}
        "" => return Err(Refusal::unknown()),
        _ => {
            let problem = "the only action is `DescribeStackResource`".to_owned();
            return Err(Refusal(StatusCode::BAD_REQUEST, problem));
        }
    }
    let reader = guests.reader(&Token::presented(&parameters.access_key).key()).await?;
    let metadata = document(&*guests.signal_store, &reader).await?;
    let text = metadata::written(&metadata)?;
    guests.record_call(&reader.key, Call::status(&metadata, false, None));
    if parameters.content_type == "JSON" {
        let detail = json!({"LogicalResourceId": parameters.logical_resource_id, "Metadata": metadata.revealed()});
        let result = json!({"DescribeStackResourceResult": {"StackResourceDetail": detail}});
        return Ok(Json(json!({"DescribeStackResourceResponse": result})).into_response());
    }
    let text = String::from_utf8_lossy(&text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    let elements = [
        "Metadata",
        "StackResourceDetail",
        "DescribeStackResourceResult",
        "DescribeStackResourceResponse",
    ];
    let xml = elements.iter().fold(text, |inner, name| format!("<{name}>{inner}</{name}>"));
    Ok(([(header::CONTENT_TYPE, "application/xml")], xml).into_response())
}
