use calor_engine::{Relations, Release};
use calor_model::Value;
use calor_openstack::collections::SECURITY_GROUP_RULES;

use super::{LONGEST_DESCRIPTION, MARK, rule};
use crate::cloud::{Checks, Definition, Need, Text, claims, marker};
use crate::rest::{Compare, Field, Rest};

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
    let fields = properties
        .without("description")
        .with("remote_group_id", properties["remote_group"].clone());
    let identity = fields.is_known().then(|| rule::identity(&fields.to_json()));
    let claim =
        claims::on("the rule", &Value::from(identity).marked_like(&fields), &Release::Delete);
    Relations {
        claims: claims::within(&properties["security_group"], claim).into_iter().collect(),
        ..Relations::default()
    }
}
