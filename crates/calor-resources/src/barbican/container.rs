//! The three kinds of container, which differ in what their secrets are called.

use std::collections::BTreeSet;

use async_trait::async_trait;
use calor_core::Diff;
use calor_model::{Map, Value};
use serde_json::{Value as Json, json};

use super::{CONTAINERS, STATUS};
use crate::cloud::{Checks, Definition, Items, Outcome, Text, claims};
use crate::rest::{Body, Hooks, Key, Remote, Rest};

pub(super) const GENERIC: Definition =
    definition("OS::Barbican::GenericContainer", &rest(&Container("generic")));
pub(super) const CERTIFICATE: Definition =
    definition("OS::Barbican::CertificateContainer", &rest(&Container("certificate")));
pub(super) const RSA: Definition =
    definition("OS::Barbican::RSAContainer", &rest(&Container("rsa")));

const fn definition(name: &'static str, rest: &'static Rest) -> Definition {
    Definition {
        validate,
        relations: |properties| claims::namesakes_in_turn("secret container", properties),
        ..Definition::new(name, rest)
    }
}

const fn rest(hooks: &'static Container) -> Rest {
    let key = Key::within(&["name", "type"], |it| entries(it).map(|(.., url)| url).collect());
    Rest { status: STATUS, hooks, ..Rest::keyed(CONTAINERS, key) }
}

/// The URL of the secret that a container holds under this name.
pub(super) fn secret_in<'a>(container: &'a Json, name: &str) -> Option<&'a str> {
    let entry = container["secret_refs"].items().iter().find(|entry| entry["name"] == name)?;
    entry["secret_ref"].text()
}

/// Each secret's property, its name in the container, and its URL.
fn entries(properties: &Value) -> impl Iterator<Item = (&str, &str, &str)> {
    let listed = properties["secrets"].items().iter();
    let listed = listed.filter_map(|it| Some(("secrets", it["name"].str(), it["ref"].text()?)));
    let named = properties.entries().iter();
    listed.chain(
        named.filter_map(|(key, url)| Some((&**key, key.strip_suffix("_ref")?, url.text()?))),
    )
}

fn validate(checks: &mut Checks<'_>) {
    let mut seen = BTreeSet::new();
    if let Some((property, ..)) = entries(checks.value).find(|(.., url)| !seen.insert(*url)) {
        checks.error(property, "a container can hold a secret only once");
    }
}

/// Holds the container's `type`.
struct Container(&'static str);

#[async_trait]
impl Hooks for Container {
    async fn shape(&self, remote: &Remote<'_>, diff: Option<&Diff>, body: &mut Body) -> Outcome {
        if diff.is_none() {
            let secrets = entries(remote.properties());
            let secrets = secrets.map(|(_, name, url)| json!({"name": name, "secret_ref": url}));
            body.fields.retain(|name, _| name == "name");
            body.set("type", self.0);
            body.set("secret_refs", secrets.collect::<Json>());
        }
        Ok(())
    }

    /// A generic container can lose a secret. One cloud may spell a URL in several ways.
    async fn differences(&self, remote: &Remote<'_>, item: &Json, found: &mut Map) -> Outcome {
        let id = |url: &str| url.rsplit('/').next().map(str::to_owned);
        for (property, name, url) in entries(remote.properties()) {
            let held = secret_in(item, name);
            if held.and_then(id) != id(url) {
                let all = item["secret_refs"].items().iter();
                let all: Json =
                    all.map(|it| json!({"name": it["name"], "ref": it["secret_ref"]})).collect();
                let held = if property == "secrets" { (&all).into() } else { held.into() };
                found.insert(property.into(), held);
            }
        }
        Ok(())
    }

    async fn attribute(&self, _: &Remote<'_>, item: &Json, name: &str) -> Outcome<Option<Value>> {
        let secrets = item["secret_refs"].items().iter();
        let by_name = secrets.map(|it| (it["name"].str(), it["secret_ref"].str()));
        Ok((name == "secret_refs").then(|| Value::map(by_name)))
    }
}
