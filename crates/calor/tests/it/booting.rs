//! What `--guests boot` refuses before anything boots. `checks/` has the guests themselves.

use crate::Project;
use crate::harness::FOLDER;

const SERVER: &str = "
parameters:
  image: {type: string, default: cirros}
resources:
  web:
    type: OS::Nova::Server
    properties: {image: {get_param: image}, flavor: m1.tiny, networks: [{network: private}]}
  word: {type: OS::Heat::Value, properties: {value: a}}
";

fn refusal(project: &Project, line: &str) -> String {
    let run = project.run(line);
    assert_ne!(run.code, Some(0), "{run}");
    run.stderr
}

#[test]
fn a_plan_says_what_is_missing() {
    let project = Project::with_template(SERVER);
    let plan = |more: &str| {
        refusal(&project, &format!("plan demo --sandbox --guests boot -t t.yaml {more}"))
    };
    assert!(plan("").contains("`calor sandbox image build cirros`"));
    assert!(plan("--parameter image=other").contains("`calor sandbox image build NAME`"));
    assert!(plan("--sandbox-options overcommit=0.000001").contains("must fit this machine's"));
    assert!(plan("--os-region-name RegionTwo").contains("only in `RegionOne`"));
    assert!(plan("--listen 127.0.0.1:0").contains("with no `--listen`"));
    assert!(
        refusal(&project, "plan demo --sandbox --outbound all -t t.yaml")
            .contains("needs `--guests boot`")
    );
    assert_eq!(project.json("sandbox image list"), serde_json::json!([]));
    assert!(
        refusal(&project, "sandbox image add cirros nothing").contains("could not add `nothing`")
    );
    assert!(refusal(&project, "sandbox supervise").contains("itself"));
}

#[test]
fn a_simulated_stack_has_logs_but_no_shell() {
    let project = Project::with_template(SERVER);
    project.succeed("up demo --sandbox -t t.yaml -y");
    assert!(project.succeed("logs demo web").stdout.contains("boots nothing"));
    assert!(refusal(&project, "shell demo web").contains("`--guests boot`"));
    assert!(refusal(&project, "forward demo word 80").contains("the stack has `web`"));
    assert!(refusal(&project, "up demo --guests boot -y").contains("`calor down demo` first"));
}

#[test]
fn a_log_hides_the_secrets_of_earlier_revisions_and_of_other_stacks() {
    let hidden = "parameters:\n  key: {type: string, hidden: true}\n";
    let project = Project::with_template(&SERVER.replace("parameters:\n", hidden));
    project.succeed("up demo --sandbox -t t.yaml -y --parameter key=first-swordfish");
    project.succeed("up demo -y --parameter key=second-swordfish");
    project.template("other.yaml", &format!("\n{hidden}"));
    project.succeed("up other --sandbox -t other.yaml -y --parameter key=foreign-swordfish");
    let folder = format!("{FOLDER}/sandbox/guests/servers/{}", project.physical_id("demo", "web"));
    std::fs::create_dir_all(project.path(&folder)).unwrap();
    let log = "a first-swordfish\nb second-swordfish\nc foreign-swordfish\n";
    project.write(&format!("{folder}/console.log"), log);
    assert_eq!(project.succeed("logs demo web").stdout, "a ******\nb ******\nc ******\n");
    assert_eq!(project.succeed("logs demo web --show-secrets").stdout, log);
}

#[test]
fn a_server_is_known_by_what_its_type_stands_for() {
    let project = Project::with_template(&SERVER.replace("OS::Nova::Server", "My::Box"));
    project.write("names.yaml", "resource_registry: {'My::Box': 'OS::Nova::Server'}");
    let said = refusal(&project, "plan demo --sandbox --guests boot -t t.yaml -e names.yaml");
    assert!(said.contains("no disk for the image `cirros`"), "{said}");
}
