use serde_json::json;

use super::editor::Editor;
use super::{NODE, site};

const PARENT: &str = "heat_template_version: wallaby
resources:
  node: {type: lib/node.yaml, properties: {size: 1}}
";

#[track_caller]
fn assert_one(found: &[String], start: &str, part: &str) {
    assert!(
        matches!(found, [only] if only.starts_with(start) && only.contains(part)),
        "{found:#?}"
    );
}

#[test]
fn they_are_those_of_validate() {
    let project = site();
    let text =
        format!("{PARENT}  a: {{type: OS::Nova::Sever}}\n  b: {{type: OS::Neutron::Port}}\n");
    project.write("t.yaml", &text);
    let report = project.run("validate t.yaml -f json").stdout;
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    let mut editor = Editor::start(&project);
    editor.open("t.yaml", &text);
    let shown = editor.settle("t.yaml").diagnostics("t.yaml");
    let expected = report["diagnostics"].as_array().unwrap();
    assert_eq!((shown.len(), expected.len()), (2, 2));
    for it in expected {
        let [line, column] = ["line", "column"].map(|key| it[key].as_u64().unwrap() - 1);
        let (place, message) = (format!("{line}:{column}-"), it["message"].as_str().unwrap());
        assert!(shown.iter().any(|it| it.starts_with(&place) && it.contains(message)), "{shown:?}");
    }
}

#[test]
fn an_unsaved_nested_template_counts_until_it_is_closed() {
    let project = site();
    let mut editor = Editor::start(&project);
    editor.open("t.yaml", PARENT);
    editor.open("lib/node.yaml", NODE);
    assert_eq!(editor.settle("lib/node.yaml").diagnostics("t.yaml"), [""; 0]);

    editor
        .change("lib/node.yaml", json!({"text": NODE.replace("size: {", "sizes: {default: 1, ")}));
    assert_one(&editor.settle("lib/node.yaml").diagnostics("t.yaml"), "2:43-2:47", "`sizes`");

    editor.close("lib/node.yaml");
    editor.open("other.yaml", "");
    assert_eq!(editor.settle("other.yaml").diagnostics("t.yaml"), [""; 0]);
}

#[test]
fn a_mistake_in_a_closed_file_is_shown_there_and_cleared() {
    let project = site();
    project.write("lib/node.yaml", format!("\u{feff}resource: {{}}\n{NODE}"));
    let mut editor = Editor::start(&project);
    editor.open("t.yaml", PARENT);
    editor.open("u.yaml", PARENT);
    assert_one(&editor.settle("u.yaml").diagnostics("lib/node.yaml"), "0:0-0:8", "`resources`");
    editor.close("t.yaml");
    editor.change("u.yaml", json!({"text": ""}));
    assert_eq!(editor.settle("u.yaml").diagnostics("lib/node.yaml"), [""; 0]);
}

#[test]
fn positions_count_utf16_units_with_crlf_and_a_bom() {
    let project = site();
    let mut editor = Editor::start(&project);
    let text = "\u{feff}resources: {é😀: {type: Nope}}\r\nheat_template_version: pike\r\n";
    editor.open("t é.yaml", text);
    assert_one(&editor.settle("t é.yaml").diagnostics("t é.yaml"), "0:25-0:29", "`Nope`");

    let at = |line, character| json!({"line": line, "character": character});
    let edit = |start, end, text| json!({"range": {"start": start, "end": end}, "text": text});
    editor.change("t é.yaml", edit(at(0, 25), at(0, 29), "OS::Heat::None"));
    editor.change("t é.yaml", edit(at(1, 99), at(1, 99), "\r\n'😀': 1"));
    assert_one(&editor.settle("t é.yaml").diagnostics("t é.yaml"), "2:0-2:4", "not a key");
}

#[test]
fn each_kind_of_file_gets_its_own() {
    let hot = |rest| format!("heat_template_version: wallaby\nresources:\n  a: {rest}\n");
    let blueprint =
        "tosca_definitions_version: cloudify_dsl_1_3\nnode_templates:\n  a: {type: nope}\n";
    let cases = [
        ("t.yaml", hot("{type: [oops"), Some("")),
        ("t.yaml", hot("{type: Site::Node, properties: {size: 1}}"), None),
        ("t.yaml", hot("{type: Site::Node, properties: {size: 1, x: 1}}"), Some("`x`")),
        ("t.yaml", hot("{type: 'http://127.0.0.1:9/t.yaml'}"), Some("not fetched")),
        ("untitled:One", hot("{type: Nope}"), Some("`Nope`")),
        ("b.yaml", blueprint.to_owned(), Some("no node type `nope`")),
        ("e.yaml", "parameter_defaults: {any: 1}\n".to_owned(), None),
        (
            "e.yaml",
            "parameter_defaults: {a: 1}\nparamters: {b: 1}".to_owned(),
            Some("`parameters`"),
        ),
        ("e.yaml", "resource_registry: {A::B: gone.yaml}".to_owned(), Some("no file `gone.yaml`")),
        ("ci.yaml", "parameters: {a: 1}\njobs: [oops".to_owned(), None),
    ];
    let project = site();
    let mut editor = Editor::start(&project);
    for (name, text, expected) in cases {
        editor.open(name, &text);
        let found = editor.settle(name).diagnostics(name);
        match expected {
            Some(part) => assert_one(&found, "", part),
            None => assert_eq!(found, [""; 0], "{text}"),
        }
        assert_eq!(editor.diagnostics("env.yaml"), [""; 0]);
        editor.close(name);
    }
}

#[test]
fn the_nearest_registry_counts_unless_environments_are_set() {
    let project = site();
    project.write("far/away/env.yaml", "resource_registry: {Site::Node: OS::Heat::None}");
    let text = "heat_template_version: wallaby\nresources: {a: {type: Site::Node, properties: {size: 1, x: 1}}}";
    let set = json!({"environments": ["env.yaml", "far/away/env.yaml"]});
    for (name, options, mistakes) in
        [("t.yaml", json!(null), 1), ("far/away/t.yaml", json!(null), 0), ("t.yaml", set, 0)]
    {
        let mut editor = Editor::start_with(&project, json!({"initializationOptions": options}));
        editor.open(name, text);
        assert_eq!(editor.settle(name).diagnostics(name).len(), mistakes, "{name}");
    }
}

#[test]
fn lint_has_its_code_and_a_comment_silences_it() {
    let project = site();
    let text = format!("{PARENT}  data: {{type: OS::Cinder::Volume, properties: {{size: 1}}}}");
    let mut editor = Editor::start(&project);
    editor.open("t.yaml", &text);
    assert_eq!(editor.settle("t.yaml").codes("t.yaml"), ["unprotected-volume"]);
    editor.change("t.yaml", json!({"text": text + " # calor: allow unprotected-volume"}));
    assert_eq!(editor.settle("t.yaml").diagnostics("t.yaml"), [""; 0]);
}
