//! Whether the names that only one resource can have are free.

use std::collections::HashMap;

use calor_model::{Problem, Value};
use calor_openstack::collections::{FLAVORS, KEY_PAIRS, PROJECTS, USERS, VOLUME_TYPES, ZONES};
use calor_openstack::http::Method;
use calor_openstack::{Collection, Service};
use futures_util::future::join_all;

use super::RECORD_SET;
use super::quotas::record_sets;
use super::scene::{Scene, Step, is_future, path};
use super::survey::Answer;
use crate::cloud::{Items, Text};
use crate::{cinder, keystone, manila, octavia};

const KEY_PAIR: &str = "OS::Nova::KeyPair";
const CONTAINER: &str = "OS::Swift::Container";
const AGGREGATES: Collection =
    Collection::new(Service::Compute, "os-aggregates", "aggregate", "aggregates");

/// The types whose names a list can show, with the property that a name is unique within.
const LISTED: &[(&str, Collection, Option<&str>)] = &[
    (KEY_PAIR, KEY_PAIRS, None),
    ("OS::Cinder::QoSSpecs", cinder::QOS_SPECS, None),
    ("OS::Cinder::VolumeType", VOLUME_TYPES, None),
    ("OS::Designate::Zone", ZONES, None),
    ("OS::Keystone::Domain", keystone::DOMAINS, None),
    ("OS::Keystone::Group", keystone::GROUPS, Some("domain")),
    ("OS::Keystone::Project", PROJECTS, Some("domain")),
    ("OS::Keystone::Role", keystone::ROLES, Some("domain")),
    ("OS::Keystone::User", USERS, Some("domain")),
    ("OS::Manila::ShareType", manila::SHARE_TYPES, None),
    ("OS::Nova::Flavor", FLAVORS, None),
    ("OS::Nova::HostAggregate", AGGREGATES, None),
    ("OS::Octavia::AvailabilityZone", octavia::ZONES, None),
    ("OS::Octavia::Flavor", octavia::FLAVORS, None),
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key<'a> {
    type_name: &'a str,
    name: &'a str,
    /// A domain, or a record set's zone and type.
    within: [&'a str; 2],
}

pub(super) async fn check(scene: &Scene<'_>) {
    let mut givers: HashMap<Key<'_>, Vec<&Step<'_>>> = HashMap::new();
    let (mut takers, mut checks) = (HashMap::new(), Vec::new());
    for step in &scene.steps {
        let [before, after] = [&step.before, &step.after].map(|it| key(step.type_name, it));
        if before == after {
            continue;
        }
        before.into_iter().for_each(|key| givers.entry(key).or_default().push(step));
        let Some(key) = after.filter(|_| step.is_certain()) else { continue };
        match takers.insert(key, &step.prospect.address) {
            Some(other) => {
                let message = format!("`{other}` has the name `{}` too", key.name);
                scene.refuse(step, path(&["name"]), message);
            }
            None => checks.push((step, key)),
        }
    }
    checks.retain(|(step, key)| {
        !givers.get(key).into_iter().flatten().any(|it| it.may_precede(step))
    });
    let checks = checks.into_iter().map(|(step, key)| async move {
        if scene.heard("the names", is_taken(scene, key).await) == Some(true) {
            let message =
                format!("the name `{}` is taken, by another `{}`", key.name, key.type_name);
            let hint = match step.prospect.replaces {
                true => "a replacement is made while the old resource still has its name",
                false => "choose another name, or take that one in with `calor import`",
            };
            scene.object(step, Problem::error(["name"], message).with_hint(hint.to_owned()));
        }
    });
    join_all(checks).await;
}

fn key<'a>(type_name: &'a str, properties: &'a Value) -> Option<Key<'a>> {
    let within = match type_name {
        KEY_PAIR if !properties["user"].is_null() => return None,
        CONTAINER => ["", ""],
        RECORD_SET => [properties["zone"].text()?, properties["type"].text()?],
        // Which domain is meant by none is for the cloud to say.
        _ => match LISTED.iter().find(|(it, ..)| *it == type_name)? {
            (_, _, Some(parent)) => [properties[*parent].text()?, ""],
            (_, _, None) => ["", ""],
        },
    };
    Some(Key { type_name, name: properties["name"].text()?, within })
}

async fn is_taken(scene: &Scene<'_>, key: Key<'_>) -> Answer<bool> {
    let (survey, Key { type_name, name, within: [parent, kind] }) = (&scene.survey, key);
    let listed = match LISTED.iter().find(|(it, ..)| *it == type_name) {
        _ if is_future(parent) || is_future(name) => return Ok(false),
        Some((_, collection, _)) => {
            let filter =
                collection.name_filter(name).filter(|_| collection.service != Service::Compute);
            let filter = filter.as_deref().map(|filter| ("name", filter));
            let is_typed = ["flavors", "types"].contains(&collection.path)
                && collection.service != Service::SharedFileSystem;
            survey
                .list(collection, filter.or(is_typed.then_some(("is_public", "None"))).as_slice())
                .await?
        }
        None if type_name == RECORD_SET => record_sets(scene, parent).await?,
        None => {
            let request = survey.session.request(Method::HEAD, Service::ObjectStore, [name]);
            let asking = async { Ok(request.optional().await?.is_some().into()) };
            return Ok(*survey.ask(Service::ObjectStore, name.to_owned(), asking).await? == true);
        }
    };
    Ok(listed.items().iter().map(|item| item.get("keypair").unwrap_or(item)).any(|item| {
        let is_beside = match type_name {
            RECORD_SET => item["type"] == kind,
            _ => parent.is_empty() || item["domain_id"] == parent,
        };
        item["name"] == name && is_beside && item["action"] != "DELETE"
    }))
}
