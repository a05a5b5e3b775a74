//! What `--guests boot` refuses before anything boots. `checks/` has the guests themselves.

use crate::Project;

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
