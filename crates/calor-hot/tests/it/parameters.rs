use calor_hot::{Purpose, compile};
use calor_model::{Binding, Target, Value};

use crate::stack::{HEADER, Stack, link, source, yaml};

fn declaring(declaration: &str) -> String {
    format!("{HEADER}parameters:\n  it: {{{declaration}}}\n")
}

/// `expected` is a value, or words of the error after a `!`.
fn check(found: Result<Value, String>, expected: &str, case: &str) {
    match (found, expected.strip_prefix('!')) {
        (Err(error), Some(words)) => assert!(error.contains(words), "{case}: {error}"),
        (found, _) => assert_eq!(found, Ok(yaml(expected.trim_start_matches('!'))), "{case}"),
    }
}

fn bind(declaration: &str, properties: &str) -> Binding {
    let top = format!("{HEADER}resources:\n  child: {{type: child.yaml}}");
    let stack = Stack::of(&[("main.yaml", &top), ("child.yaml", &declaring(declaration))], &[]);
    let Target::Module(module) = link(&*stack.0.linker, "child", "child.yaml").unwrap().target
    else {
        panic!("`child.yaml` is a template")
    };
    module.parameters.as_ref().unwrap().bind(&yaml(properties))
}

#[test]
fn defaults_and_typed_values_take_their_parameters_type() {
    for (declaration, typed, expected) in [
        ("type: string, default: [on, 1.0]", None, "'[True, 1.0]'"),
        ("type: number", Some(" 1_0 "), "10"),
        ("type: number", Some("2e1"), "20.0"),
        ("type: number", Some("ten"), "!must be a number"),
        ("type: boolean", Some("Y"), "true"),
        ("type: comma_delimited_list", Some("a, b,"), "[a, ' b', '']"),
        ("type: comma_delimited_list, default: [1, null]", None, "['1', None]"),
        ("type: comma_delimited_list, default: 1", Some("a"), "!must be a list"),
        ("type: json", Some("[1, null]"), "[1, null]"),
        ("type: json", Some(""), "''"),
        ("type: json", Some("{'a': 1}"), "!double quotes"),
        ("type: string", None, "!has no value"),
        ("type: int", Some("1"), "!did you mean `number`?"),
        ("type: number, constraints: [{range: {min: '1', max: 3}}]", Some("4"), "!between 1 and 3"),
        ("type: number, default: 0, constraints: [{range: {min: 1}}]", Some("2"), "!at least 1"),
        ("type: string, default: 12, constraints: [{length: {min: 1}}]", None, "!put it in quotes"),
        (
            "type: string, constraints: [{allowed_pattern: 'x|xy', description: No y}]",
            Some("xy"),
            "!No y",
        ),
        ("type: string, constraints: [{allowed_pattern: 'a(?=b)*(?=c)+c'}]", Some("ac"), "ac"),
        ("type: string, constraints: [{range: {min: 1}}]", Some("2"), "!cannot constrain"),
    ] {
        let typed = typed.map(|text| ("it", text));
        let stack = Stack::of(&[("main.yaml", &declaring(declaration))], typed.as_slice());
        let found = stack.errors().pop().map_or_else(|| Ok(stack.0.parameters["it"].clone()), Err);
        check(found, expected, declaration);
    }
}

#[test]
fn properties_reach_a_nested_template_as_they_do_in_heat() {
    for (declaration, properties, expected) in [
        ("type: string, default: a", "{it: null}", "''"),
        ("type: string, default: a", "{}", "a"),
        ("type: string", "{it: true}", "'True'"),
        ("type: string", "{it: 1.5}", "!must be a string"),
        ("type: boolean", "{it: 'on'}", "!`true` or `false`"),
        ("type: json", "{it: '[1]'}", "[1]"),
        ("type: comma_delimited_list", "{it: ['a,b', null]}", "[a, b, '']"),
        ("type: comma_delimited_list", "{it: ['']}", "[]"),
        ("type: comma_delimited_list", "{it: [{k: 1}]}", "[.member.0.k=1]"),
        ("type: comma_delimited_list", "{it: [1]}", "!only strings"),
        ("type: string", "{}", "!needs a value"),
        ("type: string, default: a", "{It: b}", "!has no parameter `It`"),
    ] {
        let Binding { values, mut problems, .. } = bind(declaration, properties);
        check(
            problems.pop().map_or_else(|| Ok(values["it"].clone()), |problem| Err(problem.message)),
            expected,
            properties,
        );
    }
}

#[test]
fn validation_needs_no_values_and_lists_what_the_cloud_must_have() {
    let template =
        declaring("type: comma_delimited_list, constraints: [{custom_constraint: nova.flavor}]");
    let program = |typed| compile(&source(&[("main.yaml", &template)], typed), Purpose::Validate);
    assert!(program(&[]).diagnostics.is_empty() && program(&[]).parameters["it"].is_unknown());
    let names: Vec<_> =
        program(&[("it", "s,m")]).lookups.into_iter().map(|(lookup, _)| lookup.name).collect();
    assert_eq!(Value::from(names), yaml("[s, m]"));
}

#[test]
fn a_hidden_value_is_never_quoted() {
    let declaration = "type: string, hidden: true, constraints: [{length: {min: 20}}]";
    let (plain, with_default) = (
        declaring(declaration),
        declaring(&format!("{declaration}, default: hunter2, colour: red")),
    );
    for files in [
        &[("main.yaml", &*with_default)][..],
        &[("main.yaml", &plain), ("env.yaml", "parameters: {it: hunter2, it: hunter2}")],
        &[("main.yaml", &with_default), ("env.yaml", "parameters:\n  ti: hunter2")],
        &[("main.yaml", &with_default), ("env.yaml", "parameters:\n  it: 'hunter2")],
    ] {
        let stack = Stack::of(files, &[]);
        assert!(stack.diagnostics().count() > 1);
        assert!(
            stack
                .diagnostics()
                .all(|found| found.hide_excerpt && !format!("{found:?}").contains("hunter"))
        );
    }
    let problem = &bind(declaration, "{it: hunter2}").problems[0];
    assert!(problem.hide_excerpt && !problem.message.contains("hunter"));
}
