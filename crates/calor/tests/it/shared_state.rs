//! A state that people share: in Swift, with a queue for a busy stack and a history of who did what.

use serde_json::{Value, json};

use crate::Project;
use crate::clouds::Cloud;

const TEMPLATE: &str = "
parameters:
  word: {type: string, default: old}
resources:
  first: {type: OS::Neutron::Net, properties: {name: {get_param: word}}}
  second: {type: OS::Heat::Value, properties: {value: {get_attr: [first, name]}}}";

const HOOKS: &str = "resource_registry: {resources: {second: {hooks: [pre-create, pre-update]}}}";

fn column(history: &Value, name: &str) -> Value {
    history.as_array().unwrap().iter().map(|revision| revision[name].clone()).collect()
}

#[test]
fn two_machines_share_stacks_with_nothing_but_the_cloud() {
    let (laptop, other) = (Project::with_template(TEMPLATE), Project::new());
    let cloud = Cloud::start(&laptop);
    other.write("clouds.yaml", cloud.sandbox.clouds_yaml());
    laptop.write("hooks.yaml", HOOKS);
    let on = |line: &str| {
        format!("OS_CLOUD=sandbox {line} --state swift://calor-state/team?key=barbican:key&lease=4")
    };
    let pause = |word: &str| {
        let up = on(&format!("up web -y -t t.yaml -e hooks.yaml --parameter word={word}"));
        let running = laptop.start(&up, "paused until");
        while other.json(&on("show web"))["hooks"]["second"].is_null() {}
        running
    };
    assert_eq!(other.json(&on("list")), json!([]));
    let up = laptop.start(&on("up web -y -t t.yaml -e hooks.yaml"), "paused until");
    while !other.succeed(&on("events web")).stdout.contains("paused until") {}
    assert!(other.run(&on("down web -y")).stderr.contains("is busy with `calor up` of tester"));
    other.succeed(&on("signal web second --hook pre-create"));
    assert_eq!(up.wait().0, Some(0));

    let up = pause("new");
    let cancelled = other.json(&on("cancel web --wait --no-rollback"));
    assert_eq!((&cancelled["status"], up.wait().0), (&json!("UPDATE_FAILED"), Some(1)));

    drop(pause("newer"));
    other.succeed(&on("down web -y --wait-for-lock"));
    assert_eq!(laptop.json(&on("list")), json!([]));
    assert!([laptop, other].iter().all(|project| !project.path("home").exists()));
}

#[test]
fn a_stack_moves_to_the_sandboxs_swift_and_back() {
    let project = Project::with_template(TEMPLATE);
    let swift = "--sandbox --state swift://state";
    project.succeed("CALOR_AUTHOR=first up web --sandbox -y -t t.yaml");
    project.succeed("state export web --out web.json");
    project.succeed(&format!("state import web.json {swift}"));
    assert_eq!(project.changes(&format!("plan web {swift}")), [""; 0]);
    project.succeed(&format!("up web -y --existing --parameter word=new {swift}"));
    assert_eq!(project.json(&format!("state repair {swift}"))["repaired"], false);
    project.succeed(&format!("state export --all --out all.json {swift}"));
    project.succeed("state import all.json --state back");
    let history = project.json("history web --state back");
    assert_eq!(column(&history, "author"), json!(["first", "tester"]));

    let keyless = project.run(&format!("CALOR_KEY_FILE=none list {swift}"));
    assert!(keyless.code == Some(1) && keyless.stderr.contains("does not exist"), "{keyless}");
    let lacking = "--sandbox --sandbox-options without=revision-if-match --state swift://other";
    let refused = project.run(&format!("up web -y -t t.yaml {lacking}"));
    assert!(refused.stderr.contains("two writers could both win"), "{refused}");
    let unnamed = project.run("list --state s3://bucket");
    assert!(unnamed.code == Some(2) && unnamed.stderr.contains("`AWS_ENDPOINT_URL`"), "{unnamed}");
}

#[test]
fn those_who_wait_for_a_lock_get_it_in_the_order_they_came() {
    let project = Project::with_template(TEMPLATE);
    project.write("hooks.yaml", HOOKS);
    let first = project.start("up web --sandbox -y -t t.yaml -e hooks.yaml", "paused until");
    let impatient = project.run("up web --sandbox -y --wait-for-lock=0.005");
    assert!(impatient.stderr.contains("is busy with `calor up`"), "{impatient}");
    let [a, dies, b, c] = ["a", "dies", "b", "c"].map(|name| {
        let up = format!("up web --sandbox -y -t t.yaml --parameter word={name} --wait-for-lock");
        project.start(&format!("CALOR_AUTHOR={name} {up}"), "Waiting for `calor up`")
    });
    drop((dies, first));
    assert_eq!([a, b, c].map(|waiter| waiter.wait().0), [Some(0); 3]);
    assert_eq!(column(&project.json("history web"), "author"), json!(["tester", "a", "b", "c"]));
}

#[test]
fn history_names_the_commit_that_the_files_came_from() {
    let project = Project::new();
    let path = format!("PATH={}", std::env::var("PATH").unwrap().replace(' ', ""));
    let git = |line: &str| {
        let mut git = project.program("git");
        git.env("PATH", &path[5..]).args([
            "-C",
            "repo",
            "-c",
            "user.name=t",
            "-c",
            "user.email=t@t",
        ]);
        let output = git.args(line.split(' ')).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    project.template("repo/t.yaml", TEMPLATE).template("outside.yaml", TEMPLATE);
    for line in ["init", "add .", "commit -m first"] {
        git(line);
    }
    let up = |variables: &str, rest: &str| {
        project.succeed(&format!("{path} {variables} up web --sandbox -y {rest}"));
    };
    project.write("repo/unread.txt", "");
    up("", "-t repo/t.yaml");
    project.template("repo/t.yaml", &TEMPLATE.replace("old", "edited"));
    up("", "-t repo/t.yaml");
    up("", "-t outside.yaml");
    up("CALOR_AUTHOR= GITHUB_ACTOR=ci GITHUB_SHA=abc", "--revision 1");

    let (history, head) = (project.json("history web"), git("rev-parse HEAD"));
    assert_eq!(column(&history, "commit"), json!([head, head, null, "abc"]));
    assert_eq!(column(&history, "modified"), json!([false, true, false, false]));
    assert_eq!(column(&history, "author"), json!(["tester", "tester", "tester", "ci"]));
    let marked = format!("{} (modified)", &head[..10]);
    assert!(project.succeed("history web").stdout.contains(&marked));
}

#[test]
fn no_stack_deletes_the_state_and_discovery_leaves_it_alone() {
    let project = Project::with_template(
        "
resources:
  box: {type: OS::Swift::Container, properties: {name: team, PurgeOnDelete: true}}",
    );
    let _cloud = Cloud::start(&project);
    project.succeed("up own --os-cloud sandbox -y -t t.yaml --state first");
    let id = project.physical_id("own --state first", "box");
    project.succeed("forget own --all -y --state first");
    project.write("calor.yaml", "state: swift://team/state\ncloud: sandbox\n");
    let found = project.json("discover rest --out rest");
    assert!(found["resources"].as_array().unwrap().iter().all(|it| it["physical_id"] != id));
    let written = std::fs::read_to_string(project.path("rest/calor.yaml")).unwrap();
    assert!(written.starts_with("state: \"swift://team/state\"\ncloud: sandbox\n"), "{written}");

    project.succeed("up own -y -t t.yaml --import box=team");
    assert!(project.run("down own -y").stderr.contains("`box` holds the state itself"));
    assert_eq!(project.json("show own")["status"], "CREATE_COMPLETE");
}

#[test]
fn a_cancel_that_waits_ends_what_a_dead_holder_left() {
    let project = Project::with_template(TEMPLATE);
    let _cloud = Cloud::start(&project);
    project.write("hooks.yaml", HOOKS);
    project.write("calor.yaml", "state: swift://team?lease=4\ncloud: sandbox\n");
    drop(project.start("up web -y -t t.yaml -e hooks.yaml", "paused until"));
    assert_eq!(project.json("cancel web --wait")["status"], "CREATE_FAILED");
}
