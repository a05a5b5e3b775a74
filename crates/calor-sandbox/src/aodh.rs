//! Aodh, the alarm service. Nothing is measured, so no alarm changes state or calls an action.

use serde_json::{Value, json};

use crate::cloud::{Context, OWNER};
use crate::collection::{self, Field, RecordKind, check_new};
use crate::json::{Json, plain, wrap};
use crate::service::{Service, fault_string, pecan_not_found};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

pub(crate) static AODH: Service = Service {
    name: "aodh",
    types: &["alarming"],
    prefix: "alarming",
    version: "v2",
    version_id: "v2",
    kinds: &[&ALARM],
    route,
    refuse: |refusal| Reply::json(refusal.status, &wrap("error_message", fault_string(refusal))),
    no_route: || Reply::json(404, &wrap("error_message", pecan_not_found(None))),
    stamp: |context, record| {
        let owner = record[OWNER].clone();
        record.merge(json!({"project_id": owner, "user_id": context.caller.user, "timestamp": context.zoneless_time()}));
    },
    touch: |context, record| record.set("timestamp", context.zoneless_time()),
    envelopes: false,
    ..Service::PLAIN
};

const ACTIONS: [&str; 3] = ["alarm_actions", "ok_actions", "insufficient_data_actions"];
const SCHEMES: &[&str] =
    &["http", "https", "trust+http", "trust+https", "zaqar", "trust+zaqar", "trust+heat"];
const FILTERS: &[&str] =
    &["alarm_id", "name", "type", "state", "severity", "enabled", "project_id"];
/// Each type of alarm, with what its rule must have.
const RULES: &[(&str, &[&str])] = &[
    ("composite", &[]),
    ("event", &[]),
    ("gnocchi_aggregation_by_metrics_threshold", &["threshold", "aggregation_method", "metrics"]),
    (
        "gnocchi_aggregation_by_resources_threshold",
        &["threshold", "aggregation_method", "metric", "query", "resource_type"],
    ),
    (
        "gnocchi_resources_threshold",
        &["threshold", "aggregation_method", "metric", "resource_id", "resource_type"],
    ),
    ("loadbalancer_member_health", &["pool_id", "stack_id", "autoscaling_group_id"]),
    ("prometheus", &["threshold", "query"]),
    // Only with the option `threshold_alarms`.
    ("threshold", &["threshold", "meter_name"]),
];

static ALARM: RecordKind = RecordKind {
    fields: &[
        Field::text("name").required(),
        Field::text("type").required(),
        Field::any("description"),
        Field::flag("enabled", true),
        Field::flag("repeat_actions", false),
        Field::choice("severity", &["low", "moderate", "critical"]).or("low"),
        Field::choice("state", &["ok", "alarm", "insufficient data"]).or("insufficient data"),
        Field::list("time_constraints"),
        Field::list(ACTIONS[0]),
        Field::list(ACTIONS[1]),
        Field::list(ACTIONS[2]),
        Field::any("_rule"),
    ],
    indexes: &["name"],
    create: |context, alarm, _| delegate(context, alarm).and_then(|()| complete(context, alarm)),
    view: |_, view, alarm| {
        view.set(&format!("{}_rule", alarm.text("type")), alarm["_rule"].clone());
        let id = view.unset("id");
        view.set("alarm_id", id);
    },
    ..RecordKind::of(&AODH, "Alarm", "alarm", "alarms")
};

fn route(context: &mut Context, request: &Request, segments: &[&str]) -> Outcome {
    match (request.method.as_str(), segments) {
        ("GET", ["alarms"]) => list(context, request),
        ("POST", ["alarms"]) => {
            let alarm = collection::create(context, &ALARM, &body(request)?)?;
            Ok(collection::reply(context, &ALARM, 201, &alarm))
        }
        // What an update leaves out goes back to its default.
        ("PUT", ["alarms", id]) => {
            let mut alarm = context.draft(&ALARM, id)?;
            alarm.merge(check_new(context, ALARM.fields, &body(request)?)?);
            delegate(context, &alarm)?;
            complete(context, &mut alarm)?;
            let alarm = context.save(&ALARM, alarm);
            Ok(collection::reply(context, &ALARM, 200, &alarm))
        }
        _ => collection::route(context, request, segments),
    }
}

/// Aodh makes a trust for an action that asks for one, which a trust has to allow.
fn delegate(context: &Context, alarm: &Value) -> Outcome<()> {
    let mut urls = ACTIONS.iter().flat_map(|actions| alarm.texts(actions));
    let asks = urls.any(|url| url.starts_with("trust+"));
    require(!asks || crate::keystone::may_delegate(context), || {
        Refusal::new(500, "You are not authorized to perform the requested action. (HTTP 403)")
    })
}

/// The list is bare, and its filters are pairs of `q.field` and `q.value`.
fn list(context: &Context, request: &Request) -> Outcome {
    let filters: Vec<_> =
        request.parameters("q.field").zip(request.parameters("q.value")).collect();
    let is_known = request.query.iter().all(|(key, _)| key.starts_with("q."))
        && filters.iter().all(|(field, _)| FILTERS.contains(field));
    require(is_known, || Refusal::bad("The query has an unknown argument or field."))?;
    let named = filters.iter().find(|(field, _)| *field == "name").copied();
    let (index, key) = named.unwrap_or((OWNER, &context.caller.project));
    let alarms = context.store.find(&ALARM, index, key);
    let own = alarms.iter().filter(|alarm| alarm.text(OWNER) == context.caller.project);
    let views = own.map(|alarm| ALARM.show(context, alarm));
    let passes = |view: &Value| filters.iter().all(|(field, value)| plain(&view[field]) == *value);
    Ok(Reply::ok(&views.filter(passes).collect()))
}

/// Aodh passes over what a client echoes of the fields that it sets itself.
fn body(request: &Request) -> Outcome<Value> {
    let given = request.json()?;
    let mut body = given.select(|key| ALARM.has_field(key) && !given[key].is_null());
    body.set("_rule", given[format!("{}_rule", given.text("type"))].clone());
    Ok(body)
}

fn complete(context: &Context, alarm: &mut Value) -> Outcome<()> {
    let kind = alarm.text("type").to_owned();
    let required = RULES.iter().find(|(name, _)| *name == kind).map(|(_, required)| *required);
    let required = required.filter(|_| kind != "threshold" || context.options.threshold_alarms);
    let required =
        required.ok_or_else(|| Refusal::bad(format!("No alarm has the type '{kind}'.")))?;
    let mut rule = alarm.unset("_rule");
    require(rule.is_object() && required.iter().all(|key| !rule[key].is_null()), || {
        Refusal::bad(format!("The alarm needs a '{kind}_rule' with: {}.", required.join(", ")))
    })?;
    let is_callable =
        |action: &str| action.split_once(':').is_some_and(|it| SCHEMES.contains(&it.0));
    require(ACTIONS.iter().flat_map(|key| alarm.texts(key)).all(is_callable), || {
        Refusal::bad("An action is not a URL that Aodh can call.")
    })?;
    if let Some(threshold) = rule["threshold"].as_f64() {
        rule.set("threshold", threshold);
    }
    if alarm.given("description").is_none() {
        alarm.set("description", format!("An alarm of type {kind}"));
    }
    alarm.set("_rule", rule);
    Ok(())
}
