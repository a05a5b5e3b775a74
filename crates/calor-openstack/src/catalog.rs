//! Finds each service's URL in a token's catalog.
//!
//! Every service has one major version that we speak, at a well-known path, so a URL that lacks
//! the version is completed without asking the service.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;
use url::Url;

use crate::config::quoted;
use crate::{Config, Error, ErrorKind, Microversion, Service};

#[derive(Clone)]
pub(crate) struct Catalog {
    endpoints: BTreeMap<Service, Result<Endpoint, Error>>,
    listed: Arc<Value>,
}

impl Catalog {
    pub(crate) fn new(config: &Config, listed: &Value, project: Option<&str>) -> Self {
        let located = Service::ALL.map(|it| (it, locate(config, listed, it, project)));
        Self { endpoints: located.into(), listed: listed.clone().into() }
    }

    /// The same catalog as another configuration reads it. A service that `preferred` has is taken
    /// from no other region, unless it is configured to be.
    pub(crate) fn for_config(
        &self,
        config: &Config,
        project: Option<&str>,
        preferred: Option<&str>,
    ) -> Self {
        let mut catalog = Self::new(config, &self.listed, project);
        if let Some(region) = preferred {
            let narrowed = Config { region: Some(region.to_owned()), ..config.clone() };
            let found = Self::new(&narrowed, &self.listed, project).endpoints.into_iter();
            catalog.endpoints.extend(found.filter(|(_, endpoint)| endpoint.is_ok()));
        }
        catalog
    }

    /// The region of each endpoint that names one, those of Nova and Neutron first.
    pub(crate) fn regions(&self) -> impl Iterator<Item = &str> {
        let of_type = |name: &'static str| items(&self.listed).filter(move |it| it["type"] == name);
        (of_type("compute").chain(of_type("network")).chain(items(&self.listed)))
            .flat_map(|entry| items(&entry["endpoints"]))
            .filter_map(|endpoint| endpoint["region_id"].as_str().or(endpoint["region"].as_str()))
    }

    pub(crate) fn endpoint(&self, service: Service) -> Result<&Endpoint, Error> {
        self.endpoints[&service].as_ref().map_err(Clone::clone)
    }
}

/// A service's URL at three depths, none with a final slash of its own.
#[derive(Clone)]
pub(crate) struct Endpoint {
    pub(crate) unversioned: Url,
    pub(crate) versioned: Url,
    /// What requests are relative to.
    pub(crate) root: Url,
}

impl Endpoint {
    pub(crate) fn new(service: Service, url: &Url, project: Option<&str>) -> Self {
        let segments: Vec<&str> = url.path().split('/').filter(|s| !s.is_empty()).collect();
        let with_path = |parts: &[&[&str]]| {
            let mut url = url.clone();
            url.set_path(&parts.concat().join("/"));
            url.set_query(None);
            url.set_fragment(None);
            url
        };
        let (prefix, version, rest) = match version_position(&segments) {
            Some(at) => (&segments[..at], Some(segments[at]), &segments[at + 1..]),
            None => match segments.split_last() {
                Some((last, prefix)) if Some(*last) == project => {
                    (prefix, None, std::slice::from_ref(last))
                }
                _ => (&segments[..], None, &[][..]),
            },
        };
        let version =
            version.filter(|v| service.versions().contains(v)).unwrap_or(service.versions()[0]);
        let project = project.filter(|_| rest.is_empty() && service.has_project_in_path());
        let root = match service {
            // Only the catalog knows the account's name.
            Service::ObjectStore => with_path(&[&segments]),
            _ => with_path(&[prefix, &[version], rest, project.as_slice()]),
        };
        Self {
            unversioned: with_path(&[prefix]),
            versioned: with_path(&[prefix, &[version]]),
            root,
        }
    }
}

pub(crate) fn parse_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// The version is last, or is followed by the project.
fn version_position(segments: &[&str]) -> Option<usize> {
    let is_version =
        |segment: &&str| segment.starts_with('v') && Microversion::parse(segment).is_some();
    segments.iter().rposition(is_version).filter(|at| at + 2 >= segments.len())
}

fn locate(
    config: &Config,
    listed: &Value,
    service: Service,
    project: Option<&str>,
) -> Result<Endpoint, Error> {
    let settings = config.services.get(&service).cloned().unwrap_or_default();
    let interface = settings.interface.as_ref().unwrap_or(&config.interface);
    let region = settings.region.as_ref().or(config.region.as_ref());
    let offered: Vec<&Value> = (service.catalog_types().iter())
        .flat_map(|name| items(listed).filter(move |entry| entry["type"] == *name))
        .flat_map(|entry| items(&entry["endpoints"]))
        .filter(|endpoint| endpoint["interface"] == *interface)
        .collect();
    let texts = match &settings.endpoint {
        Some(text) => vec![text.as_str()],
        None => (offered.iter())
            .filter(|entry| {
                region.is_none_or(|r| entry["region_id"] == *r || entry["region"] == *r)
            })
            .filter_map(|entry| entry["url"].as_str())
            .collect(),
    };
    let urls: Vec<Url> =
        texts.iter().filter_map(|text| parse_url(&fill_in(text, project))).collect();
    let has_our_version =
        |url: &&Url| url.path().split('/').any(|s| service.versions().contains(&s));
    let keystone = (service == Service::Identity).then_some(&config.auth_url);
    if let Some(url) = urls.iter().find(has_our_version).or(urls.first()).or(keystone) {
        return Ok(Endpoint::new(service, url, project));
    }

    let regions: BTreeSet<_> =
        offered.iter().filter_map(|entry| entry["region_id"].as_str()).collect();
    let detail = match region {
        Some(region) if !offered.is_empty() => {
            format!(" in region `{region}`, only in {}", quoted(regions))
        }
        _ if project.is_none() => ", perhaps because no project is set".to_owned(),
        _ => String::new(),
    };
    let message = format!("{config} has no {interface} `{service}` endpoint{detail}");
    Err(Error::new(ErrorKind::Unsupported, message))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn fill_in(url: &str, project: Option<&str>) -> String {
    let placeholders =
        ["%(project_id)s", "$(project_id)s", "%(tenant_id)s", "$(tenant_id)s", "{project_id}"];
    placeholders
        .iter()
        .fold(url.to_owned(), |url, name| url.replace(name, project.unwrap_or_default()))
}
