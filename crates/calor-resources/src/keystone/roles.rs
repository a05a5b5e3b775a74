//! Roles, and who has them on which project or domain.

use calor_core::{Assessment, Diff, Effect};
use calor_model::Value;
use calor_openstack::http::Method;
use calor_openstack::{Request, Service, Session};
use serde_json::{Value as Json, json};

use super::{MARK, NAME, ROLES};
use crate::cloud::{Checks, Definition, Items, Members, Membership, Others, Text, claims};
use crate::rest::{Field, Rest};

const SCOPES: [(&str, &str); 2] = [("project", "projects"), ("domain", "domains")];

pub(super) const ROLE: Definition = Definition {
    relations: |properties| claims::unique_name("the role name", properties),
    ..Definition::new(
        "OS::Keystone::Role",
        &Rest {
            fields: &[Field::new("domain").to("domain_id")],
            key: NAME,
            has_null_description: true,
            ..Rest::new(ROLES, MARK)
        },
    )
};

pub(super) const USER_ASSIGNMENT: Definition = Definition {
    validate,
    relations: |properties| claims::holding(OF_USER.claims(properties, &properties["user"])),
    assess,
    ..Definition::new(
        "OS::Keystone::UserRoleAssignment",
        &Membership { service: Service::Identity, owner: "user", members: &OF_USER },
    )
};

pub(super) const GROUP_ASSIGNMENT: Definition = Definition {
    validate,
    relations: |properties| claims::holding(OF_GROUP.claims(properties, &properties["group"])),
    assess,
    ..Definition::new(
        "OS::Keystone::GroupRoleAssignment",
        &Membership { service: Service::Identity, owner: "group", members: &OF_GROUP },
    )
};

pub(super) const OF_USER: Members = Members {
    property: "roles",
    wanted,
    list: |session, user| assignments(session).query("user.id", user),
    key: "role_assignments",
    listed,
    add: |session, user, role| grant(session, Method::PUT, ["users", user], role),
    remove: |session, user, role| grant(session, Method::DELETE, ["users", user], role),
    together: false,
    others: Others::Kept,
};

pub(super) const OF_GROUP: Members = Members {
    list: |session, group| assignments(session).query("group.id", group),
    add: |session, group, role| grant(session, Method::PUT, ["groups", group], role),
    remove: |session, group, role| grant(session, Method::DELETE, ["groups", group], role),
    ..OF_USER
};

pub(super) fn validate(checks: &mut Checks<'_>) {
    checks.each("roles", |role| role.exactly_one(&["project", "domain"]));
}

fn assess(_: &Diff, property: &str) -> Option<Assessment> {
    (property != "roles").then(|| Effect::Replace.into())
}

fn wanted(properties: &Value, _: &str) -> Json {
    let spell = |given: &Value| {
        let scope = if given["project"].text().is_some() { "project" } else { "domain" };
        json!({"role": given["role"].str(), scope: given[scope].str()})
    };
    properties["roles"].items().iter().map(spell).collect()
}

/// An inherited role is held only on what lies below its scope.
fn listed(assignments: &Json) -> Json {
    let spell = |held: &Json| {
        let (scope, _) =
            SCOPES.into_iter().find(|(scope, _)| held["scope"].get(scope).is_some())?;
        let is_direct = held["scope"].get("OS-INHERIT:inherited_to").is_none();
        is_direct.then(|| json!({"role": held["role"]["id"], scope: held["scope"][scope]["id"]}))
    };
    assignments.items().iter().filter_map(spell).collect()
}

fn assignments(session: &Session) -> Request {
    session.get(Service::Identity, ["role_assignments"])
}

fn grant(session: &Session, method: Method, actor: [&str; 2], role: &Json) -> Request {
    let scope = SCOPES.into_iter().find_map(|(scope, path)| Some([path, role.get(scope)?.str()]));
    let path = [scope.unwrap_or_default(), actor, ["roles", role["role"].str()]];
    session.request(method, Service::Identity, path.as_flattened())
}
