//! What a cloud can do: its services, their versions and Neutron's extensions.
//! Each question costs a request only the first time that it is asked.

use std::ops::RangeInclusive;
use std::sync::Arc;

use http::Method;
use serde_json::Value;

use crate::{Error, Microversion, Service, Session};

pub(crate) type Versions = Option<RangeInclusive<Microversion>>;

impl Session {
    /// Whether the catalog lists the service for our region and interface.
    pub async fn has_service(&self, service: Service) -> Result<bool, Error> {
        Ok(self.connection.token(None).await?.catalog.endpoint(service).is_ok())
    }

    /// Whether the service offers this microversion, or for Glance and Octavia this minor version.
    /// A service that publishes no version document is taken to offer none.
    pub async fn supports(&self, service: Service, version: Microversion) -> Result<bool, Error> {
        let memo = self.connection.versions.entry(service);
        let versions = memo.get(|| self.clone().discover(service)).await?;
        Ok(versions.is_some_and(|range| range.contains(&version)))
    }

    /// Whether Neutron has the extension of this alias.
    pub async fn has_extension(&self, alias: &str) -> Result<bool, Error> {
        let fetch = || {
            let request = self.get(Service::Network, ["extensions"]);
            async move {
                let listed = request.list("extensions").await?;
                let aliases = listed.iter().filter_map(|extension| extension["alias"].as_str());
                Ok(Arc::new(aliases.map(str::to_owned).collect()))
            }
        };
        Ok(self.connection.extensions.get(fetch).await?.contains(alias))
    }

    /// Links in a version document often name the wrong scheme or host, so they are never used.
    async fn discover(self, service: Service) -> Result<Versions, Error> {
        let token = self.connection.token(None).await?;
        let endpoint = token.catalog.endpoint(service)?;
        let places = match service {
            Service::Compute | Service::Volume | Service::SharedFileSystem | Service::Identity => {
                [&endpoint.versioned, &endpoint.unversioned]
            }
            _ => [&endpoint.unversioned, &endpoint.versioned],
        };
        let call = self.connection.call(service, Method::GET);
        for place in places {
            let mut url = place.clone();
            url.set_path(&format!("{}/", place.path().trim_end_matches('/')));
            let document = match self.connection.send(&call, |_| Ok(url.clone())).await {
                Ok(reply) => reply.json().unwrap_or_default(),
                Err(error) if error.is_refusal() => continue,
                Err(error) => return Err(error),
            };
            if let Some(range) = read_versions(service, &document) {
                return Ok(Some(range));
            }
        }
        Ok(None)
    }
}

fn read_versions(service: Service, document: &Value) -> Versions {
    let major = Microversion::parse(service.versions()[0])?.0;
    let listed = document["versions"].as_array().or(document["versions"]["values"].as_array());
    let version = |entry: &Value, key: &str| entry[key].as_str().and_then(Microversion::parse);
    (listed.into_iter().flatten().chain([&document["version"]]))
        .filter_map(|entry| {
            let highest =
                ["max_version", "version", "id"].iter().find_map(|key| version(entry, key))?;
            Some(version(entry, "min_version").unwrap_or(Microversion(major, 0))..=highest)
        })
        .filter(|range| range.end().0 == major)
        .max_by_key(|range| *range.end())
}
