use calor_core::{Relations, Release};
use calor_model::Value;

use super::{MARK, SEGMENTS};
use crate::cloud::{Checks, Definition, Need, Text, claims};
use crate::rest::{Field, Rest};

const LAST_VLAN: i64 = 4094;

pub(super) const SEGMENT: Definition = Definition {
    needs: &[Need::extension("segment")],
    validate,
    relations,
    ..Definition::new("OS::Neutron::Segment", &REST)
};

const REST: Rest =
    Rest { fields: &[Field::new("network").to("network_id")], ..Rest::new(SEGMENTS, MARK) };

/// What holds for a provider network's own segment too.
pub(super) fn validate_carrier(checks: &mut Checks<'_>) {
    let kind = checks.value["network_type"].str();
    let foreign = match kind {
        "local" | "flat" => "segmentation_id",
        "vxlan" | "gre" | "geneve" => "physical_network",
        _ => return,
    };
    if checks.is_set(foreign) {
        checks.error(foreign, format!("a {kind} network has no `{foreign}`"));
    }
}

fn validate(checks: &mut Checks<'_>) {
    validate_carrier(checks);
    let kind = checks.value["network_type"].str();
    let needed: &[&str] = match kind {
        "flat" => &["physical_network"],
        "vlan" => &["physical_network", "segmentation_id"],
        _ => &[],
    };
    for property in needed {
        if !checks.is_given(property) {
            checks.error(property, format!("a {kind} segment needs `{property}`"));
        }
    }
    if kind == "vlan" && checks.value["segmentation_id"].as_i64() > Some(LAST_VLAN) {
        checks.error("segmentation_id", format!("a VLAN's number is at most {LAST_VLAN}"));
    }
}

fn relations(properties: &Value) -> Relations {
    let (kind, carrier) = (properties["network_type"].str(), properties["physical_network"].str());
    let number = properties["segmentation_id"].as_i64().map(|id| format!("{id} {carrier}"));
    let number = Value::from(number.as_deref().map(str::trim_end));
    claims::holding(claims::on(&format!("{kind} segment"), &number, &Release::Delete))
}
