use serde_json::json;

use super::{project, read};
use crate::Project;

const UP: &str = "up s --sandbox -y -t b.yaml --allow-local-exec";

/// One node whose `create` is this script, with these further keys.
fn one_script(name: &str, text: &str, more: &str) -> Project {
    let project = project(&format!("
node_templates:
  n: {{type: cloudify.nodes.WebServer, interfaces: {{LIFECYCLE: {{create: {{implementation: {name}, {more}}}}}}}}}
outputs: {{out: {{value: {{get_attribute: [n, out]}}}}}}"));
    project.write(name, text);
    project
}

#[test]
fn the_example_passes_a_property_on_and_resumes_after_a_kill() {
    let project = Project::new();
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/blueprint/.");
    assert!(project.program("cp").args(["-r", example, "."]).status().unwrap().success());
    let up = "up s --sandbox -y -t blueprint.yaml --allow-local-exec --parameter review_seconds=";
    drop(project.start(&format!("{up}600"), "Reviewing"));
    let release =
        project.json("show s release.create")["attributes"]["written"]["node"]["name"].take();
    let run = project.succeed(&format!("{up}0"));
    assert!(!run.stderr.contains("This release is"), "{run}");
    let announcement = project.json("output s announcement");
    assert!(
        announcement
            .as_str()
            .unwrap()
            .starts_with(&format!("{} is at http://", release.as_str().unwrap()))
    );
    assert!(project.succeed("events s").stdout.contains("simulated"));
    assert_eq!(project.changes("plan s --allow-local-exec"), [""; 0]);
    project.succeed("down s -y");
}

#[test]
fn nothing_runs_here_unless_it_is_allowed() {
    let project = one_script("s.sh", "touch ran", "");
    let run = project.run("up s --sandbox -y -t b.yaml");
    assert!(
        run.code == Some(1)
            && run.stderr.contains("--allow-local-exec")
            && run.stderr.contains("b.yaml:4"),
        "{run}"
    );
    assert!(!project.path("ran").exists());
}

#[test]
fn a_shell_script_has_its_inputs_and_ctx() {
    let script = r#"#!/bin/sh
set -e
ctx instance runtime-properties out.text "$text $list $1"
ctx instance runtime-properties out.port "@$(ctx node properties port)"
ctx instance runtime-properties out.page "$(cat "$(ctx download-resource-and-render web/page.txt '@{"template_variables": {"who": "you"}}')")"
cmp "$(ctx download-resource web/logo)" web/logo
if ctx get-resource ../outside || ctx instance runtime-properties absent; then exit 1; fi
echo "the word is $word"
"#;
    let inputs = "inputs: {text: \"it's $(x)\", list: [1, true], word: {get_secret: word}, process: {args: [a b]}}";
    let project = one_script("s.sh", script, &format!("max_retries: 0, {inputs}"));
    project
        .write("web/page.txt", "{{ ctx.node.id }} greets {{ who }}")
        .write("web/logo", [0xff, 0, 0xfe]);
    let run = project.succeed(&format!("{UP} --secret word=swordfish"));
    let shown = format!("{}{}{}", run.stdout, run.stderr, project.succeed("events s"));
    assert!(shown.contains("the word is ******") && !shown.contains("swordfish"), "{shown}");
    assert_eq!(
        project.json("output s out"),
        json!({"text": "it's $(x) [1, true] a b", "port": 80, "page": "n greets you"})
    );
}

#[test]
fn a_python_script_has_ctx_and_is_retried() {
    let script = "from cloudify import ctx
from cloudify.state import ctx_parameters as inputs
ctx.instance.runtime_properties.setdefault('out', []).append(inputs['base'] + ctx.operation.retry_number)
if ctx.operation.retry_number < 2:
    ctx.operation.retry('not yet', retry_after=0)
";
    let project = one_script("s.py", script, "inputs: {base: 10}");
    project.succeed(UP);
    assert_eq!(project.json("output s out"), json!([10, 11, 12]));
}

#[test]
fn ctx_has_the_methods_of_cloudifys() {
    let shell = r#"set -e
r() { ctx -j instance runtime-properties "$@"; }
r update '@{"a": 1, "b": 2}'; ctx instance update; ctx send-event hello
out="$(r get nope dflt) $(r get a) $(r pop b) $(r setdefault c 3) $(r keys) $(ctx node properties get port 1)"
r out "$out $(ctx node number-of-instances) $(ctx -j capabilities get-all) $(cat "$(ctx download-directory web)/deep/page")"
"#;
    let project = one_script("s.sh", shell, "max_retries: 0");
    project.write("web/deep/page", "text").succeed(UP);
    assert_eq!(project.json("output s out"), r#""dflt" 1 2 "3" ["a", "c"] 80 1 {} text"#);

    let project = super::project(
        "
node_templates:
  db: {type: cloudify.nodes.Root, interfaces: {LIFECYCLE: {create: db.sh}}}
  app:
    type: cloudify.nodes.Root
    interfaces: {LIFECYCLE: {create: app.py, start: start.sh}}
    relationships: [{type: rel.connected_to, target: db}]
groups: {unit: {members: [app]}}
policies: {one: {type: cloudify.policies.scaling, targets: [unit]}}
outputs: {out: {value: [{get_attribute: [app, out]}, {get_attribute: [app, page]}]}}",
    );
    project.write("db.sh", "ctx instance runtime-properties port @5432").write("logo", [0xff, 0]);
    project.write("app.py", "from cloudify import ctx
own = ctx.instance.runtime_properties
own['out'] = [ctx.capabilities['port'], 'port' in ctx.capabilities, list(ctx.get_resource('logo'))]
own['out'] += [bool(ctx.tenant_name), ctx.bootstrap_context.resources_prefix, *ctx.instance.scaling_groups.values()]
own.dirty = True
");
    project.write(
        "start.sh",
        "ctx instance runtime-properties page \"$(ctx get-resource-and-render page)\"",
    );
    project.write("page", "{% for r in ctx.instance.relationships %}{{ r.target.node.id }}{% endfor %} {{ ctx.capabilities.get_all().values()|list }}");
    project.succeed(&format!("{UP} --task-retries 0"));
    let expected = json!([[5432, true, [255, 0], true, "", "unit"], "db [{'port': 5432}]"]);
    assert_eq!(project.json("output s out"), expected);
}

#[test]
fn failures_say_why() {
    for (name, script, more, expected) in [
        (
            "s.sh",
            "echo broken >&2; exit 3",
            "max_retries: 1, retry_interval: 0",
            "status 3: broken (tried 2 times)",
        ),
        ("s.sh", "ctx abort-operation 'no use'", "", "`n.create`: no use"),
        ("s.sh", "sleep 600", "timeout: 0.2", "past its `timeout`"),
        ("s.py", "from cloudify.manager import get_rest_client", "", "imports `cloudify.manager`"),
    ] {
        let run = one_script(name, script, more).run(UP);
        assert!(run.code == Some(1) && run.stderr.contains(expected), "{run}");
    }
}

#[test]
fn operations_run_in_order_again_on_a_change_and_backwards_at_uninstall() {
    let project = project(
        "
inputs: {size: {default: 1}, apps: {type: integer, default: 2}}
dsl_definitions:
  log: &log {implementation: log.sh, max_retries: 0}
node_templates:
  db: {type: cloudify.nodes.Root, interfaces: {LIFECYCLE: {create: *log, delete: *log}}}
  app:
    type: cloudify.nodes.Root
    capabilities: {scalable: {properties: {default_instances: {get_input: apps}}}}
    relationships:
      - {type: rel.connected_to, target: db, target_interfaces: {LINKING: {establish: join.sh}}}
  job:
    type: cloudify.nodes.Root
    interfaces:
      LIFECYCLE:
        create: *log
        configure: {<<: *log, inputs: {note: {get_input: size}}}
        start: *log
        stop: *log
        delete: {<<: *log, inputs: {note: {get_attribute: [SELF, last]}}}
    relationships: [{type: rel.depends_on, target: app}, {type: rel.depends_on, target: db}]
outputs: {joined: {value: {get_attribute: [db, joined]}}}",
    );
    project.write("join.sh", "ctx target instance runtime_properties joined \"$(ctx target instance runtime_properties joined)x\"");
    project.write(
        "log.sh",
        "name=$(ctx operation name); name=${name##*.}
printf '%s ' \"$(ctx node id).$name$note\" >>log; ctx instance runtime_properties last \":$name\"",
    );
    project.succeed(UP);
    assert_eq!(project.json("output s joined"), "xx");
    project.succeed(&format!("{UP} --parameter size=2"));
    project.succeed(&format!("{UP} --parameter size=2 --parameter apps=3"));
    assert_eq!(project.json("output s joined"), "xxx");
    project.succeed("down s -y --allow-local-exec");
    let expected = "db.create job.create job.configure1 job.start job.configure2 job.start job.stop job.delete:stop db.delete ";
    assert_eq!(read(&project, "log"), expected);
}

#[test]
fn delete_sees_what_a_failed_install_had_written() {
    let project = project(
        "
node_templates:
  n:
    type: cloudify.nodes.Root
    interfaces:
      LIFECYCLE:
        create: create.sh
        start: start.sh
        delete: {implementation: delete.sh, inputs: {id: {get_attribute: [SELF, id]}}}",
    );
    project.write("create.sh", "ctx instance runtime_properties id 7").write("start.sh", "exit 1");
    project.write("delete.sh", "echo $id $(ctx instance runtime_properties id) >deleted");
    assert_eq!(project.run(&format!("{UP} --task-retries 0")).code, Some(1));
    project.succeed("down s -y --allow-local-exec");
    assert_eq!(read(&project, "deleted"), "7 7\n");
}
