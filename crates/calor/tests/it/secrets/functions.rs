//! Each part of a sound call is replaced in turn by a secret of each shape. Most of the results are
//! mistakes, whose messages count as much as the values do.

use std::collections::BTreeSet;
use std::sync::Arc;

use calor_engine::{Compiler, Engine, Goal, MemoryStore, Settings, StackKey};
use calor_model::{Program, Value};
use calor_resources::Resources;
use calor_source::{File, Given, Purpose, Source};
use serde_json::{Value as Json, json};

use super::probe::{Probe, exposed};

/// In these, `s` is a hidden string, `l` a hidden list, and `m` a hidden map with a secret key.
const HOT: &str = r#"
{get_param: [m, a]}
{get_resource: r}
{get_attr: [r, value, a]}
{get_attr: [any, a]}
{get_attr: [group, attributes, value]}
{get_attr: [group, resource.0, value]}
{get_file: t.yaml}
{resource_facade: metadata}
{list_join: [",", [a, {b: c}]]}
{str_replace: {template: a b, params: {a: c}}}
{str_replace_strict: {template: a b, params: {a: c}}}
{str_replace_vstrict: {template: a b, params: {a: c}}}
{repeat: {for_each: {X: [a]}, template: {X: X}, permutations: true}}
{digest: [md5, a]}
{str_split: [",", "a,b", 0]}
{map_merge: [{a: b}, {c: d}]}
{map_replace: [{a: b}, {keys: {a: c}, values: {b: d}}]}
{yaql: {expression: "dict($.data.a => 1)", data: {a: b}}}
{yaql: {expression: "int($.data)", data: "1"}}
{if: [true, a, b]}
{filter: [[a], [a, b]]}
{make_url: {scheme: http, username: u, password: p, host: h, port: 1, path: a, query: {b: c}, fragment: d}}
{list_concat: [[a], [b]]}
{list_concat_unique: [[a], [b]]}
{contains: [a, [a]]}
{equals: [a, b]}
{not: true}
{and: [true, true]}
{or: [false, true]}
{Ref: s}
{Fn::GetAtt: [r, value]}
{Fn::FindInMap: [a, b, c]}
{Fn::GetAZs: ""}
{Fn::Select: [0, [a]]}
{Fn::Select: [a, {a: b}]}
{Fn::Join: [",", [a, b]]}
{Fn::Split: [",", a]}
{Fn::Replace: [{a: b}, a]}
{Fn::Base64: a}
{Fn::MemberListToMap: [Name, Value, [.member.0.Name=a, .member.0.Value=b]]}
{Fn::ResourceFacade: Metadata}
{Fn::If: [c, a, b]}
{Fn::Equals: [a, b]}
{Fn::Not: [true]}
{Fn::And: [true, true]}
{Fn::Or: [false, true]}"#;

const BLUEPRINT: &str = r#"
{get_input: [m, a]}
{get_property: [node, resource_id]}
{get_attribute: [node, a, b]}
{get_attributes_list: [node, a]}
{get_attributes_dict: [node, a]}
{get_secret: [json, a]}
{get_sys: [deployment, id]}
{get_label: [a, 0]}
{concat: [a, b]}
{merge: [{a: b}, {c: d}]}
{string_find: [a, b]}
{string_replace: [a, a, b, 1]}
{string_split: [a, b, 0]}
{string_lower: a}
{string_upper: a}
{get_capability: [a, b]}
{get_environment_capability: a}
{get_group_capability: [a, b]}
{get_consumers: ids}"#;

struct Compiled(Program);

impl Compiler for Compiled {
    fn compile(&self, _: &str) -> Result<Program, String> {
        Ok(self.0.clone())
    }
}

/// Each call's function and arguments.
fn calls(lines: &str) -> Vec<(String, Json)> {
    let call = |line| {
        let call = File::new("", line).document().unwrap().root.value().clone();
        call.entries().first().map(|(name, it)| (name.to_string(), it.to_json())).unwrap()
    };
    lines.trim().lines().map(call).collect()
}

/// `arguments` as they are, and with `secret` in each place.
fn variants(arguments: &Json, secret: &Json) -> Vec<Json> {
    let steps: Vec<String> = match arguments {
        Json::Array(items) => (0..items.len()).map(|at| format!("/{at}")).collect(),
        Json::Object(map) => map.keys().map(|key| format!("/{key}")).collect(),
        _ => Vec::new(),
    };
    let within = steps.iter().flat_map(|step| {
        variants(arguments.pointer(step).unwrap(), secret).into_iter().map(|part| {
            let mut changed = arguments.clone();
            *changed.pointer_mut(step).unwrap() = part;
            changed
        })
    });
    within.chain([secret.clone()]).collect()
}

/// `build` gives the file for a call, `read` being the function that reads a parameter.
async fn send(
    probe: &Probe,
    (name, arguments): &(String, Json),
    read: &str,
    compile: fn(&Source, Purpose) -> Program,
    build: impl Fn(Json) -> Json,
) -> (Vec<String>, usize) {
    let (mut leaks, mut made) = (Vec::new(), 0);
    let given =
        json!({"s": probe.awkward, "l": [probe.plain], "m": {"a": probe.plain, &probe.plain: 1}});
    let given = Value::from(given);
    let secrets = ["s", "l", "m"].map(|parameter| json!({read: parameter}));
    let variants = secrets.iter().flat_map(|secret| variants(arguments, secret));
    for call in variants.chain([arguments.clone()]).map(|arguments| json!({name: arguments})) {
        let mut source =
            Source::new("t.yaml", File::new("t.yaml", build(call.clone()).to_string()));
        source
            .parameters
            .extend(given.entries().iter().map(|(name, it)| (name.clone(), it.clone().into())));
        source.secrets.insert("json".into(), Given::from(given["m"].clone()));
        let engine = Engine {
            store: Arc::new(MemoryStore::default()),
            compiler: Arc::new(Compiled(compile(&source, Purpose::Deploy))),
            catalog: Arc::new(Resources::offline()),
            settings: Settings::default(),
        };
        let key = StackKey { name: "s".into(), ..StackKey::default() };
        let (text, is_made) = exposed(&engine, &key, Goal::Source("".into())).await;
        made += usize::from(is_made);
        leaks.extend(probe.leak(&text).map(|leak| format!("{call}\n  {leak}")));
    }
    (leaks, made)
}

#[tokio::test]
async fn no_function_of_a_template_shows_a_secret() {
    let (probe, calls, mut leaks) = (Probe::new(), calls(HOT), Vec::new());
    let mut covered = BTreeSet::new();
    // The newest format that has a function stands for the rest.
    for format in calor_hot::describe::formats().iter().rev() {
        for function in format.functions().filter(|function| covered.insert(function.name)) {
            let word = |hot: &str, cfn: &str| if format.is_cfn() { cfn } else { hot }.to_owned();
            let [kind, properties] = [word("type", "Type"), word("properties", "Properties")];
            let hidden = |hot, cfn| json!({&kind: word(hot, cfn), word("hidden", "NoEcho"): true});
            let build = |call: Json| {
                let value = json!({&kind: "OS::Heat::Value", &properties: {"value": {"a": 1}}});
                let member = json!({"type": "OS::Heat::Value", "properties": {"value": 1}});
                let mut template = json!({
                    format.key: format.names[0],
                    word("parameters", "Parameters"): {
                        "s": hidden("string", "String"),
                        "l": hidden("comma_delimited_list", "CommaDelimitedList"),
                        "m": hidden("json", "Json"),
                    },
                    word("resources", "Resources"): {
                        "r": value,
                        "any": {&kind: "OS::Heat::None"},
                        "group": {&kind: "OS::Heat::ResourceGroup", &properties: {"resource_def": member}},
                    },
                });
                let mut output = json!({word("value", "Value"): call});
                if function.is_only_for_conditions || function.name == "Fn::If" {
                    let condition =
                        if function.is_only_for_conditions { call } else { json!(true) };
                    template[word("conditions", "Conditions")] = json!({"c": condition});
                }
                if function.is_only_for_conditions {
                    output =
                        json!({word("value", "Value"): 1, word("condition", "Condition"): "c"});
                }
                template[word("outputs", "Outputs")] = json!({"o": output});
                template
            };
            let mut made = 0;
            for call in calls.iter().filter(|(name, _)| name == function.name) {
                let read = word("get_param", "Ref");
                let (found, count) = send(&probe, call, &read, calor_hot::compile, build).await;
                leaks.extend(found);
                made += count;
            }
            assert!(made > 0, "`{}` needs a call that works", function.name);
        }
    }
    assert!(leaks.is_empty(), "{}", leaks.join("\n"));
}

#[tokio::test]
async fn no_function_of_a_blueprint_shows_a_secret() {
    let (probe, calls, mut leaks) = (Probe::new(), calls(BLUEPRINT), Vec::new());
    let hidden = json!({"hidden": true, "required": false});
    let build = |call| {
        json!({
            "tosca_definitions_version": "cloudify_dsl_1_4",
            "imports": ["cloudify/types/types.yaml"],
            "inputs": {"s": hidden, "l": hidden, "m": hidden},
            "labels": {"a": {"values": ["b"]}},
            "node_types": {"T": {"derived_from": "cloudify.nodes.Root", "properties": {"resource_id": {"default": "a"}}}},
            "node_templates": {"node": {"type": "T"}},
            "outputs": {"o": {"value": call}},
        })
    };
    for name in calor_cloudify::FUNCTIONS {
        let call = calls.iter().find(|call| call.0 == name);
        assert!(call.is_some(), "`{name}` needs a call");
        let (found, made) =
            send(&probe, call.unwrap(), "get_input", calor_cloudify::compile, build).await;
        let needs_a_manager = name.ends_with("capability") || name == "get_consumers";
        assert!(made > 0 || needs_a_manager, "`{name}` needs a call that works");
        leaks.extend(found);
    }
    assert!(leaks.is_empty(), "{}", leaks.join("\n"));
}
