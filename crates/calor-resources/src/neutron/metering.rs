use calor_core::{Relations, Release};
use calor_model::Value;
use calor_openstack::{Collection, Search, Service};

use super::MARK;
use crate::cloud::{Definition, Need, Text, claims};
use crate::rest::{Cascade, Children, Key, Rest, Unowned, Via};

const LABELS: Collection = Collection::new(
    Service::Network,
    "metering/metering-labels",
    "metering_label",
    "metering_labels",
);
const RULES: Collection = Collection {
    search: Search::Id,
    ..Collection::new(
        Service::Network,
        "metering/metering-label-rules",
        "metering_label_rule",
        "metering_label_rules",
    )
};

const RULE_KEY: Option<Key> =
    Key::within(&["metering_label_id", "direction", "remote_ip_prefix"], |rule| {
        vec![rule["metering_label_id"].str()]
    });
const CHILDREN: &[Children] = &[Children::new(RULES, Via::Filter("metering_label_id"))];

pub(super) const LABEL: Definition = Definition {
    needs: &[Need::extension("metering")],
    ..Definition::new(
        "OS::Neutron::MeteringLabel",
        &Rest {
            is_immutable: true,
            cascade: Some(Cascade::of(CHILDREN, Unowned::BLOCKS)),
            ..Rest::new(LABELS, MARK)
        },
    )
};

pub(super) const RULE: Definition = Definition {
    needs: &[Need::extension("metering")],
    relations,
    ..Definition::new("OS::Neutron::MeteringRule", &Rest::keyed(RULES, RULE_KEY))
};

fn relations(properties: &Value) -> Relations {
    let what = format!("the metering of {} for", properties["direction"].str());
    let range = claims::on(&what, &properties["remote_ip_prefix"], &Release::Delete);
    claims::holding(claims::within(&properties["metering_label_id"], range))
}
