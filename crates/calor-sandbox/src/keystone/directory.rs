//! Domains, projects, users, groups and roles.

use serde_json::{Value, json};

use super::KEYSTONE;
use super::assignment::{self, assigned};
use crate::Account;
use crate::cloud::{Caller, Context, OWNER, Record};
use crate::collection::{self, Field, RecordKind, Removal, Scope};
use crate::json::Json;
use crate::wire::{Outcome, Refusal, Reply, require};

const NAME: Field = Field::text("name").required().updatable();
pub(super) const DESCRIPTION: Field = Field::text("description").updatable();
pub(super) const ENABLED: Field = Field::flag("enabled", true).updatable();
const DOMAIN_ID: Field = Field::text("domain_id").or("default");
const OPTIONS: Field = Field::any("options").updatable();

/// Each role brings the ones after it.
const IMPLIED: [&str; 3] = ["admin", "member", "reader"];

pub(crate) static DOMAIN: RecordKind = RecordKind {
    scope: Scope::Cloud,
    fields: &[NAME, DESCRIPTION, ENABLED, OPTIONS],
    indexes: &["name"],
    create: |context, domain, _| admit(context, &DOMAIN, domain),
    update: |context, domain, _| admit(context, &DOMAIN, domain),
    delete: delete_domain,
    ..RecordKind::of(&KEYSTONE, "Domain", "domain", "domains")
};

pub(crate) static PROJECT: RecordKind = RecordKind {
    scope: Scope::Shared(|context, project| project.id() == context.caller.project),
    fields: &[
        NAME,
        DESCRIPTION,
        ENABLED,
        DOMAIN_ID,
        OPTIONS,
        Field::text("parent_id"),
        Field::list("tags").updatable(),
    ],
    indexes: &["name"],
    create: |context, project, _| {
        let parent = project.given("parent_id").map(|parent| context.read(&PROJECT, parent));
        match parent.transpose()? {
            Some(parent) => require(parent["domain_id"] == project["domain_id"], || {
                Refusal::bad("A project is in its parent's domain.")
            })?,
            None => project.set("parent_id", project["domain_id"].clone()),
        }
        admit(context, &PROJECT, project)
    },
    delete: |context, project| {
        let has_child = context.store.scan(&PROJECT, ..).any(|it| it["parent_id"] == project.id());
        require(!has_child, || Refusal::forbidden("The project has projects below it."))?;
        Ok(Removal::Now)
    },
    view: |_, view, _| view.set("is_domain", false),
    update: |context, project, _| admit(context, &PROJECT, project),
    ..RecordKind::of(&KEYSTONE, "Project", "project", "projects")
};

pub(crate) static USER: RecordKind = RecordKind {
    scope: Scope::Shared(|context, user| user.id() == context.caller.user),
    fields: &[
        NAME,
        DESCRIPTION,
        ENABLED,
        DOMAIN_ID,
        OPTIONS,
        Field::text("email").updatable(),
        Field::text("password").updatable(),
        Field::text("default_project_id").updatable(),
    ],
    indexes: &["name"],
    create: |context, user, _| admit(context, &USER, user),
    update: |context, user, _| admit(context, &USER, user),
    view: |_, view, _| drop(view.unset("password")),
    ..RecordKind::of(&KEYSTONE, "User", "user", "users")
};

pub(crate) static ROLE: RecordKind = RecordKind {
    scope: Scope::Cloud,
    fields: &[NAME, DESCRIPTION, OPTIONS, Field::text("domain_id")],
    indexes: &["name"],
    create: |context, role, _| admit(context, &ROLE, role),
    update: |context, role, _| admit(context, &ROLE, role),
    ..RecordKind::of(&KEYSTONE, "Role", "role", "roles")
};

pub(super) static GROUP: RecordKind = RecordKind {
    scope: Scope::Cloud,
    fields: &[NAME, DESCRIPTION, DOMAIN_ID],
    indexes: &["name"],
    create: |context, group, _| admit(context, &GROUP, group),
    update: |context, group, _| admit(context, &GROUP, group),
    ..RecordKind::of(&KEYSTONE, "Group", "group", "groups")
};

/// A domain takes all that is in it along, newest first so that a project goes before its parent.
fn delete_domain(context: &mut Context, domain: &Value) -> Outcome<Removal> {
    require(!domain.flag("enabled"), || Refusal::forbidden("Disable the domain first."))?;
    for kind in [&PROJECT, &USER, &GROUP, &ROLE] {
        let inside = context.store.scan(kind, ..).filter(|it| it["domain_id"] == domain.id());
        for record in inside.rev().cloned().collect::<Vec<_>>() {
            collection::delete(context, kind, record.id())?;
        }
    }
    assignment::forget_domain(context, domain.id());
    Ok(Removal::Now)
}

/// Checks that a record's name is free in its domain. No project owns what is in the directory.
fn admit(context: &Context, kind: &RecordKind, record: &mut Value) -> Outcome<()> {
    record.unset(OWNER);
    if let Some(domain) = record.given("domain_id") {
        context.read(&DOMAIN, domain).map_err(Refusal::into_bad)?;
    }
    let name = record.text("name");
    let clashes =
        |other: &Record| other.id() != record.id() && other["domain_id"] == record["domain_id"];
    let is_taken = context.store.find(kind, "name", name).iter().any(clashes);
    require(!is_taken, || {
        Refusal::new(409, format!("A {} named {name} already exists.", kind.singular))
    })
}

/// The enabled record that a token request names: by id, or by name and domain.
pub(super) fn resolve(context: &Context, kind: &RecordKind, reference: &Value) -> Option<Record> {
    let found = match reference.given("id") {
        Some(id) => context.store.get(kind, id),
        None => {
            let domain = kind.has_field("domain_id").then(|| reference.get("domain")).flatten();
            let domain = match domain {
                Some(domain) => resolve(context, &DOMAIN, domain)?["id"].clone(),
                None => Value::Null,
            };
            context
                .store
                .find(kind, "name", reference.text("name"))
                .into_iter()
                .find(|held| held["domain_id"] == domain)
        }
    };
    found.filter(|record| record["enabled"] != false)
}

/// A user or project as a token names it.
pub(super) fn mention(context: &Context, record: &Value) -> Value {
    let domain =
        context.store.get(&DOMAIN, record.text("domain_id")).map(|domain| id_and_name(&domain));
    json!({"id": record.id(), "name": record["name"], "domain": domain})
}

pub(super) fn id_and_name(record: &Value) -> Value {
    record.select(|key| key == "id" || key == "name")
}

/// The ids and names of a user's roles in a project, implied ones included.
pub(super) fn roles_of(context: &Context, user: &str, project: &str) -> Vec<Value> {
    with_implied(
        context,
        assigned(context, user, project).iter().map(|role| id_and_name(role)).collect(),
    )
}

pub(super) fn with_implied(context: &Context, mut roles: Vec<Value>) -> Vec<Value> {
    for pair in IMPLIED.windows(2) {
        let [has_prior, has_implied] =
            [0, 1].map(|index| roles.iter().any(|role| role["name"] == pair[index]));
        if has_prior && !has_implied {
            roles
                .extend(context.store.first(&ROLE, "name", pair[1]).map(|role| id_and_name(&role)));
        }
    }
    roles
}

pub(super) fn projects_of(context: &Context, user: &str) -> Reply {
    let projects = context
        .store
        .scan(&PROJECT, ..)
        .filter(|project| !assigned(context, user, project.id()).is_empty());
    Reply::list("projects", projects.map(|project| PROJECT.show(context, project)))
}

/// One of the first accounts as a caller, without a token.
pub(crate) fn caller_of(context: &Context, account: Account) -> Caller {
    let user = context.store.first(&USER, "name", account.username()).unwrap_or_default();
    let (user, project) = (user.id().into(), account.project_id().into());
    Caller { user, project, is_admin: account == Account::Admin, ..Caller::default() }
}
