//! What a cloud can do: its services, their versions and Neutron's extensions.
//! Each question costs a request only the first time that it is asked.

use std::ops::RangeInclusive;
use std::sync::Arc;

use http::Method;
use serde_json::Value;

use crate::session::Connection;
use crate::wire::{Call, Purpose};
use crate::{Error, Microversion, Request, Service, Session};

/// How often a service must answer while its version document stays hidden.
const CONFIRMATIONS: usize = 2;

pub(crate) type Versions = Option<RangeInclusive<Microversion>>;

impl Session {
    /// Whether the catalog lists the service for our region and interface.
    pub async fn has_service(&self, service: Service) -> Result<bool, Error> {
        Ok(self.connection.token(None).await?.catalog.endpoint(service).is_ok())
    }

    /// Whether the service offers this microversion, or for Glance and Octavia this minor version.
    /// A service that publishes no version document is taken to offer none.
    pub async fn supports(&self, service: Service, version: Microversion) -> Result<bool, Error> {
        Ok(self.connection.offered(service).await?.is_some_and(|range| range.contains(&version)))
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
}

impl Connection {
    /// The newest microversion that the service and calor both have, and that is not past `limit`.
    /// A service that does not say what it has gets the oldest.
    pub(crate) async fn negotiate(
        self: &Arc<Self>,
        service: Service,
        limit: Option<Microversion>,
    ) -> Result<Option<Microversion>, Error> {
        let Some(known) = service.microversions() else { return Ok(limit) };
        let offered = self.offered(service).await?.map_or(*known.start(), |range| *range.end());
        let shared = offered.clamp(*known.start(), *known.end());
        Ok(Some(limit.map_or(shared, |limit| limit.min(shared))))
    }

    async fn offered(self: &Arc<Self>, service: Service) -> Result<Versions, Error> {
        self.versions.entry(service).get(|| Arc::clone(self).discover(service)).await
    }

    /// Some gateways never pass a version document on, and any of them hides it during an outage.
    /// So there is none only if it stays hidden while the service is seen to answer.
    async fn discover(self: Arc<Self>, service: Service) -> Result<Versions, Error> {
        for _ in 0..CONFIRMATIONS {
            if let Reading::Known(versions) = self.read_documents(service).await? {
                return Ok(versions);
            }
            self.await_any_answer(service).await?;
        }
        Ok(match self.read_documents(service).await? {
            Reading::Known(versions) => versions,
            Reading::Hidden => None,
        })
    }

    /// Links in a version document often name the wrong scheme or host, so they are never used.
    async fn read_documents(self: &Arc<Self>, service: Service) -> Result<Reading, Error> {
        let token = self.token(None).await?;
        let endpoint = token.catalog.endpoint(service)?;
        let places = match service {
            Service::Compute | Service::Volume | Service::SharedFileSystem | Service::Identity => {
                [&endpoint.versioned, &endpoint.unversioned]
            }
            _ => [&endpoint.unversioned, &endpoint.versioned],
        };
        let call = Call { purpose: Purpose::Discovery, ..self.call(service, Method::GET) };
        let mut reading = Reading::Known(None);
        for place in places {
            let mut url = place.clone();
            url.set_path(&format!("{}/", place.path().trim_end_matches('/')));
            match self.send(&call, |_| Ok(url.clone())).await {
                Ok(reply) => match read_versions(service, &reply.json().unwrap_or_default()) {
                    Some(range) => return Ok(Reading::Known(Some(range))),
                    None if reply.request_id().is_none() => reading = Reading::Hidden,
                    None => {}
                },
                Err(error) if is_declined(&error) => {}
                Err(error) if error.is_from_proxy() && error.status() < Some(500) => {
                    reading = Reading::Hidden;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(reading)
    }

    /// Any path will do, since a service's own refusal is an answer. Most have this one.
    async fn await_any_answer(self: &Arc<Self>, service: Service) -> Result<(), Error> {
        let request = Request::new(Arc::clone(self), Method::GET, service, vec!["limits".into()]);
        match request.probing().send_at(None).await {
            Err(error) if !is_declined(&error) => Err(error),
            _ => Ok(()),
        }
    }
}

enum Reading {
    Known(Versions),
    /// Something else answered where a document may be.
    Hidden,
}

fn is_declined(error: &Error) -> bool {
    error.is_unknown_path() || (error.is_refusal() && !error.is_from_proxy())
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
