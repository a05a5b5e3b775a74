//! Shares and their access rules.

use serde_json::{Value, json};

use super::{DESCRIPTION, MANILA, NAME, SHARE_NETWORK, SHARE_TYPE};
use crate::cinder;
use crate::cloud::Context;
use crate::collection::{self, Field, OnDelete, RecordKind, Removal};
use crate::json::{Json, wrap};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

pub(super) static SHARE: RecordKind = RecordKind {
    fields: &[
        NAME,
        DESCRIPTION,
        Field::choice("share_proto", &["NFS", "CIFS", "GLUSTERFS", "HDFS", "CEPHFS"]).required(),
        Field::number("size", 1, i32::MAX as i64).required(),
        Field::flag("is_public", false).admin().updatable(),
        Field::metadata("metadata"),
        Field::reference("share_network_id", &SHARE_NETWORK, OnDelete::Block),
        Field::reference("share_type", &SHARE_TYPE, OnDelete::Block),
        Field::unused("snapshot_id"),
        Field::text("share_server_id").computed(),
        Field::text("availability_zone").or("nova"),
    ],
    quota: Some("shares"),
    summary: &["id", "name"],
    newest_first: true,
    statuses: (200, 202),
    create: |context, share, _| {
        let (project, size) = (share.text(crate::cloud::OWNER), share.number("size"));
        let used = |context: &Context| collection::quota::total(context, &SHARE, project, "size");
        collection::quota::claim(context, &SHARE, project, "gigabytes", size, used)?;
        collection::quota::claim(context, &SHARE, project, "per_share_gigabytes", size, |_| 0)?;
        begin(context, share, "status", "creating");
        share.set("_built", cinder::built_status(context));
        Ok(())
    },
    delete: |context, share| {
        require(matches!(share.text("status"), "available" | "error"), || {
            Refusal::forbidden(format!(
                "A share that is {} cannot be deleted.",
                share.text("status")
            ))
        })?;
        let mut share = share.clone();
        begin(context, &mut share, "status", "deleting");
        context.save(&SHARE, share);
        Ok(Removal::Later)
    },
    filter: cinder::filter,
    advance: |context, share| {
        if share["status"] == "creating" {
            let status = share.given("_built").unwrap_or("available");
            return context.amend(&SHARE, share.id(), wrap("status", status));
        }
        context.store.remove_all(&ACCESS, "share_id", share.id());
        context.store.remove(&SHARE, share.id());
    },
    ..RecordKind::of(&MANILA, "Share", "share", "shares")
};

pub(super) static ACCESS: RecordKind = RecordKind {
    path: "",
    fields: &[
        Field::reference("share_id", &SHARE, OnDelete::Ignore).required(),
        Field::choice("access_type", &["ip", "user", "cert", "cephx"]).required(),
        Field::text("access_to").required(),
        Field::choice("access_level", &["rw", "ro"]).or("rw"),
        Field::metadata("metadata").since(45),
    ],
    view: |context, view, _| {
        if context.minor < 45 {
            view.unset("metadata");
        }
    },
    create: |context, rule, _| {
        let others = context.store.find(&ACCESS, "share_id", rule.text("share_id"));
        let is_same =
            |other: &Value| ["access_type", "access_to"].iter().all(|k| other[k] == rule[k]);
        require(!others.iter().any(|other| is_same(other)), || {
            Refusal::bad(format!("The share has a rule for {}.", rule.text("access_to")))
        })?;
        begin(context, rule, "state", "queued_to_apply");
        Ok(())
    },
    advance: |context, rule| match rule.text("state") {
        "queued_to_deny" => context.store.remove(&ACCESS, rule.id()),
        _ => context.amend(&ACCESS, rule.id(), json!({"state": "active"})),
    },
    ..RecordKind::of(&MANILA, "ShareAccess", "access", "access_list")
};

/// Manila passes over every field but these three.
pub(super) fn update(context: &mut Context, request: &Request, id: &str) -> Outcome {
    let given = request.envelope("share")?;
    let names = [
        ("display_name", "name"),
        ("display_description", "description"),
        ("is_public", "is_public"),
    ];
    let changes = names.iter().filter_map(|(sent, field)| Some((*field, given.get(sent)?.clone())));
    let share = collection::update(context, &SHARE, id, &changes.collect())?;
    Ok(collection::reply(context, &SHARE, 200, &share))
}

pub(super) fn act(context: &mut Context, request: &Request, id: &str) -> Outcome {
    let (share, (action, mut given)) = (context.draft(&SHARE, id)?, request.action()?);
    require(action == "access_list" || share["status"] == "available", || {
        Refusal::bad(format!("The share is {}.", share.text("status")))
    })?;
    match action.as_str() {
        "access_list" if context.minor < 45 => rules(context, id),
        "allow_access" => {
            given.set("share_id", id);
            let rule = collection::create(context, &ACCESS, &given)?;
            Ok(collection::reply(context, &ACCESS, 200, &rule))
        }
        "deny_access" => {
            let mut rule = context.draft(&ACCESS, given.text("access_id"))?;
            require(rule["share_id"] == id, || ACCESS.missing(rule.id()))?;
            begin(context, &mut rule, "state", "queued_to_deny");
            context.save(&ACCESS, rule);
            Ok(Reply::empty(202))
        }
        _ => Err(Refusal::no_action(&action)),
    }
}

pub(super) fn rules(context: &Context, share: &str) -> Outcome {
    context.read(&SHARE, share).map_err(Refusal::into_bad)?;
    let rules = context.store.find(&ACCESS, "share_id", share);
    Ok(Reply::list("access_list", rules.iter().map(|rule| ACCESS.show(context, rule))))
}

pub(super) fn export_locations(context: &Context, id: &str) -> Outcome {
    context.read(&SHARE, id)?;
    let location = json!({"id": id, "path": format!("shares.invalid:/{id}"), "preferred": true});
    Ok(Reply::ok(&json!({"export_locations": [location]})))
}

fn begin(context: &Context, record: &mut Value, field: &str, status: &str) {
    record.set(field, status);
    context.schedule(record, context.options.volume_time);
}
