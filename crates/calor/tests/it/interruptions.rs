//! Operations that meet another process, a signal or a time limit. A hook holds each one still.

use insta::assert_snapshot;

use crate::Project;
use crate::harness::Running;

const TEMPLATE: &str = "
parameters:
  word: {type: string, default: old}
resources:
  first: {type: OS::Heat::Value, properties: {value: {get_param: word}}}
  second: {type: OS::Heat::Value, properties: {value: {get_attr: [first, value]}}}";

const HOOKS: &str = "resource_registry: {resources: {second: {hooks: [pre-create, pre-update]}}}";

fn project() -> Project {
    let project = Project::with_template(TEMPLATE);
    project.write("hooks.yaml", HOOKS);
    project
}

/// Returns once the pause is recorded too.
fn pause(project: &Project, options: &str) -> Running {
    let up = format!("up web --sandbox -y -t t.yaml -e hooks.yaml {options}");
    let running = project.start(&up, "`calor signal web second` lets it go on");
    while project.json("show web")["hooks"]["second"].is_null() {}
    running
}

#[test]
fn a_second_comer_is_told_of_the_first_and_can_clear_its_hook() {
    let project = project();
    let up = pause(&project, "");
    assert!(project.run("down web -y").stderr.contains(&format!("process {}", up.id())));
    assert_snapshot!(project.transcript(&["up web -y", "show web", "signal web first"]));
    let follower = project.command("events web --follow").spawn().unwrap();
    project.succeed("signal web second --hook pre-create");
    assert_eq!(up.wait().0, Some(0));
    let followed = String::from_utf8(follower.wait_with_output().unwrap().stdout).unwrap();
    assert!(followed.ends_with("Stack CREATE completed successfully\n"), "{followed}");
}

#[test]
fn a_killed_operation_shows_as_interrupted_and_needs_no_unlock() {
    let project = project();
    drop(pause(&project, ""));
    assert_snapshot!(project.transcript(&["list", "show web", "cancel web"]));
    let first = project.physical_id("web", "first");
    project.succeed("up web -y -t t.yaml");
    assert_eq!(project.physical_id("web", "first"), first);
}

#[test]
fn a_signal_stops_the_operation_in_good_order() {
    for signal in ["INT", "TERM"] {
        let project = project();
        let up = pause(&project, "--enable-rollback");
        up.signal(signal);
        let (code, rest) = up.wait();
        assert!(code == Some(1) && rest.contains("`calor up web` goes on from here"), "{rest}");
        assert_eq!(project.json("show web")["status"], "CREATE_FAILED");
        project.succeed("down web -y");
    }
}

#[test]
fn cancel_rolls_an_update_back_unless_told_not_to() {
    for (option, status, word) in
        [("", "ROLLBACK_COMPLETE", "old"), ("--no-rollback", "UPDATE_FAILED", "new")]
    {
        let project = project();
        project.succeed("up web --sandbox -y -t t.yaml");
        let up = pause(&project, "--parameter word=new");
        assert_eq!(project.json(&format!("cancel web --wait {option}"))["status"], status);
        assert_eq!(up.wait().0, Some(1));
        assert_eq!(project.json("show web first")["attributes"]["value"], word);
    }
}

#[test]
fn an_operation_times_out() {
    let run = project().run("up web --sandbox -y -t t.yaml -e hooks.yaml --timeout 0.002");
    assert!(run.code == Some(1) && run.stderr.contains("timed out"), "{run}");
}
