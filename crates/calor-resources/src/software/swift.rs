//! Objects that guests read and write through temporary URLs.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use calor_core::Failure;
use calor_core::guest::Token;
use calor_model::{Address, Value};
use calor_openstack::http::Method;
use calor_openstack::{ErrorKind, Request, Response, Service, Session};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use tokio::sync::{OnceCell, RwLock};

use super::signing::Signer;
use crate::cloud::{Outcome, Text};

const KEY_HEADER: &str = "x-container-meta-temp-url-key";
const VERSIONS_HEADER: &str = "x-versions-location";

pub(super) struct Swift {
    session: Option<Session>,
    containers: Mutex<HashMap<String, Arc<Container>>>,
    claimed: Mutex<HashMap<String, Address>>,
    signer: Signer,
}

/// A container that several resources share.
#[derive(Default)]
struct Container {
    /// Held for writing while the container is deleted.
    key: RwLock<OnceCell<Value>>,
    /// Objects that have a URL. One may not exist yet, and needs the container all the same.
    promised: Mutex<HashSet<String>>,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Object {
    pub container: String,
    pub name: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keeping {
    Latest,
    /// Each write moves the one before to a name of its own.
    EveryVersion,
}

impl Object {
    pub(super) fn from_value(value: &Value) -> Option<Self> {
        let (container, name) = (value["container"].text()?, value["object"].text()?);
        Some(Self { container: container.to_owned(), name: name.to_owned() })
    }

    /// The object that a temporary URL leads to, if it is one.
    pub(super) fn at(url: &str) -> Option<Self> {
        let (path, _) = url.split_once('?').filter(|(_, query)| query.contains("temp_url_sig="))?;
        let (_account, path) = path.split_once("/v1/")?.1.split_once('/')?;
        let path = percent_decode_str(path).decode_utf8().ok()?;
        let (container, name) = path.split_once('/')?;
        Some(Self { container: container.to_owned(), name: name.to_owned() })
    }

    /// Where the version with this timestamp is kept.
    pub(super) fn version(&self, timestamp: &str) -> Self {
        Self { name: format!("{:03x}{}/{timestamp}", self.name.len(), self.name), ..self.clone() }
    }

    pub(super) fn to_value(&self) -> Value {
        Value::map([("container", &*self.container), ("object", &*self.name)])
    }
}

impl Swift {
    pub(super) fn new(session: Option<Session>) -> Self {
        Self {
            session,
            containers: Mutex::default(),
            claimed: Mutex::default(),
            signer: Signer::default(),
        }
    }

    /// Makes the object's container, unless it is there, and gives its key.
    pub(super) async fn open(&self, object: &Object, keeping: Keeping) -> Outcome<Value> {
        let container = self.container(object);
        container.promised.lock().insert(object.name.clone());
        let key = container.key.read().await;
        let made = key.get_or_try_init(|| async {
            let key = match self.key_of(object).await? {
                Some(key) => key,
                None => Token::generate()?.value(),
            };
            self.make_container(object, &key, keeping).await.map(|()| key)
        });
        Ok(made.await?.clone())
    }

    /// The key of the object's container, if that is there.
    pub(super) async fn key_of(&self, object: &Object) -> Outcome<Option<Value>> {
        let found = self.request(Method::HEAD, [&object.container])?.optional().await?;
        let key = found.as_ref().and_then(|found| found.header(KEY_HEADER));
        Ok(key.map(|key| Value::from(key).into_secret()))
    }

    /// Another object in the same container that no other address has been given, or else `beside`.
    /// Nothing if there is no such container.
    pub(super) async fn unclaimed(
        &self,
        beside: &Object,
        address: &Address,
    ) -> Outcome<Option<Object>> {
        if self.key_of(beside).await?.is_none() {
            return Ok(None);
        }
        let listed = self.request(Method::GET, [&beside.container])?.list("objects").await?;
        let mut claimed = self.claimed.lock();
        // Earlier versions have a slash in their names.
        let mut names = listed.iter().map(|it| it["name"].str()).filter(|it| !it.contains('/'));
        let name = names.find(|name| {
            claimed.entry((*name).to_owned()).or_insert_with(|| address.clone()) == address
        });
        Ok(Some(Object { name: name.unwrap_or(&beside.name).to_owned(), ..beside.clone() }))
    }

    pub(super) async fn make_container(
        &self,
        object: &Object,
        key: &Value,
        keeping: Keeping,
    ) -> Outcome {
        let request = self.request(Method::PUT, [&object.container])?.header(KEY_HEADER, key.str());
        if keeping == Keeping::EveryVersion {
            match request.clone().header(VERSIONS_HEADER, &object.container).send().await {
                // The store keeps no versions, so whoever reads the object has to.
                Err(error) if error.status() == Some(412) => {}
                outcome => return Ok(outcome.map(drop)?),
            }
        }
        Ok(request.send().await.map(drop)?)
    }

    pub(super) async fn keeps_versions(&self, object: &Object) -> Outcome<bool> {
        let container = self.request(Method::HEAD, [&object.container])?.optional().await?;
        Ok(container.is_none_or(|container| container.header(VERSIONS_HEADER).is_some()))
    }

    /// It has been tried, and is marked secret. `key` is that of the container, which must exist.
    pub(super) async fn temporary_url(
        &self,
        object: &Object,
        method: &str,
        key: &Value,
    ) -> Outcome<Value> {
        self.signer.temporary_url(self.session()?, object, method, key).await
    }

    pub(super) async fn write(&self, object: &Object, body: Vec<u8>) -> Outcome {
        let request = self.request(Method::PUT, [&object.container, &object.name])?;
        Ok(request.raw_body("application/json", body).send().await.map(drop)?)
    }

    pub(super) async fn read(&self, object: &Object) -> Outcome<Option<Response>> {
        Ok(self.request(Method::GET, [&object.container, &object.name])?.optional().await?)
    }

    /// The object's earlier versions, oldest first. Each name ends in the version's timestamp.
    pub(super) async fn versions(&self, object: &Object) -> Outcome<Vec<Object>> {
        let prefix = object.version("").name;
        let request = self.request(Method::GET, [&object.container])?.query("prefix", prefix);
        let listing = match request.list("objects").await {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing?,
        };
        let version = |entry: &serde_json::Value| Object {
            name: entry["name"].str().to_owned(),
            ..object.clone()
        };
        Ok(listing.iter().map(version).collect())
    }

    /// Deletes the object, and its container if nothing else is in it.
    pub(super) async fn remove(&self, object: &Object, keeping: Keeping) -> Outcome {
        let mut to_delete = match keeping {
            Keeping::Latest => Vec::new(),
            Keeping::EveryVersion => self.versions(object).await?,
        };
        to_delete.push(object.clone());
        for Object { container, name } in &to_delete {
            self.request(Method::DELETE, [container, name])?.optional().await?;
        }
        let container = self.container(object);
        container.promised.lock().remove(&object.name);
        let mut key = container.key.write().await;
        if !container.promised.lock().is_empty() {
            return Ok(());
        }
        key.take();
        match self.request(Method::DELETE, [&object.container])?.optional().await {
            Err(error) if error.kind() != ErrorKind::Conflict => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn container(&self, object: &Object) -> Arc<Container> {
        self.containers.lock().entry(object.container.clone()).or_default().clone()
    }

    fn request<const N: usize>(&self, method: Method, path: [&String; N]) -> Outcome<Request> {
        Ok(self.session()?.request(method, Service::ObjectStore, path))
    }

    fn session(&self) -> Result<&Session, Failure> {
        self.session.as_ref().ok_or_else(|| Failure::new("no cloud is configured"))
    }
}
