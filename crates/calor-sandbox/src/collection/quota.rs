//! Quotas: the options' limits, and those that an administrator sets for one project.

use serde_json::{Value, json};

use super::{Field, RecordKind, check_changes};
use crate::Fault;
use crate::cloud::{Context, OWNER};
use crate::json::{Json, wrap};
use crate::keystone::KEYSTONE;
use crate::wire::{Outcome, Refusal, Reply, Request};

/// One record for each project and service that has limits of its own.
pub(crate) static QUOTA: RecordKind = RecordKind::internal(&KEYSTONE, "Quota");

/// The project's limit on one of the kind's service's quotas, or -1 for none.
pub(crate) fn limit(context: &Context, kind: &RecordKind, project: &str, name: &str) -> i64 {
    let own = context.store.get(&QUOTA, &key(kind, project)).and_then(|quota| quota[name].as_i64());
    // Manila's gigabytes are not Cinder's.
    let is_shared = kind.service.name == "manilav2" && name == "gigabytes";
    let name = if is_shared { "share_gigabytes" } else { name };
    let set = own.or_else(|| i64::try_from(*context.options.quotas.get(name)?).ok());
    let is_memory = kind.service.name == "nova" && name == "ram";
    let of_machine = is_memory.then(|| crate::guests::memory_quota(context, project)).flatten();
    set.filter(|limit| *limit >= 0).into_iter().chain(of_machine).min().unwrap_or(-1)
}

/// Refuses, as the kind's service does, to go past a quota. `used` runs only if there is a limit.
pub(crate) fn claim(
    context: &Context,
    kind: &RecordKind,
    project: &str,
    name: &str,
    wanted: i64,
    used: impl FnOnce(&Context) -> i64,
) -> Outcome<()> {
    let (limit, is_injected) =
        (limit(context, kind, project, name), context.fault == Some(Fault::Quota));
    if project.is_empty() || (limit < 0 && !is_injected) {
        return Ok(());
    }
    let used = used(context);
    let limit = if is_injected { used } else { limit };
    if used.saturating_add(wanted) <= limit {
        return Ok(());
    }
    let message = format!(
        "Quota exceeded for {name}: {wanted} more on top of {used} would pass the limit of {limit}."
    );
    Err(Refusal::new(kind.service.over_quota, message).class("OverQuota"))
}

/// The sum of a numeric field over a project's records.
pub(crate) fn total(context: &Context, kind: &RecordKind, project: &str, field: &str) -> i64 {
    context.store.find(kind, OWNER, project).iter().map(|record| record.number(field)).sum()
}

/// Shows, sets or resets a project's limits on `names`, in the service of `kind`.
pub(crate) fn route(
    context: &mut Context,
    request: &Request,
    kind: &RecordKind,
    envelope: &str,
    names: &[&'static str],
    project: &str,
) -> Outcome {
    if !request.method.is_safe() || project != context.caller.project {
        context.require_admin()?;
    }
    let id = key(kind, project);
    match request.method.as_str() {
        "GET" => {}
        "PUT" => {
            let fields: Vec<_> =
                names.iter().map(|name| Field::number(name, -1, i64::MAX).updatable()).collect();
            let given =
                request.envelope(envelope)?.select(|key| key != "force" && key != "tenant_id");
            let mut quota = context
                .store
                .get(&QUOTA, &id)
                .map_or_else(|| json!({"id": id}), |held| Value::clone(&held));
            quota.merge(check_changes(context, &fields, &given)?);
            context.store.put(&QUOTA, quota);
        }
        "DELETE" => {
            context.store.remove(&QUOTA, &id);
            return Ok(Reply::empty(kind.statuses.1));
        }
        _ => return Err(Refusal::no_route()),
    }
    let limits: Value =
        names.iter().map(|name| (*name, limit(context, kind, project, name))).collect();
    Ok(Reply::ok(&wrap(envelope, limits)))
}

/// Each quota's limit and use, as Neutron, Cinder and Manila detail them. `word` is theirs for the use.
pub(crate) fn details(
    context: &Context,
    kind: &RecordKind,
    project: &str,
    word: &str,
    uses: impl IntoIterator<Item = (String, i64)>,
) -> Outcome<Value> {
    if project != context.caller.project {
        context.require_admin()?;
    }
    let detail = |(name, used): (String, i64)| {
        let limit = limit(context, kind, project, &name);
        (name, json!({"limit": limit, word: used, "reserved": 0}))
    };
    Ok(uses.into_iter().map(detail).collect())
}

/// The use of each quota that counts a service's records.
pub(crate) fn counts(context: &Context, kind: &RecordKind, project: &str) -> Vec<(String, i64)> {
    let count = |kind: &&RecordKind| {
        Some((kind.quota?.to_owned(), context.store.matches(kind, OWNER, project).len() as i64))
    };
    kind.service.kinds.iter().filter_map(count).collect()
}

/// The limits of a project that has none of its own.
pub(crate) fn defaults(
    context: &Context,
    kind: &RecordKind,
    envelope: &str,
    names: &[&'static str],
) -> Outcome {
    let limits: Value = names.iter().map(|name| (*name, limit(context, kind, "", name))).collect();
    Ok(Reply::ok(&wrap(envelope, limits)))
}

fn key(kind: &RecordKind, project: &str) -> String {
    format!("{}/{project}", kind.service.name)
}
