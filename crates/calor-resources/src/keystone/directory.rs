//! Domains, and the projects, users and groups in them.

use std::time::Duration;

use async_trait::async_trait;
use calor_core::{Assessment, Diff, Effect};
use calor_model::Unknown;
use calor_openstack::collections::SECURITY_GROUPS;
use calor_openstack::http::Method;
use calor_openstack::{Collection, ErrorKind, Request, Service, Session};
use serde_json::{Value as Json, json};

use super::roles::{self, OF_GROUP, OF_USER};
use super::{DOMAINS, GROUPS, MARK, NAME, ROLES, collection};
use crate::cloud::{Definition, Items, Members, Others, Outcome, Text, claims};
use crate::neutron::GROUP_RULES;
use crate::rest::{Cascade, Children, Field, Hooks, Remote, Rest, Route, Unowned, Via};

const LONGEST_NAME: usize = 64;
const DESCRIPTION: Field<'static> = Field::new("description").cleared(|| json!(""));
const IN_DOMAIN: Field<'static> = Field::new("domain").to("domain_id").via(Route::Create);

const PROJECTS: Collection = collection("project", "projects");
const USERS: Collection = collection("user", "users");
const BY_DOMAIN: Via = Via::Filter("domain_id");
/// No template could bring back a project's id or a user's password.
const CONTENTS: Cascade = Cascade::of(
    &[
        Children::new(PROJECTS, BY_DOMAIN),
        Children::new(USERS, BY_DOMAIN),
        Children::new(GROUPS, BY_DOMAIN),
        Children::new(ROLES, BY_DOMAIN),
    ],
    Unowned::Blocks(Duration::ZERO),
);

pub(super) const DOMAIN: Definition = Definition {
    relations: |properties| claims::unique_name("the domain name", properties),
    ..Definition::new(
        "OS::Keystone::Domain",
        &Rest { fields: &[DESCRIPTION], cascade: Some(CONTENTS), hooks: &Domain, ..named(DOMAINS) },
    )
};

pub(super) const PROJECT: Definition = Definition {
    relations: |properties| claims::unique_name("the project name", properties),
    assess,
    ..Definition::new(
        "OS::Keystone::Project",
        &Rest {
            fields: &[DESCRIPTION, IN_DOMAIN, Field::new("parent").to("parent_id")],
            hooks: &Project,
            ..named(PROJECTS)
        },
    )
};

pub(super) const USER: Definition = Definition {
    validate: roles::validate,
    relations: |properties| claims::unique_name("the user name", properties),
    assess,
    affects: &[
        ("default_project", &["default_project_id"]),
        ("password", &["password_expires_at"]),
    ],
    ..Definition::new(
        "OS::Keystone::User",
        &Rest {
            fields: &[
                DESCRIPTION,
                IN_DOMAIN,
                Field::new("default_project").to("default_project_id"),
            ],
            members: &[&GROUPS_OF_USER, &OF_USER],
            name_limit: 255,
            ..named(USERS)
        },
    )
};

pub(super) const GROUP: Definition = Definition {
    validate: roles::validate,
    relations: |properties| claims::unique_name("the group name", properties),
    assess,
    ..Definition::new(
        "OS::Keystone::Group",
        &Rest { fields: &[DESCRIPTION, IN_DOMAIN], members: &[&OF_GROUP], ..named(GROUPS) },
    )
};

const GROUPS_OF_USER: Members = Members {
    property: "groups",
    wanted: |properties, _| properties["groups"].items().iter().map(Text::str).collect(),
    list: |session, user| session.get(Service::Identity, ["users", user, "groups"]),
    key: "groups",
    listed: |held| held.items().iter().map(|group| group["id"].clone()).collect(),
    add: |session, user, group| membership(session, Method::PUT, user, group),
    remove: |session, user, group| membership(session, Method::DELETE, user, group),
    together: false,
    others: Others::Kept,
};

const fn named(collection: Collection) -> Rest {
    Rest { name_limit: LONGEST_NAME, key: NAME, ..Rest::new(collection, MARK) }
}

fn membership(session: &Session, method: Method, user: &str, group: &Json) -> Request {
    session.request_in(method, &GROUPS, &[group.str(), "users", user])
}

/// A domain that is yet to be made is surely another.
fn assess(diff: &Diff, property: &str) -> Option<Assessment> {
    let (old, new) = (&diff.old[property], &diff.new[property]);
    let is_sure = new.is_known() || matches!(new.first_unknown(), Some(Unknown::IdOf(_)));
    (property == "domain" && old != new && is_sure)
        .then(|| Assessment::noting(Effect::Refuse, "Keystone moves nothing between domains"))
}

struct Domain;

#[async_trait]
impl Hooks for Domain {
    /// Keystone deletes only a domain that is disabled.
    async fn delete(&self, remote: &Remote<'_>) -> Outcome {
        match remote.put(json!({"enabled": false})).await {
            Err(error) if error.is(ErrorKind::NotFound) => Ok(()),
            Err(error) => Err(error),
            Ok(_) => remote.remove().await,
        }
    }
}

struct Project;

#[async_trait]
impl Hooks for Project {
    /// Neutron gives a project a security group unasked, and never hears that the project has gone.
    async fn delete(&self, remote: &Remote<'_>) -> Outcome {
        let (session, project) = (remote.session, remote.id());
        if session.has_service(Service::Network).await? {
            // Asking for one project's groups would make the very group that is sought.
            let fields = &["id", "name", "project_id", "security_group_rules"];
            let brief = Collection { fields, ..SECURITY_GROUPS };
            let mut groups = session.list(&brief, &[("name", "default")]).await?;
            groups.retain(|group| group["project_id"] == project && group["name"] == "default");
            for group in groups {
                GROUP_RULES.permit(remote, "project's default security group", &group).await?;
                session.remove(&SECURITY_GROUPS, group["id"].str()).await?;
            }
        }
        remote.remove().await
    }
}
