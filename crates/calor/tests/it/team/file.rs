use insta::assert_snapshot;

use super::{DATA, listing, refuses};
use crate::Project;
use crate::clouds::Cloud;

const ECHO: &str = "
parameters:
  text: {type: string}
outputs:
  text: {value: {get_param: text}}";

#[test]
fn paths_start_from_the_file_and_options_are_laid_over_it() {
    let project = Project::new();
    project.template("site/t.yaml", ECHO).write("site/deep/unused", "");
    let file = "\u{feff}state: kept\r\nstacks:\r\n  app: {template: t.yaml, parameters: {text: {secret: 'env:UNSET'}}}\r\n";
    project.write("site/calor.yaml", file);
    let mut up = project.command("up app --sandbox -y --parameter text=typed");
    assert!(up.current_dir(project.path("site/deep")).output().unwrap().status.success());
    assert_eq!(project.json("output app text --show-secrets --project-file site"), "typed");
    assert_eq!(project.json("output app text --show-secrets --state site/kept"), "typed");
}

#[test]
fn a_secret_comes_from_each_kind_of_place_and_stays_one() {
    let project = Project::with_template(ECHO);
    let vault = "\nresources:\n  kept: {type: OS::Barbican::Secret, properties: {name: db, payload: hunter-barbican}}";
    project.template("vault.yaml", vault).succeed("up vault --sandbox -y -t vault.yaml");
    project.write("password", "hunter-file\r\n");
    for (place, kind) in [
        ("env:PASSWORD", "env"),
        ("file:password", "file"),
        ("command:echo hunter-command", "command"),
        ("barbican:db", "barbican"),
    ] {
        listing(&project, &format!("parameters: {{text: {{secret: '{place}'}}}}"));
        let up = project.succeed("PASSWORD=hunter-env up app --sandbox -y --allow-local-exec");
        let shown = up.stdout + &up.stderr + &project.succeed("show app").stdout;
        assert!(!shown.contains("hunter"), "{shown}");
        assert_eq!(project.json("output app text --show-secrets"), format!("hunter-{kind}"));
    }
    for line in ["plan app", "plan app --existing"] {
        let plan = project.succeed(&format!("{line} --parameter text=hunter-typed")).stdout;
        assert!(plan.contains("******") && !plan.contains("hunter"), "{plan}");
    }
    for value in ["{secret:env:A}", "{user: a, password: {secret: 'env:A'}}", "[{output: [a, b]}]"]
    {
        listing(&project, &format!("parameters: {{text: {value}}}"));
        refuses(&project, "plan app", "stand alone");
    }
    listing(&project, "parameters: {text: {secret: 'command:touch ran'}}");
    refuses(&project, "plan app", "--allow-local-exec");
    assert!(!project.path("ran").exists());
    listing(&project, "parameters: {text: {secret: 'env:PASSWORD'}}");
    refuses(&project, "PASSWORD= plan app", "it is empty");
}

#[test]
fn a_stack_takes_only_its_own_targets_files() {
    let project = Project::with_template(DATA);
    let _cloud = Cloud::start(&project);
    project.write(
        "calor.yaml",
        "stacks:
  app: {template: t.yaml}
targets:
  prod: {cloud: sandbox, stacks: {app: {parameters: {zone: prod}}}}
  staging: {}
",
    );
    refuses(&project, "up app -y --os-cloud sandbox", "belongs to target `prod`");
    project.succeed("up app -y --on prod");
    for line in ["up app -y", "down app -y", "up app -y --on staging", "down --all -y --on staging"]
    {
        refuses(&project, line, "add `--on prod`");
    }
    assert_eq!(project.run("plan app --on prod --os-cloud other").code, Some(2));
    assert_eq!(project.changes("CALOR_TARGET=prod plan app"), [""; 0]);
    refuses(&project, "forget app --all -y --on staging", "add `--on prod`");
    project.succeed("plan app --on prod --down --out down.plan");
    refuses(&project, "down app -y --on staging --plan down.plan", "not for target `staging`");
    project.succeed("up app -y --on staging --retarget");
    refuses(&project, "plan app --on prod", "add `--on staging`");
}

#[test]
fn each_mistake_has_its_line_and_cause() {
    let project = Project::with_template(DATA);
    project.write(
        "calor.yaml",
        "stat: here
stacks:
  app:
    template: t.yaml
    environments: prod.yaml
    protect: [data]
    protect: []
    moved: {a: b, b: a}
    ignore: [image]
    parameters:
      one: {ouput: [net, id]}
      two: {secret: hunter2}
      three: {output: [db, id]}
      four: {output: [nte, id]}
  db: {template: t.yaml, depends_on: [app]}
",
    );
    assert_snapshot!(project.run("plan app --sandbox"));
}

#[test]
fn validate_checks_every_stack_under_every_target() {
    let project = Project::with_template(DATA);
    assert_eq!(project.run("validate").code, Some(2));
    listing(&project, "protect: [data], parameters: {zone: {secret: 'command:false'}}");
    project.succeed("validate --strict");
    project.succeed("validate --strict t.yaml");
    project.write(
        "calor.yaml",
        "stacks:
  app: {template: t.yaml}
targets:
  prod:
    stacks:
      app:
        protect: [dta]
  test:
    stacks:
      app:
        parameters: {zoen: x}
",
    );
    assert_snapshot!(project.run("validate"));
}

#[test]
fn the_files_rules_hold_for_every_plan() {
    let project = Project::with_template(DATA);
    project.write(
        "rules.yaml",
        "rules:\n  none:\n    each: change\n    require: 'false'\n    message: never\n",
    );
    project.write("calor.yaml", "rules: [rules.yaml]\nstacks: {app: {template: t.yaml}}");
    refuses(&project, "up --all --sandbox -y", "never");
    assert!(project.run("plan --all --sandbox -f markdown").stdout.contains("never"));
}
