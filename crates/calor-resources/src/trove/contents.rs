//! The databases and users in an instance. Those that the template never had are left alone.

use std::collections::BTreeSet;
use std::time::Duration;

use calor_core::Diff;
use calor_model::{Map, Value};
use calor_openstack::ErrorKind;
use calor_openstack::http::Method;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};

use super::rules;
use crate::cloud::{Items, Outcome, RetryBudget, StepError, Tenure, Text};
use crate::rest::Remote;

const DATABASES: &str = "databases";
const USERS: &str = "users";
/// Trove answers first, and never tells if the agent in the instance then fails.
const AGENT: Duration = Duration::from_secs(120);

/// As Trove takes them.
pub(super) fn databases(properties: &Value) -> Vec<Json> {
    let without_blanks = |database: &Value| {
        let entries = database.entries().iter();
        Json::from_iter(entries.filter_map(|(key, value)| Some((&**key, value.text()?))))
    };
    properties[DATABASES].items().iter().map(without_blanks).collect()
}

pub(super) fn users(properties: &Value) -> Vec<Json> {
    let user = |user: &Value| {
        let grants = user[DATABASES].items().iter().map(|name| json!({"name": name.str()}));
        json!({
            "name": user["name"].str(),
            "host": user["host"].text().unwrap_or("%"),
            "password": user["password"].str(),
            DATABASES: Json::from_iter(grants),
        })
    };
    properties[USERS].items().iter().map(user).collect()
}

/// A database is there from before the first grant on it until after the last.
pub(super) async fn reconcile(remote: &Remote<'_>, diff: &Diff) -> Outcome {
    let mut of_databases = None;
    if diff.has(DATABASES) {
        of_databases = Some(begin(remote, DATABASES, databases, diff).await?);
        add(remote, DATABASES, &databases(&diff.new)).await?;
    }
    if diff.has(USERS) {
        let (wanted, tenure) = (users(&diff.new), begin(remote, USERS, users, diff).await?);
        let earlier = remote.job.record().attempted.iter().chain([&diff.old]).flat_map(users);
        let stale = earlier.filter(|user| find(&wanted, user).is_none());
        remove(remote, USERS, &tenure, stale.collect()).await?;
        let held = add(remote, USERS, &wanted).await?;
        // A password cannot be read, so each is set again.
        if !wanted.is_empty() {
            remote.request(Method::PUT, &[USERS]).body(json!({USERS: wanted})).send().await?;
        }
        for user in &wanted {
            regrant(remote, user, find(&held, user).unwrap_or(&Json::Null)).await?;
        }
        tenure.end(&wanted.iter().map(key).collect());
    }
    if let Some(tenure) = of_databases {
        let dropped = rules::dropped(diff).map(|name| json!({"name": name.str()}));
        remove(remote, DATABASES, &tenure, dropped.collect()).await?;
        tenure.end(&databases(&diff.new).iter().map(key).collect());
    }
    Ok(())
}

/// Notes which of the entries that are new to the template are there already.
async fn begin<'a>(
    remote: &Remote<'a>,
    kind: &'static str,
    listed: fn(&Value) -> Vec<Json>,
    diff: &Diff,
) -> Outcome<Tenure<'a>> {
    let mut tenure = Tenure::new(remote, kind, listed(&diff.old).iter().map(key)).sole();
    let held = list(remote, kind).await?.iter().map(|it| (key(it), Json::Null)).collect();
    tenure.begin(&listed(&diff.new).iter().map(key).collect(), &held).await?;
    Ok(tenure)
}

/// Each list is given without the entries that the instance lacks, or has with other grants.
pub(super) async fn differences(remote: &Remote<'_>, found: &mut Map) -> Outcome {
    let properties = remote.properties();
    for (kind, wanted) in [(DATABASES, databases(properties)), (USERS, users(properties))] {
        if wanted.is_empty() {
            continue;
        }
        let held = list(remote, kind).await?;
        let is_held =
            |wanted: &Json| find(&held, wanted).is_some_and(|it| grants(it) == grants(wanted));
        if !wanted.iter().all(is_held) {
            let given = properties[kind].items().iter().zip(&wanted);
            let kept = given.filter(|(_, wanted)| is_held(wanted)).map(|(given, _)| given.clone());
            found.insert(kind.into(), Value::list(kept).marked_like(&properties[kind]));
        }
    }
    Ok(())
}

/// Returns all that the instance then holds.
async fn add(remote: &Remote<'_>, kind: &str, wanted: &[Json]) -> Outcome<Vec<Json>> {
    let is_done = |held: &[Json]| wanted.iter().all(|it| find(held, it).is_some());
    let held = list(remote, kind).await?;
    for entry in wanted.iter().filter(|it| find(&held, it).is_none()) {
        let request = remote.request(Method::POST, &[kind]).body(json!({kind: [entry]}));
        match request.send().await {
            // An earlier request for it may have landed just now.
            Err(error)
                if error.kind() == ErrorKind::BadRequest
                    && find(&list(remote, kind).await?, entry).is_some() => {}
            sent => drop(sent?),
        }
    }
    if is_done(&held) { Ok(held) } else { await_agent(remote, kind, is_done).await }
}

async fn remove(
    remote: &Remote<'_>,
    kind: &str,
    tenure: &Tenure<'_>,
    mut stale: Vec<Json>,
) -> Outcome {
    let count = stale.len();
    stale.retain(|entry| tenure.earlier_value(&key(entry)).is_none());
    if stale.len() < count {
        let changed = if kind == USERS { ", with their new passwords and grants" } else { "" };
        remote.job.note(&format!("the {kind} that were there before stay{changed}"));
    }
    if stale.is_empty() {
        return Ok(());
    }
    for entry in list(remote, kind).await?.iter().filter(|it| find(&stale, it).is_some()) {
        let name = if kind == USERS { user_in_path(entry) } else { entry["name"].str().to_owned() };
        remote.request(Method::DELETE, &[kind, &name]).optional().await?;
    }
    await_agent(remote, kind, |held| stale.iter().all(|it| find(held, it).is_none())).await?;
    Ok(())
}

async fn regrant(remote: &Remote<'_>, wanted: &Json, held: &Json) -> Outcome {
    let (user, due, had) = (user_in_path(wanted), grants(wanted), grants(held));
    if !due.is_subset(&had) {
        let request = remote.request(Method::PUT, &[USERS, &user, DATABASES]);
        request.body(json!({DATABASES: wanted[DATABASES]})).send().await?;
    }
    for name in had.difference(&due) {
        remote.request(Method::DELETE, &[USERS, &user, DATABASES, name]).optional().await?;
    }
    Ok(())
}

async fn await_agent(
    remote: &Remote<'_>,
    kind: &str,
    is_done: impl Fn(&[Json]) -> bool,
) -> Outcome<Vec<Json>> {
    remote.job.waiting_for(format!("the instance's {kind} to change"));
    let mut retry_budget = RetryBudget::new(AGENT);
    loop {
        let held = list(remote, kind).await?;
        if is_done(&held) {
            return Ok(held);
        }
        if !retry_budget.wait().await {
            let message = format!("Trove accepted the change to `{kind}`, and has not made it");
            return Err(StepError::hinting(message, "the instance's `guest` log may say why"));
        }
    }
}

async fn list(remote: &Remote<'_>, kind: &str) -> Outcome<Vec<Json>> {
    Ok(remote.request(Method::GET, &[kind]).list(kind).await?)
}

/// A database has no host, and nor has a user of PostgreSQL.
fn find<'a>(all: &'a [Json], entry: &Json) -> Option<&'a Json> {
    all.iter().find(|it| key(it) == key(entry))
}

fn key(entry: &Json) -> Json {
    json!([entry["name"], host(entry)])
}

fn host(user: &Json) -> &str {
    user["host"].text().unwrap_or("%")
}

fn grants(user: &Json) -> BTreeSet<&str> {
    user[DATABASES].items().iter().map(|database| database["name"].str()).collect()
}

/// Trove's router reads what follows a dot as a format, so it takes a second round of escapes.
fn user_in_path(user: &Json) -> String {
    let whole = format!("{}@{}", user["name"].str(), host(user));
    utf8_percent_encode(&whole, NON_ALPHANUMERIC).to_string()
}
