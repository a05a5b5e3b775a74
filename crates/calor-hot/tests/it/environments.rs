use calor_hot::{Purpose, compile};
use calor_model::{Hook, Link, Target, Value};
use calor_source::{Request, Source};

use crate::stack::{HEADER, Stack, link, yaml};

const TEMPLATE: &str = "heat_template_version: wallaby
parameters:
  name: {type: string, default: own}
  tags: {type: comma_delimited_list, default: ''}
  extra: {type: json, default: {}}";

fn values(environments: [&str; 2], typed: &[(&str, &str)]) -> Value {
    let stack = Stack::of(
        &[("main.yaml", TEMPLATE), ("env1", environments[0]), ("env2", environments[1])],
        typed,
    );
    assert_eq!(stack.errors(), [""; 0]);
    stack.0.parameters.into()
}

fn registry(mappings: &str) -> Stack {
    let sized = format!("{HEADER}parameters:\n  size: {{type: number}}");
    let environment = format!("resource_registry: {mappings}");
    Stack::of(
        &[
            ("main.yaml", HEADER),
            ("envs/one.yaml", &environment),
            ("a.yaml", HEADER),
            ("sized.yaml", &sized),
        ],
        &[],
    )
}

fn target(link: &Link) -> String {
    match &link.target {
        Target::Type(name) => name.to_string(),
        Target::Module(module) => module.name.clone(),
    }
}

#[test]
fn typed_values_beat_parameters_which_beat_defaults() {
    let environments = [
        "parameters: {name: first}",
        "parameters: {name: null}\nparameter_defaults: {name: low, tags: a}",
    ];
    assert_eq!(values(environments, &[]), yaml("{name: first, tags: [a], extra: {}}"));
    assert_eq!(values(environments, &[("name", "typed")])["name"], "typed".into());
}

#[test]
fn a_request_keeps_heats_order() {
    let name = |environment: Option<&str>, environment_files: Vec<String>| {
        let source = Source::from_request(Request {
            template: TEMPLATE.into(),
            environment: environment.map(String::from),
            environment_files,
            parameters: [("name".into(), "given".into())].into(),
            files: [("file:///env".into(), "parameters: {name: file}".into())].into(),
        });
        compile(&source, Purpose::Deploy).parameters["name"].clone()
    };
    assert_eq!(name(Some("parameters: {name: inline}"), Vec::new()), "given".into());
    assert_eq!(name(None, vec!["file:///env".into()]), "file".into());
}

#[test]
fn merge_strategies_join_values() {
    let first = |strategy| {
        format!(
            "parameter_merge_strategies: {{default: {strategy}}}\nparameters: {{name: a, tags: [a], extra: {{m: {{x: 1}}, l: [1]}}}}"
        )
    };
    let second = "parameters: {name: b, tags: [b], extra: {m: {y: 2}}}";
    for (strategy, result) in [
        ("overwrite", "{name: b, tags: [b], extra: {m: {y: 2}}}"),
        ("merge", "{name: ab, tags: [a, b], extra: {m: {y: 2}, l: [1]}}"),
        ("deep_merge", "{name: ab, tags: [a, b], extra: {m: {x: 1, y: 2}, l: [1]}}"),
    ] {
        assert_eq!(values([&first(strategy), second], &[]), yaml(result));
    }
}

#[test]
fn the_registry_is_searched_in_heats_order() {
    for (mappings, type_name, expected) in [
        ("{My::A: My::B, My::B: ../a.yaml}", "My::A", "a.yaml"),
        ("{'My::*': 'Test::*', My::Empty: ../a.yaml}", "My::Empty", "Test::Empty"),
        ("{'My::*': 'Test::*', My::Other: ../a.yaml}", "My::Other", "a.yaml"),
        ("{'Test::*': Test::Empty}", "Test::Sized", "Test::Empty"),
        ("{My::A: Test::Empty, resources: {it: {My::A: ../a.yaml}}}", "My::A", "a.yaml"),
        ("{My::A: Test::Empty, resources: {other: {My::A: ../a.yaml}}}", "My::A", "Test::Empty"),
        ("{base_url: .., My::A: a.yaml}", "My::A", "a.yaml"),
        ("{}", "OS::Quantum::Net", "OS::Neutron::Net"),
        ("{Test::Sized: ../sized.yaml}", "Test::Sized", "sized.yaml"),
        (
            "{Test::Sized: ../a.yaml}",
            "Test::Sized",
            "no parameter for the required property `size`",
        ),
        ("{Test::Empty: ../sized.yaml}", "Test::Empty", "it requires `size`"),
        ("{My::A: My::B, My::B: My::A}", "My::A", "`My::A` → `My::B` → `My::A`"),
        ("{'My::*': 'My::More::*'}", "My::A", "without end"),
    ] {
        let found = link(&*registry(mappings).0.linker, "it", type_name);
        let found = found.map_or_else(|error| error.message, |link| target(&link));
        assert!(found.contains(expected), "{mappings}: {found}");
    }
}

#[test]
fn a_template_can_wrap_the_type_that_it_replaces() {
    let outer =
        link(&*registry("{Test::Sized: ../sized.yaml}").0.linker, "it", "Test::Sized").unwrap();
    assert_eq!(target(&link(&*outer.inner, "real", "Test::Sized").unwrap()), "Test::Sized");
}

#[test]
fn hooks_and_restrictions_follow_patterns_into_nested_stacks() {
    let stack = registry(
        "{resources: {'web*': {hooks: pre-create, '[0-3]': {restricted_actions: [replace]}}, web1: {hooks: [post-delete]}}}",
    );
    let group = link(&*stack.0.linker, "web1", "Test::Empty").unwrap();
    assert_eq!(group.hooks, [Hook::PreCreate, Hook::PostDelete]);
    let is_kept = |member| link(&*group.inner, member, "Test::Empty").unwrap().restrictions.replace;
    assert!(is_kept("2") && !is_kept("4") && !group.restrictions.replace);
}
