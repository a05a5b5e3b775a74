//! A share's access rules. They take time to apply and to lift, and none can be edited.

use std::collections::BTreeSet;
use std::time::Duration;

use calor_core::Diff;
use calor_model::Value;
use calor_openstack::{Microversion, Service};
use serde_json::{Value as Json, json};

use crate::cloud::{Items, Outcome, RetryBudget, StepError, Tenure, Text, ensure_remakable};
use crate::rest::Remote;

pub(super) const PROPERTY: &str = "access_rules";
/// The operation's own deadline comes first.
const UNBOUNDED: Duration = Duration::from_secs(7 * 24 * 3600);

/// From here on rules are listed at a path of their own, and no longer by an action.
const OWN_PATH: Microversion = Microversion(2, 45);
const FIELDS: &[&str] = &[
    "id",
    "share_id",
    "project_id",
    "access_type",
    "access_to",
    "access_level",
    "access_key",
    "state",
    "created_at",
    "updated_at",
];

/// Its type, whom it admits, and its level.
type Rule<'a> = (&'a str, &'a str, &'a str);

/// Lifts what is not wanted before it grants the rest, as one client can have only one rule.
pub(super) async fn reconcile(remote: &Remote<'_>, diff: Option<&Diff>) -> Outcome {
    let applied = diff.into_iter().flat_map(|diff| wanted(&diff.old)).map(fields);
    let mut tenure = Tenure::new(remote, PROPERTY, applied).sole();
    let wanted = wanted(remote.properties());
    let keys = wanted.iter().copied().map(fields).collect();
    let mut held = at_rest(remote).await?;
    tenure.begin(&keys, &held.iter().map(|rule| (fields(key(rule)), Json::Null)).collect()).await?;
    let is_stale = |rule: &&Json| match wanted.contains(&key(rule)) {
        true => rule["state"] == "error",
        false => tenure.may_remove(&fields(key(rule))),
    };
    for rule in &held {
        let (kind, client, level) = key(rule);
        if !wanted.iter().any(|wanted| (wanted.0, wanted.1) == (kind, client)) {
            continue;
        }
        let what = format!("the access rule for `{client}`");
        if is_stale(&rule) {
            ensure_remakable(&what, rule, FIELDS)?;
        } else if !wanted.contains(&key(rule)) {
            let message = format!("{what} is `{level}`, and is not this stack's");
            return Err(StepError::hinting(message, "remove it first"));
        }
    }
    if held.iter().any(|rule| is_stale(&rule)) {
        for rule in held.iter().filter(is_stale) {
            let deny = remote.action(json!({"deny_access": {"access_id": rule["id"]}}));
            deny.repeatable().optional().await?;
        }
        held = at_rest(remote).await?;
    }
    for rule in wanted.difference(&held.iter().map(key).collect()) {
        if let Err(error) = remote.action(json!({"allow_access": fields(*rule)})).send().await {
            // The refusal may be the doing of an earlier request that has only now landed.
            if !list(remote).await?.iter().any(|held| key(held) == *rule) {
                return Err(error.into());
            }
        }
    }
    tenure.end(&keys);
    let has_failed = |rule: &&Json| rule["state"] == "error" && wanted.contains(&key(rule));
    match at_rest(remote).await?.iter().find(has_failed) {
        Some(rule) => Err(StepError::new(format!("the access rule for `{}` failed", key(rule).1))),
        None => Ok(()),
    }
}

/// The rules in force, if the template has rules and they are others.
pub(super) async fn drift(remote: &Remote<'_>) -> Outcome<Option<Value>> {
    let wanted = wanted(remote.properties());
    if wanted.is_empty() {
        return Ok(None);
    }
    let rules = list(remote).await?;
    let held: BTreeSet<_> = rules.iter().filter(|rule| rule["state"] != "error").map(key).collect();
    let given = remote.properties()[PROPERTY].items().iter();
    let kept = given.filter(|it| held.contains(&asked(it))).cloned();
    let added = held.difference(&wanted).map(|rule| Value::from(&fields(*rule)));
    Ok((held != wanted).then(|| Value::list(kept.chain(added))))
}

fn wanted(properties: &Value) -> BTreeSet<Rule<'_>> {
    properties[PROPERTY].items().iter().map(asked).collect()
}

fn asked(it: &Value) -> Rule<'_> {
    (it["access_type"].str(), it["access_to"].str(), it["access_level"].text().unwrap_or("rw"))
}

fn key(rule: &Json) -> Rule<'_> {
    (rule["access_type"].str(), rule["access_to"].str(), rule["access_level"].str())
}

fn fields((kind, client, level): Rule<'_>) -> Json {
    json!({"access_type": kind, "access_to": client, "access_level": level})
}

async fn list(remote: &Remote<'_>) -> Outcome<Vec<Json>> {
    let request = if remote.session.supports(Service::SharedFileSystem, OWN_PATH).await? {
        let request = remote.session.get(Service::SharedFileSystem, ["share-access-rules"]);
        request.query("share_id", remote.id())
    } else {
        remote.action(json!({"access_list": null})).repeatable()
    };
    Ok(request.field("access_list").await?.items().to_vec())
}

async fn at_rest(remote: &Remote<'_>) -> Outcome<Vec<Json>> {
    let mut retry_budget = RetryBudget::new(UNBOUNDED);
    loop {
        let rules = list(remote).await?;
        if rules.iter().all(|rule| matches!(rule["state"].str(), "active" | "error")) {
            return Ok(rules);
        }
        remote.job.waiting_for("the share's access rules to take effect");
        retry_budget.wait().await;
    }
}
