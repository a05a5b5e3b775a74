use calor_hot::{Purpose, compile};
use calor_model::Target;

use crate::stack::{HEADER, Stack, link, source, yaml};

#[test]
fn files_are_found_from_the_file_that_names_them() {
    let top = format!(
        "{HEADER}resources:\n  group: {{type: Test::Empty, properties: {{member: {{type: ./lib/outer.yaml}}}}}}"
    );
    let outer = format!(
        "{HEADER}resources:\n  inner: {{type: ../inner.yaml}}\noutputs:\n  it: {{value: {{get_file: boot.sh}}}}"
    );
    let files = [
        ("main.yaml", &*top),
        ("lib/outer.yaml", &outer),
        ("inner.yaml", HEADER),
        ("lib/boot.sh", "echo\n"),
    ];
    let stack = Stack::of(&files, &[]);
    assert_eq!(
        stack.0.root.resources["group"].properties.constant(),
        Some(&yaml("member: {type: lib/outer.yaml}"))
    );
    let module = || match link(&*stack.0.linker, "0", "lib/outer.yaml").unwrap().target {
        Target::Module(module) => module,
        Target::Type(name) => panic!("`{name}` is a template"),
    };
    assert_eq!(&*module().resources["inner"].type_name, "inner.yaml");
    assert_eq!(module().outputs["it"].value.constant(), Some(&"echo\n".into()));
    assert!(std::sync::Arc::ptr_eq(&module(), &module()));
}

#[test]
fn a_url_that_is_not_fetched_stops_only_a_deployment() {
    let template =
        format!("{HEADER}outputs:\n  it: {{value: {{get_file: 'https://example.test/a'}}}}");
    let stack = |purpose| Stack(compile(&source(&[("main.yaml", &template)], &[]), purpose));
    assert!(stack(Purpose::Validate).output().unwrap().is_unknown());
    assert_eq!(
        (stack(Purpose::Validate).warnings().len(), stack(Purpose::Deploy).errors().len()),
        (1, 1)
    );
}

#[test]
fn every_mistake_is_found_in_one_run() {
    let stack = Stack::new(
        "heat_template_version: 2016-04-08
conditions: {}
parameter_groups: [{parameters: [sise]}]
parameters:
  size: {type: number, defualt: 1}
resources:
  size: {type: Test::Empty}
  typeless: {depends_on: [{get_resource: size}]}
  kept: {type: Test::Empty, deletion_policy: retain, properties: ~}
outputs:
  bare: 5
  lost: {value: {get_file: lost.sh}}",
    );
    let mut lines: Vec<_> =
        stack.diagnostics().map(|found| found.span.position().unwrap().line).collect();
    lines.sort_unstable();
    // `size` also has no value.
    assert_eq!(lines, [2, 3, 5, 5, 7, 8, 8, 9, 9, 11, 12], "{:#?}", stack.errors());
}

#[test]
fn an_unknown_yaql_method_has_its_hint_once() {
    let stack = Stack::giving("wallaby", "{yaql: {expression: $.data.selcet($)}}");
    let found = stack.diagnostics().next().unwrap();
    assert_eq!(found.message, "there is no method `selcet`");
    assert_eq!(found.hint.as_deref(), Some("did you mean `select`?"));
}

#[test]
fn slips_are_warnings() {
    for (version, expression, words) in [
        (
            "2016-04-08",
            "{list_concat: [[a], [b]]}",
            "needs `heat_template_version: 2017-09-01` or later",
        ),
        ("2015-04-30", "{if: [big, a, b]}", "needs `heat_template_version: 2016-10-14` or later"),
        ("wallaby", "{equals: [a, b]}", "only in a condition"),
        ("wallaby", "{'Fn::GetAtt': [a, b]}", "AWSTemplateFormatVersion"),
        ("wallaby", "{get_parm: ports}", "did you mean `get_param`?"),
        ("wallaby", "{str_replace: ~, template: a}", "only key"),
        (
            "wallaby",
            "{str_replace: {template: $host, params: {$hots: a}}}",
            "`$hots` does not appear",
        ),
        ("wallaby", "{if: [true, a, {list_join: b}]}", "needs a list"),
        ("wallaby", "{if: [true, a, {yaql: {expression: $.data.lenght()}}]}", "lenght"),
    ] {
        let stack = Stack::giving(version, expression);
        let warnings = stack.warnings();
        assert!(
            stack.errors().is_empty() && warnings.len() == 1 && warnings[0].contains(words),
            "{expression}: {warnings:?}"
        );
    }
    let ordinary = Stack::giving(
        "2015-04-30",
        "[{filter: all}, {get_input: a}, {get_url: {url: a}}, {if: x}]",
    );
    assert_eq!(ordinary.warnings(), [""; 0]);
}
