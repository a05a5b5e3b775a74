//! The service catalog.

use serde_json::{Value, json};

use crate::SERVICES;
use crate::account::REGION;
use crate::cloud::Context;

pub(super) fn catalog(context: &Context, project: &str) -> Value {
    let own = SERVICES.iter().flat_map(|service| {
        let url = format!("{}/{}{}", context.site.url, service.prefix, service.endpoint);
        service
            .types
            .iter()
            .map(move |service_type| entry(service_type, service.name, &url, project))
    });
    let added = context
        .site
        .endpoints
        .iter()
        .map(|added| entry(&added.service_type, &added.name, &added.url, project));
    own.chain(added).collect()
}

fn entry(service_type: &str, name: &str, url: &str, project: &str) -> Value {
    let url = url.replace("%(project_id)s", project);
    let endpoints = ["public", "internal"].map(|interface| {
        let id = format!("{service_type}-{interface}");
        json!({"id": id, "interface": interface, "region": REGION, "region_id": REGION, "url": url})
    });
    json!({"id": service_type, "type": service_type, "name": name, "endpoints": endpoints})
}
