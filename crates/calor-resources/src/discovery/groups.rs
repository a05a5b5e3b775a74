//! Security groups and their rules.

use std::collections::HashMap;

use calor_model::Value;
use serde_json::Value as Json;

use super::survey::{Kind, Survey, omit_usual};
use crate::cloud::{Items, Outcome, Text};
use crate::rest::telling;

const GROUP: Kind = ("OS::Neutron::SecurityGroup", "group");
const RULE: Kind = ("OS::Neutron::SecurityGroupRule", "rule");

/// Gives the id of the project's own group, which is the cloud's though rules added to it are not.
pub(super) async fn read(survey: &mut Survey<'_>) -> Outcome<String> {
    let (default, mut groups): (Vec<_>, Vec<_>) =
        survey.list(GROUP, "").await?.into_iter().partition(|it| it["name"] == "default");
    groups.retain(|group| survey.claim(group));
    let ranks = ranks(&groups);
    for group in &groups {
        let (id, mut rules) = (group["id"].str(), rules_of(survey, group));
        // Two groups cannot each name the other.
        let names_later = |rule: &&Json| ranks.get(rule["remote_group_id"].str()) > ranks.get(id);
        let apart: Vec<_> = rules.extract_if(.., |rule| names_later(rule)).collect();
        let egress = rules.iter().filter(|rule| rule["direction"] == "egress");
        let (is_closed, mut egress) = (egress.clone().next().is_none(), egress);
        if egress.clone().count() == 2 && egress.all(|rule| is_way_out(rule)) {
            rules.retain(|rule| rule["direction"] != "egress");
        }
        let amend = |properties: Value| {
            let mut it = omit_usual(properties, &[("stateful", true.into())]);
            if !rules.is_empty() {
                it = it.with("rules", Value::list(rules.iter().map(|rule| inline(id, rule))));
            }
            if is_closed { it.with("default_egress_rules", false) } else { it }
        };
        if let Some(entry) = survey.add(GROUP, group, amend)?.filter(|_| is_closed) {
            entry.notes.push(format!(
                "the group {id} lets nothing out, which takes `default_egress_rules`: Heat lacks that"
            ));
        }
        apart.into_iter().try_for_each(|rule| add_rule(survey, rule))?;
    }
    for group in &default {
        let is_clouds = |rule: &&Json| {
            let is_within = rule["remote_group_id"] == group["id"] && rule["protocol"].is_null();
            is_within || is_way_out(rule)
        };
        let added = rules_of(survey, group).into_iter().filter(|rule| !is_clouds(rule));
        added.collect::<Vec<_>>().into_iter().try_for_each(|rule| add_rule(survey, rule))?;
    }
    Ok(default.first().map(|group| group["id"].str().to_owned()).unwrap_or_default())
}

/// Those that are no stack's and that a template can say, in an order that lasts.
fn rules_of<'g>(survey: &mut Survey<'_>, group: &'g Json) -> Vec<&'g Json> {
    let mut rules: Vec<_> = group["security_group_rules"].items().iter().collect();
    rules.retain(|rule| {
        let is_sayable = rule["remote_address_group_id"].is_null();
        let note =
            || format!("the rule {} is left out: it names an address group", rule["id"].str());
        survey.notes.extend((!is_sayable).then(note));
        is_sayable && survey.claim(rule)
    });
    rules.sort_by_key(|rule| {
        let texts = ["protocol", "ethertype", "remote_ip_prefix", "id"].map(|key| rule[key].str());
        (rule["direction"] == "egress", rule["port_range_min"].as_i64(), texts)
    });
    rules
}

/// One of the two that a new group has.
fn is_way_out(rule: &Json) -> bool {
    let unset = ["protocol", "remote_group_id", "remote_ip_prefix", "description"];
    rule["direction"] == "egress" && unset.iter().all(|key| rule[key].text().is_none())
}

fn inline(group: &str, rule: &Json) -> Value {
    let schema = crate::schema(GROUP.0)
        .and_then(|it| it.properties["rules"].items.as_ref()?.schema.as_ref());
    let said =
        schema.map(|fields| telling(fields, |name| (&rule[name]).into())).unwrap_or_default();
    match rule["remote_group_id"].text() {
        Some(own) if own == group => {
            said.without("remote_group_id").with("remote_mode", "remote_group_id")
        }
        Some(_) => said.with("remote_mode", "remote_group_id"),
        None => said,
    }
}

/// Without a protocol, a rule that stands alone would be for TCP.
fn add_rule(survey: &mut Survey<'_>, rule: &Json) -> Outcome {
    let protocol = rule["protocol"].text().unwrap_or("0");
    survey.add(RULE, rule, |properties| properties.with("protocol", protocol))?;
    survey.join(rule["id"].str(), rule["security_group_id"].str());
    Ok(())
}

/// Each group's place in an order that has it after those it names, as far as cycles allow.
fn ranks(groups: &[Json]) -> HashMap<&str, usize> {
    let mut unvisited: HashMap<_, _> = groups.iter().map(|it| (it["id"].str(), it)).collect();
    let (mut ranks, mut path) = (HashMap::new(), Vec::new());
    for root in groups {
        let mut next = unvisited.remove(root["id"].str());
        loop {
            path.extend(next.map(|it| (it["id"].str(), it["security_group_rules"].items().iter())));
            let Some((id, rules)) = path.last_mut() else { break };
            next = rules.find_map(|rule| unvisited.remove(rule["remote_group_id"].str()));
            if next.is_none() {
                ranks.insert(*id, ranks.len());
                path.pop();
            }
        }
    }
    ranks
}
