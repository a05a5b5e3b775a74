//! Judges a reply: who sent it, and whether it answers what was asked.
//!
//! Gateways, login pages and other services all speak HTTP, so a status alone proves nothing.

use http::{Method, header};

use crate::wire::{Call, JSON, Purpose};
use crate::{Error, ErrorKind, Response, Service};

/// Keystone's word that a sign-in is right so far, and needs another factor.
pub(crate) const RECEIPT: &str = "openstack-auth-receipt";

/// The reply, if it is the service's word that the call succeeded.
pub(crate) fn judge(call: &Call, reply: Response) -> Result<Response, Error> {
    match reply.status() {
        // Nova and Glance answer any path of an unknown version so, and do nothing.
        300 if call.purpose == Purpose::Discovery => Ok(reply),
        200..300 if is_from_service(call, &reply) => Ok(reply),
        304 => Ok(reply),
        _ if call.service == Service::Identity && reply.header(RECEIPT).is_some() => Ok(reply),
        200..400 => Err(Error::from_reply(call.service, &reply).in_place_of(call.service)),
        _ => {
            let error = Error::from_reply(call.service, &reply);
            let is_expected = error.is_unknown_path() && call.purpose != Purpose::Ordinary;
            Err(if is_expected { error.with_kind(ErrorKind::Unsupported) } else { error })
        }
    }
}

/// Every service puts a request id on its replies, but a gateway may drop it. A success without
/// one must have a form that no login or maintenance page has.
fn is_from_service(call: &Call, reply: &Response) -> bool {
    let is_any_body = call.service == Service::ObjectStore
        || call.headers.get(header::ACCEPT).is_some_and(|accepted| accepted != JSON);
    if reply.request_id().is_some() {
        return is_any_body || !reply.is_page();
    }
    let is_html = reply.header("content-type").is_some_and(|it| it.starts_with("text/html"));
    match reply.status() {
        _ if reply.is_page() => false,
        201 | 202 | 204 => true,
        _ if call.method == Method::DELETE || reply.bytes().is_empty() => false,
        _ => reply.json().is_ok() || (is_any_body && !is_html),
    }
}
