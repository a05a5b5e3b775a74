//! `AWS::EC2::SecurityGroup`.

use calor_model::Value;

use super::{Translation, from_items, given};
use crate::cloud::Text;

const INGRESS: &str = "SecurityGroupIngress";
const EGRESS: &str = "SecurityGroupEgress";

/// Neutron's groups serve every network, so `VpcId` only orders it after the VPC.
pub(super) struct SecurityGroup;

impl Translation for SecurityGroup {
    fn native(&self) -> &'static str {
        "OS::Neutron::SecurityGroup"
    }

    fn sources(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("description", "GroupDescription"),
            ("rules", INGRESS),
            ("rules", EGRESS),
            ("default_egress_rules", EGRESS),
        ]
    }

    fn properties(&self, own: &Value, _: &Value) -> Value {
        let rules = from_items(&[&own[INGRESS], &own[EGRESS]], |all| {
            let direction =
                |index| if index < own[INGRESS].items().len() { "ingress" } else { "egress" };
            Value::list(all.into_iter().enumerate().map(|(index, it)| rule(it, direction(index))))
        });
        given([("description", own["GroupDescription"].clone()), ("rules", rules)])
    }
}

/// A negative port or protocol means any.
fn rule(own: &Value, direction: &str) -> Value {
    let unless_any = |name| match own[name].as_str() {
        Some(text) if text.is_empty() || text.starts_with('-') => Value::NULL,
        Some(text) => Value::from(text.to_lowercase()).marked_like(&own[name]),
        None => own[name].clone(),
    };
    let groups = [&own["SourceSecurityGroupId"], &own["SourceSecurityGroupName"]];
    let group = groups.into_iter().find(|it| it.is_unknown() || it.text().is_some());
    given([
        ("direction", direction.into()),
        ("protocol", unless_any("IpProtocol")),
        ("port_range_min", unless_any("FromPort")),
        ("port_range_max", unless_any("ToPort")),
        ("remote_mode", group.map(|_| "remote_group_id").into()),
        ("remote_group_id", group.cloned().into()),
        ("remote_ip_prefix", unless_any("CidrIp")),
    ])
}
