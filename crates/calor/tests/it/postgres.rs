//! The command line on a state that is shared through PostgreSQL.

use std::time::Duration;

use crate::Project;
use crate::server::Database;

const TEMPLATE: &str = "
resources:
  first: {type: OS::Neutron::Net}
  second: {type: OS::Neutron::Net, depends_on: first}";

const HOOK: &str = "resource_registry: {resources: {second: {hooks: pre-create}}}";

#[test]
fn a_paused_operation_loses_its_stack_and_changes_nothing_when_it_wakes() {
    let (project, database) = (Project::with_template(TEMPLATE), Database::new());
    let key = database.folder.path().join("key");
    let shared = format!("CALOR_STATE={} CALOR_KEY_FILE={}", database.url(), key.display());
    let up = format!("{shared} up web --sandbox -y -t t.yaml");
    project.write("hook.yaml", HOOK);
    let paused = project.start(&format!("{up} -e hook.yaml"), "paused until");
    let list = || project.json(&format!("{shared} list"))[0].clone();
    assert!(project.run(&up).stderr.contains("is busy with `calor up`"));

    // An event is printed before it is committed.
    while !project.succeed(&format!("{shared} events web")).stdout.contains("paused until") {}
    paused.signal("STOP");
    project.succeed(&format!("{shared} signal web second --hook pre-create"));
    while list()["interrupted"] != true {
        std::thread::sleep(Duration::from_millis(500));
    }
    project.succeed(&up);
    let records = || database.run("SELECT body FROM resources UNION SELECT body FROM events");
    let (before, cloud) =
        (records(), project.path("home/.local/state/calor/sandbox/journal.jsonl"));
    let cloud_before = std::fs::read(&cloud).unwrap();

    paused.signal("CONT");
    let (code, said) = paused.wait();
    assert!(code == Some(1) && said.contains("the lease ran out"), "{said}");
    assert!(records() == before && std::fs::read(&cloud).unwrap() == cloud_before);
    assert_eq!(list()["status"], "CREATE_COMPLETE");
    project.succeed(&format!("{shared} down web -y"));
}
