use async_trait::async_trait;
use calor_core::{Relations, Release};
use calor_model::{Map, Value};
use calor_openstack::ErrorKind;
use calor_openstack::collections::SECURITY_GROUP_RULES;
use serde_json::Value as Json;

use super::{LONGEST_DESCRIPTION, MARK, rule, security_group};
use crate::cloud::{
    Checks, Definition, Need, Outcome, Text, claims, despite_conflicts_for, marker,
};
use crate::rest::{Compare, Field, Hooks, Remote, Rest, same_scalar};

pub(super) const SECURITY_GROUP_RULE: Definition = Definition {
    needs: &[Need::extension("security-group")],
    validate,
    relations,
    ..Definition::new("OS::Neutron::SecurityGroupRule", &REST)
};

// A rule never changes, but Neutron respells some of it.
const REST: Rest = Rest {
    fields: &[
        Field::new("port_range_max").compared(Compare::Never),
        Field::new("port_range_min").compared(Compare::Never),
        Field::new("protocol").compared(Compare::Never),
        Field::new("remote_group").to("remote_group_id"),
        Field::new("remote_ip_prefix").compared(Compare::Never),
        Field::new("security_group").to("security_group_id"),
    ],
    conflicts_pass: rule::FALSE_CONFLICTS,
    is_immutable: true,
    hooks: &Rule,
    ..Rest::new(SECURITY_GROUP_RULES, MARK)
};

fn validate(checks: &mut Checks<'_>) {
    let rule = checks.value;
    checks.at_most_one(&["remote_group", "remote_ip_prefix"]);
    let has_range = rule["protocol"].is_known() && !rule::is_icmp(&rule["protocol"].to_json());
    let range = rule["port_range_min"].as_i64().zip(rule["port_range_max"].as_i64());
    if has_range && range.is_some_and(|(low, high)| low > high) {
        checks.error("port_range_max", "`port_range_max` is below `port_range_min`");
    }
    let room = LONGEST_DESCRIPTION - marker::SUFFIX_LENGTH;
    if rule["description"].str().chars().count() > room {
        checks.error("description", format!("a rule's description can have {room} characters"));
    }
}

/// Rules for one group do not queue: the client sends them together.
fn relations(properties: &Value) -> Relations {
    let identity = properties.without("description").is_known().then(|| identity(properties));
    let claim =
        claims::on("the rule", &Value::from(identity).marked_like(properties), &Release::Delete);
    Relations {
        claims: claims::within(&properties["security_group"], claim).into_iter().collect(),
        ..Relations::default()
    }
}

fn identity(properties: &Value) -> String {
    rule::identity(
        &properties.with("remote_group_id", properties["remote_group"].clone()).to_json(),
    )
}

/// The one of Neutron's `rules` that a resource with these properties would duplicate.
pub(crate) fn same_rule<'a>(rules: &'a [Json], properties: &Value) -> Option<&'a Json> {
    let wanted = properties.without("description").is_known().then(|| identity(properties))?;
    rules.iter().find(|item| rule::identity(item) == wanted)
}

struct Rule;

#[async_trait]
impl Hooks for Rule {
    async fn require_separate(&self, remote: &Remote<'_>, item: &Json) -> Outcome {
        let (group, identity) = (item["security_group_id"].str(), rule::identity(item));
        let lists_it =
            |theirs: &Value| security_group::inline_rules(group, theirs).contains_key(&identity);
        remote.require_unheld(&format!("rule {}", item["id"].str()), group, lists_it).await
    }

    /// A rule that is to be taken in may be another one altogether.
    async fn differences(&self, remote: &Remote<'_>, item: &Json, found: &mut Map) -> Outcome {
        // To Neutron, 0 is any protocol.
        let is_any = remote.properties()["protocol"].str() == "0" && item["protocol"].is_null();
        let wanted = &if is_any {
            remote.properties().without("protocol")
        } else {
            remote.properties().clone()
        };
        let is_comparable = remote.job.is_detached() && wanted.get("direction").is_some();
        if is_comparable && wanted.is_known() && identity(wanted) != rule::identity(item) {
            let fields = ["protocol", "port_range_min", "port_range_max", "remote_ip_prefix"];
            let others =
                fields.iter().filter(|it| !same_scalar(&wanted[**it].to_json(), &item[it]));
            found.extend(others.map(|field| ((*field).into(), (&item[field]).into())));
        }
        Ok(())
    }

    /// A rule that has moved into its group's own list stood in for that entry, and hands over now.
    async fn delete(&self, remote: &Remote<'_>) -> Outcome {
        remote.remove().await?;
        let id = remote.properties()["security_group"].str();
        let Some(group) = remote.job.peer(id).filter(|group| !group.is_external()) else {
            return Ok(());
        };
        let mut listed = security_group::inline_rules(id, &group.properties);
        let Some(mut replacement) = listed.remove(&identity(remote.properties())) else {
            return Ok(());
        };
        replacement["security_group_id"] = id.into();
        let create = || remote.session.create(&SECURITY_GROUP_RULES, replacement.clone());
        match despite_conflicts_for(rule::FALSE_CONFLICTS, create).await {
            Err(error) if !matches!(error.kind(), ErrorKind::Conflict | ErrorKind::NotFound) => {
                Err(error.into())
            }
            _ => Ok(()),
        }
    }
}
