//! What an instance's properties must agree on, and what a change to them takes.

use calor_core::{Assessment, Diff, Effect, Relations, Release};
use calor_model::Value;

use crate::cloud::{Checks, Text, claims};

pub(super) fn validate(checks: &mut Checks<'_>) {
    if checks.is_set("datastore_version") && !checks.is_given("datastore_type") {
        checks.error("datastore_version", "`datastore_version` needs `datastore_type`");
    }
    checks.each("networks", |checks| checks.exactly_one(&["network", "port"]));
    let databases = checks.value["databases"].clone();
    if databases.is_known() {
        checks.each("users", |checks| {
            let mut granted = checks.value["databases"].items().iter();
            if let Some(name) = granted.find(|name| name.is_known() && !has(&databases, name)) {
                let name = name.masked();
                let message = format!("`{}` is not among the instance's `databases`", name.str());
                checks.error("databases", message);
            }
        });
    }
}

/// What Heat's validation lets through, and cannot be made.
pub(super) fn check_makeable(checks: &mut Checks<'_>) {
    if checks.value["networks"].items().len() > 1 {
        checks.error("networks", "Trove gives an instance only one network");
    }
    checks.each("networks", |checks| {
        if checks.is_given("port") {
            checks.error("port", "Trove takes no port; give `network` and `fixed_ip`");
        }
    });
    if checks.value["replica_count"].as_i64().is_some_and(|count| count > 1) {
        let message =
            "a resource holds one replica; put it in an `OS::Heat::ResourceGroup` for more";
        checks.error("replica_count", message);
    }
    for inherited in ["databases", "users", "restore_point"] {
        if checks.is_set("replica_of") && checks.is_set(inherited) {
            checks
                .error(inherited, format!("a replica copies its source, and has no `{inherited}`"));
        }
    }
}

/// Its agent needs a way out, to fetch the database's software.
pub(super) fn relations(properties: &Value) -> Relations {
    let networks = properties["networks"].items();
    let subnets = networks.iter().map(|it| claims::subnets_of(&it["network"]));
    let addresses = networks.iter().flat_map(|it| {
        claims::address(&it["network"], &Value::NULL, &it["fixed_ip"], &Release::Delete)
    });
    Relations {
        awaits: subnets.chain([claims::routes_out()]).collect(),
        claims: addresses.collect(),
        ..Relations::default()
    }
}

pub(super) fn assess(diff: &Diff, property: &str) -> Option<Assessment> {
    let (old, new) = (&diff.old[property], &diff.new[property]);
    let (effect, note) = match property {
        "flavor" => (Effect::InPlace, "the database restarts".to_owned()),
        "size" if old.as_i64().zip(new.as_i64()).is_some_and(|(old, new)| new < old) => {
            (Effect::Refuse, "a database's volume cannot shrink".to_owned())
        }
        "databases" => {
            let names = dropped(diff).map(|name| format!("`{}`", name.masked().str()));
            let names = Some(Vec::from_iter(names)).filter(|names| !names.is_empty())?.join(", ");
            let verb = if new.is_known() { "drops" } else { "may drop" };
            (Effect::Rebuild, format!("it {verb} {names}; the other databases stay"))
        }
        _ => return None,
    };
    Some(Assessment::noting(effect, note))
}

/// The names of the databases that the template had, and has no more. No other is ever dropped.
pub(super) fn dropped(diff: &Diff) -> impl Iterator<Item = &Value> {
    let names = diff.old["databases"].items().iter().map(|database| &database["name"]);
    names.filter(|name| !has(&diff.new["databases"], name))
}

fn has(databases: &Value, name: &Value) -> bool {
    databases.items().iter().any(|database| database["name"].text() == name.text())
}
