//! Reads a file of rules.

use calor_engine::{Catalog, TypeKind};
use calor_model::{Span, did_you_mean};
use calor_resources::Resources;
use calor_source::{Disk, Entry};

use super::{Rule, Scope};
use crate::query::Query;
use crate::strict::Strict;

const KEYS: [&str; 5] = ["each", "type", "where", "require", "message"];

pub(super) fn read(strict: &mut Strict, disk: &Disk, path: &str) -> Vec<Rule> {
    let Some(root) = strict.open(disk, path, &["rules"]) else { return Vec::new() };
    let Some(rules) = root.get("rules") else {
        strict.error(root.span(), format!("`{path}` has no `rules`"), None);
        return Vec::new();
    };
    let catalog = Resources::offline();
    let entries = strict.entries(rules, "`rules`");
    entries.iter().filter_map(|entry| rule(strict, &catalog, entry)).collect()
}

fn rule(strict: &mut Strict, catalog: &Resources, entry: &Entry) -> Option<Rule> {
    let Entry { key: name, key_span: span, value: node } = entry;
    strict.record(node, &format!("rule `{name}`"), &KEYS).then_some(())?;
    let scope = match node.get("each").map(|it| strict.choice(it, &["resource", "change", "plan"]))
    {
        Some(Some("change")) => Scope::Change,
        Some(Some("plan")) => Scope::Plan,
        _ => Scope::Resource,
    };
    let types = strict.texts_at(node, "type");
    for (name, span) in &types {
        check_type(strict, catalog, name, span);
        if scope == Scope::Plan {
            let hint = "pick resources with `$.resources.where($.type = '...')`".to_owned();
            strict.error(span, "a plan has no type".to_owned(), hint);
        }
    }
    let [filter, requirement] = ["where", "require"]
        .map(|key| node.get(key).and_then(|it| Query::read(strict, it, &format!("`{key}`"))));
    if node.get("require").is_none() {
        strict.error(span, format!("rule `{name}` has no `require`, so it checks nothing"), None);
    }
    Some(Rule {
        name: name.clone(),
        span: span.clone(),
        scope,
        types: types.into_iter().map(|(name, _)| name.to_owned()).collect(),
        filter,
        message: strict.text_at(node, "message").map(|text| text.trim().to_owned()),
        requirement: requirement?,
    })
}

/// A rule about a type that no resource is seen as would pass every plan.
fn check_type(strict: &mut Strict, catalog: &Resources, name: &str, span: &Span) {
    let (message, hint) = match catalog.kind(name) {
        None => {
            (format!("there is no resource type `{name}`"), did_you_mean(name, catalog.names()))
        }
        Some(TypeKind::Group(_)) => (
            format!("rules see what is inside an `{name}`, and not the thing itself"),
            Some("name the type of its members".to_owned()),
        ),
        Some(TypeKind::Resource(kind)) if kind.native_name() != name => (
            format!("rules see each `{name}` as the `{}` that it makes", kind.native_name()),
            Some("name that type, and read its properties".to_owned()),
        ),
        Some(_) => return,
    };
    strict.error(span, message, hint);
}
