//! Glance, the image service. Images can be listed and read.

use serde_json::json;

use crate::cloud::{Context, OWNER};
use crate::collection::{self, Field, Filter, Kind, Scope};
use crate::json::Json;
use crate::service::{Paging, Service};
use crate::wire::{Outcome, Refusal, Reply, reason};

pub(crate) static GLANCE: Service = Service {
    name: "glance",
    types: &["image"],
    prefix: "image",
    version: "v2",
    version_id: "v2.15",
    kinds: &[&IMAGE],
    open: |context, _, segments| {
        let status = match segments {
            [] => 300,
            ["versions"] => 200,
            _ => return None,
        };
        Some(Ok(Reply::json(status, &json!({"versions": [GLANCE.describe(context)]}))))
    },
    route: |context, request, segments| match request.method.as_str() {
        "GET" => collection::route(context, request, segments),
        _ => Err(Refusal::new(405, "The sandbox's images are read-only.")),
    },
    refuse: |refusal| {
        let (status, title) = (refusal.status, reason(refusal.status));
        Reply::json(
            status,
            &json!({"message": refusal.message, "code": format!("{status} {title}"), "title": title}),
        )
    },
    stamp: |context, image| {
        image.merge(json!({"owner": image[OWNER], "created_at": context.time(), "updated_at": context.time()}));
    },
    envelopes: false,
    paging: Paging::NextPath,
    page_size: 25,

    ..Service::PLAIN
};

pub(crate) static IMAGE: Kind = Kind {
    scope: Scope::Shared(|_, image| image["visibility"] == "public"),
    fields: &[
        Field::text("name"),
        Field::text("status").or("queued").computed(),
        Field::choice("visibility", &["public", "private", "shared", "community"]).or("shared"),
        Field::text("disk_format"),
        Field::text("container_format"),
        Field::number("min_disk", 0, i64::MAX).or_number(0),
        Field::number("min_ram", 0, i64::MAX).or_number(0),
        Field::flag("protected", false),
        Field::flag("os_hidden", false),
        Field::list("tags"),
        Field::any("size").computed(),
        Field::text("checksum").computed(),
    ],
    indexes: &["name"],
    newest_first: true,
    view: |_, view, image| {
        let path = format!("/v2/images/{}", image.id());
        view.merge(
            json!({"self": path, "file": format!("{path}/file"), "schema": "/v2/schemas/image"}),
        );
    },
    filter,
    ..Kind::of(&GLANCE, "Image", "image", "images")
};

fn filter(_: &Context, key: &str, values: &[&str]) -> Outcome<Filter> {
    let value = values.last().copied().unwrap_or_default();
    Ok(match (key, value.strip_prefix("in:")) {
        ("visibility", _) if value == "all" => Filter::Dropped,
        ("tag", _) => {
            let tags: Vec<_> = values.iter().map(|tag| json!(tag)).collect();
            Filter::test(move |_, image| tags.iter().all(|tag| image.list("tags").contains(tag)))
        }
        (_, Some(choices)) => {
            let (key, choices) = (key.to_owned(), choices.to_owned());
            Filter::test(move |_, image| choices.split(',').any(|choice| image[&key] == choice))
        }
        _ => Filter::Field,
    })
}
