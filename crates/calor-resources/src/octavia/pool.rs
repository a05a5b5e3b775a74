use calor_core::{Relations, Release};
use calor_model::Value;

use super::{InTurn, POOLS, provisioned, tree};
use crate::cloud::{Checks, Definition, Text, claims};
use crate::rest::{Field, Rest};

pub(super) const POOL: Definition =
    Definition { validate, relations, ..Definition::new("OS::Octavia::Pool", &InTurn(REST)) };

const FIELDS: &[Field<'static>] = &[
    Field::new("listener").to("listener_id"),
    Field::new("loadbalancer").to("loadbalancer_id"),
    Field::new("session_persistence").records(&[]).cleared(|| serde_json::Value::Null),
];
const REST: Rest = Rest { cascade: Some(tree::OF_POOL), ..provisioned(POOLS, FIELDS) };

fn validate(checks: &mut Checks<'_>) {
    checks.at_least_one(&["listener", "loadbalancer"]);
    let persistence = &checks.value["session_persistence"];
    let cookie = &persistence["cookie_name"];
    let problem = match (persistence["type"].str(), cookie.text()) {
        ("APP_COOKIE", None) if cookie.is_known() => "`APP_COOKIE` needs `cookie_name`",
        ("SOURCE_IP", Some(_)) => "`SOURCE_IP` takes no `cookie_name`",
        _ => return,
    };
    checks.error("session_persistence", problem);
}

fn relations(properties: &Value) -> Relations {
    let claim =
        claims::on("the default pool of listener", &properties["listener"], &Release::Delete);
    claims::holding(claim)
}
