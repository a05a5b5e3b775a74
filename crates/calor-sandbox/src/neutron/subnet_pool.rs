//! Subnet pools, and the address scopes that group them.

use ipnet::IpNet;
use serde_json::{Value, json};

use super::address::{self, prefix};
use super::{DESCRIPTION, NAME, NEUTRON, SHARED, SUBNET, invalid, rbac};
use crate::cloud::Context;
use crate::collection::{Field, OnDelete, RecordKind, Scope};
use crate::json::Json;
use crate::wire::{Outcome, Refusal, require};

pub(super) static ADDRESS_SCOPE: RecordKind = RecordKind {
    path: "address-scopes",
    scope: Scope::Shared(rbac::is_shared),
    fields: &[NAME, SHARED, Field::number("ip_version", 4, 6).required()],
    indexes: &["name"],
    delete: rbac::forget,
    ..RecordKind::of(&NEUTRON, "AddressScope", "address_scope", "address_scopes")
};

pub(super) static SUBNET_POOL: RecordKind = RecordKind {
    scope: Scope::Shared(rbac::is_shared),
    fields: &[
        NAME,
        DESCRIPTION,
        Field::flag("shared", false).admin(),
        Field::flag("is_default", false).admin().updatable(),
        Field::list("prefixes").required().updatable(),
        Field::reference("address_scope_id", &ADDRESS_SCOPE, OnDelete::Block).updatable(),
        Field::number("default_quota", 0, i64::MAX).updatable(),
        Field::number("min_prefixlen", 0, 128).updatable(),
        Field::number("default_prefixlen", 0, 128).updatable(),
        Field::number("max_prefixlen", 0, 128).updatable(),
    ],
    indexes: &["name", "description", "tags"],
    quota: Some("subnetpool"),
    create: |_, pool, _| complete(pool, &Value::Null),
    update: |_, pool, before| complete(pool, before),
    delete: |context, pool| match context.store.first(&SUBNET, "subnetpool_id", pool.id()) {
        Some(subnet) => Err(SUBNET_POOL.in_use(pool.id(), &SUBNET, &subnet).into_bad()),
        None => rbac::forget(context, pool),
    },
    ..RecordKind::of(&NEUTRON, "SubnetPool", "subnetpool", "subnetpools")
};

/// Gives a new subnet its range, if it names a pool. It takes one step for each range that is in the way.
pub(super) fn allocate(context: &Context, subnet: &mut Value) -> Outcome<()> {
    let asked = subnet.unset("prefixlen").as_i64();
    let Some(id) = subnet.given("subnetpool_id") else { return Ok(()) };
    let (pool, taken) =
        (context.read(&SUBNET_POOL, id)?, context.store.find(&SUBNET, "subnetpool_id", id));
    let named = subnet.given("cidr").map(|_| prefix(&subnet["cidr"])).transpose()?;
    let length = named
        .map(|it| it.prefix_len().into())
        .or(asked)
        .unwrap_or(pool.number("default_prefixlen"));
    let allowed = pool.number("min_prefixlen")..=pool.number("max_prefixlen");
    let length = u8::try_from(length).ok().filter(|_| allowed.contains(&length));
    let length = length.ok_or_else(|| Refusal::bad("The pool has no prefixes of that length."))?;
    let first_free = |whole: IpNet| {
        let mut candidate = named.or(IpNet::new(whole.network(), length).ok())?;
        while whole.contains(&candidate) {
            let Some(other) = taken.iter().find(|it| address::overlaps(it, candidate)) else {
                return Some(candidate);
            };
            let last = prefix(&other["cidr"]).ok()?.broadcast().max(candidate.broadcast());
            let next = address::numbered(whole, address::number(last).checked_add(1)?);
            candidate = IpNet::new(next, length).ok().filter(|_| named.is_none())?;
        }
        None
    };
    let range = prefixes(&pool)?.into_iter().find_map(first_free);
    let range = range.ok_or_else(|| {
        Refusal::conflict("SubnetAllocationError", "The pool has no such range free.")
    })?;
    subnet.set("cidr", range.to_string());
    Ok(())
}

fn prefixes(pool: &Value) -> Outcome<Vec<IpNet>> {
    Ok(IpNet::aggregate(&pool.list("prefixes").iter().map(prefix).collect::<Outcome<_>>()?))
}

fn complete(pool: &mut Value, before: &Value) -> Outcome<()> {
    let ranges = prefixes(pool)?;
    let first = ranges.first().ok_or_else(|| invalid("A pool needs a prefix."))?;
    let (version, least, most) = if first.addr().is_ipv4() { (4, 8, 32) } else { (6, 64, 128) };
    require(ranges.iter().all(|it| it.max_prefix_len() == first.max_prefix_len()), || {
        invalid("A pool's prefixes are of one IP version.")
    })?;
    require(
        prefixes(before)?.iter().all(|old| ranges.iter().any(|new| new.contains(old))),
        || Refusal::bad("A pool cannot give up addresses.").class("IllegalSubnetPoolPrefixUpdate"),
    )?;
    let least = pool["min_prefixlen"].as_i64().unwrap_or(least);
    let most = pool["max_prefixlen"].as_i64().unwrap_or(most);
    let usual = pool["default_prefixlen"].as_i64().unwrap_or(least);
    require((least..=most).contains(&usual), || invalid("The prefix lengths are out of order."))?;
    pool.merge(json!({"ip_version": version, "min_prefixlen": least, "max_prefixlen": most, "default_prefixlen": usual}));
    pool.set("prefixes", ranges.iter().map(ToString::to_string).collect::<Value>());
    Ok(())
}
