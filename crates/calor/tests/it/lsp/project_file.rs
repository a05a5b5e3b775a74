//! `calor.yaml` in an editor.

use super::editor::Editor;
use super::site;

const TOP: &str =
    "stacks:\n  net: {template: lib/node.yaml}\n  app:\n    template: lib/node.yaml\n";

#[test]
fn completion_knows_the_keys_the_stacks_and_their_templates() {
    let project = site();
    let mut editor = Editor::start(&project);
    for (rest, expected) in [
        ("‸", "targets"),
        ("    pro‸", "protect"),
        ("    parameters:\n      ‸", "size"),
        ("    parameters:\n      tier: ‸", "secret"),
        ("    parameters:\n      tier: {output: [‸", "net"),
        ("    parameters:\n      tier: {output: [net, ‸", "label"),
        ("targets:\n  prod:\n    ‸", "cloud"),
        ("targets:\n  prod:\n    stacks:\n      app:\n        parameters:\n          ‸", "tier"),
    ] {
        let items = editor.ask("completion", "calor.yaml", &format!("{TOP}{rest}"));
        let is_offered = items.as_array().unwrap().iter().any(|item| item["label"] == expected);
        assert!(is_offered, "{rest}: {items}");
    }
}

#[test]
fn a_mistake_is_shown_where_it_is() {
    let project = site();
    let mut editor = Editor::start(&project);
    editor
        .open("calor.yaml", &format!("{TOP}    parameters: {{tier: {{output: [net, lable]}}}}\n"));
    let found = editor.settle("calor.yaml").diagnostics("calor.yaml");
    assert_eq!(found, ["4:38-4:43 stack `net` has no output `lable`\nhint: did you mean `label`?"]);
}
