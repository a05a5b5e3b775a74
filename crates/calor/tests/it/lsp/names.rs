//! Completion, hover and definitions.

use serde_json::{Value as Json, json};

use super::editor::{Editor, range};
use super::site;

/// Cases go on from its last line.
const TOP: &str = "heat_template_version: wallaby
parameters:
  image: {type: string, default: cirros, description: What to boot.}
  password: {type: string, default: hunter2, hidden: true}
conditions:
  big: true
resources:
  node: {type: lib/node.yaml}
  mapped: {type: Site::Node}
  port: {type: Net::Port}
  fleet: {type: OS::Heat::ResourceGroup, properties: {resource_def: {type: Site::Node}}}
  config: {type: OS::Heat::SoftwareConfig, properties: {outputs: [{name: result}]}}
  run: {type: OS::Heat::SoftwareDeployment, properties: {config: {get_resource: config}}}
";

/// A case that starts with a space adds to [`TOP`], and `SERVER` starts a server's properties.
fn text(case: &str) -> String {
    let case = case.replace("SERVER", " s:\n    type: OS::Nova::Server\n    properties:\n     ");
    if case.starts_with(' ') { format!("{TOP}{case}") } else { case }
}

fn labels(items: &Json) -> Vec<&str> {
    items.as_array().unwrap().iter().map(|item| item["label"].as_str().unwrap()).collect()
}

#[test]
fn completion_offers_what_fits() {
    // The labels that are offered, and after `!` those that are not.
    let cases = [
        ("‸", "heat_template_version"),
        ("heat_template_version: ‸", "wallaby 2016-10-14 !2010-09-09"),
        ("heat_template_version: pike\nres‸", "resources conditions !heat_template_version"),
        ("heat_template_version: 2015-04-30\n‸\n", "outputs !conditions"),
        ("heat_template_version: pike\nparameters:\n  a:\n    type: ‸", "json !String"),
        ("heat_template_version: pike\nparameters:\n  a:\n    constraints:\n    - ‸", "range"),
        ("  a:\n    ‸", "type depends_on"),
        ("  a:\n    type: OS::No‸", "OS::Nova::Server AS::network Site::Node lib/ !Net::*"),
        ("  a:\n    type: lib/‸", "lib/node.yaml"),
        ("  a:\n    depends_on: [node, ‸", "port !a"),
        ("  a:\n    condition: ‸", "big equals"),
        (" SERVER ‸", "flavor networks !type"),
        (" SERVER fla‸\n      image: x", "flavor !image !get_param"),
        (" SERVER image: x\n      ‸\n  next: {", "flavor !image"),
        (" SERVER name: \"unclosed\n      image: {get_param: [\n      ‸", "flavor !name"),
        (" SERVER networks:\n      - port: a\n      - ‸", "port fixed_ip !flavor"),
        (" SERVER networks: [{port: a, ‸}]", "fixed_ip !port"),
        (" SERVER networks: {if: [big, [{‸", "fixed_ip"),
        (" SERVER user_data_format: ‸", "RAW get_param !equals"),
        (" SERVER user_data: |\n        ‸", "!get_param !flavor"),
        (" SERVER name: x # ‸", "!get_param"),
        (" SERVER user_data:\n        str_replace:\n          ‸", "template params"),
        (" SERVER user_data: {get_file: ‸}", "boot.sh lib/"),
        (" SERVER image: {get_‸", "get_param get_attr"),
        (" SERVER image: {get_param: ‸\n      flavor: x", "image OS::stack_name !node"),
        (" SERVER image: {get_resource: ‸}", "node !s !image"),
        (" SERVER image: {if: [‸", "big"),
        (" SERVER name: {get_attr: [node, ‸", "label"),
        (" SERVER name:\n        get_attr:\n        - port\n        - ‸", "fixed_ips"),
        (" SERVER name: {get_attr: [fleet, ‸]}", "refs label"),
        (" SERVER name: {get_attr: [run, ‸]}", "deploy_stdout result"),
        ("  a:\n    properties:\n      ‸\n    type: lib/node.yaml", "size tier"),
        ("  a: {type: Site::Node, properties: {tier: ‸", "web db"),
        ("  a: {type: AS::floatport, properties: {‸", "internal_net"),
        ("  a: {type: OS::Heat::ResourceGroup, properties: {resource_def: {type: ‸", "Site::Node"),
        (
            "  a: {type: OS::Heat::ResourceGroup, properties: {resource_def: {type: Site::Node, properties: {‸",
            "size !count",
        ),
        (
            "{\"AWSTemplateFormatVersion\": \"2010-09-09\",\n\"Parameters\": {\"Size\": {}},\n\"Resources\": {\"A\": {\"Properties\": {\"x\": {\"Ref\": \"‸",
            "Size AWS::Region !A",
        ),
        ("AWSTemplateFormatVersion: 2010-09-09\nResources:\n  A:\n    ‸", "DependsOn !type"),
        ("resource_registry:\n  A::B: ‸", "OS::Heat::None lib/"),
        ("resource_registry: {A::B: lib/node.yaml}\nparameter_defaults:\n  ‸", "size"),
        ("tosca_definitions_version: x\ninputs: {port: {}}\na: {get_input: ‸", "port"),
        ("jobs: 1\nsteps: 2\n‸", "!heat_template_version"),
    ];
    let project = site();
    let mut editor = Editor::start(&project);
    let mut faults = Vec::new();
    for (case, expected) in cases {
        for text in [text(case), format!("\u{feff}{}", text(case).replace('\n', "\r\n"))] {
            let items = editor.ask("completion", "t.yaml", &text);
            let labels = labels(&items);
            let is_wrong =
                |it: &&str| labels.contains(&it.trim_start_matches('!')) == it.starts_with('!');
            faults.extend(expected.split(' ').filter(is_wrong).map(|it| format!("{it}: {case:?}")));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn completion_replaces_the_word() {
    let project = site();
    let snippets =
        json!({"textDocument": {"completion": {"completionItem": {"snippetSupport": true}}}});
    let mut editor = Editor::start_with(&project, json!({"capabilities": snippets}));
    for (case, label, expected) in [
        ("  😀: {type: OS::Nova::S‸r}", "OS::Nova::Server", "13:13-13:25 OS::Nova::Server"),
        (" SERVER fl‸", "flavor", "16:6-16:8 flavor: "),
        (" SERVER fl‸: x", "flavor", "16:6-16:8 flavor"),
        (" SERVER \"fl‸\"", "flavor", "16:7-16:9 flavor"),
        (" SERVER name: ‸", "get_param", "16:12-16:12 {get_param: $0}"),
    ] {
        let items = editor.ask("completion", "t.yaml", &text(case));
        let item = items.as_array().unwrap().iter().find(|item| item["label"] == label);
        let edit = &item.unwrap()["textEdit"];
        let new_text = edit["newText"].as_str().unwrap();
        assert_eq!(format!("{} {new_text}", range(&edit["range"])), expected);
    }
}

#[test]
fn every_function_and_key_is_explained() {
    let project = site();
    let mut editor = Editor::start(&project);
    for case in [
        "heat_template_version: wallaby\n‸",
        "heat_template_version: wallaby\nconditions: {a: {‸",
        "heat_template_version: wallaby\nresources: {a: {‸",
        "heat_template_version: wallaby\nparameters: {a: {‸",
        "AWSTemplateFormatVersion: 2010-09-09\nConditions: {a: {‸",
        "AWSTemplateFormatVersion: 2010-09-09\nParameters: {a: {‸",
        "resource_registry: {}\n‸",
    ] {
        let items = editor.ask("completion", "t.yaml", case);
        assert!(labels(&items).len() > 4, "{case}");
        for item in items.as_array().unwrap() {
            assert!(item["documentation"]["value"].is_string(), "{item}");
        }
    }
}

#[test]
fn hover_explains_the_word() {
    let project = site();
    let mut editor = Editor::start(&project);
    for (case, expected) in [
        ("  a: {type: OS::Nova::Se‸rver}", "It requires `flavor`"),
        ("  a: {type: Net::P‸ort}", "stands for OS::Neutron::Port"),
        ("  a: {type: Site::No‸de", "One node.\n\nIt requires `size`"),
        ("  a: {type: Site::Node, properties: {si‸ze: 1}}", "number; required\n\nIts disk in GiB."),
        (" SERVER fla‸vor: [", "string; required; a change updates"),
        (" SERVER name: {get_param: ima‸ge}", "cirros"),
        (" SERVER name: {get_param: pass‸word}", "default ******"),
        (" SERVER name: {get_param: pass‸word", "default ******"),
        (" SERVER name: {get_attr: [mapped, ‸label]}", "What it is for."),
        (" SERVER name: {list_‸join: [", "list_join: [separator, "),
    ] {
        let hover = editor.ask("hover", "t.yaml", &text(case));
        let shown = hover["contents"]["value"].as_str().unwrap_or_default();
        assert!(shown.contains(expected), "{case}: {hover}");
    }
    assert_eq!(editor.ask("hover", "t.yaml", &text(" SERVER name: ima‸ge")), Json::Null);
}

#[test]
fn definitions_cross_files() {
    let project = site();
    let mut editor = Editor::start(&project);
    let cases: [(&str, &[&str]); 12] = [
        (" SERVER name: {get_param: [ima‸ge", &["t.yaml:2"]),
        (" SERVER name: {get_resource: po‸rt}", &["t.yaml:9"]),
        (" SERVER name: {get_attr: [fleet, la‸bel]}", &["lib/node.yaml:6"]),
        (" SERVER name: {get_attr: [run, res‸ult]}", &["t.yaml:11"]),
        (" SERVER name: {get_file: bo‸ot.sh}", &["boot.sh:0"]),
        (" SERVER name: {get_param: no‸pe}", &[]),
        ("  a: {condition: bi‸g}", &["t.yaml:5"]),
        ("  a: {type: lib/no‸de.yaml}", &["lib/node.yaml:0"]),
        ("  a: {type: Site::No‸de}", &["lib/node.yaml:0", "env.yaml:2"]),
        ("  a: {type: Net::Po‸rt}", &["env.yaml:3"]),
        ("  a: {type: Site::Node, properties: {ti‸er: ", &["lib/node.yaml:4"]),
        ("resource_registry: {A::B: lib/no‸de.yaml}", &["lib/node.yaml:0"]),
    ];
    for (case, expected) in cases {
        assert_eq!(editor.definitions("t.yaml", &text(case)), expected, "{case}");
    }
    editor.open("lib/node.yaml", "heat_template_version: pike\noutputs:\n  a: [\n  fresh:\n");
    let case = text(" SERVER name: {get_attr: [node, fre‸sh]}");
    assert_eq!(editor.definitions("t.yaml", &case), ["lib/node.yaml:3"]);
}
