//! `calor lsp`, driven over stdin and stdout.

mod diagnostics;
mod editor;
mod names;
mod project_file;

use serde_json::{Value as Json, json};

use self::editor::{CURSOR, Editor};
use crate::Project;

const NODE: &str = "heat_template_version: wallaby
description: One node.
parameters:
  size: {type: number, description: Its disk in GiB.}
  tier: {type: string, default: web, constraints: [{allowed_values: [web, db]}]}
outputs:
  label: {value: {get_param: tier}, description: What it is for.}
";

const REGISTRY: &str = "parameters: {only_for_the_top: 1}
resource_registry:
  Site::Node: lib/node.yaml
  Net::*: OS::Neutron::*
";

fn site() -> Project {
    let project = Project::new();
    project.write("lib/node.yaml", NODE).write("env.yaml", REGISTRY).write("boot.sh", "true\n");
    project
}

#[test]
fn it_keeps_to_the_protocol() {
    let project = site();
    let mut editor = Editor::start(&project);
    assert_eq!(editor.request("textDocument/rename", json!({}))["error"]["code"], -32601);
    assert_eq!(editor.request("textDocument/hover", json!({}))["error"]["code"], -32602);
    editor.notify("textDocument/didOpen", json!({"textDocument": 7}));
    let position = json!({"line": 900, "character": 900});
    let nowhere = json!({"textDocument": {"uri": "file:///no/such.yaml"}, "position": position});
    assert_eq!(editor.request("textDocument/hover", nowhere).get("result"), Some(&Json::Null));
    editor.request("shutdown", Json::Null);
    assert_eq!(editor.exit(), Some(0));
    assert_eq!(Editor::start(&project).exit(), Some(1));
}

#[test]
fn every_stage_of_typing_gets_an_answer() {
    let text = "\u{feff}heat_template_version: pike\r\nresources:\n  é😀: &a !!map\n    type: 'lib/no''de'\n\
        \t  properties: {a: [b, {get_attr: [é😀, \"\\\"x\"]}, c: d], ? e}\r    metadata:\n    - - |\n        # t\n    - *a\n";
    let project = site();
    let mut editor = Editor::start(&project);
    for (at, _) in text.char_indices() {
        let (before, after) = text.split_at(at);
        editor.ask("completion", "t.yaml", &format!("{before}{CURSOR}"));
        editor.ask("hover", "t.yaml", &format!("{before}{CURSOR}{after}"));
        editor.ask(
            "definition",
            "t.yaml",
            &format!("heat_template_version: pike\n{CURSOR}{after}"),
        );
    }
    for opener in ["[", "{a: ", "- ", "{", "&a ", "a: "] {
        let deep = opener.repeat(20_000);
        editor.ask(
            "completion",
            "t.yaml",
            &format!("heat_template_version: pike\nx:\n {deep}{CURSOR}"),
        );
    }
    editor.open("t.yaml", text);
    assert_eq!(editor.settle("t.yaml").diagnostics("t.yaml").len(), 1);
}
