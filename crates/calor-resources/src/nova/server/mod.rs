//! `OS::Nova::Server`.

mod actions;
mod adoption;
mod attributes;
mod block_devices;
mod drift;
mod floating_ips;
mod held_ports;
mod interfaces;
mod networks;
mod owned_ports;
mod rules;
mod stack_actions;
mod trust;
mod user_data;

use async_trait::async_trait;
use calor_core::{DeletionPolicy, Diff, FormerOwner, OwnedResource, StackAction};
use calor_model::{Map, Problem, Value, python};
use calor_openstack::collections::SERVERS;
use calor_openstack::{ErrorKind, Microversion, Session};
use serde_json::{Value as Json, json};
use uuid::Uuid;

use super::LAST_WITH_FILES;
use crate::cloud::{Definition, Need, Outcome, Text};
use crate::rest::{Body, Compare, Field, Hooks, Mark, Remote, Rest, Route, Status};
use crate::software::Callbacks;
pub(crate) use block_devices::placed as block_devices;
pub(crate) use networks::{
    allocation as network_allocation, entries as network_entries, without_claimed_interfaces,
};

/// Later ones name the flavor without its id, and show a server whose cell is down as one that has
/// no addresses.
pub(crate) const READING: Microversion = Microversion(2, 46);
/// A creating request carries tags, and so the marker.
const TAGS_AT_BOOT: Microversion = Microversion(2, 52);
const VOLUME_TYPES: Microversion = Microversion(2, 67);
/// Nova keeps such a server, with its ports and volumes, for as long as its operator has set.
const SOFT_DELETED: &str = "SOFT_DELETED";

pub(super) const SERVER: Definition = Definition {
    needs: &[Need::version(TAGS_AT_BOOT)],
    validate: rules::validate,
    relations: rules::relations,
    assess: rules::assess,
    overwrites: drift::overwrites,
    follows: floating_ips::follows,
    affects: &[
        ("networks", &["addresses", "first_address"]),
        ("flavor", &["console_urls"]),
        ("image", &["console_urls"]),
        ("software_config_transport", &["os_collect_config"]),
        ("deployment_swift_data", &["os_collect_config"]),
    ],
    costly: &["addresses", "console_urls", "networks"],
    holds_data: true,
    loses_data: block_devices::lose_data,
    releases_by_deletion_in_error: true,
    ..Definition::new("OS::Nova::Server", &REST)
};

/// What only the creating request carries, and Nova does not echo as it was sent.
const fn at_boot(property: &'static str) -> Field<'static> {
    Field::new(property).via(Route::Create).compared(Compare::Never)
}

const REST: Rest = Rest {
    fields: &[
        Field::new("metadata").strings().via(Route::Own).compared(Compare::Entries(&[])),
        Field::new("name").via(Route::Create),
        Field::new("scheduler_hints").to("os:scheduler_hints").via(Route::Beside),
        Field::new("tags").via(Route::Own),
        at_boot("admin_pass").to("adminPass"),
        at_boot("availability_zone"),
        at_boot("config_drive").encoded(|flag| python::truthy(flag).then_some(json!(true))),
        at_boot("diskConfig").to("OS-DCF:diskConfig"),
        at_boot("flavor").to("flavorRef"),
        at_boot("image").to("imageRef"),
        at_boot("key_name"),
        at_boot("personality").encoded(user_data::personality),
        Field::apart("admin_user"),
        Field::apart("block_device_mapping"),
        Field::apart("block_device_mapping_v2"),
        Field::apart("deployment_swift_data"),
        Field::apart("flavor_update_policy"),
        Field::apart("image_update_policy"),
        Field::apart("networks"),
        Field::apart("reservation_id"),
        Field::apart("security_groups"),
        Field::apart("software_config_transport"),
        Field::apart("user_data"),
        Field::apart("user_data_format"),
        Field::apart("user_data_update_policy"),
    ],
    identifies_stack: true,
    // With Nova's `.novalocal` after it, the host name then fits Linux's 63 characters.
    name_limit: 53,
    status: Some(Status {
        pending: &[
            "BUILD",
            "HARD_REBOOT",
            "MIGRATING",
            "PASSWORD",
            "REBOOT",
            "REBUILD",
            "RESIZE",
            "REVERT_RESIZE",
            "UNKNOWN",
        ],
        going: &["deleting", "soft-deleting", SOFT_DELETED],
        gone: &["DELETED"],
        task: Some("OS-EXT-STS:task_state"),
        reason: Some("/fault/message"),
        ..Status::PLAIN
    }),
    hooks: &Server,
    read_at: Some(READING),
    ..Rest::new(SERVERS, Mark::Tags)
};

struct Server;

#[async_trait]
impl Hooks for Server {
    async fn preflight(&self, session: &Session, properties: &Value) -> Outcome<Vec<Problem>> {
        rules::preflight(session, properties).await
    }

    fn guest_problem(&self, callbacks: &Callbacks, properties: &Value) -> Option<Problem> {
        user_data::preflight(callbacks, properties)
    }

    async fn prepare(&self, remote: &Remote<'_>) -> Outcome {
        remote.guests.prepare_server(remote.job).await?;
        // User data that cannot work must fail before any port is made.
        user_data::encoded(remote)?;
        interfaces::prepare(remote).await
    }

    async fn shape(&self, remote: &Remote<'_>, diff: Option<&Diff>, body: &mut Body) -> Outcome {
        if diff.is_some() {
            return Ok(());
        }
        body.microversion = body.fields.contains_key("personality").then_some(LAST_WITH_FILES);
        if let Some(user_data) = user_data::encoded(remote)? {
            body.set("user_data", user_data);
        }
        block_devices::request(remote.properties(), body);
        interfaces::request(remote, body);
        Ok(())
    }

    async fn reconcile(
        &self,
        remote: &Remote<'_>,
        diff: Option<&Diff>,
        item: Json,
    ) -> Outcome<Json> {
        remote.guests.publish_server(remote.job, diff).await?;
        match diff {
            Some(diff) => actions::update(remote, diff, item).await,
            None => interfaces::finish(remote, &item).await.map(|()| item),
        }
    }

    async fn delete(&self, remote: &Remote<'_>) -> Outcome {
        let record = remote.job.record();
        if record.deletion_policy == DeletionPolicy::Snapshot && record.is_ready() {
            actions::snapshot(remote, &remote.generated_name()).await?;
        }
        block_devices::settle_volumes(remote).await?;
        interfaces::drop_floating_ips(remote).await?;
        remote.guests.withdraw_server(remote.job).await?;
        remote.remove().await
    }

    async fn press_delete(&self, remote: &Remote<'_>, item: &Json) -> Outcome<bool> {
        if item["status"] != SOFT_DELETED || item["OS-EXT-STS:task_state"].text().is_some() {
            return Ok(true);
        }
        match remote.action(json!({"forceDelete": null})).repeatable().optional().await {
            Err(error) if error.kind() == ErrorKind::Forbidden && !error.is_from_proxy() => {
                let left = "the server is soft-deleted, and keeps its ports until Nova reclaims it";
                remote.job.note(&format!("{left}: {error}"));
                Ok(false)
            }
            sent => Ok(sent?.is_some()),
        }
    }

    fn is_failed_build(&self, _: &Remote<'_>, item: &Json) -> bool {
        has_never_run(item)
    }

    async fn adopt(&self, remote: &Remote<'_>, former_owner: &dyn FormerOwner) -> Outcome {
        remote.guests.adopt_server(remote.job, former_owner).await?;
        adoption::ports(remote).await
    }

    async fn owned_resources(&self, remote: &Remote<'_>) -> Outcome<Vec<OwnedResource>> {
        adoption::imported_ports(remote).await
    }

    async fn act(&self, remote: &Remote<'_>, action: StackAction) -> Outcome {
        stack_actions::act(remote, action).await
    }

    async fn restore(&self, remote: &Remote<'_>, snapshot: Uuid) -> Outcome {
        stack_actions::restore(remote, snapshot).await
    }

    async fn discard_snapshot(&self, remote: &Remote<'_>, snapshot: Uuid) -> Outcome {
        stack_actions::discard(remote, snapshot).await
    }

    async fn release(&self, remote: &Remote<'_>, _: &str) -> Outcome {
        interfaces::release(remote).await
    }

    async fn differences(
        &self,
        remote: &Remote<'_>,
        item: &Json,
        differences: &mut Map,
    ) -> Outcome {
        for property in ["flavor", "image"] {
            let (wanted, held) =
                (remote.properties()[property].text(), item[property]["id"].text());
            let restored = remote.job.data(stack_actions::RESTORED);
            if wanted
                .zip(held)
                .is_some_and(|(wanted, held)| wanted != held && restored.str() != held)
            {
                differences.insert(property.into(), held.into());
            }
        }
        differences
            .extend(drift::networks(remote, item).await?.map(|held| ("networks".into(), held)));
        Ok(())
    }

    async fn attribute(
        &self,
        remote: &Remote<'_>,
        item: &Json,
        name: &str,
    ) -> Outcome<Option<Value>> {
        attributes::read(remote, item, name).await
    }
}

/// Its build has failed, so nothing was ever written to its disks.
fn has_never_run(item: &Json) -> bool {
    item["status"] == "ERROR" && item["OS-SRV-USG:launched_at"].is_null()
}
