//! `calor test`. `checks/` has the tests whose servers boot.

use crate::Project;
use crate::clouds::Cloud;

const STACK: &str = "
parameters:
  size: {type: number, default: 1, constraints: [{range: {max: 10}}]}
  count: {type: number, default: 2}
resources:
  data: {type: OS::Cinder::Volume, properties: {size: {get_param: size}}}
  fleet:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      resource_def:
        type: OS::Nova::Server
        properties: {image: cirros, flavor: m1.tiny, networks: [{network: private}]}
outputs:
  size: {value: {get_param: size}}
  broken: {value: {yaql: {expression: $.data.nothing, data: {get_resource: data}}}}";

pub(crate) fn git(project: &Project, line: &str) {
    let mut git = project.program("git");
    git.env("PATH", std::env::var_os("PATH").unwrap());
    git.args(["-c", "user.name=t", "-c", "user.email=t@example.org"]).args(line.split(' '));
    let run = project.finished(line, &git.output().unwrap());
    assert_eq!(run.code, Some(0), "{run}");
}

/// `calor` with the `PATH` in which it finds git.
fn with_git(project: &Project, line: &str) -> crate::harness::Run {
    let mut command = project.command(line);
    project
        .finished(line, &command.env("PATH", std::env::var_os("PATH").unwrap()).output().unwrap())
}

#[test]
fn steps_follow_one_another_and_leave_the_users_cloud_and_state_alone() {
    let project = Project::with_template(STACK);
    let cloud = Cloud::start(&project);
    project.write(
        "rules.yaml",
        "rules: {small: {type: OS::Cinder::Volume, require: $.properties.size < 5}}",
    );
    project.write(
        "tests/life.test.yaml",
        "\u{feff}template: ../t.yaml\r
parameters: {count: 3}\r
rules: ../rules.yaml
steps:
  - run: plan
    expect:
      changes: {data: create, fleet.*: create}
      that: $.changes.where($.type = 'OS::Nova::Server').len() = 3
  - run: up
    expect:
      outputs: {size: 1.0}
      resources:
        fleet.2: {status: CREATE_COMPLETE, properties: {flavor: m1.tiny, networks: [{network: private}]}}
        fleet.3: absent
  - {run: plan, expect: {changes: none}}
  - {run: up, parameters: {size: 11}, expect: {refused: size, outputs: {size: 1}}}
  - {run: up, parameters: {size: 5}, expect: {refused: rule `small` refuses `data`}}
  - run: up
    parameters: {size: 2, count: null}
    expect: {changes: {data: update, fleet.2: delete}, resources: {data: {attributes: {size: '2'}}}}
  - {run: down, expect: {loses_data: true, resources: {data: absent}}}
",
    );
    let report = project.json("OS_CLOUD=sandbox CALOR_STATE=mine CALOR_KEY_FILE=key test");
    assert_eq!(report["tests"][0]["steps"].as_array().unwrap().len(), 7);
    assert_eq!(cloud.sandbox.request_count(), 0);
    assert!(["mine", "key", "home"].iter().all(|name| !project.path(name).exists()));
    assert_eq!(project.run("test --os-cloud sandbox").code, Some(2));
    assert!(Project::new().run("test").stderr.contains("there is no `*.test.yaml`"));
}

#[test]
fn each_false_expectation_is_told_at_its_line() {
    let project = Project::with_template(STACK);
    project.write(
        "a.test.yaml",
        "template: t.yaml
parameters: {count: 0}
steps:
  - name: <all> & \"sundry\"
    run: up
    expect:
      changes: {data: update}
      loses_data: true
      outputs: {size: '1', sise: 1, broken: null}
      resources: {date: present, fleet: absent, data: {properties: {size: 2}}}
      that: [$.outputs.size = 2, $.outputs.size]
  - run: down
",
    );
    let refused = |words| format!("template: t.yaml\nsteps: [{{run: plan, {words}}}]");
    project.write("b.test.yaml", refused("expect: {refused: data}"));
    // The error quotes a line with these words, but does not say them.
    project.write("c.test.yaml", refused("parameters: {count: -1}, expect: {refused: get_param}"));
    let run = project.run("test --junit junit.xml");
    let told = run.to_string();
    let told: Vec<_> =
        told.lines().filter(|line| !line.contains(['|', '│']) && !line.is_empty()).collect();
    insta::assert_snapshot!(told.join("\n"));
    let junit = std::fs::read_to_string(project.path("junit.xml")).unwrap();
    for part in [
        r#"<testsuites name="calor" tests="4" failures="3" errors="0" skipped="1""#,
        r#"<testcase name="1. &lt;all&gt; &amp; &quot;sundry&quot;" classname="a.test.yaml""#,
        r#"<failure message="b.test.yaml:2: the step was not refused">"#,
    ] {
        assert!(junit.contains(part), "{junit}");
    }
}

#[test]
fn what_would_check_nothing_is_a_mistake() {
    let project = Project::with_template(STACK);
    project.write(
        "a.test.yaml",
        "template: t.yaml
paramters: {size: 2}
environments: [missing.yaml]
steps:
  - {run: apply}
  - {run: up, expects: {changes: none}}
  - {run: up, expect: {}}
  - {run: up, expect: {output: {size: 1}, outputs: {}, changes: {data: created}}}
  - {run: up, expect: {resources: {data: {}, a: {propertys: {size: 1}}, b: {properties: {}}}}}
  - {run: plan, expect: {outputs: {size: 1}, that: 'true', loses_data: never}}
  - {run: plan, expect: {refused: ''}}
  - {run: plan, expect: {refused: size, changes: none}}
  - {run: shell, server: fleet.0, command: 'true'}
",
    );
    project.write("b.test.yaml", "template: t.yaml\nsteps: []");
    let run = project.run("test -f json");
    let report: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    let found = report["tests"].as_array().unwrap().iter();
    let found = found.flat_map(|test| test["steps"][0]["diagnostics"].as_array().unwrap());
    let found = found
        .map(|it| format!("{}:{} {}\n", it["file"], it["line"], it["message"].as_str().unwrap()));
    insta::assert_snapshot!(found.collect::<String>());
    assert_eq!(run.code, Some(1));
}

#[test]
fn an_upgrade_from_a_revision_is_checked_for_loss() {
    let project = Project::new();
    let disk = |name| {
        format!("\nresources: {{{name}: {{type: OS::Cinder::Volume, properties: {{size: 1}}}}}}")
    };
    project.template("infra/t.yaml", "\nresources: {db: {type: ../lib/db.yaml}}");
    project.template("lib/db.yaml", &disk("data"));
    ["init -q", "add .", "commit -qm first"].iter().for_each(|line| git(&project, line));
    let test = "template: t.yaml
steps: [{run: up, revision: HEAD}, {run: plan, expect: {loses_data: false}}]";
    project.write("infra/up.test.yaml", test);
    assert_eq!(with_git(&project, "test").code, Some(0));
    project.template("lib/db.yaml", &disk("renamed"));
    let run = with_git(&project, "test");
    assert!(run.code == Some(1) && run.stderr.contains("data is lost with `db.data`"), "{run}");
    project.write("infra/up.test.yaml", test.replace("HEAD", "--help"));
    assert!(with_git(&project, "test").stderr.contains("git knows no revision `--help`"));
    git(&project, "diff --cached --quiet");
}

#[test]
fn a_stack_of_the_project_gets_what_it_needs_and_no_real_secret() {
    let project = Project::new();
    let cloud = Cloud::start(&project);
    project.template(
        "net.yaml",
        "
parameters: {token: {type: string}}
resources: {net: {type: OS::Neutron::Net}}
outputs: {id: {value: {get_resource: net}}}",
    );
    let app = "
parameters: {network: {type: string}, size: {type: number}, a: {type: string}, b: {type: string}, c: {type: string}}
resources:
  port: {type: OS::Neutron::Port, properties: {network: {get_param: network}}}
  data: {type: OS::Cinder::Volume, properties: {size: {get_param: size}}}
outputs: {words: {value: [{get_param: a}, {get_param: b}, {get_param: c}]}, size: {value: {get_param: size}}}";
    let file = "state: mine
stacks:
  unrelated: {template: broken.yaml}
  net: {template: net.yaml, parameters: {token: {secret: 'barbican:token'}}}
  app:
    template: app.yaml
    parameters:
      network: {output: [net, id]}
      size: 1
      a: {secret: 'env:WORD'}
      b: {secret: 'file:word'}
      c: {secret: 'command:touch ran'}
    import: {port: 3f2a0000-0000-4000-8000-000000000000}
targets: {prod: {cloud: sandbox, stacks: {app: {parameters: {size: 5}}}}}
";
    project.template("app.yaml", app).write("calor.yaml", file).write("word", "real");
    project.write("broken.yaml", "");
    ["init -q", "add .", "commit -qm first"].iter().for_each(|line| git(&project, line));
    project.template("app.yaml", &app.replace("  data:", "  disk:"));
    let file =
        file.replace("    import:", "    protect: [disk]\n    moved: {data: disk}\n    import:");
    project.write("calor.yaml", file).write(
        "tests/app.test.yaml",
        "stack: app
target: prod
parameters: {b: given}
steps:
  - {run: up, revision: HEAD}
  - run: up
    expect:
      loses_data: false
      outputs: {size: 5, words: [Stand-in-4-a-secret, given, Stand-in-4-a-secret]}
      resources: {data: absent, disk: present}
  - {run: down, expect: {refused: protect}}",
    );
    project.write(
        "tests/own.test.yaml",
        "template: ../net.yaml\nparameters: {token: t}\nsteps: [run: up]",
    );
    let run = with_git(&project, "WORD=real test --allow-local-exec");
    assert!(run.code == Some(0) && run.stderr.contains("2 tests passed"), "{run}");
    assert_eq!(cloud.sandbox.request_count(), 0);
    assert!(!project.path("mine").exists() && !project.path("ran").exists());
    project.write("tests/app.test.yaml", "stack: ap\nsteps: [run: up]");
    assert!(project.run("test tests/app.test.yaml").stderr.contains("did you mean `app`?"));
}
