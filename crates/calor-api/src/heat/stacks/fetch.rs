//! The only ways in which a request makes the service read something: from URLs that the operator
//! has allowed, and from the caller's own Swift container.

use std::collections::BTreeMap;

use calor_openstack::{DownloadError, Redirects, Service, download};
use url::Url;

use crate::error::{ApiError, Result};
use crate::heat::call::Call;

const MOST_FILES: usize = 1000;

/// No redirect is followed, as it could lead anywhere.
pub(super) async fn template(call: &Call, url: &str) -> Result<String> {
    let settings = &call.service.settings;
    let is_allowed =
        |url: &Url| settings.allowed_urls.iter().any(|prefix| is_under(url, &prefix.0));
    let url = Url::parse(url).ok().filter(is_allowed).ok_or_else(|| {
        ApiError::bad("this service does not fetch that `template_url`; send the template itself")
    })?;
    let limit = settings.body_limit(&call.caller.project_id);
    let failed = |cause: &str| ApiError::bad(format!("the template could not be fetched: {cause}"));
    let body = download(url, limit, Redirects::Refuse).await.map_err(|error| match error {
        // The cause would tell of the operator's network.
        DownloadError::Unanswered(_) => failed("the server did not answer"),
        other => failed(&other.to_string()),
    })?;
    String::from_utf8(body).map_err(|_| failed("it is not UTF-8"))
}

/// Every object of the container, by name.
pub(super) async fn container(call: &Call, name: &str) -> Result<BTreeMap<String, String>> {
    let failed = |cause: &dyn std::fmt::Display| {
        ApiError::bad(format!("`files_container` cannot be read: {cause}"))
    };
    let session = &call.caller.session;
    let request = session.get(Service::ObjectStore, [name]).query("format", "json");
    let listing =
        request.query("limit", MOST_FILES + 1).json().await.map_err(|error| failed(&error))?;
    let objects =
        listing.as_array().ok_or_else(|| failed(&"the answer is not a list of objects"))?;
    let limit = call.service.settings.body_limit(&call.caller.project_id);
    let too_large = || failed(&format_args!("it may hold {MOST_FILES} files and {limit} bytes"));
    let listed =
        objects.iter().filter_map(|object| object["bytes"].as_u64()).fold(0, u64::saturating_add);
    if objects.len() > MOST_FILES || listed > limit as u64 {
        return Err(too_large());
    }
    let (mut files, mut read) = (BTreeMap::new(), 0);
    for key in objects.iter().filter_map(|object| object["name"].as_str()) {
        let reply = session.get(Service::ObjectStore, [name, key]).send().await;
        let reply = reply.map_err(|error| failed(&error))?;
        read += reply.bytes().len();
        if read > limit {
            return Err(too_large());
        }
        files.insert(
            key.to_owned(),
            calor_source::File::from_bytes(key, reply.bytes()).text().to_string(),
        );
    }
    Ok(files)
}

/// Parsing has resolved the dots in both. What a server might decode to more of them is refused.
fn is_under(url: &Url, prefix: &Url) -> bool {
    let rest = url.path().strip_prefix(prefix.path().trim_end_matches('/'));
    let is_plain = |rest: &str| {
        !["%2f", "%5c", "%25", ".."].iter().any(|odd| rest.to_lowercase().contains(odd))
    };
    url.origin() == prefix.origin()
        && rest.is_some_and(|rest| (rest.is_empty() || rest.starts_with('/')) && is_plain(rest))
}
