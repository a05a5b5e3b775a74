//! Designate, the DNS service. No name is ever served.

mod records;

use axum::http::Method;
use serde_json::{Value, json};

use crate::cloud::{Context, OWNER};
use crate::collection::{self, Field, Filter, OnDelete, RecordKind, Removal};
use crate::json::Json;
use crate::service::{Paging, Service};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

pub(crate) static DESIGNATE: Service = Service {
    name: "designate",
    types: &["dns"],
    prefix: "dns",
    version: "v2",
    version_id: "v2",
    kinds: &[&ZONE, &RECORD_SET],
    route,
    refuse,
    no_route: || refuse(&Refusal::new(404, "resource not found").class("not_found")),
    stamp: |context, record| {
        let owner = record[OWNER].clone();
        record.merge(json!({"project_id": owner, "created_at": context.zoneless_time(), "updated_at": null, "version": 1}));
    },
    touch: |context, record| {
        record.merge(
            json!({"updated_at": context.zoneless_time(), "version": record.number("version") + 1}),
        );
    },
    envelopes: false,
    update_method: "PATCH",
    paging: Paging::LinksObject,
    page_size: 20,
    admin_lists_all: false,
    strict_filters: true,
    over_quota: 413,
    ..Service::PLAIN
};

const NAME_SERVER: &str = "ns.sandbox.invalid.";
const LONGEST_DESCRIPTION: usize = 160;
const TTL: Field = Field::number("ttl", 0, i32::MAX as i64).updatable();
const DESCRIPTION: Field = Field::text("description").updatable();
const RECORD_TYPES: &[&str] = &[
    "A", "AAAA", "CAA", "CERT", "CNAME", "MX", "NAPTR", "NS", "PTR", "SOA", "SPF", "SRV", "SSHFP",
    "TXT",
];

static ZONE: RecordKind = RecordKind {
    fields: &[
        Field::text("name").required(),
        Field::text("email").updatable(),
        Field::choice("type", &["PRIMARY", "SECONDARY"]).or("PRIMARY"),
        Field::list("masters").updatable(),
        Field::metadata("attributes"),
        TTL.or_number(3600),
        DESCRIPTION,
    ],
    indexes: &["name", "description"],
    filter,
    quota: Some("zones"),
    statuses: (202, 202),
    create: create_zone,
    update: |context, zone, _| {
        zone.set("serial", zone.number("serial") + 1);
        begin(context, zone, "UPDATE")
    },
    delete: |context, zone| {
        require(subzones(context, zone).is_empty(), || {
            Refusal::bad("The zone's subzones must go first.").class("zone_has_sub_zone")
        })?;
        begin_delete(context, &ZONE, zone)
    },
    advance: |context, zone| finish(context, &ZONE, &zone),
    ..RecordKind::of(&DESIGNATE, "Zone", "zone", "zones")
};

static RECORD_SET: RecordKind = RecordKind {
    path: "zones/{zone_id}/recordsets",
    fields: &[
        Field::reference("zone_id", &ZONE, OnDelete::Ignore).required(),
        Field::text("name").required(),
        Field::choice("type", RECORD_TYPES).required(),
        Field::list("records").required().updatable(),
        TTL,
        DESCRIPTION,
    ],
    indexes: &["name", "description"],
    filter,
    statuses: (202, 202),
    create: |context, set, given| {
        create_record_set(context, set, given).and_then(|()| claim_records(context, set))
    },
    update: |context, set, _| {
        claim_records(context, set).and_then(|()| change_records(context, set, "UPDATE"))
    },
    delete: |context, set| {
        let mut set = set.clone();
        change_records(context, &mut set, "DELETE")?;
        context.save(&RECORD_SET, set);
        Ok(Removal::Later)
    },
    advance: |context, set| finish(context, &RECORD_SET, &set),
    ..RecordKind::of(&DESIGNATE, "RecordSet", "recordset", "recordsets")
};

/// A zone is changed with `PATCH`, and a record set with `PUT`.
fn refuse(Refusal { status, class, message }: &Refusal) -> Reply {
    let class = class.as_deref().map(|class| match class.strip_suffix("NotFound") {
        Some(title) => format!("{}_not_found", title.to_lowercase()),
        None => class.to_owned(),
    });
    Reply::json(*status, &json!({"code": status, "type": class, "message": message}))
}

fn route(context: &mut Context, request: &Request, segments: &[&str]) -> Outcome {
    match (request.method.as_str(), segments) {
        ("PUT", ["zones", _, "recordsets", _]) => collection::route(
            context,
            &Request { method: Method::PATCH, ..request.clone() },
            segments,
        ),
        ("GET", ["quotas", project]) => limits(context, project),
        ("PATCH", ["zones", _, "recordsets", _]) => Err(Refusal::no_route()),
        _ => collection::route(context, request, segments),
    }
}

/// Designate tells the limits, and not their use.
fn limits(context: &Context, project: &str) -> Outcome {
    if project != context.caller.project {
        context.require_admin()?;
    }
    let names = ["zones", "zone_recordsets", "zone_records", "recordset_records"];
    let limit = |name| (name, collection::quota::limit(context, &ZONE, project, name));
    Ok(Reply::ok(&names.into_iter().map(limit).collect()))
}

/// For a record set that is made or changed. The zone's own records are free.
fn claim_records(context: &Context, set: &Value) -> Outcome<()> {
    let mut others = context.store.find(&RECORD_SET, "zone_id", set.text("zone_id"));
    others.retain(|other| other.id() != set.id());
    let records = |set: &Value| set.list("records").len() as i64;
    let counted = others.iter().filter(|it| !matches!(it.text("type"), "SOA" | "NS"));
    let claims = [
        ("zone_recordsets", 1, others.len() as i64),
        ("zone_records", records(set), counted.map(|it| records(it)).sum()),
        ("recordset_records", records(set), 0),
    ];
    claims.into_iter().try_for_each(|(name, wanted, used)| {
        collection::quota::claim(
            context,
            &ZONE,
            set.text(crate::cloud::OWNER),
            name,
            wanted,
            |_| used,
        )
    })
}

fn create_zone(context: &mut Context, zone: &mut Value, _: &Value) -> Outcome<()> {
    let name = zone.text("name").to_owned();
    require(records::is_domain(&name) && name.matches('.').count() > 1, || {
        Refusal::bad("A zone's name has two labels or more, and ends in a dot.")
    })?;
    let is_complete = match zone.text("type") {
        "PRIMARY" => records::is_email(zone.text("email")) && zone.list("masters").is_empty(),
        _ => !zone.list("masters").is_empty(),
    };
    require(is_complete, || {
        Refusal::bad("A primary zone needs an email, and only a secondary one masters.")
    })?;
    let is_taken =
        context.store.scan(&ZONE, ..).any(|it| it.text("name").eq_ignore_ascii_case(&name));
    require(!is_taken, || Refusal::conflict("duplicate_zone", format!("The zone {name} exists.")))?;
    zone.set("serial", context.now / 1000);
    let authority =
        format!("{NAME_SERVER} {}. 1 3600 600 86400 3600", zone.text("email").replace('@', "."));
    for (kind, record) in [("SOA", &*authority), ("NS", NAME_SERVER)] {
        let set = json!({
            "id": context.uuid().to_string(), OWNER: zone[OWNER], "_managed": true,
            "zone_id": zone.id(), "zone_name": name, "name": name, "type": kind, "records": [record],
            "ttl": null, "description": null, "status": "ACTIVE", "action": "NONE",
        });
        context.store.put(&RECORD_SET, set);
    }
    begin(context, zone, "CREATE")
}

fn create_record_set(context: &mut Context, set: &mut Value, _: &Value) -> Outcome<()> {
    let zone = context.read(&ZONE, set.text("zone_id"))?;
    let (name, zone_name) = (set.text("name"), zone.text("name"));
    require(name == zone_name || name.ends_with(&format!(".{zone_name}")), || {
        Refusal::bad(format!("{name} is not in the zone {zone_name}"))
    })?;
    let is_in = |zone: &String| format!(".{name}").ends_with(&format!(".{zone}"));
    require(!subzones(context, &zone).iter().any(is_in), || {
        Refusal::bad(format!("{name} belongs in a subzone.")).class("invalid_recordset_location")
    })?;
    require(records::is_name_for(set.text("type"), name), || {
        Refusal::bad(format!("{name} is no name for records of this type."))
    })?;
    for other in context.store.find(&RECORD_SET, "name", name) {
        require(other["type"] != set["type"], || {
            Refusal::conflict("duplicate_recordset", format!("{name} has records of this type."))
        })?;
        require(other["type"] != "CNAME" && set["type"] != "CNAME", || {
            Refusal::bad(format!("An alias cannot share the name {name} with other records."))
        })?;
    }
    set.set("zone_name", zone_name);
    change_records(context, set, "CREATE")
}

fn change_records(context: &mut Context, set: &mut Value, action: &str) -> Outcome<()> {
    let zone = context.read(&ZONE, set.text("zone_id"))?;
    require(!set.flag("_managed"), || Refusal::bad("Designate keeps these records itself."))?;
    require(zone["action"] != "DELETE", || Refusal::bad("The zone is being deleted."))?;
    let mut distinct = Vec::new();
    for record in set.list("records") {
        distinct.extend((!distinct.contains(record)).then(|| record.clone()));
    }
    // What an earlier release of the sandbox took must still be able to go.
    if action != "DELETE" {
        records::check(set.text("type"), &distinct)?;
    }
    set.set("records", distinct);
    context.amend(&ZONE, zone.id(), json!({"serial": zone.number("serial") + 1}));
    begin(context, set, action)
}

/// The names of the zones below this one.
fn subzones(context: &Context, zone: &Value) -> Vec<String> {
    let suffix = format!(".{}", zone.text("name"));
    let names = context.store.scan(&ZONE, ..).map(|other| other.text("name"));
    names.filter(|name| name.ends_with(&suffix)).map(str::to_owned).collect()
}

fn begin(context: &Context, record: &mut Value, action: &str) -> Outcome<()> {
    require(record.text("description").chars().count() <= LONGEST_DESCRIPTION, || {
        Refusal::bad(format!("A description has at most {LONGEST_DESCRIPTION} characters."))
    })?;
    record.merge(json!({"status": "PENDING", "action": action}));
    context.schedule(record, context.options.volume_time);
    Ok(())
}

fn begin_delete(
    context: &mut Context,
    kind: &'static RecordKind,
    record: &Value,
) -> Outcome<Removal> {
    let mut record = record.clone();
    begin(context, &mut record, "DELETE")?;
    context.save(kind, record);
    Ok(Removal::Later)
}

fn finish(context: &mut Context, kind: &'static RecordKind, record: &Value) {
    if record["action"] != "DELETE" {
        return context.amend(kind, record.id(), json!({"status": "ACTIVE", "action": "NONE"}));
    }
    context.store.remove_all(&RECORD_SET, "zone_id", record.id());
    context.store.remove(kind, record.id());
}

/// A description between two asterisks matches any that holds it.
fn filter(_: &Context, key: &str, values: &[&str]) -> Outcome<Filter> {
    let part = values.first().and_then(|value| value.strip_prefix('*')?.strip_suffix('*'));
    Ok(match part.filter(|_| key == "description").map(str::to_owned) {
        Some(part) => Filter::test(move |_, record| record.text("description").contains(&part)),
        None => Filter::Field,
    })
}
