//! Who is in which group, and who has which role where.

use serde_json::{Value, json};

use super::KEYSTONE;
use super::directory::{DOMAIN, GROUP, PROJECT, ROLE, USER};
use crate::cloud::{Context, Record};
use crate::collection::{Field, OnDelete, RecordKind};
use crate::json::{Json, wrap};
use crate::wire::{Outcome, Refusal, Reply, Request};

pub(super) static ASSIGNMENT: RecordKind = RecordKind {
    fields: &[
        Field::reference("project_id", &PROJECT, OnDelete::Cascade),
        Field::reference("user_id", &USER, OnDelete::Cascade),
        Field::reference("group_id", &GROUP, OnDelete::Cascade),
        Field::reference("role_id", &ROLE, OnDelete::Cascade),
    ],
    indexes: &["domain_id"],
    ..RecordKind::internal(&KEYSTONE, "RoleAssignment")
};

pub(super) static MEMBERSHIP: RecordKind = RecordKind {
    fields: &[
        Field::reference("user_id", &USER, OnDelete::Cascade),
        Field::reference("group_id", &GROUP, OnDelete::Cascade),
    ],
    ..RecordKind::internal(&KEYSTONE, "GroupMembership")
};

/// A user's roles in a project, its groups' included.
pub(super) fn assigned(context: &Context, user: &str, project: &str) -> Vec<Record> {
    let mut held = context.store.find(&ASSIGNMENT, "user_id", user);
    for membership in context.store.find(&MEMBERSHIP, "user_id", user) {
        held.extend(context.store.find(&ASSIGNMENT, "group_id", membership.text("group_id")));
    }
    let mut roles = Vec::new();
    for assignment in held.iter().filter(|assignment| assignment["project_id"] == project) {
        let role = context.store.get(&ROLE, assignment.text("role_id"));
        roles.extend(role.filter(|role| !roles.contains(role)));
    }
    roles
}

pub(crate) fn assign(context: &mut Context, project: &str, user: &str, role: &str) {
    let id = format!("{project}/{user}/{role}");
    context.store.put(
        &ASSIGNMENT,
        json!({"id": id, "project_id": project, "user_id": user, "role_id": role}),
    );
}

pub(super) fn forget_domain(context: &mut Context, domain: &str) {
    context.store.remove_all(&ASSIGNMENT, "domain_id", domain);
}

/// `scope` and `actor` are each a collection and an id in it.
pub(super) fn route(
    context: &mut Context,
    request: &Request,
    [scopes, scope]: [&str; 2],
    [actors, actor]: [&str; 2],
    rest: &[&str],
) -> Outcome {
    context.require_admin()?;
    let (scope_kind, scope_field) =
        if scopes == "projects" { (&PROJECT, "project_id") } else { (&DOMAIN, "domain_id") };
    let (actor_kind, actor_field) =
        if actors == "users" { (&USER, "user_id") } else { (&GROUP, "group_id") };
    context.read(scope_kind, scope)?;
    context.read(actor_kind, actor)?;
    match (request.method.as_str(), rest) {
        ("GET", []) => {
            let held = context.store.find(&ASSIGNMENT, actor_field, actor);
            let here = held.iter().filter(|assignment| assignment[scope_field] == scope);
            let roles = here.filter_map(|it| context.store.get(&ROLE, it.text("role_id")));
            Ok(Reply::list("roles", roles.map(|role| ROLE.show(context, &role))))
        }
        (_, [role]) => {
            context.read(&ROLE, role)?;
            let id = format!("{scope}/{actor}/{role}");
            let record = json!({"id": id, scope_field: scope, actor_field: actor, "role_id": role});
            toggle(context, request, &ASSIGNMENT, record)
        }
        _ => Err(Refusal::no_route()),
    }
}

pub(super) fn list(context: &Context, request: &Request) -> Outcome {
    const FILTERS: [(&str, &str); 5] = [
        ("user.id", "user_id"),
        ("group.id", "group_id"),
        ("role.id", "role_id"),
        ("scope.project.id", "project_id"),
        ("scope.domain.id", "domain_id"),
    ];
    context.require_admin()?;
    let is_wanted = |held: &&Record| {
        FILTERS
            .iter()
            .all(|(name, field)| request.parameter(name).is_none_or(|id| held[field] == id))
    };
    let show = |held: &Record| {
        let mention = |names: &[&'static str]| -> Value {
            let id =
                |name: &&'static str| Some((*name, wrap("id", held.given(&format!("{name}_id"))?)));
            names.iter().filter_map(id).collect()
        };
        let mut view = mention(&["role", "user", "group"]);
        view.set("scope", mention(&["project", "domain"]));
        view
    };
    let assignments: Value =
        context.store.scan(&ASSIGNMENT, ..).filter(is_wanted).map(show).collect();
    Ok(Reply::ok(&wrap("role_assignments", assignments)))
}

pub(super) fn groups(context: &Context, user: &str) -> Outcome {
    context.read(&USER, user)?;
    let memberships = context.store.find(&MEMBERSHIP, "user_id", user);
    let groups = memberships.iter().filter_map(|it| context.store.get(&GROUP, it.text("group_id")));
    Ok(Reply::list("groups", groups.map(|group| GROUP.show(context, &group))))
}

pub(super) fn membership(
    context: &mut Context,
    request: &Request,
    group: &str,
    user: &str,
) -> Outcome {
    context.require_admin()?;
    context.read(&GROUP, group)?;
    context.read(&USER, user)?;
    let record = json!({"id": format!("{group}/{user}"), "group_id": group, "user_id": user});
    toggle(context, request, &MEMBERSHIP, record)
}

/// Makes, checks for or removes a record that is nothing but its path.
fn toggle(
    context: &mut Context,
    request: &Request,
    kind: &'static RecordKind,
    record: Value,
) -> Outcome {
    match request.method.as_str() {
        "PUT" => drop(context.store.put(kind, record)),
        "GET" | "HEAD" => drop(context.read(kind, record.id())?),
        "DELETE" => {
            context.read(kind, record.id())?;
            context.store.remove(kind, record.id());
        }
        _ => return Err(Refusal::no_route()),
    }
    Ok(Reply::empty(204))
}
