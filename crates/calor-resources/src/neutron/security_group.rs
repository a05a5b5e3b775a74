use std::collections::BTreeMap;

use async_trait::async_trait;
use calor_core::{Diff, Overwrite};
use calor_model::{Map, Problem, Value};
use calor_openstack::collections::{SECURITY_GROUP_RULES, SECURITY_GROUPS};
use calor_openstack::{ErrorKind, Session};
use futures_util::future::{join_all, try_join_all};
use indexmap::IndexSet;
use serde_json::{Value as Json, json};

use super::rule::{FALSE_CONFLICTS, essentials, exact_identity, identity, unknown};
use super::{MARK, blocking_ports};
use crate::cloud::{Checks, Definition, Items, Need, Outcome, RetryBudget, Tenure, Text, marker};
use crate::rest::{Body, Cascade, Children, Field, Hooks, Remote, Rest, Unowned, Via};

/// The note of the rules that the cloud put in the new group.
const DEFAULTS: &str = "default_rules";
/// The note of our rules to which the cloud added fields of its own when it made them.
const DECORATED: &str = "decorated_rules";
const DEFAULT_EGRESS: &str = "default_egress_rules";
const STATELESS: &str = "stateful-security-group";

pub(super) const SECURITY_GROUP: Definition = Definition {
    needs: &[Need::extension("security-group")],
    validate,
    overwrites: |diff, property| {
        let is_sent = diff.has("rules") || diff.has(DEFAULT_EGRESS);
        match property {
            "rules" => Some(Overwrite::OwnEntries.when(is_sent)),
            DEFAULT_EGRESS => Some(Overwrite::Whole.when(is_sent)),
            _ => None,
        }
    },
    ..Definition::new("OS::Neutron::SecurityGroup", &REST)
};

const REST: Rest = Rest {
    fields: &[
        Field::apart("rules"),
        Field::apart(DEFAULT_EGRESS),
        Field::new("stateful").cleared(|| json!(true)),
    ],
    identifies_stack: true,
    cascade: Some(GROUP_RULES),
    hooks: &Group,
    ..Rest::new(SECURITY_GROUPS, MARK)
};

/// Neutron deletes a group's rules with it, and also the rules of other groups that name it.
pub(crate) const GROUP_RULES: Cascade = Cascade::of(
    &[
        Children::new(SECURITY_GROUP_RULES, Via::Embedded("security_group_rules")),
        Children {
            is_exempt: |group, rule| rule["security_group_id"] == group["id"],
            part_of: Some(("security_group_id", SECURITY_GROUPS)),
            ..Children::new(SECURITY_GROUP_RULES, Via::Filter("remote_group_id"))
        },
    ],
    Unowned::Goes,
);

fn validate(checks: &mut Checks<'_>) {
    if checks.value["name"].str() == "default" {
        checks.error("name", "the name `default` belongs to the project's own security group");
    }
    checks.each("rules", |rule| {
        let (unused, effect) = match rule.value["remote_mode"].str() {
            "remote_group_id" => ("remote_ip_prefix", "with `remote_mode: remote_group_id`"),
            "remote_ip_prefix" if rule.is_given("remote_ip_prefix") => {
                ("remote_group_id", "without `remote_mode: remote_group_id`")
            }
            "remote_ip_prefix" => (
                "remote_group_id",
                "without `remote_mode: remote_group_id`, so the rule admits any address",
            ),
            _ => return,
        };
        if rule.is_set(unused) {
            rule.warn(unused, format!("`{unused}` has no effect {effect}"));
        }
    });
}

struct Group;

#[async_trait]
impl Hooks for Group {
    async fn preflight(&self, session: &Session, properties: &Value) -> Outcome<Vec<Problem>> {
        let is_stateless = properties["stateful"].as_bool() == Some(false);
        if !is_stateless || session.has_extension(STATELESS).await? {
            return Ok(Vec::new());
        }
        Ok(vec![Problem::error(["stateful"], "this cloud has no stateless security groups")])
    }

    async fn shape(&self, remote: &Remote<'_>, _: Option<&Diff>, body: &mut Body) -> Outcome {
        if body.fields.get("stateful") == Some(&json!(true))
            && !remote.session.has_extension(STATELESS).await?
        {
            body.fields.remove("stateful");
        }
        Ok(())
    }

    async fn reconcile(
        &self,
        remote: &Remote<'_>,
        diff: Option<&Diff>,
        mut item: Json,
    ) -> Outcome<Json> {
        if diff.is_some_and(|diff| !diff.has("rules") && !diff.has(DEFAULT_EGRESS)) {
            return Ok(item);
        }
        if diff.is_none() && remote.job.data(DEFAULTS).is_null() {
            note_defaults(remote, &item);
        }
        let (session, mut retry_budget) = (remote.session, RetryBudget::new(FALSE_CONFLICTS));
        let tenure = match diff {
            Some(diff) => Some(begin_update(remote, diff, &item).await?),
            None => None,
        };
        loop {
            let Changes { stale, missing } = changes(remote, &item, tenure.as_ref());
            // The note must outlive the rules that it lists. Where the cloud adds fields to rules,
            // ours could not be told from them after a crash either.
            let has_unknown = rules_of(&item).iter().any(|rule| !unknown(rule).is_empty());
            if diff.is_none() && (!stale.is_empty() || has_unknown) {
                remote.job.save().await?;
            }
            try_join_all(stale.iter().map(|id| session.remove(&SECURITY_GROUP_RULES, id))).await?;
            let creates =
                missing.iter().map(|rule| session.create(&SECURITY_GROUP_RULES, rule.clone()));
            let outcomes = join_all(creates).await;
            let made = missing.iter().zip(&outcomes);
            note_decorated(
                remote,
                &item,
                made.filter_map(|(sent, it)| Some((sent, it.as_ref().ok()?))),
            );
            match outcomes.into_iter().find_map(Result::err) {
                None => {
                    tenure.inspect(|tenure| tenure.end(&keys_of(remote, remote.properties())));
                    return Ok(item);
                }
                // The conflict may be false, or with an earlier request of ours that landed late.
                Some(error) if error.kind() == ErrorKind::Conflict && retry_budget.wait().await => {
                    item = remote.present().await?;
                }
                Some(error) => return Err(error.into()),
            }
        }
    }

    async fn holders(&self, remote: &Remote<'_>) -> Outcome<Vec<String>> {
        blocking_ports(remote.session, "security_groups", remote.id()).await
    }

    async fn differences(
        &self,
        remote: &Remote<'_>,
        item: &Json,
        differences: &mut Map,
    ) -> Outcome {
        if remote.properties()["rules"].is_null() {
            return Ok(());
        }
        let Changes { stale, missing } = changes(remote, item, None);
        // The rules that are as listed stay as they were written, so that only an edit differs.
        let (properties, missing) = (remote.properties(), missing.iter().map(identity));
        let (missing, given) = (IndexSet::<_>::from_iter(missing), &properties["rules"]);
        let is_held = |it: &&Value| !missing.contains(&identity(&inline_rule(remote.id(), it)));
        let strangers = rules_of(item).iter().filter(|it| stale.iter().any(|id| it["id"] == **id));
        let kept = given.items().iter().filter(is_held).cloned();
        let held = Value::list(kept.chain(strangers.map(|rule| essentials(rule).into())));
        if held != *given {
            differences.insert("rules".into(), held);
        }
        let listed = inline_rules(remote.id(), properties);
        let defaults: Vec<_> = missing.into_iter().filter(|it| !listed.contains_key(it)).collect();
        if !defaults.is_empty() {
            let lacking = format!("lacks {}", defaults.join(", and "));
            differences.insert(DEFAULT_EGRESS.into(), lacking.into());
        }
        Ok(())
    }
}

struct Changes {
    /// The ids of rules to delete.
    stale: Vec<String>,
    /// The rules to make.
    missing: Vec<Json>,
}

/// The rules that came with the group are its own, as those that it has listed are.
async fn begin_update<'a>(remote: &Remote<'a>, diff: &Diff, item: &Json) -> Outcome<Tenure<'a>> {
    let mut applied = keys_of(remote, &diff.old);
    applied.extend(default_rules(remote).iter().map(|rule| exact_identity(rule).into()));
    let inline = rules_of(item).iter().filter(|rule| !stands_alone(remote, rule));
    let held = inline.map(|rule| (exact_identity(&as_asked(remote, rule)).into(), Json::Null));
    let (held, mut tenure) = (held.collect(), Tenure::new(remote, "rules", applied).sole());
    tenure.begin(&keys_of(remote, remote.properties()), &held).await?;
    Ok(tenure)
}

fn keys_of(remote: &Remote<'_>, properties: &Value) -> IndexSet<Json> {
    inline_rules(remote.id(), properties).values().map(|rule| exact_identity(rule).into()).collect()
}

/// Rules cannot be edited, so one whose description differs is made again. With no `tenure`, any
/// rule may be stale.
fn changes(remote: &Remote<'_>, item: &Json, tenure: Option<&Tenure<'_>>) -> Changes {
    let inline = inline_rules(remote.id(), remote.properties()).into_values();
    let mut wanted: BTreeMap<_, _> = inline.map(|rule| (exact_identity(&rule), rule)).collect();
    let has_egress = wanted.values().any(|rule| rule["direction"] == "egress");
    let keeps_egress = remote.properties()[DEFAULT_EGRESS].as_bool().unwrap_or(!has_egress);
    for rule in default_rules(remote) {
        if keeps_egress || rule["direction"] != "egress" {
            wanted.entry(exact_identity(&rule)).or_insert(rule);
        }
    }

    let mut stale = Vec::new();
    for rule in rules_of(item) {
        let key = exact_identity(&as_asked(remote, rule));
        let words = marker::split(rule["description"].str()).0;
        let is_kept = stands_alone(remote, rule)
            || wanted.get(&key).is_some_and(|wanted| wanted["description"].str() == words)
            || tenure.is_some_and(|tenure| !tenure.may_remove(&key.as_str().into()))
            || remote.job.is_being_imported(rule["id"].str());
        if is_kept {
            wanted.remove(&key);
        } else {
            stale.push(rule["id"].str().to_owned());
        }
    }
    let in_group = |mut rule: Json| {
        rule["security_group_id"] = remote.id().into();
        rule
    };
    Changes { stale, missing: wanted.into_values().map(in_group).collect() }
}

/// The rules that the properties list, with Neutron's fields, by their identity.
pub(crate) fn inline_rules(group: &str, properties: &Value) -> BTreeMap<String, Json> {
    let mut rules = BTreeMap::new();
    for given in properties["rules"].items() {
        let rule = inline_rule(group, given);
        rules.entry(identity(&rule)).or_insert(rule);
    }
    rules
}

fn inline_rule(group: &str, given: &Value) -> Json {
    let rule = if given["remote_mode"].str() == "remote_group_id" {
        let group = given["remote_group_id"].text().unwrap_or(group);
        given.without("remote_ip_prefix").with("remote_group_id", group)
    } else {
        given.without("remote_group_id")
    };
    essentials(&rule.without("remote_mode").to_json())
}

/// Operators choose what a new group holds. After a crash it may hold some of our rules too.
fn note_defaults(remote: &Remote<'_>, item: &Json) {
    let mut ours = inline_rules(remote.id(), remote.properties());
    ours.retain(|key, _| usual_defaults().all(|usual| identity(&usual) != *key));
    let is_ours = |rule: &&Json| ours.contains_key(&identity(rule)) && unknown(rule).is_empty();
    let defaults = rules_of(item).iter().filter(|rule| !is_ours(rule));
    remote.job.set_data(DEFAULTS, Value::list(defaults.map(essentials)));
}

/// `made` has each new rule as it was sent and as it came back. `item` is from before they were.
fn note_decorated<'a>(
    remote: &Remote<'_>,
    item: &Json,
    made: impl Iterator<Item = (&'a Json, &'a Json)>,
) {
    let earlier = rules_of(item).iter().filter(|rule| is_decorated(remote, rule));
    let new = made.filter(|(sent, rule)| unknown(sent).is_empty() && !unknown(rule).is_empty());
    let ids: Vec<_> = earlier.chain(new.map(|(_, rule)| rule)).map(|it| it["id"].str()).collect();
    if !ids.is_empty() {
        remote.job.set_data(DECORATED, Value::list(ids));
    }
}

fn is_decorated(remote: &Remote<'_>, rule: &Json) -> bool {
    remote.job.data(DECORATED).items().iter().any(|id| id.str() == rule["id"].str())
}

/// A rule never changes, so what the cloud added to one of calor's is how it spells what was asked.
fn as_asked(remote: &Remote<'_>, rule: &Json) -> Json {
    let mut asked = rule.clone();
    let is_ours =
        is_decorated(remote, rule) || marker::split(rule["description"].str()).1.is_some();
    if let Some(fields) = asked.as_object_mut().filter(|_| is_ours) {
        let added = unknown(rule);
        fields.retain(|name, _| !added.contains_key(name));
    }
    asked
}

fn default_rules(remote: &Remote<'_>) -> Vec<Json> {
    match remote.job.data(DEFAULTS).as_list() {
        Some(noted) => noted.iter().map(Value::to_json).collect(),
        None => usual_defaults().collect(),
    }
}

fn usual_defaults() -> impl Iterator<Item = Json> {
    ["IPv4", "IPv6"]
        .into_iter()
        .map(|ethertype| json!({"direction": "egress", "ethertype": ethertype}))
}

/// Whether the rule is a resource in its own right, of this stack or another.
fn stands_alone(remote: &Remote<'_>, rule: &Json) -> bool {
    marker::split(rule["description"].str()).1.is_some()
        || remote.job.peer(rule["id"].str()).is_some()
}

fn rules_of(group: &Json) -> &[Json] {
    group["security_group_rules"].items()
}
