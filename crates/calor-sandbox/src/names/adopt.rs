//! Brings a cloud, new or used, in line with a set of names. What a user has made stays.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Names, NamesError, mistake, networks};
use crate::cinder::{DEFAULT_TYPE, VOLUME_TYPE};
use crate::cloud::{Context, OWNER, Record, Store};
use crate::collection::{self, RecordKind};
use crate::glance::IMAGE;
use crate::json::{Json, wrap};
use crate::neutron::{NETWORK, ROUTER, SECURITY_GROUP};
use crate::nova::{self, FLAVOR, KEY_PAIR, NOVA, ZONE};
use crate::wire::Outcome;
use crate::{Account, Options, keystone};

/// One record: the availability zones, and a digest of the names that were last taken.
pub(crate) static ADOPTED: RecordKind = RecordKind::internal(&NOVA, "Names");
const ONLY: &str = "names";
/// Marks a record that an entry made.
pub(super) const NAMED: &str = "_named";

type Add = fn(&mut Context, &Value) -> Outcome<()>;

/// In the order in which they need each other.
static ADDERS: [(&str, &RecordKind, Add); 7] = [
    ("images", &IMAGE, add_image),
    ("flavors", &FLAVOR, |context, entry| {
        let mut flavor = json!({"vcpus": 1, "ram": 2048, "disk": 20});
        flavor.merge(entry.clone());
        make(context, &FLAVOR, Account::Admin, &flavor).map(drop)
    }),
    ("volume_types", &VOLUME_TYPE, |context, entry| {
        make(context, &VOLUME_TYPE, Account::Admin, entry).map(drop)
    }),
    ("key_pairs", &KEY_PAIR, |context, entry| {
        let (public_key, _) = nova::generate_key(context)?;
        let pair = json!({"name": entry["name"], "public_key": public_key});
        make(context, &KEY_PAIR, Account::Member, &pair).map(drop)
    }),
    ("security_groups", &SECURITY_GROUP, |context, entry| {
        make(context, &SECURITY_GROUP, Account::Member, entry).map(drop)
    }),
    ("networks", &NETWORK, networks::add_network),
    ("routers", &ROUTER, networks::add_router),
];

/// The availability zones of `zones` or `volume_zones`. The first is the default.
pub(crate) fn zones(context: &Context, section: &str) -> Vec<String> {
    let adopted = context.store.get(&ADOPTED, ONLY).unwrap_or_default();
    let listed =
        [section, "zones"].map(|key| adopted.list(key)).into_iter().find(|it| !it.is_empty());
    listed.map_or_else(
        || vec![ZONE.into()],
        |it| it.iter().map(|it| it.text("name").into()).collect(),
    )
}

pub(crate) fn adopt(context: &mut Context, names: &Names) -> Result<(), NamesError> {
    let digest = hex::encode(Sha256::digest(names.0.to_string()));
    let mut adopted = Value::clone(&context.store.get(&ADOPTED, ONLY).unwrap_or_default());
    if names.0.is_null() || adopted["digest"] == digest {
        return Ok(());
    }
    adopted.merge(names.0.select(|section| section.ends_with("zones")));
    adopted.merge(json!({"id": ONLY, "digest": digest}));
    // The other cloud's things were there before any quota.
    let unlimited = Options::default();
    let context = &mut Context::new(context.store, &unlimited, context.site, context.now);
    let savepoint = context.store.savepoint();
    context.store.put(&ADOPTED, adopted);
    replace(context, names).inspect_err(|_| context.store.roll_back(savepoint))
}

fn replace(context: &mut Context, names: &Names) -> Result<(), NamesError> {
    let stock = crate::seed::store().map_err(|error| mistake("", None, error.to_string()))?;
    networks::clear(context, &stock, names);
    for (section, kind, add) in ADDERS.iter().filter(|(section, ..)| names.has(section)) {
        if !matches!(*section, "networks" | "routers") {
            for record in founding(context, &stock, kind) {
                attempt(context, |context| collection::delete(context, kind, record.id()));
            }
        }
        // What is in use has stayed, and keeps its name and its id.
        context.caller = keystone::caller_of(context, Account::Member);
        let kept = context.store.scan(kind, ..).filter(|record| context.sees(kind, record));
        let kept: BTreeSet<_> =
            kept.flat_map(|it| [it.id(), it.text("name")]).map(str::to_owned).collect();
        for (index, entry) in names.0.list(section).iter().enumerate() {
            if !["id", "name"].iter().filter_map(|key| entry.given(key)).any(|it| kept.contains(it))
            {
                add(context, entry).map_err(|it| mistake(section, Some(index), it.message))?;
            }
        }
    }
    if context.store.first(&VOLUME_TYPE, "name", DEFAULT_TYPE).is_none() {
        make(context, &VOLUME_TYPE, Account::Admin, &wrap("name", DEFAULT_TYPE))
            .map_err(|refusal| mistake("volume_types", None, refusal.message))?;
    }
    networks::connect(context, names);
    Ok(())
}

/// The records that the sandbox began with, or that earlier names brought.
pub(super) fn founding(context: &Context, stock: &Store, kind: &RecordKind) -> Vec<Record> {
    // Every project keeps its default group, and the other users their key pairs.
    let member = keystone::caller_of(context, Account::Member).user;
    let is_stock = |record: &Value| {
        stock.get(kind, record.id()).is_some()
            && !std::ptr::eq(kind, &SECURITY_GROUP)
            && (!std::ptr::eq(kind, &KEY_PAIR) || record.text(OWNER) == member)
    };
    context.store.scan(kind, ..).filter(|it| it.flag(NAMED) || is_stock(it)).cloned().collect()
}

/// Does all of `work` as an administrator, or none of it.
pub(super) fn attempt(context: &mut Context, work: impl FnOnce(&mut Context) -> Outcome<()>) {
    let savepoint = context.store.savepoint();
    if context.elevated(work).is_err() {
        context.store.roll_back(savepoint);
    }
}

/// An entry with no id gets one that follows from it, and so outlasts a change to other entries.
pub(super) fn make(
    context: &mut Context,
    kind: &'static RecordKind,
    owner: Account,
    entry: &Value,
) -> Outcome<Record> {
    let mut fields = entry.clone();
    let id = fields.unset("id").as_str().map(str::to_owned).unwrap_or_else(|| {
        let digest = Sha256::digest(format!("{} {entry}", kind.title));
        let bytes = std::array::from_fn(|index| digest[index]);
        uuid::Builder::from_random_bytes(bytes).into_uuid().to_string()
    });
    context.caller = keystone::caller_of(context, owner);
    let made =
        context.elevated(|context| collection::create_as(context, kind, Some(id), &fields))?;
    context.amend(kind, made.id(), wrap(NAMED, true));
    Ok(made)
}

fn add_image(context: &mut Context, entry: &Value) -> Outcome<()> {
    let mut image =
        json!({"disk_format": "raw", "container_format": "bare", "visibility": "public"});
    image.merge(entry.clone());
    let image = make(context, &IMAGE, Account::Admin, &image)?;
    let data = json!({"status": "active", "size": 1 << 20, "virtual_size": 1 << 20});
    context.amend(&IMAGE, image.id(), data);
    Ok(())
}
