//! Cluster templates. Any image will do, whatever its `os_distro`.

use serde_json::Value;

use super::{CLUSTER, MAGNUM, show_uuid, spelled};
use crate::cloud::Context;
use crate::collection::{self, Field, RecordKind, Removal, Scope};
use crate::glance::IMAGE;
use crate::json::Json;
use crate::neutron::NETWORK;
use crate::nova::FLAVOR;
use crate::wire::{Outcome, Refusal, Request, require};

pub(super) static TEMPLATE: RecordKind = RecordKind {
    scope: Scope::Shared(|_, template| template.flag("public")),
    fields: &[
        Field::text("name").or("alpha-1-template").updatable(),
        Field::choice("coe", &["kubernetes"]).required(),
        Field::text("image_id").required(),
        Field::text("flavor_id"),
        Field::text("master_flavor_id"),
        Field::text("keypair_id"),
        Field::text("external_network_id"),
        Field::text("fixed_network"),
        Field::text("fixed_subnet"),
        Field::text("dns_nameserver").updatable(),
        Field::choice("network_driver", &["flannel", "calico"]).or("flannel"),
        Field::choice("volume_driver", &["cinder"]),
        Field::number("docker_volume_size", 1, i64::MAX),
        Field::text("docker_storage_driver"),
        Field::text("http_proxy").updatable(),
        Field::text("https_proxy").updatable(),
        Field::text("no_proxy").updatable(),
        Field::any("labels"),
        Field::choice("server_type", &["vm", "bm"]).or("vm"),
        Field::flag("public", false).admin().updatable(),
        Field::flag("tls_disabled", false),
        Field::flag("registry_enabled", false),
        Field::flag("master_lb_enabled", false),
        Field::flag("floating_ip_enabled", true),
    ],
    indexes: &["name"],
    create,
    update: |context, template, before| {
        let changed = template.select(|key| template[key] != before[key]);
        let is_published = |key: &String| key == "public" && template.flag("public");
        let is_harmless = changed.entries().count() == 1
            && changed.entries().all(|(key, _)| key == "name" || is_published(key));
        if is_harmless { Ok(()) } else { require_unused(context, template) }
    },
    delete: |context, template| require_unused(context, template).map(|()| Removal::Now),
    view: show_uuid,
    ..RecordKind::of(&MAGNUM, "ClusterTemplate", "clustertemplate", "clustertemplates")
};

pub(super) fn patch(context: &mut Context, request: &Request, id: &str) -> Outcome {
    let operations: Vec<Value> = serde_json::from_slice(&request.body)
        .map_err(|_| Refusal::bad("The body is not a JSON patch."))?;
    let change = |operation: &Value| {
        (operation.text("path").trim_start_matches('/').to_owned(), operation["value"].clone())
    };
    let template =
        collection::update(context, &TEMPLATE, id, &operations.iter().map(change).collect())?;
    Ok(collection::reply(context, &TEMPLATE, 200, &template))
}

fn create(context: &mut Context, template: &mut Value, _: &Value) -> Outcome<()> {
    for (field, kind) in [
        ("image_id", &IMAGE),
        ("flavor_id", &FLAVOR),
        ("master_flavor_id", &FLAVOR),
        ("external_network_id", &NETWORK),
        ("fixed_network", &NETWORK),
    ] {
        if let Some(name) = template.given(field) {
            let mut all = context.store.scan(kind, ..).filter(|it| context.sees(kind, it));
            let exists = all.any(|it| it.id() == name || it["name"] == name);
            require(exists, || kind.missing(name).into_bad())?;
        }
    }
    let is_devicemapper = template["docker_storage_driver"] == "devicemapper";
    require(!is_devicemapper || template.number("docker_volume_size") >= 3, || {
        Refusal::bad("The devicemapper storage driver needs a docker volume of 3 GB or more.")
    })?;
    template.set("labels", spelled(&template["labels"])?);
    Ok(())
}

fn require_unused(context: &Context, template: &Value) -> Outcome<()> {
    require(context.store.first(&CLUSTER, "cluster_template_id", template.id()).is_none(), || {
        Refusal::bad(format!("ClusterTemplate {} is referenced by a cluster.", template.id()))
    })
}
