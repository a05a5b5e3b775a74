//! Volumes, zones and containers.

use std::collections::HashSet;

use calor_model::Value;
use calor_openstack::Service;
use calor_openstack::http::Method;
use serde_json::{Value as Json, json};

use super::survey::{Kind, Survey, omit, omit_usual};
use crate::cloud::marker::MARKER_HEADER;
use crate::cloud::{Items, Outcome, Text};

const VOLUME: Kind = ("OS::Cinder::Volume", "volume");
const ZONE: Kind = ("OS::Designate::Zone", "zone");
const RECORD_SET: Kind = ("OS::Designate::RecordSet", "record");
const CONTAINER: Kind = ("OS::Swift::Container", "container");

/// Gives all the project's volumes. Nova makes the one that a stack's server boots from.
pub(super) async fn read_volumes(
    survey: &mut Survey<'_>,
    stacks_servers: &HashSet<&str>,
) -> Outcome<Vec<Json>> {
    let volumes = survey.list(VOLUME, "").await?;
    for item in &volumes {
        let mut servers = item["attachments"].items().iter().map(|it| it["server_id"].str());
        let is_novas =
            item["name"].text().is_none() && servers.any(|it| stacks_servers.contains(it));
        if !is_novas && survey.claim(item) {
            survey.add(VOLUME, item, |properties| volume(properties, item))?;
        }
    }
    Ok(volumes)
}

pub(super) async fn read_zones(survey: &mut Survey<'_>) -> Outcome {
    for zone in survey.list_free(ZONE, "").await? {
        let id = zone["id"].str();
        let is_added = survey.add(ZONE, &zone, |it| it.without("attributes"))?.is_some();
        // A secondary zone's records are copies.
        if !is_added || zone["type"] == "SECONDARY" {
            continue;
        }
        for set in survey.list_free(RECORD_SET, id).await? {
            if set["name"] != zone["name"] || !matches!(set["type"].str(), "SOA" | "NS") {
                if let Some(entry) = survey.add(RECORD_SET, &set, |it| it.with("zone", id))? {
                    let name =
                        set["name"].str().strip_suffix(zone["name"].str()).unwrap_or_default();
                    entry.found.label = format!("{name} {}", set["type"].str());
                }
                survey.join(set["id"].str(), id);
            }
        }
    }
    Ok(())
}

pub(super) async fn read_containers(survey: &mut Survey<'_>) -> Outcome {
    let session = survey.session;
    if !session.has_service(Service::ObjectStore).await? {
        return Ok(());
    }
    let listed = match session.get(Service::ObjectStore, [""; 0]).list("containers").await {
        Err(error) if error.is_refusal() => {
            survey
                .notes
                .push(format!("no container is in the template, as none could be listed: {error}"));
            return Ok(());
        }
        listed => listed?,
    };
    for name in listed.iter().map(|it| it["name"].str()) {
        let head = session.request(Method::HEAD, Service::ObjectStore, [name]).optional().await?;
        let Some(head) = head else { continue };
        // Guests' containers are named after their stack's tag.
        let is_for_guests =
            name.starts_with("calor-") && head.header("x-container-meta-temp-url-key").is_some();
        if is_for_guests
            || !survey.claim(
                &json!({"id": name, "name": name, MARKER_HEADER: head.header(MARKER_HEADER)}),
            )
        {
            continue;
        }
        let mut properties = Value::map([("name", name)]);
        for list in ["X-Container-Read", "X-Container-Write"] {
            properties = head.header(list).iter().fold(properties, |all, it| all.with(list, *it));
        }
        let entries = head.headers().keys().filter_map(|header| {
            let key = header.as_str().strip_prefix("x-container-meta-")?;
            Some((key, head.header(header.as_str())?)).filter(|_| !key.starts_with("temp-url-key"))
        });
        let metadata = Value::map(entries);
        if !metadata.entries().is_empty() {
            properties = properties.with("X-Container-Meta", metadata);
        }
        survey.add_as(CONTAINER, name, name, properties);
    }
    Ok(())
}

fn volume(properties: Value, item: &Json) -> Value {
    let mut it = omit(properties, &["availability_zone", "backup_id"]);
    it = omit_usual(it, &[("volume_type", "__DEFAULT__".into())]);
    let metadata = omit(it["metadata"].clone(), &["attached_mode", "readonly", "src_backup_id"]);
    it = if metadata.entries().is_empty() {
        it.without("metadata")
    } else {
        it.with("metadata", metadata)
    };
    if item["metadata"]["readonly"].str().eq_ignore_ascii_case("true") {
        it = it.with("read_only", true);
    }
    let has_source = it.get("snapshot_id").or(it.get("source_volid")).is_some();
    match item["volume_image_metadata"]["image_id"].text().filter(|_| !has_source) {
        Some(image) => it.with("image", image),
        None => it,
    }
}
