use calor_cloudify::{Purpose, compile, credentials};
use calor_model::{Program, Value};

use crate::{deploy, errors, source, yaml};

const WORLD: &str = "
data_types:
  Disk: {properties: {gigabytes: {type: integer, default: 10}, kind: {default: hdd}}}
inputs:
  zones: {default: {east: [e1, e2], west: [w1]}}
  side: {default: east}
  disk: {type: Disk}
  first: {default: {get_input: [zones, {get_input: side}, 0]}}
labels:
  tier: {values: [gold, {get_input: side}]}
node_templates:
  shelf: {type: Box, properties: {size: {a: 1, b: {get_property: [SELF, size, a]}}}}
  tray: {type: Box, instances: {deploy: 2}}
  cup:
    type: Box
    instances: {deploy: 2}
    properties: {label: {get_attribute: [tray, node_instance_index]}}
    relationships: [{type: cloudify.relationships.contained_in, target: tray}]
";

#[track_caller]
fn output(program: &Program, name: &str) -> Value {
    assert_eq!(errors(program), [""; 0]);
    program.root.outputs[name].value.constant().unwrap().clone()
}

#[test]
fn functions_give_cloudifys_values() {
    for (expression, expected) in [
        ("{get_input: first}", "e1"),
        ("{get_input: [zones, east, -1]}", "e2"),
        ("{get_input: disk}", "{gigabytes: 10, kind: ssd}"),
        ("{get_property: [shelf, size, b]}", "1"),
        ("{get_attribute: [shelf, size, c]}", "null"),
        ("{get_attributes_list: [cup, label]}", "[1, 1, 2, 2]"),
        ("{get_label: [tier, 1]}", "east"),
        ("{get_secret: [login, pin]}", "1234"),
        ("{get_sys: [deployment, blueprint]}", "main"),
        ("{concat: [no, ' ', ~, ' ', [0.5, x]]}", "False None [0.5, 'x']"),
        ("{merge: [{get_input: zones}, {east: 0}]}", "{east: 0, west: [w1]}"),
        ("{string_find: [çava, v]}", "2"),
        ("{string_replace: [a-b-c, '-', +, 1]}", "a+b-c"),
        ("{string_split: [a/b/, /]}", "[a, b, '']"),
        ("{string_upper: {get_input: side}}", "EAST"),
        ("{get_input: side, other: key}", "{get_input: side, other: key}"),
    ] {
        let program = deploy(
            &format!("{WORLD}outputs: {{it: {{value: {expression}}}}}"),
            &[],
            "{disk: {kind: ssd}}",
        );
        assert_eq!(output(&program, "it"), yaml(expected), "{expression}");
    }
}

#[test]
fn secret_inputs_are_marked_whatever_their_shape() {
    let text = "inputs:
  pin: {hidden: true, default: 1234}
  account: {hidden: true, default: {words: [one, two]}}
  db_secret: {default: {word: three}}
  use_password: {default: true}
outputs:
  pin: {value: {get_input: pin}}
  account: {value: {get_input: account}}
  words: {value: {get_input: [account, words]}}
  whole: {value: {get_input: db_secret}}
  word: {value: {get_input: [db_secret, word]}}
  flag: {value: {get_input: use_password}}";
    let program = deploy(text, &[], "{}");
    for name in ["pin", "account", "words", "word"] {
        assert!(output(&program, name).is_secret(), "{name}");
    }
    assert!(program.parameters["pin"].is_secret() && program.parameters["account"].is_secret());
    assert!(!output(&program, "flag").is_secret());
}

#[test]
fn mistakes_are_placed_and_explained() {
    for (text, expected) in [
        (
            "node_templates: {a: {type: Bax}}",
            "main.yaml:5: there is no node type `Bax` (did you mean `Box`?)",
        ),
        (
            "node_templates: {a: {type: Box, properties: {sise: 2}}}",
            "node `a` has no property `sise` (did you mean `size`?)",
        ),
        (
            "node_templates: {a: {type: Box, relationship: []}}",
            "`relationship` is not a key of `a` (did you mean `relationships`?)",
        ),
        ("inputs: {zone: {}}", "main.yaml:5: input `zone` needs a value"),
        (
            "inputs: {n: {type: integer, default: '3'}}",
            "input `n` has type `integer`, but its value is a string",
        ),
        (
            "inputs: {n: {default: 9, constraints: [in_range: [1, 5]]}}",
            "9 for input `n` does not meet `in_range: [1,5]`",
        ),
        (
            "inputs: {password: {default: abc, constraints: [min_length: 8]}}",
            "****** for input `password`",
        ),
        (
            "inputs: {pw: {default: abc, constraints: [min_length: 8]}}
node_templates: {a: {type: Box, properties: {size: {password: {get_input: pw}}}}}",
            "****** for input `pw`",
        ),
        ("outputs: {o: {value: {get_secret: pin}}}", "secret `pin` has no value"),
        (
            "outputs: {o: {value: {get_capability: [other, x]}}}",
            "`get_capability` reads another deployment",
        ),
        (
            "inputs: {a: {default: {get_input: b}}, b: {default: {get_input: a}}}\noutputs: {o: {value: {get_input: a}}}",
            "in a cycle: `a` → `b` → `a`",
        ),
        (
            "node_templates:
  a: {type: Box, relationships: [{type: cloudify.relationships.depends_on, target: b}]}
  b: {type: Box, relationships: [{type: cloudify.relationships.depends_on, target: a}]}",
            "main.yaml:6: nodes depend on one another in a cycle: `a` → `b` → `a`",
        ),
        (
            "node_templates: {a: {type: Box, interfaces: {cloudify.interfaces.lifecycle: {start: go.sh}}}}",
            "`go.sh` is neither a file nor a function of an imported plug-in",
        ),
        ("node_templates: {a: {type: Box, instances: {deploy: 9999999}}}", "grows past the limit"),
        (
            "node_templates: {s: {type: cloudify.openstack.nodes.Subnet}}",
            "main.yaml:5: this node has no network",
        ),
        (
            "tosca_definitions_version: cloudify_dsl_1_1\ndescription: x",
            "`description` needs `cloudify_dsl_1_2` or later",
        ),
        (
            "tosca_definitions_version: cloudify_dsl_1_3\nimports: [plugin:cloudify-aws-plugin]",
            "calor does not have",
        ),
        (
            "tosca_definitions_version: cloudify_dsl_1_3\nimports: [again--main.yaml]",
            "past the limit of",
        ),
    ] {
        let errors = errors(&deploy(text, &[], "{}"));
        assert!(errors.iter().any(|error| error.contains(expected)), "{text}\n{errors:#?}");
    }
}

#[test]
fn inputs_that_double_at_each_level_are_refused() {
    let level = |n: usize| {
        format!("  i{}: {{default: [{{get_input: i{n}}}, {{get_input: i{n}}}]}}\n", n + 1)
    };
    let levels: String = (0..40).map(level).collect();
    let text = format!(
        "inputs:\n  i0: {{default: x}}\n{levels}outputs: {{o: {{value: {{get_input: i40}}}}}}"
    );
    assert!(errors(&deploy(&text, &[], "{}"))[0].contains("limit"));
}

#[test]
fn what_cannot_be_run_is_a_warning_until_it_is_deployed() {
    let source = source("node_templates:\n  call: {type: cloudify.rest.Requests}", &[], "{}");
    let checked = compile(&source, Purpose::Validate);
    assert_eq!(errors(&checked), [""; 0]);
    let refusals = errors(&compile(&source, Purpose::Deploy));
    assert!(
        refusals[0].starts_with("main.yaml:6: calor cannot run `rest.cloudify_rest.tasks.execute`")
    );
    assert_eq!(checked.diagnostics.iter().map(ToString::to_string).collect::<Vec<_>>(), refusals);
}

#[test]
fn a_namespace_renames_what_its_files_define() {
    let main = "tosca_definitions_version: cloudify_dsl_1_3
imports: [cloudify/types/types.yaml, left--parts/site.yaml, right--parts/site.yaml]";
    let files = [
        (
            "parts/site.yaml",
            "imports: [port.yaml]
node_templates: {web: {type: cloudify.nodes.WebServer, properties: {port: {get_input: port}}}}
outputs: {port: {value: {get_property: [web, port]}}}",
        ),
        ("parts/port.yaml", "inputs: {port: {default: 81}}"),
    ];
    let program = deploy(main, &files, "{right--port: 82}");
    assert_eq!(
        ["left--port", "right--port"].map(|name| output(&program, name)),
        [81.into(), 82.into()]
    );
}

#[test]
fn credentials_come_from_the_nodes_and_are_secret() {
    let node = |name: &str, url: &str| {
        format!("  {name}:
    type: cloudify.openstack.nodes.Network
    properties: {{openstack_config: {{auth_url: '{url}', password: {{get_input: pw}}, region: ''}}}}\n")
    };
    let one = format!("inputs: {{pw: {{}}}}\nnode_templates:\n{}", node("a", "http://one.example"));
    let found = credentials(&source(&one, &[], "{pw: hunter2}")).unwrap();
    assert_eq!(
        Value::map(found),
        yaml("{OS_AUTH_URL: 'http://one.example', OS_PASSWORD: hunter2}")
    );
    assert!(deploy(&one, &[], "{pw: hunter2}").parameters["pw"].is_secret());
    let two = one + &node("b", "http://two.example");
    let refusal = credentials(&source(&two, &[], "{pw: hunter2}")).unwrap_err();
    assert_eq!(refusal.message, "nodes `a` and `b` differ in their `auth_url`");
}

#[test]
fn a_proxy_keeps_its_own_data_type_beside_the_base_types() {
    let text = "node_templates:
  other:
    type: cloudify.nodes.DeploymentProxy
    properties: {resource_config: {blueprint: {external_resource: existing}}}";
    assert_eq!(errors(&compile(&source(text, &[], "{}"), Purpose::Validate)), [""; 0]);
}

fn warnings(text: &str, files: &[(&str, &str)]) -> Vec<String> {
    let program = compile(&source(text, files, "{}"), Purpose::Validate);
    assert_eq!(errors(&program), [""; 0]);
    let place = |it: &calor_model::Diagnostic| it.span.location().unwrap_or_default();
    program.diagnostics.iter().map(|it| format!("{} {}", place(it), it.message)).collect()
}

#[test]
fn what_never_runs_and_what_cannot_be_rendered_is_warned_of() {
    let text = "node_templates:
  a: {type: Box}
  b:
    type: Box
    interfaces:
      cloudify.interfaces.lifecycle: {create: s.sh, update: s.sh, heal: s.sh}
      care: {backup: s.sh, copy: openstack.some.task}
    relationships: [{type: cloudify.relationships.connected_to, target: a, source_interfaces: {care: {pause: s.sh}}}]
outputs: {page: {value: 1}}
workflows: {w: page}";
    let files = [("s.sh", "ctx download-resource-and-render 'page'"), ("page", "a\n{% if %}")];
    let found = warnings(text, &files);
    let expected = [
        "main.yaml:14 calor cannot run the workflow `w`",
        "main.yaml:10 the `lifecycle.heal` operation of node `b` never runs by itself",
        "main.yaml:11 the `care.copy` operation of node `b` never runs",
        "main.yaml:12 the `care.pause` operation of node `b` never runs",
        "page:2 this is not a Jinja template: syntax error: unexpected end of block",
    ];
    assert_eq!(found, expected);
}

#[test]
fn an_old_plugins_properties_have_no_types() {
    let text = |release: &str, config: &str| {
        format!("tosca_definitions_version: cloudify_dsl_1_3
imports: [cloudify/types/types.yaml, 'http://www.getcloudify.org/spec/openstack-plugin/{release}/plugin.yaml']
node_templates:
  lan: {{type: cloudify.openstack.nodes.Network, properties: {{openstack_config: {config}}}}}")
    };
    assert_eq!(warnings(&text("2.5.2", "null"), &[]), [""; 0]);
    assert!(warnings(&text("1.4", "{odd: 1}"), &[])[0].ends_with("has no property `odd`"));
    assert_eq!(errors(&deploy(&text("2.7.4", "null"), &[], "{}")).len(), 1);
}
