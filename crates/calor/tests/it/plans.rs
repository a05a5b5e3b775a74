//! How a plan reads, and the guards between a plan and its operation.

use insta::assert_snapshot;

use crate::Project;

const TEMPLATE: &str = "
parameters:
  size: {type: number, default: 12}
  length: {type: number, default: 8}
  word: {type: string, default: old}
resources:
  token: {type: OS::Heat::RandomString, properties: {length: {get_param: length}}}
  settings:
    type: OS::Heat::Value
    properties:
      value:
        token: {get_attr: [token, value]}
        mode: {get_param: word}
        same: 1
        script:
          str_replace:
            template: \"1\\n2\\n3\\n4\\nWORD\\n6\\n7\\n8\\n9\\n10\\nWORD\\n\"
            params: {WORD: {get_param: word}}
  fleet:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: size}
      resource_def:
        type: OS::Heat::Value
        properties: {value: [{get_param: word}, '%index%']}
outputs:
  word: {value: {get_param: word}}";

fn deployed() -> Project {
    let project = Project::with_template(TEMPLATE);
    project.succeed("up web --sandbox -y -t t.yaml");
    project
}

#[test]
fn an_update_shows_values_reasons_and_folds() {
    assert_snapshot!(deployed().transcript(&[
        "plan web -t t.yaml --exit-code",
        "plan web --parameter size=5 --parameter length=9 --parameter word=new --exit-code",
        "plan web --replace token",
        "plan web --replace tokne",
    ]));
}

#[test]
fn no_destroy_lets_only_gentle_plans_through() {
    let project = deployed();
    let before = project.physical_id("web", "token");
    for destructive in ["--parameter length=9", "--parameter size=1", "--replace token"] {
        let run = project.run(&format!("up web -y --no-destroy {destructive}"));
        assert!(run.code == Some(1) && run.stderr.contains("`--no-destroy` refuses"), "{run}");
    }
    assert_eq!(project.json("history web").as_array().unwrap().len(), 1);
    project.succeed("up web -y --no-destroy --parameter word=new --parameter size=13");
    assert_eq!(project.physical_id("web", "token"), before);
}

#[test]
fn a_saved_plan_applies_once_and_needs_no_files() {
    let project = Project::with_template(TEMPLATE);
    project.succeed("plan web --sandbox -t t.yaml --parameter word=swordfish --out saved");
    let saved = std::fs::read_to_string(project.path("saved")).unwrap();
    assert!(!saved.contains("swordfish"));
    project.write("t.yaml", "ruined").write("altered", saved.replacen(':', ":AAAA", 1));
    assert_snapshot!(project.transcript(&[
        "up other -y --plan saved",
        "up web -y --plan altered",
        "up web -y --plan t.yaml",
    ]));
    project.succeed("up web -y --plan saved");
    assert_eq!(project.json("output web word"), "swordfish");
    let again = project.run("up web -y --plan saved");
    assert!(again.code == Some(1) && again.stderr.contains("has changed since"), "{again}");
}

#[test]
fn a_revision_can_be_returned_to() {
    let project = deployed();
    project.succeed("up web -y --parameter word=new");
    project.succeed("up web -y --revision 1");
    assert_eq!(project.json("output web word"), "old");
    assert_snapshot!(project.transcript(&["history web", "up web -y --revision 9"]));
}

#[test]
fn a_failure_names_its_line_and_can_roll_back() {
    let project = Project::with_template(
        "
parameters:
  fail: {type: boolean, default: false}
conditions:
  failing: {get_param: fail}
resources:
  sound: {type: OS::Heat::None}
  unsound: {type: OS::Heat::TestResource, condition: failing, properties: {fail: true}}",
    );
    project.succeed("up web --sandbox -y -t t.yaml");
    assert_snapshot!(project.transcript(&[
        "up web -y -t t.yaml --parameter fail=true --enable-rollback",
        "up web -y -t t.yaml --parameter fail=true",
        "show web",
    ]));
}
