//! Sends a secret through every property of every type, and looks for it in all that is shown or
//! stored in the clear. The cases give each type a setting in which it works.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use calor_engine::{Catalog, Compiler, Engine, Goal, TypeKind};
use calor_model::Program;
use calor_model::schema::{Fields, PropertySchema, ValueType};
use calor_resources::{Callback, Callbacks, Resources};
use serde_json::{Map, Value as Json, json};

use super::case::Case;
use super::harness::Harness;
use crate::hot::Hot;
use crate::probe::{Probe, around, exposed, told};

type Template = Map<String, Json>;

/// What the cases write that is also some property's default.
const DEFAULTS: [&str; 2] = ["0.0.0.0/0", "front-end"];
/// The file that a sample's `TemplateURL` names.
const NESTED: &str = "=== http://calor.test/in.yaml\nheat_template_version: wallaby";

fn cases() -> Vec<Case> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/cloud/cases");
    let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let texts = BTreeSet::from_iter(files).into_iter().map(std::fs::read_to_string);
    let texts = texts.map(Result::unwrap).chain([include_str!("secret_samples.yaml").to_owned()]);
    texts.map(|text| Case::parse(&text.replace("~~", "demo"))).collect()
}

fn resources_of(template: &str) -> Template {
    let line = template.lines().next().unwrap();
    serde_json::from_str(line.strip_prefix("resources: ").unwrap()).unwrap()
}

/// For each type, a resource of it and the smallest template that has one.
fn settings(cases: &[Case]) -> BTreeMap<String, (&Case, String, Template)> {
    let steps = cases.iter().flat_map(|case| case.steps.iter().map(move |step| (case, step)));
    let mut templates: Vec<_> =
        steps.map(|(case, it)| (case, resources_of(&it.template))).collect();
    templates.sort_by_key(|(_, all)| all.len());
    let mut settings = BTreeMap::new();
    for (case, all) in templates {
        for (name, resource) in &all {
            let type_name = resource["type"].as_str().unwrap().to_owned();
            settings.entry(type_name).or_insert_with(|| (case, name.clone(), all.clone()));
        }
    }
    settings
}

/// One resource, and those that it names.
fn needed_by(name: &str, all: &Template) -> Template {
    let mentions = |resource: &Json, name: &str| {
        let text = resource.to_string();
        [":", "[", ","].iter().any(|sign| text.contains(&format!("{sign}\"{name}\"")))
    };
    let mut needed = Template::from_iter([(name.to_owned(), all[name].clone())]);
    while let Some((name, more)) = all.iter().find(|(name, _)| {
        !needed.contains_key(*name) && needed.values().any(|it| mentions(it, name))
    }) {
        needed.insert(name.clone(), more.clone());
    }
    needed
}

/// `given` with the secret in one place, for each place that the fields have.
fn variants(fields: &Fields, given: &Json) -> Vec<Json> {
    let given = given.as_object().filter(|map| map.keys().all(|key| fields.contains_key(&**key)));
    let given = Json::from(given.cloned().unwrap_or_default());
    let with = |name: &str, value| {
        let mut changed = given.clone();
        changed[name] = value;
        changed
    };
    let of_field = |(name, field): (&Arc<str>, _)| {
        let values = values(field, &given[&**name]).into_iter();
        values.map(|value| with(name, value)).collect::<Vec<_>>()
    };
    fields.iter().flat_map(of_field).collect()
}

fn as_key() -> Json {
    json!({"map_replace": [{"k": "v"}, {"keys": {"k": {"get_param": "plain"}}}]})
}

fn values(field: &PropertySchema, given: &Json) -> Vec<Json> {
    let [plain, awkward] = ["plain", "awkward"].map(|name| json!({"get_param": name}));
    let as_key = as_key();
    match (&field.schema, &field.items, field.value_type) {
        (Some(fields), ..) => [variants(fields, given), vec![as_key]].concat(),
        (_, Some(items), _) => values(items, &given[0]).into_iter().map(|it| json!([it])).collect(),
        (.., ValueType::List) => vec![json!([plain])],
        (.., ValueType::Map | ValueType::Any) => {
            let (mut kept, first) =
                (given.clone(), given.as_object().and_then(|it| it.keys().next()));
            if !kept.is_object() {
                kept = json!({});
            }
            let renamed = first.map(|key| json!({"map_replace": [given, {"keys": {key: plain}}]}));
            let merged = [json!({"k": awkward}), as_key].map(|it| json!({"map_merge": [kept, it]}));
            merged.into_iter().chain(renamed).collect()
        }
        (.., ValueType::String) => vec![plain, awkward],
        _ => vec![plain],
    }
}

/// Has the hidden parameters, and an output of all that each resource tells.
fn template(resources: &Template, secrets: &Json) -> String {
    let secrets = secrets.as_object().unwrap().iter();
    let parameters =
        secrets.map(|(name, it)| (name, json!({"type": "string", "hidden": true, "default": it})));
    let outputs = resources.iter().flat_map(|(name, resource)| {
        let mut reads = vec![json!({"get_resource": name}), json!({"get_attr": [name]})];
        let kind = Resources::offline().kind(resource["type"].as_str().unwrap());
        if let Some(TypeKind::Resource(_)) = kind {
            reads.push(json!({"get_attr": [name, "show"]}));
        }
        let output = move |(at, read)| (format!("{name}{at}"), json!({"value": read}));
        reads.into_iter().enumerate().map(output)
    });
    let (parameters, outputs) = (Json::from_iter(parameters), Json::from_iter(outputs));
    format!(
        "parameters: {parameters}\nresources: {}\noutputs: {outputs}\n{NESTED}",
        json!(resources)
    )
}

fn engine(harness: &Harness) -> Engine {
    let callback = Some(Callback::Endpoint("http://calor.test".into()));
    let callbacks = Callbacks { callback, simulated: true, ..Callbacks::default() };
    let catalog = Resources::with_callbacks(harness.session.with_fresh_lookups(), callbacks);
    Engine { catalog: Arc::new(catalog), ..harness.engine() }
}

async fn up(harness: &Harness, template: &str) -> (String, bool) {
    exposed(&engine(harness), &harness.key, Goal::Source(template.into())).await
}

fn compile(template: &str) -> Program {
    Hot::demo().compile(template).unwrap()
}

/// Covers the types whose number in the catalog is `part` modulo `parts`.
async fn send_through_properties(part: usize, parts: usize) {
    let (probe, cases, catalog) = (Probe::new(), cases(), Arc::new(Resources::offline()));
    let (settings, mut faults, mut made) = (settings(&cases), Vec::new(), 0);
    let secrets = json!({"plain": probe.plain, "awkward": probe.awkward});
    for listing in catalog.list().skip(part).step_by(parts) {
        let (schema, type_name) = (&listing.schema, &listing.schema.name);
        let alone = (
            &cases[0],
            "it".to_owned(),
            Template::from_iter([("it".to_owned(), json!({"type": type_name}))]),
        );
        let (case, name, all) = settings.get(type_name).unwrap_or(&alone);
        let start = || Harness::sandbox_as(case.account(), "boot=0,volume=0");
        let mut resources = needed_by(name, all);
        if listing.implemented && !up(&start(), &template(&resources, &secrets)).await.1 {
            // It needs something that it does not name, such as a router's interface.
            resources = all.clone();
            let (why, works) = up(&start(), &template(&resources, &secrets)).await;
            if !works && !type_name.starts_with("Calor::") {
                faults.push(format!("{type_name} needs a case or a sample that works: {why:.300}"));
            }
        }
        let external = json!({"type": type_name, "external_id": {"get_param": "plain"}});
        let mut described = resources[name].clone();
        described["metadata"] = as_key();
        let with_properties = |properties| {
            let mut resource = resources[name].clone();
            resource["properties"] = properties;
            resource
        };
        let variants = variants(&schema.properties, &resources[name]["properties"]);
        for variant in
            variants.into_iter().chain([as_key()]).map(with_properties).chain([external, described])
        {
            let mut resources = resources.clone();
            resources[name] = variant;
            let template = template(&resources, &secrets);
            let diagnostics = calor_engine::validate(&compile(&template), catalog.clone());
            let mut text = told(&diagnostics);
            if listing.implemented && !diagnostics.iter().any(|it| it.is_error()) {
                let harness = start();
                let (shown, is_made) = up(&harness, &template).await;
                made += usize::from(is_made);
                text += &(shown + &exposed(&engine(&harness), &harness.key, Goal::Nothing).await.0);
            }
            faults.extend(probe.leak(&text).map(|leak| format!("{}\n  {leak}", resources[name])));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(made > 50, "only {made} stacks were made");
}

#[tokio::test(start_paused = true)]
async fn no_property_of_half_of_the_types_shows_a_secret() {
    send_through_properties(0, 2).await;
}

#[tokio::test(start_paused = true)]
async fn no_property_of_the_other_half_shows_a_secret() {
    send_through_properties(1, 2).await;
}

/// An address or a key must be well formed to reach the cloud, so here the cases' own are hidden.
#[tokio::test(start_paused = true)]
async fn the_cases_work_with_their_values_hidden_and_show_none() {
    let mut faults = Vec::new();
    for case in cases() {
        let harness = Harness::sandbox_as(case.account(), "boot=0,volume=0");
        let mut hidden = Vec::new();
        for step in &case.steps {
            let mut resources = resources_of(&step.template);
            for resource in resources.values_mut().filter_map(|it| it.get_mut("properties")) {
                hide(resource, &mut hidden);
            }
            let secrets =
                hidden.iter().enumerate().map(|(at, text)| (format!("p{at}"), text.clone()));
            let (text, is_made) = up(&harness, &template(&resources, &secrets.collect())).await;
            assert!(is_made, "{}: {text:.2000}", step.name);
            let found = hidden.iter().filter_map(|it| Some((it, text.find(&format!("\"{it}\""))?)));
            faults.extend(found.map(|(it, at)| format!("`{it}` in: {}", around(&text, at))));
        }
        assert!(exposed(&engine(&harness), &harness.key, Goal::Nothing).await.1);
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Takes each text that is no common word from a parameter, whose number is its place in `hidden`.
fn hide(value: &mut Json, hidden: &mut Vec<String>) {
    match value {
        Json::String(text)
            if text.len() >= 8 && text.contains(['.', '-']) && !DEFAULTS.contains(&&**text) =>
        {
            if !hidden.contains(text) {
                hidden.push(text.clone());
            }
            let at = hidden.iter().position(|known| known == text).unwrap();
            *value = json!({"get_param": format!("p{at}")});
        }
        Json::Array(items) => items.iter_mut().for_each(|item| hide(item, hidden)),
        Json::Object(map) if !map.keys().any(|key| key.starts_with("get_")) => {
            map.values_mut().for_each(|item| hide(item, hidden));
        }
        _ => {}
    }
}
