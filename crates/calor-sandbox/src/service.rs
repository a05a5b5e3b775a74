//! What sets one OpenStack service apart from the next, as data.

use serde_json::{Value, json};

use crate::cloud::Context;
use crate::collection::{self, RecordKind};
use crate::json::{Json, wrap};
use crate::wire::{Outcome, Refusal, Reply, Request, reason};

/// Answers a request, given the segments of its path after the version and project.
pub(crate) type Route = fn(&mut Context, &Request, &[&str]) -> Outcome;

pub(crate) struct Service {
    pub(crate) name: &'static str,
    /// Its types in the catalog.
    pub(crate) types: &'static [&'static str],
    /// The first segment of its paths.
    pub(crate) prefix: &'static str,
    /// The second segment.
    pub(crate) version: &'static str,
    /// What follows the prefix in the catalog's URL.
    pub(crate) endpoint: &'static str,
    /// The id in its version document, which has a minor number that the path may lack.
    pub(crate) version_id: &'static str,
    pub(crate) microversions: Option<Microversions>,
    pub(crate) kinds: &'static [&'static RecordKind],
    /// Answers the requests that need no token, and no others.
    pub(crate) open: fn(&mut Context, &Request, &[&str]) -> Option<Outcome>,
    pub(crate) route: Route,
    pub(crate) refuse: fn(&Refusal) -> Reply,
    /// Its answer to a path that it lacks, which comes from its web framework.
    pub(crate) no_route: fn() -> Reply,
    /// Adds the fields that all its records have, such as owner and times, to a new one.
    pub(crate) stamp: fn(&Context, &mut Value),
    /// Notes in a record that it has changed.
    pub(crate) touch: fn(&Context, &mut Value),
    /// Whether a body wraps a record in an object named after its kind.
    pub(crate) envelopes: bool,
    pub(crate) update_method: &'static str,
    pub(crate) paging: Paging,
    pub(crate) page_size: usize,

    /// Whether an administrator's lists span all projects unasked.
    pub(crate) admin_lists_all: bool,
    /// Whether an unknown filter is refused rather than dropped.
    pub(crate) strict_filters: bool,
    pub(crate) over_quota: u16,
    /// The status for a page marker that names no record.
    pub(crate) lost_marker: u16,
}

pub(crate) struct Microversions {
    /// The service's name in the `OpenStack-API-Version` header.
    pub(crate) name: &'static str,
    pub(crate) legacy_header: Option<&'static str>,
    pub(crate) major: u16,
    pub(crate) minors: std::ops::RangeInclusive<u16>,
}

/// Where a list names its next page.
#[derive(Clone, Copy)]
pub(crate) enum Paging {
    /// In `<plural>_links`.
    Links,
    /// As `Links`, with a `previous` entry that may stand alone.
    LinksBothWays,
    /// In `links`, a list.
    BareLinks,
    /// In `links.next`.
    LinksObject,
    /// In `next`, as a path that starts with the version.
    NextPath,
}

impl Service {
    pub(crate) const PLAIN: Self = Self {
        name: "",
        types: &[],
        prefix: "",
        version: "",
        endpoint: "",
        version_id: "",
        microversions: None,
        kinds: &[],
        open: |_, _, _| None,
        route: collection::route,
        refuse: refuse_with_title,
        no_route: || refuse_as_webob(&Refusal::no_route()),
        stamp: |_, _| (),
        touch: |_, _| (),
        envelopes: true,
        update_method: "PUT",
        paging: Paging::Links,
        page_size: 1000,

        admin_lists_all: true,
        strict_filters: false,
        over_quota: 403,
        lost_marker: 400,
    };

    /// The entry for this service's one version in a version document.
    pub(crate) fn describe(&self, context: &Context) -> Value {
        let href = format!("{}/{}/{}/", context.advertised_url(), self.prefix, self.version);
        let mut entry = json!({"id": self.version_id, "status": "CURRENT", "links": [{"rel": "self", "href": href}]});
        if let Some(microversions) = &self.microversions {
            let (major, minors) = (microversions.major, microversions.offered(context));
            entry.set("min_version", format!("{major}.{}", minors.start()));
            entry.set("version", format!("{major}.{}", minors.end()));
        }
        entry
    }
}

impl Microversions {
    /// The minor versions of the cloud that the options ask for.
    pub(crate) fn offered(&self, context: &Context) -> std::ops::RangeInclusive<u16> {
        let last = context.options.last_minors.get(self.name).unwrap_or(self.minors.end());
        *self.minors.start()..=*last
    }

    /// The minor version that a request asks for.
    pub(crate) fn negotiate(&self, context: &Context, request: &Request) -> Outcome<u16> {
        let minors = self.offered(context);
        let named = request
            .header("openstack-api-version")
            .into_iter()
            .flat_map(|header| header.split(','));
        let mut named =
            named.filter_map(|entry| Some(entry.trim().strip_prefix(self.name)?.trim()));
        let Some(asked) = named.next().or_else(|| request.header(self.legacy_header?)) else {
            return Ok(*minors.start());
        };
        if asked == "latest" {
            return Ok(*minors.end());
        }
        let parsed = asked
            .split_once('.')
            .and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok()));
        let (major, minor): (u16, u16) =
            parsed.ok_or_else(|| Refusal::bad(format!("'{asked}' is no API version.")))?;
        if major == self.major && minors.contains(&minor) {
            return Ok(minor);
        }
        let (major, low, high) = (self.major, minors.start(), minors.end());
        Err(Refusal::new(
            406,
            format!("Version {asked} is outside the range {major}.{low} to {major}.{high}."),
        ))
    }

    pub(crate) fn announce(&self, minor: u16, reply: Reply) -> Reply {
        let version = format!("{}.{minor}", self.major);
        let reply = reply.header("openstack-api-version", &format!("{} {version}", self.name));
        self.legacy_header.into_iter().fold(reply, |reply, header| reply.header(header, &version))
    }
}

/// Keystone's error body, which its middleware also sends for every service's 401.
pub(crate) fn refuse_with_title(refusal: &Refusal) -> Reply {
    let Refusal { status, message, .. } = refusal;
    Reply::json(
        *status,
        &json!({"error": {"code": status, "message": message, "title": reason(*status)}}),
    )
}

/// Nova's and Cinder's error body, in which the status chooses the key.
pub(crate) fn refuse_with_fault_name(refusal: &Refusal) -> Reply {
    let name = match refusal.status {
        400 => "badRequest",
        403 => "forbidden",
        404 => "itemNotFound",
        409 => "conflictingRequest",
        413 | 429 => "overLimit",
        _ => "computeFault",
    };
    let mut fault = json!({"code": refusal.status, "message": refusal.message});
    if refusal.status != 413 {
        return Reply::json(refusal.status, &wrap(name, fault));
    }
    fault.set("retryAfter", "0");
    Reply::json(413, &wrap(name, fault)).header("retry-after", "0")
}

/// Glance's error body, and that of Nova, Cinder and Manila for a path that they lack.
pub(crate) fn refuse_as_webob(refusal: &Refusal) -> Reply {
    let (status, title) = (refusal.status, reason(refusal.status));
    let message = format!("{}<br /><br />\n\n\n", refusal.message);
    Reply::json(
        status,
        &json!({"message": message, "code": format!("{status} {title}"), "title": title}),
    )
}

/// A 404 of the framework under Octavia, Barbican and Aodh. An unknown path has no description.
pub(crate) fn pecan_not_found(description: Option<&str>) -> Value {
    json!({"code": 404, "title": reason(404), "description": description})
}

/// The fault in Octavia's and Aodh's error bodies.
pub(crate) fn fault_string(refusal: &Refusal) -> Value {
    let side = if refusal.status < 500 { "Client" } else { "Server" };
    json!({"faultcode": side, "faultstring": refusal.message, "debuginfo": null})
}
