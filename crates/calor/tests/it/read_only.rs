//! A state folder that cannot be written.

use std::fs;
use std::os::unix::fs::MetadataExt;

use insta::assert_snapshot;

use crate::Project;
use crate::harness::{CALOR, FOLDER, Run};
use crate::released::in_format_4;

const TEMPLATE: &str = "
resources:
  first: {type: OS::Heat::Value, properties: {value: 1}}
  second: {type: OS::Heat::None, depends_on: first}
outputs:
  one: {value: 1}";

const HOOK: &str = "resource_registry: {resources: {second: {hooks: pre-create}}}";

struct ReadOnly<'a>(&'a Project);

impl<'a> ReadOnly<'a> {
    fn new(project: &'a Project) -> Self {
        let state = Self(project);
        state.change_modes("a-w");
        state
    }

    fn change_modes(&self, modes: &str) {
        assert!(self.0.program("chmod").args(["-R", modes, FOLDER]).status().unwrap().success());
    }

    /// Root gives up its right to ignore modes.
    fn run(&self, line: &str) -> Run {
        if self.0.path("").metadata().unwrap().uid() != 0 {
            return self.0.run(line);
        }
        let mut command = self.0.program("setpriv");
        command.args(["--inh-caps=-dac_override", "--bounding-set=-dac_override", CALOR]);
        self.0.finished(line, &command.args(line.split(' ')).output().unwrap())
    }

    /// Gives what `show` prints.
    fn assert_readable(&self) -> String {
        let bytes = || fs::read(self.0.path(FOLDER).join("state.db")).unwrap();
        let before = bytes();
        for line in [
            "list",
            "output web",
            "events web",
            "history web",
            "state export web",
            "state export --all",
        ] {
            let run = self.run(line);
            assert!(run.code == Some(0), "{run}");
        }
        for line in ["forget web --all -y", "down web -y", "state rotate-key"] {
            let run = self.run(line);
            assert!(run.code == Some(1) && run.stderr.contains("is read-only"), "{run}");
        }
        assert!(bytes() == before);
        self.run("show web").stdout
    }
}

impl Drop for ReadOnly<'_> {
    fn drop(&mut self) {
        self.change_modes("u+w");
    }
}

#[test]
fn it_is_read_and_forget_says_what_to_do() {
    let project = Project::with_template(TEMPLATE);
    project.succeed("up web --sandbox -y -t t.yaml");
    let shown = project.succeed("show web").stdout;
    let state = ReadOnly::new(&project);
    assert_eq!(state.assert_readable(), shown);
    assert_snapshot!(state.run("forget web --all -y"));
}

#[tokio::test]
async fn a_released_format_is_read_and_left_as_it_is() {
    let project = in_format_4().await;
    let state = ReadOnly::new(&project);
    let (shown, export) = (state.assert_readable(), state.run("state export moved").stdout);
    drop(state);
    assert_eq!(shown, project.succeed("show web").stdout);
    project.write("moved.json", export).succeed("state import moved.json --state new");
    let refusal = project.run("up moved -y --state new");
    assert!(refusal.stderr.contains("`pg` was moved from `data`"), "{refusal}");
}

#[test]
fn the_log_of_a_killed_operation_is_read_with_or_without_its_index() {
    for keeps_index in [true, false] {
        let project = Project::with_template(TEMPLATE);
        project.write("hook.yaml", HOOK);
        let running = project.start("up web --sandbox -y -t t.yaml -e hook.yaml", "paused until");
        while !project.succeed("events web").stdout.contains("paused until") {}
        drop(running);
        if !keeps_index {
            fs::remove_file(project.path(FOLDER).join("state.db-shm")).unwrap();
        }
        let shown = ReadOnly::new(&project).assert_readable();
        assert!(shown.contains("(interrupted)") && shown.contains("first"), "{shown}");
    }
}
