use async_trait::async_trait;
use calor_core::{Diff, StackAction};
use calor_model::{Map, Value};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value as Json;

use super::rule;
use crate::cloud::{Outcome, Text, unknown_fields};
use crate::rest::{Body, Compare, Hooks, Remote};
use crate::software::protocol::{SIGNAL_PATH, WEBHOOK_PATH};

const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
/// The properties of every alarm that are fields as they stand.
const SETTINGS: &[&str] =
    &["description", "enabled", "repeat_actions", "severity", "time_constraints"];
/// For each state, the URLs to call and the queues to post to.
const ACTIONS: [(&str, &str); 3] = [
    ("alarm_actions", "alarm_queues"),
    ("ok_actions", "ok_queues"),
    ("insufficient_data_actions", "insufficient_data_queues"),
];
/// What an alarm has besides those, its name, its state and its rule.
const BOOKKEEPING: &[&str] = &[
    "id",
    "alarm_id",
    "project_id",
    "user_id",
    "timestamp",
    "state_timestamp",
    "state_reason",
    "evaluate_timestamp",
];
/// The property behind each key of a rule that is not named like one.
const SOURCES: &[(&str, &str)] = &[
    ("and", "composite_rule"),
    ("or", "composite_rule"),
    ("pool_id", "pool"),
    ("stack_id", "stack"),
];

pub(super) struct Alarm {
    /// Aodh's name for the type.
    pub(super) kind: &'static str,
    pub(super) rule: fn(&Value) -> Json,
}

impl Alarm {
    /// Aodh takes only whole alarms, and resets what is left out, the state of `item` included.
    fn whole(&self, remote: &Remote<'_>, item: Option<&Json>) -> Body {
        let (properties, mut body) = (remote.properties(), Body::default());
        for name in SETTINGS.iter().filter(|name| !properties[**name].is_null()) {
            body.set(name, rule::plain(&properties[*name]));
        }
        for (urls, queues) in ACTIONS {
            body.set(urls, actions(properties, urls, queues));
        }
        body.set("type", self.kind);
        body.set(&self.rule_field(), self.rule_of(properties));
        match item {
            Some(item) => ["name", "state"].iter().for_each(|it| body.set(it, item[it].clone())),
            None => body.set("name", remote.generated_name()),
        }
        let is_known = |name: &str| {
            body.fields.contains_key(name)
                || SETTINGS.contains(&name)
                || BOOKKEEPING.contains(&name)
        };
        let unknown = item.map(|item| unknown_fields(item, is_known));
        body.fields.extend(unknown.unwrap_or_default());
        body
    }

    fn rule_field(&self) -> String {
        format!("{}_rule", self.kind)
    }

    fn rule_of(&self, properties: &Value) -> Json {
        let common = ACTIONS.iter().flat_map(|(urls, queues)| [urls, queues]).chain(SETTINGS);
        (self.rule)(&common.fold(properties.clone(), |rest, name| rest.without(name)))
    }
}

#[async_trait]
impl Hooks for Alarm {
    async fn shape(&self, remote: &Remote<'_>, diff: Option<&Diff>, body: &mut Body) -> Outcome {
        let item = if diff.is_some() { Some(remote.present().await?) } else { None };
        *body = self.whole(remote, item.as_ref());
        Ok(())
    }

    async fn act(&self, remote: &Remote<'_>, action: StackAction) -> Outcome {
        let enabled = match action {
            StackAction::Suspend => false,
            StackAction::Resume => remote.properties()["enabled"].as_bool().unwrap_or(true),
            _ => return Ok(()),
        };
        let mut body = self.whole(remote, Some(&remote.present().await?));
        body.set("enabled", enabled);
        remote.put(body.fields.into()).await.map(drop)
    }

    async fn differences(&self, remote: &Remote<'_>, item: &Json, found: &mut Map) -> Outcome {
        let properties = remote.properties();
        found.retain(|name, _| SETTINGS.contains(&&**name));
        let mut compare = |property: &str, wanted: &Json, held: &Json| {
            if !is_same(wanted, held) {
                let held = Value::from(held).marked_like(&properties[property]);
                found.insert(property.into(), held);
            }
        };
        for (urls, queues) in ACTIONS {
            let wanted = actions(properties, urls, queues);
            if wanted != Json::Array(Vec::new()) {
                compare(urls, &wanted, &item[urls]);
            }
        }
        let (wanted, held) = (self.rule_of(properties), &item[self.rule_field()]);
        for (key, wanted) in wanted.as_object().into_iter().flatten() {
            let source = SOURCES.iter().find(|(field, _)| field == key);
            compare(source.map_or(key, |(_, property)| property), wanted, &held[key]);
        }
        Ok(())
    }
}

fn actions(properties: &Value, urls: &str, queues: &str) -> Json {
    let urls = properties[urls].items().iter().filter_map(Text::text).map(without_trust);
    let queues = properties[queues].items().iter().map(|queue| {
        format!("trust+zaqar://?queue_name={}", utf8_percent_encode(queue.str(), IN_QUERY))
    });
    urls.chain(queues).collect()
}

/// calor's own URLs hold their credential, and need no trust, which would end with its user.
fn without_trust(url: &str) -> String {
    let is_own = |url: &&str| [WEBHOOK_PATH, SIGNAL_PATH].iter().any(|path| url.contains(path));
    url.strip_prefix("trust+").filter(is_own).unwrap_or(url).to_owned()
}

/// Aodh's thresholds are floats, and it writes a query on resources afresh.
fn is_same(wanted: &Json, held: &Json) -> bool {
    Compare::Unordered.matches(&respelled(wanted), &respelled(held))
}

fn respelled(value: &Json) -> Json {
    match value {
        Json::Number(number) => number.as_f64().into(),
        Json::String(text) if text.trim_start().starts_with('{') => {
            serde_json::from_str(text).map_or_else(|_| value.clone(), |parsed| respelled(&parsed))
        }
        // A queue's URL comes back without its empty host.
        Json::String(text) => text.replace("://?", ":?").into(),
        Json::Array(items) => items.iter().map(respelled).collect(),
        Json::Object(map) => map.iter().map(|(key, item)| (key, respelled(item))).collect(),
        _ => value.clone(),
    }
}
