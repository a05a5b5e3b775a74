//! A case is a list of steps, each a change to the template and what must then be true.
//!
//! | Key | Meaning |
//! |---|---|
//! | `resources` | Laid over the step before, property by property. Null removes one, or a resource. |
//! | `outputs` | Each is `[EXPRESSION, VALUE]`. |
//! | `holds` | By address, part of what the cloud shows. `ports` are a server's or a router's. By `SERVICE PATH`, part of the reply to a `GET`. |
//! | `replaces` | The resources that do not survive the step. |
//! | `meddle` | Requests made behind the engine's back: `[SERVICE, METHOD, PATH, BODY]`. |
//! | `drifts` | What those must be seen to change: `ADDRESS.PROPERTY`, or `ADDRESS` if it is gone. |
//! | `final` | The cloud cannot go back to an earlier step. |
//! | `imports` | A stack that has lost its state can take in all that the step leaves. |
//! | `account` | On the first step: `admin` if the case needs an administrator. |
//! | `sandbox_only` | On the first step: a real cloud is not asked to run the case. |
//! | `downloads` | On the first step: a real cloud runs the case only if `CALOR_TEST_LOOPBACK` says that it is on this machine. |
//!
//! `~~` is the stack's name and `@ADDRESS` a resource's id. A text that ends in `*` is a prefix.
//! `$HOST` is a compute host, which `CALOR_TEST_HOST` names on a real cloud.
//! `$NODE_IMAGE` is an image for Magnum, which on a real cloud must be called `fedora-coreos`.
//! `$IMAGES` is a web server that has a raw image at every path.

use std::collections::BTreeMap;

use calor_engine::{RecordId, Request};
use calor_openstack::collections::{
    FLOATING_IPS, KEY_PAIRS, NETWORKS, PORTS, ROUTERS, SECURITY_GROUP_RULES, SECURITY_GROUPS,
    SERVER_GROUPS, SERVERS, SUBNETS, VOLUMES,
};
use calor_openstack::{Microversion, Service};
use calor_sandbox::Account;
use serde_json::{Value as Json, json};

use super::harness::{Harness, is_real, request};
use super::image_server;

pub(super) struct Case {
    pub(super) steps: Vec<Step>,
}

pub(super) struct Step {
    pub(super) name: String,
    pub(super) template: String,
    pub(super) is_final: bool,
    given: Json,
}

impl Case {
    pub(super) fn account(&self) -> Account {
        if self.steps[0].given["account"] == "admin" { Account::Admin } else { Account::Member }
    }

    /// Nothing if the case cannot run on the cloud that is named.
    pub(super) fn harness(&self) -> Option<Harness> {
        let first = &self.steps[0].given;
        let is_out_of_reach = first["downloads"] == true && !shares_loopback();
        let can_run = !(is_real() && (first["sandbox_only"] == true || is_out_of_reach));
        Harness::anywhere_as(self.account()).filter(|_| can_run)
    }

    /// A file in `cases/`. It is read now, so that an edit needs no build.
    pub(super) fn named(name: &str) -> Self {
        let path = format!("{}/tests/it/cloud/cases/{name}.yaml", env!("CARGO_MANIFEST_DIR"));
        Self::parse(&std::fs::read_to_string(path).unwrap())
    }

    pub(super) fn parse(text: &str) -> Self {
        let host = std::env::var("CALOR_TEST_HOST").ok().filter(|_| is_real());
        let text = &text.replace("$HOST", host.as_deref().unwrap_or("sandbox"));
        let text = &text.replace("$NODE_IMAGE", if is_real() { "fedora-coreos" } else { "cirros" });
        let images = if shares_loopback() { &image_server::URL } else { "http://images.example" };
        let text = &text.replace("$IMAGES", images);
        let mut resources = json!({});
        let steps = yaml_serde::from_str::<Vec<Json>>(text).unwrap().into_iter().map(|given| {
            overlay(&mut resources, &given["resources"], 3);
            let outputs =
                entries(&given["outputs"]).map(|(name, it)| (name, json!({"value": it[0]})));
            Step {
                name: given["step"].as_str().unwrap().to_owned(),
                template: format!("resources: {resources}\noutputs: {}", Json::from_iter(outputs)),
                is_final: given["final"] == true,
                given,
            }
        });
        Self { steps: steps.collect() }
    }
}

impl Step {
    /// The cloud holds what the step says, no plan has work left and nothing has drifted.
    pub(super) async fn check(&self, harness: &Harness) {
        let (name, given) = (&self.name, self.with_ids(harness).await);
        for (address, expected) in entries(&given["holds"]) {
            let held = show(harness, address, expected.get("ports").is_some()).await;
            assert!(contains(&held, expected), "{name}: `{address}` is not {expected:#}\n{held:#}");
        }
        let outputs = harness.outputs().await.to_json();
        for (output, pair) in entries(&given["outputs"]) {
            assert!(
                contains(&outputs[output], &pair[1]),
                "{name}: `{output}` is {}",
                outputs[output]
            );
        }
        let requests = || harness.is_sandbox().then(|| harness.cloud().request_count());
        let before = requests();
        let left = harness.plan(&self.template).await.unwrap().changes;
        assert!(left.is_empty() && requests() == before, "{name}: {left:#?}");
        let drift = harness.engine().drift(&harness.key).await.unwrap();
        assert!(drift.is_empty(), "{name}: {drift:#?}");
    }

    pub(super) fn check_survivors(
        &self,
        before: &BTreeMap<String, RecordId>,
        after: &BTreeMap<String, RecordId>,
    ) {
        let is_replaced =
            |address: &&String| after.get(*address).is_some_and(|id| *id != before[*address]);
        let replaced: Vec<_> =
            before.keys().filter(is_replaced).filter(|it| !it.contains('.')).collect();
        assert_eq!(json!(replaced), json!(items(&self.given["replaces"])), "{}", self.name);
    }

    pub(super) async fn check_import(&self, harness: &Harness) {
        if self.given["imports"] != true {
            return;
        }
        let (records, counts, other) =
            (harness.records().await, harness.counts(), harness.with_empty_store());
        let imports = records.into_values().map(|it| (it.address, it.physical_id.unwrap()));
        let request = Request { imports: imports.collect(), ..request(Some(&self.template)) };
        let outcome = other.apply(request).await;
        assert!(outcome.succeeded(), "{}: {:?}", self.name, outcome.failures);
        assert_eq!(harness.counts(), counts, "{}", self.name);
        self.check(&other).await;
    }

    pub(super) async fn check_drift(&self, harness: &Harness) {
        let given = self.with_ids(harness).await;
        if given["meddle"].is_null() {
            return;
        }
        for call in items(&given["meddle"]) {
            let [service, method, path] = [0, 1, 2].map(|at| call[at].as_str().unwrap());
            let request = call_to(harness, service, method, path);
            let request = if call[3].is_null() { request } else { request.body(&call[3]) };
            request.send().await.unwrap();
        }
        // Nova and Cinder answer first and act afterwards.
        let mut drifts = Json::Null;
        for _ in 0..30 {
            let changes = harness.engine().drift(&harness.key).await.unwrap();
            drifts = Json::from_iter(changes.iter().flat_map(|change| {
                let names =
                    change.properties.iter().map(|it| format!("{}.{}", change.address, it.name));
                names.chain(change.properties.is_empty().then(|| change.address.to_string()))
            }));
            if contains(&drifts, &given["drifts"]) {
                break;
            }
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        }
        assert!(contains(&drifts, &given["drifts"]), "{}: {drifts}", self.name);
        let outcome = harness.apply(Request { refresh: true, ..Request::default() }).await;
        assert!(outcome.succeeded(), "{}: {:?}", self.name, outcome.failures);
        self.check(harness).await;
    }

    async fn with_ids(&self, harness: &Harness) -> Json {
        let mut text = self.given.to_string().replace("~~", &harness.key.name);
        // In reverse, so that `@net` does not eat `@net_b`.
        for (address, record) in harness.records().await.iter().rev() {
            text = text.replace(
                &format!("@{address}"),
                record.physical_id.as_ref().unwrap_or_else(|| panic!("{record:#?}")),
            );
        }
        text.parse().unwrap()
    }
}

fn shares_loopback() -> bool {
    is_real() && std::env::var_os("CALOR_TEST_LOOPBACK").is_some()
}

fn call_to(
    harness: &Harness,
    service: &str,
    method: &str,
    target: &str,
) -> calor_openstack::Request {
    let service = Service::ALL.into_iter().find(|it| it.to_string() == service).unwrap();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    // Barbican's ids are URLs.
    let path = path.rsplit("/v1/").next().unwrap();
    let request = harness.session.request(method.parse().unwrap(), service, path.split('/'));
    // The cases give a share network's subnet where Heat's properties have it.
    let request =
        request.microversion(path.starts_with("share-networks").then_some(Microversion(2, 50)));
    let parameters = query.split('&').filter_map(|pair| pair.split_once('='));
    parameters.fold(request, |request, (name, value)| request.query(name, value))
}

async fn show(harness: &Harness, address: &str, with_ports: bool) -> Json {
    if let Some((service, path)) = address.split_once(' ') {
        return call_to(harness, service, "GET", path).json().await.unwrap();
    }
    let record = &harness.records().await[address];
    let collection = match record.implementation.rsplit("::").next().unwrap() {
        "FloatingIP" => FLOATING_IPS,
        "EIP" => FLOATING_IPS,
        "Instance" => SERVERS.at(Microversion(2, 47)),
        "KeyPair" => KEY_PAIRS,
        "Net" => NETWORKS,
        "Port" => PORTS,
        "Router" => ROUTERS,
        "SecurityGroup" => SECURITY_GROUPS,
        "SecurityGroupRule" => SECURITY_GROUP_RULES,
        "Server" => SERVERS.at(Microversion(2, 47)),
        "ServerGroup" => SERVER_GROUPS.at(Microversion(2, 64)),
        "Subnet" => SUBNETS,
        "Volume" => VOLUMES,
        other => panic!("a {other} cannot be shown"),
    };
    let id = record.physical_id.as_ref().unwrap();
    let mut item = harness.session.show(&collection, id).await.unwrap().unwrap();
    if with_ports {
        item["ports"] = harness.session.list(&PORTS, &[("device_id", id)]).await.unwrap().into();
    }
    item
}

/// A map may have more keys, and a list another order.
fn contains(held: &Json, expected: &Json) -> bool {
    match (held, expected) {
        (Json::Object(_), Json::Object(expected)) => {
            expected.iter().all(|(key, value)| contains(&held[key], value))
        }
        (Json::Array(held), Json::Array(expected)) => {
            let mut spare: Vec<_> = held.iter().collect();
            let mut take = |wanted| {
                spare.iter().position(|it| contains(it, wanted)).map(|at| spare.remove(at))
            };
            held.len() == expected.len() && expected.iter().all(|wanted| take(wanted).is_some())
        }
        (Json::String(held), Json::String(expected)) => {
            expected.strip_suffix('*').map_or(held == expected, |prefix| held.starts_with(prefix))
        }
        _ => held == expected,
    }
}

fn overlay(base: &mut Json, changes: &Json, depth: usize) {
    for (key, change) in entries(changes) {
        if change.is_null() {
            base.as_object_mut().unwrap().shift_remove(key);
        } else if depth > 1 && base[key].is_object() {
            overlay(&mut base[key], change, depth - 1);
        } else {
            base[key] = change.clone();
        }
    }
}

fn entries(map: &Json) -> impl Iterator<Item = (&String, &Json)> {
    map.as_object().into_iter().flatten()
}

fn items(list: &Json) -> &[Json] {
    list.as_array().map(Vec::as_slice).unwrap_or_default()
}
