//! Glance, the image service. Of an upload it keeps only the size.

mod import;
mod sharing;

use serde_json::{Value, json};

pub(crate) use self::import::METHOD as IMPORT_METHOD;
use crate::cloud::{Context, OWNER};
use crate::collection::{self, Field, Filter, RecordKind, Removal, Scope, check_changes, members};
use crate::json::{Json, wrap};
use crate::service::{Paging, Service, refuse_as_webob};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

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
    route,
    refuse: refuse_as_webob,
    stamp: |context, image| {
        image.merge(json!({"owner": image[OWNER], "created_at": context.time(), "updated_at": context.time()}));
    },
    envelopes: false,
    paging: Paging::NextPath,
    page_size: 25,

    ..Service::PLAIN
};

pub(crate) static IMAGE: RecordKind = RecordKind {
    scope: Scope::Shared(|context, image| match image.text("visibility") {
        "shared" => members::admits(context, image),
        visibility => matches!(visibility, "public" | "community"),
    }),
    fields: &[
        Field::text("id"),
        Field::text("name").updatable(),
        Field::text("status").or("queued").computed(),
        Field::choice("visibility", &["public", "private", "shared", "community"])
            .or("shared")
            .updatable(),
        Field::choice("disk_format", DISK_FORMATS).updatable(),
        Field::choice("container_format", CONTAINER_FORMATS).updatable(),
        Field::number("min_disk", 0, i64::MAX).or_number(0).updatable(),
        Field::number("min_ram", 0, i64::MAX).or_number(0).updatable(),
        Field::flag("protected", false).updatable(),
        Field::flag("os_hidden", false).updatable(),
        Field::list("tags").updatable(),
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
    create: |context, image, _| {
        require(uuid::Uuid::try_parse(image.id()).is_ok(), || {
            Refusal::bad("An image's id is a UUID.")
        })?;
        require(image.texts("tags").all(|tag| tag.chars().count() <= 255), || {
            Refusal::bad("A tag has at most 255 characters.")
        })?;
        guard_publishing(context, image)
    },
    delete: |_, image| {
        require(!image.flag("protected"), || Refusal::forbidden("The image is protected."))?;
        Ok(Removal::Now)
    },
    filter,
    advance: import::finish,
    ..RecordKind::of(&GLANCE, "Image", "image", "images")
};

const DISK_FORMATS: &[&str] =
    &["aki", "ami", "ari", "iso", "ploop", "qcow2", "raw", "vdi", "vhd", "vhdx", "vmdk"];
const CONTAINER_FORMATS: &[&str] =
    &["aki", "ami", "ari", "bare", "compressed", "docker", "ova", "ovf"];
const USUAL_VISIBILITY: &str = "usual";

/// What an image has besides its declared fields, and no request may set.
const GENERATED: [&str; 8] =
    ["id", "owner", "created_at", "updated_at", "virtual_size", "self", "file", "schema"];

fn route(context: &mut Context, request: &Request, segments: &[&str]) -> Outcome {
    match (request.method.as_str(), segments) {
        ("GET", ["images"]) => collection::route(context, &with_defaults(request), segments),
        ("POST", ["images"]) => create(context, &request.json()?),
        ("PATCH", ["images", id]) => patch(context, request, id),
        ("PUT", ["images", id, "file"]) => upload(context, request, id),
        ("GET", ["info", "import"]) => Ok(import::methods(context)),
        ("POST", ["images", id, "import"]) => import::begin(context, id, &request.json()?),
        ("GET", ["images", id, "tasks"]) => {
            Ok(Reply::ok(&wrap("tasks", context.read(&IMAGE, id)?.list(import::TASKS))))
        }
        ("POST", ["images", id, "actions", action]) => act(context, id, action),
        (_, ["images", id, "members", rest @ ..]) => sharing::route(context, request, id, rest),
        ("PUT", ["images", _]) => Err(Refusal::no_route()),
        _ => collection::route(context, request, segments),
    }
}

/// Unasked, a list leaves out what is hidden, what is only offered, and others' community images.
fn with_defaults(request: &Request) -> Request {
    let defaults =
        [("os_hidden", "false"), ("member_status", "accepted"), ("visibility", USUAL_VISIBILITY)];
    let absent = defaults.into_iter().filter(|(key, _)| request.parameter(key).is_none());
    let mut completed = request.clone();
    completed.query.extend(absent.map(|(key, value)| (key.into(), value.into())));
    completed
}

fn create(context: &mut Context, given: &Value) -> Outcome {
    require(given.is_object(), || Refusal::bad("Expected an object."))?;
    let record = collection::create(context, &IMAGE, &given.select(|key| IMAGE.has_field(key)))?;
    let mut image = Value::clone(&record);
    for (key, value) in given.entries().filter(|(key, _)| !IMAGE.has_field(key)) {
        set_property(context, &mut image, key, Some(value))?;
    }
    let image = context.save(&IMAGE, image);
    Ok(collection::reply(context, &IMAGE, 201, &image))
}

fn patch(context: &mut Context, request: &Request, id: &str) -> Outcome {
    let is_patch =
        request.header("content-type") == Some("application/openstack-images-v2.1-json-patch");
    require(is_patch, || Refusal::new(415, "Expected an image JSON patch."))?;
    let steps: Vec<Value> = serde_json::from_slice(&request.body)
        .map_err(|_| Refusal::bad("Expected a list of operations."))?;
    let mut image = context.draft(&IMAGE, id)?;
    for step in &steps {
        let key = step
            .text("path")
            .strip_prefix('/')
            .ok_or_else(|| Refusal::bad("A path must start with '/'."))?;
        let value = &step["value"];
        match step.text("op") {
            _ if matches!(key, "disk_format" | "container_format")
                && image["status"] != "queued" =>
            {
                return Err(Refusal::forbidden("An image with data keeps its formats."));
            }
            "add" | "replace" if IMAGE.has_field(key) => {
                image.merge(check_changes(context, IMAGE.fields, &json!({key: value}))?)
            }
            "replace" | "remove" if image.get(key).is_none() => {
                return Err(Refusal::new(409, format!("The image has no property '{key}'.")));
            }
            "add" | "replace" => set_property(context, &mut image, key, Some(value))?,
            "remove" => set_property(context, &mut image, key, None)?,
            _ => return Err(Refusal::bad("The operations are 'add', 'replace' and 'remove'.")),
        }
    }
    guard_publishing(context, &image)?;
    let image = context.save(&IMAGE, image);
    Ok(collection::reply(context, &IMAGE, 200, &image))
}

/// Sets or removes one of the free-form properties, which stand beside the declared fields.
fn set_property(
    context: &Context,
    image: &mut Value,
    key: &str,
    value: Option<&Value>,
) -> Outcome<()> {
    if let ("owner", Some(owner), true) = (key, value, context.caller.is_admin) {
        image.merge(json!({"owner": owner, OWNER: owner}));
        return Ok(());
    }
    let is_free =
        !(IMAGE.has_field(key) || GENERATED.contains(&key) || key == OWNER || key.starts_with('_'));
    require(is_free && !key.starts_with("os_glance"), || {
        Refusal::forbidden(format!("The attribute '{key}' is reserved."))
    })?;
    match value {
        Some(Value::String(text)) => image.set(key, text.as_str()),
        Some(_) => return Err(Refusal::bad(format!("The property '{key}' must be a string."))),
        None => drop(image.unset(key)),
    }
    Ok(())
}

fn upload(context: &mut Context, request: &Request, id: &str) -> Outcome {
    let image = context.draft(&IMAGE, id)?;
    require(image["status"] == "queued", || Refusal::new(409, "The image already has its data."))?;
    let has_formats = image.given("disk_format").and(image.given("container_format")).is_some();
    require(has_formats, || Refusal::bad("Set the disk and container formats before an upload."))?;
    context.amend(&IMAGE, id, json!({"status": "active", "size": request.body.len()}));
    Ok(Reply::empty(204))
}

fn act(context: &mut Context, id: &str, action: &str) -> Outcome {
    let image = context.draft(&IMAGE, id)?;
    let status = match action {
        "deactivate" => "deactivated",
        "reactivate" => "active",
        _ => return Err(Refusal::no_route()),
    };
    let has_data = matches!(image.text("status"), "active" | "deactivated");
    require(has_data, || Refusal::forbidden("The image has no data yet."))?;
    context.amend(&IMAGE, id, wrap("status", status));
    Ok(Reply::empty(204))
}

fn guard_publishing(context: &Context, image: &Value) -> Outcome<()> {
    if image["visibility"] == "public" { context.require_admin() } else { Ok(()) }
}

fn filter(_: &Context, key: &str, values: &[&str]) -> Outcome<Filter> {
    let value = values.last().copied().unwrap_or_default();
    Ok(match (key, value.strip_prefix("in:")) {
        ("visibility", _) if value == "all" => Filter::Dropped,
        ("visibility", _) if value == USUAL_VISIBILITY => Filter::test(|context, image| {
            image["visibility"] != "community" || image["owner"] == context.caller.project
        }),
        ("member_status", _) => sharing::filter(value),
        ("tag", _) => {
            let tags: Vec<_> = values.iter().map(|tag| json!(tag)).collect();
            Filter::test(move |_, image| tags.iter().all(|tag| image.list("tags").contains(tag)))
        }
        (_, Some(choices)) => {
            let (key, choices) = (key.to_owned(), choices.to_owned());
            Filter::test(move |_, image| choices.split(',').any(|choice| image[&key] == choice))
        }
        ("name", None) if value.contains(':') => {
            let name = value.strip_prefix("eq:").map(str::to_owned);
            let name =
                name.ok_or_else(|| Refusal::bad("The operators for a name are 'eq' and 'in'."))?;
            Filter::test(move |_, image| image["name"] == name)
        }
        _ => Filter::Field,
    })
}
