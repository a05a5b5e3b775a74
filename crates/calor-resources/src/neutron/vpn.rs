//! A VPN: its service on a router, its connections to other sites, and their policies.

use std::net::IpAddr;

use async_trait::async_trait;
use calor_core::{Failure, FailureKind, Relations};
use calor_model::{Map, Problem, Value};
use calor_openstack::{Collection, Service, Session};
use serde_json::{Value as Json, json};

use super::{LONGEST_DESCRIPTION, MARK};
use crate::cloud::marker::SUFFIX_LENGTH;
use crate::cloud::{Definition, Need, Outcome, Text, claims};
use crate::rest::{Compare, Field, Hooks, Remote, Rest, Status};

const NEEDS: &[Need] = &[Need::extension("vpnaas")];
const AFFECTS: &[(&str, &[&str])] = &[("admin_state_up", &["status"])];
/// A lifetime that is taken away goes back to Neutron's default.
const POLICY_FIELDS: &[Field<'static>] =
    &[Field::new("lifetime").cleared(|| json!({"units": "seconds", "value": 3600}))];

pub(super) const SERVICE: Definition = Definition {
    needs: NEEDS,
    relations: |_| Relations { awaits: vec![claims::routes_out()], ..Relations::default() },
    affects: AFFECTS,
    ..Definition::new(
        "OS::Neutron::VPNService",
        &Rest {
            fields: &[Field::new("router").to("router_id"), Field::new("subnet").to("subnet_id")],
            // It stays in `PENDING_CREATE` until it has a connection, which waits for it.
            status: Some(Status::PLAIN),
            hooks: &VpnService,
            ..Rest::new(collection("vpn/vpnservices", "vpnservice", "vpnservices"), MARK)
        },
    )
};

pub(super) const IKE_POLICY: Definition = Definition {
    needs: NEEDS,
    ..Definition::new(
        "OS::Neutron::IKEPolicy",
        &policy(collection("vpn/ikepolicies", "ikepolicy", "ikepolicies")),
    )
};

pub(super) const IPSEC_POLICY: Definition = Definition {
    needs: NEEDS,
    ..Definition::new(
        "OS::Neutron::IPsecPolicy",
        &policy(collection("vpn/ipsecpolicies", "ipsecpolicy", "ipsecpolicies")),
    )
};

pub(super) const CONNECTION: Definition = Definition {
    needs: NEEDS,
    affects: AFFECTS,
    secret_fields: &["psk"],
    ..Definition::new(
        "OS::Neutron::IPsecSiteConnection",
        &Rest {
            fields: &[Field::new("dpd").records(&[("actions", "action")])],
            // `DOWN` is no failure: the other site may not be there yet.
            status: Some(Status {
                pending: &["PENDING_CREATE", "PENDING_UPDATE"],
                ..Status::PLAIN
            }),
            hooks: &Connection,
            ..Rest::new(
                collection(
                    "vpn/ipsec-site-connections",
                    "ipsec_site_connection",
                    "ipsec_site_connections",
                ),
                MARK,
            )
        },
    )
};

const fn collection(path: &'static str, one: &'static str, many: &'static str) -> Collection {
    Collection::new(Service::Network, path, one, many)
}

const fn policy(collection: Collection) -> Rest {
    Rest { fields: POLICY_FIELDS, hooks: &Policy, ..Rest::new(collection, MARK) }
}

struct VpnService;

#[async_trait]
impl Hooks for VpnService {
    /// Other items get a long description once their id is recorded. A new service takes no update.
    async fn preflight(&self, _: &Session, properties: &Value) -> Outcome<Vec<Problem>> {
        let room = LONGEST_DESCRIPTION - SUFFIX_LENGTH;
        let message = format!("`description` has room for {room} characters beside calor's marker");
        let is_long = properties["description"].str().chars().count() > room;
        Ok(Vec::from_iter(is_long.then(|| Problem::error(["description"], message))))
    }

    async fn put(&self, remote: &Remote<'_>, changes: Json) -> Outcome<Json> {
        let hint = "Neutron changes a VPN service only once it has had a connection";
        put_unless_locked(remote, changes, hint).await
    }
}

struct Policy;

#[async_trait]
impl Hooks for Policy {
    async fn put(&self, remote: &Remote<'_>, changes: Json) -> Outcome<Json> {
        let hint = "Neutron changes no policy that a connection uses. Give the resource another \
                    name in the template, and both are made anew";
        put_unless_locked(remote, changes, hint).await
    }
}

struct Connection;

#[async_trait]
impl Hooks for Connection {
    async fn put(&self, remote: &Remote<'_>, changes: Json) -> Outcome<Json> {
        remote.at_rest(remote.present().await?).await?;
        remote.put_plainly(changes).await
    }

    /// Neutron keeps the address that a peer's name had.
    async fn differences(&self, remote: &Remote<'_>, _: &Json, found: &mut Map) -> Outcome {
        if remote.properties()["peer_address"].str().parse::<IpAddr>().is_err() {
            found.shift_remove("peer_address");
        }
        Ok(())
    }
}

/// Waiting would not lift these refusals. They come even if nothing would change, as in the
/// rollback of an update that met one.
async fn put_unless_locked(remote: &Remote<'_>, changes: Json, hint: &str) -> Outcome<Json> {
    const LOCKED: &[&str] = &["IKEPolicyInUse", "IPsecPolicyInUse", "VPNStateInvalidToUpdate"];
    match remote.put_once(changes.clone()).await {
        Err(error) if error.error_type().is_some_and(|it| LOCKED.contains(&it)) => {
            let item = remote.present().await?;
            if Compare::Unordered.matches(&changes, &item) {
                return Ok(item);
            }
            let failure = Failure::of_kind(FailureKind::Immutable, error.to_string());
            Err(failure.with_hint(hint.to_owned()).into())
        }
        outcome => Ok(outcome?),
    }
}
