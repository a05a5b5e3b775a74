//! Gives each test a cloud, and removes what the test made even if it fails.

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::Mutex;
use std::time::Duration;

use calor_openstack::collections::{FLAVORS, IMAGES, NETWORKS, PORTS, SERVERS, SUBNETS, VOLUMES};
use calor_openstack::http::Method;
use calor_openstack::{
    Collection, Config, Credentials, Environment, Error, ErrorKind, Microversion, Peers, Request,
    Scope, Service, Session,
};
use calor_sandbox::{Options, Sandbox};
use futures_util::FutureExt;
use serde_json::{Value, json};

use crate::harness::config_of;

pub(super) const NO_SUCH_ID: &str = "00000000-0000-4000-8000-000000000000";
pub(super) const TAGGED_SERVERS: Collection = SERVERS.at(Microversion(2, 52));
const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub(super) struct Cloud {
    pub(super) session: Session,
    /// Unique to one run of one test.
    pub(super) marker: String,
    leftovers: Mutex<Vec<Leftover>>,
}

enum Leftover {
    Item(Collection, String),
    Undo(Box<Request>),
}

pub(super) async fn on_cloud(test: impl AsyncFnOnce(&Cloud)) {
    let (config, _sandbox) = match std::env::var("CALOR_TEST_CLOUD") {
        Ok(name) => (Config::load(&Environment::of_process(), Some(&name)).unwrap(), None),
        Err(_) => {
            let sandbox = Sandbox::start(Options::default()).await.unwrap();
            (config_of(&sandbox), Some(sandbox))
        }
    };
    let session = Session::new(config);
    let marker = format!("calor-contract-{:012x}", fastrand::u64(..1 << 48));
    let cloud = Cloud { session, marker, leftovers: Mutex::default() };
    let outcome = AssertUnwindSafe(test(&cloud)).catch_unwind().await;
    let failures = cloud.clean_up().await;
    assert!(failures.is_empty(), "cannot clean up after `{}`: {failures:#?}", cloud.marker);
    outcome.unwrap_or_else(|panic| resume_unwind(panic));
}

impl Cloud {
    pub(super) fn session_as(&self, credentials: Credentials, scope: Scope) -> Session {
        Session::new(Config { credentials, scope, ..self.session.config().clone() })
    }

    pub(super) fn name(&self, suffix: &str) -> String {
        format!("{}-{suffix}", self.marker)
    }

    pub(super) async fn try_make(
        &self,
        collection: &Collection,
        item: Value,
    ) -> Result<Value, Error> {
        self.session.create(collection, item).await.inspect(|made| self.own(collection, made))
    }

    pub(super) async fn make(&self, collection: &Collection, item: Value) -> Value {
        self.try_make(collection, item).await.unwrap()
    }

    /// One bulk call, with none of the client's batching or fallback.
    pub(super) async fn try_bulk(
        &self,
        collection: &Collection,
        items: Value,
    ) -> Result<Vec<Value>, Error> {
        let request = self.session.request_in(Method::POST, collection, &[]);
        let made = request.body(json!({collection.plural: items})).field(collection.plural).await?;
        items_of(&made).iter().for_each(|item| self.own(collection, item));
        Ok(items_of(&made).to_vec())
    }

    pub(super) fn own(&self, collection: &Collection, item: &Value) {
        let key = if collection.singular == "keypair" { "name" } else { "id" };
        let id = item[key].as_str().unwrap().to_owned();
        self.leftovers.lock().unwrap().push(Leftover::Item(*collection, id));
    }

    pub(super) fn undo_with(&self, request: Request) {
        self.leftovers.lock().unwrap().push(Leftover::Undo(Box::new(request)));
    }

    pub(super) async fn show(&self, collection: &Collection, item: &Value) -> Value {
        self.session.show(collection, id(item)).await.unwrap().unwrap()
    }

    pub(super) async fn listed(
        &self,
        collection: &Collection,
        filters: &[(&str, &str)],
    ) -> Vec<String> {
        ids(&self.session.list(collection, filters).await.unwrap())
    }

    /// The ids of a network's ports, without the one that OVN makes for its metadata service.
    pub(super) async fn ports_of(&self, network: &Value) -> Vec<String> {
        let ports = self.session.list(&PORTS, &[("network_id", id(network))]).await.unwrap();
        ids(ports.iter().filter(|port| port["device_owner"] != "network:distributed"))
    }

    pub(super) async fn wait_for(
        &self,
        collection: &Collection,
        item: &Value,
        status: &str,
    ) -> Value {
        self.wait_until(collection, item, |item| item["status"] == status).await
    }

    pub(super) async fn wait_until(
        &self,
        collection: &Collection,
        item: &Value,
        is_done: impl Fn(&Value) -> bool,
    ) -> Value {
        let wait = self.session.watch(collection, id(item), Peers::None).until(|seen| {
            let seen = seen.unwrap();
            assert!(
                !seen["status"].as_str().unwrap().to_lowercase().starts_with("error"),
                "{seen}"
            );
            is_done(&seen).then_some(seen)
        });
        tokio::time::timeout(LONGEST_WAIT, wait).await.unwrap().unwrap()
    }

    pub(super) async fn destroy(&self, collection: &Collection, id: &str) -> Result<(), Error> {
        let is_gradual = matches!(collection.service, Service::Compute | Service::Volume);
        if !(self.session.remove(collection, id).await? && is_gradual) {
            return Ok(());
        }
        let wait = self
            .session
            .watch(collection, id, Peers::None)
            .until(|seen| seen.is_none().then_some(()));
        tokio::time::timeout(LONGEST_WAIT, wait).await.unwrap()
    }

    /// A network with one subnet.
    pub(super) async fn network(&self, cidr: &str) -> (Value, Value) {
        let network = self.make(&NETWORKS, json!({"name": self.marker})).await;
        // With DHCP, a real cloud's agents would take addresses at moments of their own.
        let subnet = json!({"network_id": network["id"], "cidr": cidr, "ip_version": 4, "enable_dhcp": false});
        let subnet = self.make(&SUBNETS, subnet).await;
        (network, subnet)
    }

    pub(super) async fn port(&self, network: &Value) -> Value {
        self.make(&PORTS, json!({"network_id": network["id"]})).await
    }

    /// Asks for a server with no network, but for what `extra` says.
    pub(super) async fn try_server(&self, extra: Value) -> Result<Value, Error> {
        let server = json!({
            "name": self.marker,
            "imageRef": self.image().await,
            "flavorRef": self.given(&FLAVORS, "CALOR_TEST_FLAVOR", "m1.tiny").await,
            "networks": "none",
        });
        self.try_make(&TAGGED_SERVERS, merged(server, extra)).await
    }

    pub(super) async fn server(&self, extra: Value) -> Value {
        self.wait_for(&TAGGED_SERVERS, &self.try_server(extra).await.unwrap(), "ACTIVE").await
    }

    pub(super) async fn volume(&self, extra: Value) -> Value {
        let volume =
            self.make(&VOLUMES, merged(json!({"name": self.marker, "size": 1}), extra)).await;
        self.wait_for(&VOLUMES, &volume, "available").await
    }

    pub(super) async fn image(&self) -> String {
        self.given(&IMAGES, "CALOR_TEST_IMAGE", "cirros").await
    }

    /// The id of something that the cloud must already have.
    pub(super) async fn given(
        &self,
        collection: &Collection,
        variable: &str,
        usual: &str,
    ) -> String {
        let name = std::env::var(variable).unwrap_or_else(|_| usual.to_owned());
        self.session.find_id(collection, &name).await.unwrap()
    }

    async fn clean_up(&self) -> Vec<String> {
        let leftovers = std::mem::take(&mut *self.leftovers.lock().unwrap());
        let mut failures = Vec::new();
        for leftover in leftovers.iter().rev() {
            let mut outcome = self.remove(leftover).await;
            for _ in 0..30 {
                if !outcome.as_ref().is_err_and(Error::is_refusal) {
                    break;
                }
                tokio::time::sleep(Duration::from_secs(1)).await;
                outcome = self.remove(leftover).await;
            }
            failures.extend(outcome.err().map(|error| error.to_string()));
        }
        failures
    }

    async fn remove(&self, leftover: &Leftover) -> Result<(), Error> {
        match leftover {
            Leftover::Item(collection, id) => self.destroy(collection, id).await,
            Leftover::Undo(request) => request.optional().await.map(drop),
        }
    }
}

/// Asserts that the cloud refused in its own words and gave a request id.
#[track_caller]
pub(super) fn refused<T: Debug>(outcome: Result<T, Error>, kind: ErrorKind) -> Error {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.request_id().is_some(), "{error}");
    assert!(!error.message().is_empty() && !error.message().starts_with(['{', '<']), "{error}");
    error
}

#[track_caller]
pub(super) fn refused_as<T: Debug>(outcome: Result<T, Error>, kind: ErrorKind, error_type: &str) {
    let error = refused(outcome, kind);
    assert_eq!(error.error_type(), Some(error_type), "{error}");
}

/// Asserts that `actual` has these fields, among others.
#[track_caller]
pub(super) fn assert_has(actual: &Value, expected: Value) {
    let keys = expected.as_object().unwrap().keys();
    let found: Value = keys.filter_map(|key| Some((key, actual.get(key)?.clone()))).collect();
    assert_eq!(found, expected, "in {actual}");
}

pub(super) fn merged(mut base: Value, mut extra: Value) -> Value {
    base.as_object_mut().unwrap().append(extra.as_object_mut().unwrap());
    base
}

pub(super) fn id(item: &Value) -> &str {
    item["id"].as_str().unwrap()
}

/// Sorted.
pub(super) fn ids<'a>(items: impl IntoIterator<Item = &'a Value>) -> Vec<String> {
    let mut ids: Vec<_> = items.into_iter().map(|item| id(item).to_owned()).collect();
    ids.sort();
    ids
}

pub(super) fn items_of(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}
