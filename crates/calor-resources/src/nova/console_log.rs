//! What a server has written to its console.

use calor_openstack::collections::SERVERS;
use calor_openstack::http::Method;
use calor_openstack::{Error, Session};
use serde_json::json;

pub async fn console_log(session: &Session, server: &str) -> Result<String, Error> {
    let request = session.request_in(Method::POST, &SERVERS, &[server, "action"]);
    let request = request.body(json!({"os-getConsoleOutput": {}})).repeatable().probing();
    Ok(request.field("output").await?.as_str().unwrap_or_default().to_owned())
}
