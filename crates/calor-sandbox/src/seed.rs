//! What a new cloud holds.

use std::sync::LazyLock;

use serde_json::json;

use crate::account::PASSWORD;
use crate::cinder::{DEFAULT_TYPE, VOLUME_TYPE};
use crate::cloud::{Context, Record, Site, Store};
use crate::collection::create;
use crate::glance::IMAGE;
use crate::json::Json;
use crate::keystone::{self, DOMAIN, PROJECT, ROLE, USER};
use crate::neutron::{self, NETWORK, ROUTER, SUBNET};
use crate::nova::{self, FLAVOR, KEY_PAIR};
use crate::wire::Outcome;
use crate::{Account, Error, Options};

/// The first resources are as old as this in every sandbox: 2026-01-01.
const FOUNDED: i64 = 1_767_225_600_000;

/// A new cloud's records. They are made once in a process, and have the same ids in every cloud.
pub(crate) fn store() -> Result<Store, Error> {
    static SEEDED: LazyLock<Outcome<Store>> = LazyLock::new(|| {
        let mut store = Store::default();
        fill(&mut Context::new(&mut store, &Options::default(), &Site::default(), FOUNDED))?;
        store.commit();
        Ok(store)
    });
    SEEDED.clone().map_err(|refusal| Error::Seed(refusal.message))
}

fn fill(context: &mut Context) -> Outcome<()> {
    identity(context)?;
    context.caller = keystone::caller_of(context, Account::Admin);
    let public = shared(context)?;
    for account in [Account::Admin, Account::Other, Account::Member] {
        context.caller = keystone::caller_of(context, account);
        neutron::default_group(context, account.project_id())?;
        let (public_key, _) = nova::generate_key(context)?;
        create(context, &KEY_PAIR, &json!({"name": "default", "public_key": public_key}))?;
    }
    let private = create(context, &NETWORK, &json!({"name": "private"}))?;
    let subnet = json!({"name": "private-subnet", "network_id": private.id(), "cidr": "10.0.0.0/20", "ip_version": 4});
    let subnet = create(context, &SUBNET, &subnet)?;
    let router = create(
        context,
        &ROUTER,
        &json!({"name": "router", "external_gateway_info": {"network_id": public.id()}}),
    )?;
    neutron::add_interface(context, &router, &json!({"subnet_id": subnet.id()})).map(drop)
}

/// Makes what every project sees, and returns the external network.
fn shared(context: &mut Context) -> Outcome<Record> {
    let flavors = [
        ("tiny", 1, 512, 1),
        ("small", 1, 2048, 20),
        ("medium", 2, 4096, 40),
        ("large", 4, 8192, 80),
    ];
    for (id, (size, vcpus, ram, disk)) in (1..).zip(flavors) {
        let flavor = json!({"id": format!("{id}"), "name": format!("m1.{size}"), "vcpus": vcpus, "ram": ram, "disk": disk});
        create(context, &FLAVOR, &flavor)?;
    }
    let image = json!({"name": "cirros", "disk_format": "raw", "container_format": "bare", "visibility": "public"});
    let image = create(context, &IMAGE, &image)?;
    context.amend(
        &IMAGE,
        image.id(),
        json!({"status": "active", "size": 1 << 20, "virtual_size": 1 << 20}),
    );
    create(context, &VOLUME_TYPE, &json!({"name": DEFAULT_TYPE}))?;
    let public = create(context, &NETWORK, &json!({"name": "public", "router:external": true}))?;
    let mut subnet = json!({"name": "public-subnet", "cidr": "198.18.0.0/16", "ip_version": 4, "enable_dhcp": false});
    subnet.set("network_id", public.id());
    create(context, &SUBNET, &subnet)?;
    Ok(public)
}

fn identity(context: &mut Context) -> Outcome<()> {
    context.store.put(
        &DOMAIN,
        json!({"id": "default", "name": "Default", "description": "", "enabled": true}),
    );
    for name in ["admin", "member", "reader", "service"] {
        create(context, &ROLE, &json!({"name": name}))?;
    }
    for account in Account::ALL {
        let mut project =
            json!({"id": account.project_id(), "name": account.project_name(), "description": ""});
        project.merge(
            json!({"domain_id": "default", "parent_id": "default", "enabled": true, "tags": []}),
        );
        context.store.put(&PROJECT, project);
        let user =
            create(context, &USER, &json!({"name": account.username(), "password": PASSWORD}))?;
        let role = context.store.first(&ROLE, "name", account.role()).unwrap_or_default();
        keystone::assign(context, account.project_id(), user.id(), role.id());
    }
    Ok(())
}
