//! The service catalog. Regions, services and endpoints can be registered, but tokens list only
//! what the sandbox serves or was told of.

use serde_json::{Value, json};

use super::KEYSTONE;
use super::directory::{DESCRIPTION, ENABLED};
use crate::SERVICES;
use crate::account::{REGION, SECOND_REGION};
use crate::cloud::{Context, IMPLICIT};
use crate::collection::{self, Field, OnDelete, RecordKind, Removal, Scope};
use crate::json::Json;
use crate::wire::{Outcome, Refusal, require};

const NAME: Field = Field::text("name").updatable();

pub(crate) static REGIONS: RecordKind = RecordKind {
    scope: Scope::Cloud,
    fields: &[Field::text("id"), DESCRIPTION, ENABLED, Field::text("parent_region_id").updatable()],
    create: |context, region, given| {
        if let Some(id) = given.given("id") {
            region.set("id", id);
        }
        check_region(context, region, "parent_region_id")
    },
    update: |context, region, _| check_region(context, region, "parent_region_id"),
    delete: |context, region| {
        let is_used = context.store.first(&ENDPOINT, "region_id", region.id()).is_some();
        require(!is_used, || Refusal::forbidden("The region has endpoints."))?;
        let below =
            context.store.scan(&REGIONS, ..).filter(|it| it["parent_region_id"] == region.id());
        for child in below.cloned().collect::<Vec<_>>() {
            collection::delete(context, &REGIONS, child.id())?;
        }
        Ok(Removal::Now)
    },
    ..RecordKind::of(&KEYSTONE, "Region", "region", "regions")
};

pub(super) static SERVICE: RecordKind = RecordKind {
    scope: Scope::Cloud,
    fields: &[NAME, DESCRIPTION, ENABLED, Field::text("type").required().updatable()],
    ..RecordKind::of(&KEYSTONE, "Service", "service", "services")
};

pub(super) static ENDPOINT: RecordKind = RecordKind {
    scope: Scope::Cloud,
    fields: &[
        NAME,
        DESCRIPTION,
        ENABLED,
        Field::reference("service_id", &SERVICE, OnDelete::Cascade).required().updatable(),
        Field::text("region_id").updatable(),
        Field::choice("interface", &["public", "internal", "admin"]).required().updatable(),
        Field::text("url").required().updatable(),
    ],
    indexes: &["region_id"],
    create: |context, endpoint, _| check_region(context, endpoint, "region_id"),
    update: |context, endpoint, _| check_region(context, endpoint, "region_id"),
    ..RecordKind::of(&KEYSTONE, "Endpoint", "endpoint", "endpoints")
};

pub(super) fn own_region(context: &mut Context) {
    for id in [REGION, SECOND_REGION] {
        if context.store.position(&REGIONS, id).is_none() {
            let region =
                json!({"id": id, "description": "", "parent_region_id": null, IMPLICIT: true});
            context.store.put(&REGIONS, region);
        }
    }
}

fn check_region(context: &Context, record: &Value, field: &str) -> Outcome<()> {
    record.given(field).map_or(Ok(()), |id| context.read(&REGIONS, id).map(drop))
}

pub(super) fn catalog(context: &Context, project: &str) -> Value {
    let listed = SERVICES.iter().filter(|service| !context.options.without.contains(service.name));
    let own = listed.flat_map(|service| {
        let url = |region: &str| {
            format!("{}{region}/{}{}", context.site.url, service.prefix, service.endpoint)
        };
        let is_shared = service.name == KEYSTONE.name;
        let second = if is_shared { url("") } else { url(&format!("/{SECOND_REGION}")) };
        let urls = [(REGION, url("")), (SECOND_REGION, second)];
        service
            .types
            .iter()
            .map(move |service_type| entry(service_type, service.name, &urls, project))
    });
    let added = context.site.endpoints.iter().map(|added| {
        entry(&added.service_type, &added.name, &[(REGION, added.url.clone())], project)
    });
    own.chain(added).collect()
}

fn entry(service_type: &str, name: &str, urls: &[(&str, String)], project: &str) -> Value {
    let in_region = |(region, url): &(&str, String)| {
        let url = url.replace("%(project_id)s", project);
        ["public", "internal"].map(|interface| {
            let id = format!("{service_type}-{interface}-{region}");
            json!({"id": id, "interface": interface, "region": region, "region_id": region, "url": url})
        })
    };
    let endpoints: Vec<_> = urls.iter().flat_map(in_region).collect();
    json!({"id": service_type, "type": service_type, "name": name, "endpoints": endpoints})
}
