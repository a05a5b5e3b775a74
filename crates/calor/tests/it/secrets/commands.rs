use serde_json::json;

use super::{Probe, assert_clean, assert_state_is_clean, project};
use crate::Project;

/// Commands that read neither a stack nor its values, or that another test here covers.
const OTHERS: [&str; 12] = [
    "completions",
    "console",
    "heat-conf",
    "help",
    "import",
    "init",
    "lsp",
    "man",
    "sandbox",
    "serve",
    "test",
    "types",
];

/// Each with its exit status.
const LINES: [(&str, i32); 31] = [
    ("validate t.yaml -i i.json", 0),
    ("plan s GUESTS --os-cloud sandbox -t t.yaml -i i.json --out saved", 0),
    ("up s GUESTS -y --plan saved", 0),
    ("list", 0),
    ("show s", 0),
    ("show s box", 0),
    ("show s server", 0),
    ("show s each.hidden-0", 0),
    ("output s", 0),
    ("output s networks", 1),
    ("logs s server", 0),
    ("shell s server", 1),
    ("forward s server 0:80", 1),
    ("graph s", 0),
    ("drift s", 0),
    ("plan s GUESTS --parameter awkward=other --parameter spare=other", 0),
    ("plan s GUESTS --state lost --os-cloud sandbox -t t.yaml -i i.json", 1),
    ("recover s GUESTS --state lost --os-cloud sandbox -t t.yaml -i i.json", 0),
    ("discover rest --os-cloud sandbox --out rest --only none", 1),
    ("up s GUESTS -y --parameter fail=true", 1),
    ("signal s box", 1),
    ("scale s each 2 GUESTS -y", 1),
    ("run s start", 1),
    ("cancel s", 1),
    ("show s", 0),
    ("events s", 0),
    ("history s", 0),
    ("state export s", 0),
    ("move s key pair", 0),
    ("forget s pair", 0),
    ("down s -y", 0),
];

#[test]
fn no_command_prints_logs_or_stores_a_secret() {
    let probe = Probe::new();
    for format in ["text", "json"] {
        let project = project(&probe);
        let _cloud = crate::clouds::Cloud::start(&project);
        for (line, code) in LINES {
            let line = line.replace("GUESTS", "--guests simulated --listen 127.0.0.1:0");
            let run = project.run(&format!("CALOR_STATE=state {line} --log trace -f {format}"));
            assert_eq!(run.code, Some(code), "{run}");
            assert_clean(&probe, &line, &(run.stdout + &run.stderr));
            if line.starts_with("up") || line.starts_with("down") {
                assert_state_is_clean(&probe, &project.path("state"));
            }
        }
        assert_clean(&probe, "saved", &std::fs::read_to_string(project.path("saved")).unwrap());
    }
    let help = Project::new().succeed("--help").stdout;
    let listed = help.split("Commands:\n").nth(1).unwrap().lines().take_while(|it| !it.is_empty());
    for command in listed.filter_map(|line| line.split_whitespace().next()) {
        let is_run = LINES.iter().any(|(line, _)| line.split(' ').next() == Some(command));
        assert!(is_run || OTHERS.contains(&command), "`{command}` is not covered");
    }
}

#[test]
fn a_failing_test_tells_no_secret() {
    let probe = Probe::new();
    let project = Project::with_template(
        "
parameters: {word: {type: string, hidden: true}}
resources: {v: {type: OS::Heat::Value, properties: {value: {get_param: word}}}}
outputs: {word: {value: {get_attr: [v, value]}}}",
    );
    let test = "template: t.yaml\nparameters: {word: PW}\nsteps:\n- run: up\n  expect:
    outputs: {word: PW-}\n    resources: {v: {properties: {value: x}}}";
    project.write("a.test.yaml", test.replace("PW", &probe.plain));
    let run = project.run("test --junit junit.xml -f json");
    assert_eq!(run.stderr.matches("holds a secret").count(), 2, "{run}");
    let junit = std::fs::read_to_string(project.path("junit.xml")).unwrap();
    assert_clean(&probe, "test", &(run.stdout + &run.stderr + &junit));
}

#[test]
fn what_is_hidden_still_works_and_can_be_asked_for() {
    let probe = Probe::new();
    let project = project(&probe);
    project.succeed("up s --sandbox -y -t t.yaml -i i.json");
    assert_eq!(project.changes("plan s"), [""; 0]);
    assert_eq!(project.physical_id("s", "box"), "******");
    assert_eq!(project.json("show s box --show-secrets")["physical_id"], probe.awkward);
    assert_eq!(project.json("output s codes --show-secrets"), json!({&probe.plain: 0}));

    project
        .template("k.yaml", "\nresources: {key: {type: OS::Nova::KeyPair, properties: {name: k}}}");
    let taken = project.run(&format!("import other key {} --sandbox -t k.yaml", probe.plain));
    assert!(taken.stderr.contains("already `key` of stack `s`"), "{taken}");
}

#[test]
fn a_secret_id_is_not_taken_for_gone_without_the_key() {
    let project = Project::with_template(
        "
resources:
  name: {type: OS::Heat::RandomString}
  box: {type: OS::Swift::Container, properties: {name: {get_attr: [name, value]}}}",
    );
    project.succeed("up s --sandbox -y -t t.yaml");
    let keyless = project.run("CALOR_KEY_FILE=missing down s -y");
    assert!(keyless.stderr.contains("its id is a secret"), "{keyless}");
    assert_eq!(project.json("drift s")["changes"], json!([]));
    project.succeed("down s -y");
}

#[test]
fn no_diagnostic_quotes_a_line_that_a_secret_shares() {
    let (probe, project) = (Probe::new(), Project::new());
    let declared = "parameters: {pw: {type: string, hidden: true, default: x}, n: {type: number}}";
    let image = "parameters: {pw: {type: string, hidden: true}, n: {type: string, constraints: [{custom_constraint: glance.image}]}}";
    let user = "resources: {u: {type: OS::Keystone::User, properties: {password: PW, enabled: 7}}}";
    let nested = "resources: {a: {type: in.yaml, properties: {pw: PW, n: abc}}}";
    let one_line = "{parameters: {pw: {type: string, hidden: true, default: PW}}, resources: {a: {type: No}}, heat_template_version: wallaby}";
    project.template("in.yaml", &format!("\n{declared}"));
    for (template, flag, values) in [
        (declared, "-i", r#"{"pw": "PW", "n": "abc"}"#),
        (declared, "-i", "{pw:\n PW, n: abc}"),
        (image, "-i", "{pw: PW, n: abc}"),
        (image, "-e", "parameters: {pw: PW, n: abc}"),
        (user, "-i", "{}"),
        (nested, "-i", "{}"),
        (one_line, "-i", "{}"),
    ] {
        let text = template.replace("PW", &probe.plain);
        match template == one_line {
            true => project.write("t.yaml", format!("# JSON would start here.\n{text}")),
            false => project.template("t.yaml", &format!("\n{text}")),
        };
        project.write("v.yaml", values.replace("PW", &probe.plain));
        let run = project.run(&format!("plan s --sandbox -t t.yaml {flag} v.yaml"));
        assert!(run.code == Some(1) && run.stderr.contains(".yaml:"), "{run}");
        assert_clean(&probe, template, &run.stderr);
    }
    project.write("v.yaml", format!("pw: {}\nn: abc", probe.plain));
    assert!(project.run("validate in.yaml -i v.yaml").stderr.contains("2 | n: abc"));
}

#[test]
fn a_type_cannot_come_from_a_secret() {
    let project = Project::with_template(
        "
parameters: {kind: {type: string, hidden: true}}
resources: {g: {type: OS::Heat::ResourceGroup, properties: {resource_def: {type: {get_param: kind}}}}}",
    );
    for (kind, why) in [("OS::Heat::None", "plans, events"), ("OS::Heat::Nome", "no such")] {
        let run = project.run(&format!("plan s --sandbox -t t.yaml --parameter kind={kind}"));
        assert!(run.stderr.contains(why) && !run.stderr.contains("Heat::No"), "{run}");
        assert_eq!(run.code, Some(1));
    }
}

#[test]
fn a_member_with_a_secret_key_keeps_its_name_while_others_come_and_go() {
    let project = Project::with_template(
        "
parameters: {servers: {type: json, hidden: true}}
resources:
  config: {type: OS::Heat::SoftwareConfig}
  each:
    type: OS::Heat::SoftwareDeploymentGroup
    properties: {config: {get_resource: config}, servers: {get_param: servers}}",
    );
    project.succeed(r#"up s --sandbox -y -t t.yaml --parameter servers={"a":"1","b":"2"}"#);
    let changes = project.changes(r#"plan s --parameter servers={"c":"3","b":"2"}"#);
    assert_eq!(changes, ["create each.hidden-2", "delete each.hidden-0", "update each"]);
}
