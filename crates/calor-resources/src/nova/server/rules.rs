//! What a server's properties must satisfy, and what changing them takes.

use calor_core::{Assessment, Diff, Effect, Relations};
use calor_model::{Problem, Value, python};
use calor_openstack::collections::{FLAVORS, IMAGES};
use calor_openstack::{Service, Session};

use super::{LAST_WITH_FILES, VOLUME_TYPES, block_devices, networks};
use crate::cloud::{Checks, Outcome, Text};

/// Nova allows 50, and the marker takes two.
const MOST_TAGS: usize = 48;
const LONGEST_METADATA: usize = 255;
/// Up to Nova's default quota, the project's own is not worth a request.
const USUAL_METADATA_QUOTA: usize = 128;

pub(super) fn validate(checks: &mut Checks<'_>) {
    block_devices::validate(checks);
    networks::validate(checks);
}

pub(super) fn relations(properties: &Value) -> Relations {
    let mut relations = networks::relations(properties);
    // First, so that a server which cannot give up a volume has not lost its ports by then.
    relations.claims.splice(..0, block_devices::claims(properties));
    relations
}

pub(super) fn assess(diff: &Diff, property: &str) -> Option<Assessment> {
    const WIPED: &str = "the server is rebuilt, which wipes its root disk";
    let policy = &diff.new[&format!("{property}_update_policy")];
    let has_image = |properties: &Value| {
        properties["image"].is_unknown() || properties["image"].text().is_some()
    };
    let (effect, note) = match (property, policy.str()) {
        ("flavor" | "image" | "user_data", "REPLACE" | "") => return Some(Effect::Replace.into()),
        ("networks", _) if networks::drops_port(diff) => (
            Effect::Discard,
            "a port that serves no entry any more is deleted, and no rollback brings its address back",
        ),
        ("flavor", _) => (Effect::InPlace, "the server is resized, which restarts it"),
        ("image", _) if has_image(&diff.old) && has_image(&diff.new) => (Effect::Rebuild, WIPED),
        ("image", _) => return Some(Effect::Replace.into()),
        ("user_data", "IGNORE") => (Effect::InPlace, "the server keeps the user data that it has"),
        ("user_data", _) if !has_image(&diff.new) => {
            (Effect::Refuse, "a server that boots from a volume cannot be rebuilt")
        }
        ("user_data", _) if python::truthy(&diff.new["personality"]) => {
            (Effect::Refuse, "Nova cannot rebuild with both `personality` and new user data")
        }
        ("user_data", _) => (Effect::Rebuild, WIPED),
        _ => return None,
    };
    Some(Assessment::noting(effect, note))
}

pub(super) async fn preflight(session: &Session, properties: &Value) -> Outcome<Vec<Problem>> {
    let mut problems = Vec::new();
    let mut refuse =
        |property: &str, message: String| problems.push(Problem::error([property], message));
    let is_set = |property: &str| {
        !properties[property].is_unknown() && python::truthy(&properties[property])
    };
    if is_set("reservation_id") {
        refuse("reservation_id", "Nova does not let a server choose its `reservation_id`".into());
    }
    if is_set("admin_user") && properties["user_data_format"].str() == "RAW" {
        refuse(
            "admin_user",
            "`admin_user` is passed in user data, which RAW leaves untouched".into(),
        );
    }
    if properties["tags"].items().len() > MOST_TAGS {
        refuse("tags", format!("a server can have {MOST_TAGS} tags besides calor's own"));
    }
    for (key, value) in properties["metadata"].entries().iter().filter(|(_, it)| it.is_known()) {
        let text = value.as_str().map_or_else(|| python::dumps(value), str::to_owned);
        if text.chars().count().max(key.chars().count()) > LONGEST_METADATA {
            let message = format!("Nova takes metadata of up to {LONGEST_METADATA} characters");
            problems.push(Problem::error(["metadata", key], message));
        }
    }
    if block_devices::have_volume_types(properties) {
        let obstacle = if is_set("personality") {
            Some("Nova cannot take both `volume_type` and `personality`".to_owned())
        } else {
            let is_supported = session.supports(Service::Compute, VOLUME_TYPES).await?;
            (!is_supported)
                .then(|| format!("`volume_type` needs version {VOLUME_TYPES} of the compute API"))
        };
        problems
            .extend(obstacle.map(|message| Problem::error(["block_device_mapping_v2"], message)));
    }
    let misfits = misfits(session, properties).await?.into_iter();
    problems.extend(misfits.map(|problem| Problem { only_when_applied: true, ..problem }));
    problems.extend(over_limits(session, properties).await?);
    Ok(problems)
}

/// Why the image cannot boot on the flavor. Looking both up has cached them.
async fn misfits(session: &Session, properties: &Value) -> Outcome<Vec<Problem>> {
    let Some((image, flavor)) = properties["image"].text().zip(properties["flavor"].text()) else {
        return Ok(Vec::new());
    };
    // Either may be one that the stack is yet to make.
    let found = tokio::try_join!(session.find(&IMAGES, image), session.find(&FLAVORS, flavor));
    let (image, flavor) = match found {
        Err(error) if error.is_refusal() => return Ok(Vec::new()),
        found => found?,
    };
    let status = image["status"].str();
    let unusable = (!status.eq_ignore_ascii_case("active"))
        .then(|| Problem::error(["image"], format!("the image is {status}, not active")));
    let sizes = [("min_ram", "ram", "MiB of memory"), ("min_disk", "disk", "GiB of disk")];
    let too_small = sizes.into_iter().find_map(|(minimum, size, unit)| {
        // A flavor with no disk size takes the image's.
        let (needed, offered) =
            (image[minimum].as_i64()?, flavor[size].as_i64().filter(|it| *it > 0)?);
        let message = format!("the image needs {needed} {unit}, and the flavor has {offered}");
        (offered < needed).then(|| Problem::error(["flavor"], message))
    });
    Ok(unusable.into_iter().chain(too_small).collect())
}

async fn over_limits(session: &Session, properties: &Value) -> Outcome<Vec<Problem>> {
    let (metadata, files) = (properties["metadata"].entries(), properties["personality"].entries());
    if files.is_empty() && metadata.len() <= USUAL_METADATA_QUOTA {
        return Ok(Vec::new());
    }
    let request = session.get(Service::Compute, ["limits"]).microversion(LAST_WITH_FILES);
    let limits = request.field("limits").await?;
    let largest = files.values().map(|contents| contents.str().len()).max().unwrap_or_default();
    let uses = [
        ("metadata", "maxServerMeta", metadata.len(), "entries"),
        ("personality", "maxPersonality", files.len(), "files"),
        ("personality", "maxPersonalitySize", largest, "bytes in a file"),
    ];
    let problems = uses.into_iter().filter_map(|(property, limit, used, unit)| {
        let limit = limits["absolute"][limit].as_u64()?;
        let message =
            format!("`{property}` has {used} {unit}, and this project's limit is {limit}");
        (used as u64 > limit).then(|| Problem::error([property], message))
    });
    Ok(problems.collect())
}
