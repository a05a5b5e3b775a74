//! `calor scale` and `calor run`.

use serde_json::json;

use super::{FLAGS, logged, project, read};

const UP: &str = "up s --sandbox -t b.yaml";

#[test]
fn a_named_instance_goes_and_the_size_outlasts_updates() {
    let project = project("
inputs: {count: {type: integer, default: 3}}
node_templates:
  app:
    type: cloudify.nodes.Root
    capabilities: {scalable: {properties: {default_instances: {get_input: count}, max_instances: 4}}}
  lb:
    type: cloudify.nodes.Root
    interfaces: {LIFECYCLE: {start: log.sh}}
    relationships:
      - {type: rel.connected_to, target: app, source_interfaces: {LINKING: {establish: link.py, unlink: link.py}}}
  watcher:
    type: cloudify.nodes.Root
    interfaces: {LIFECYCLE: {start: {implementation: log.sh, inputs: {note: {get_attribute: [lb, pool]}}}}}
    relationships: [{type: rel.depends_on, target: lb}]
outputs: {pool: {value: {get_attribute: [lb, pool]}}}");
    project.write("link.py", "from cloudify import ctx
pool, index = ctx.source.instance.runtime_properties.setdefault('pool', []), ctx.target.instance.index
pool.append(index) if ctx.operation.name.endswith('establish') else pool.remove(index)
");
    logged(&project, UP);
    let run = project.succeed(&format!("scale s app --remove app#2 {FLAGS} -f json"));
    assert!(
        run.stdout.contains("watcher.start"),
        "what reads the unlink's work is announced: {run}"
    );
    assert_eq!(project.json("output s pool"), json!([1, 3]));
    assert_eq!(project.changes("plan s -t b.yaml"), [""; 0]);
    assert_eq!(logged(&project, "scale s app +2"), "watcher1.start[1, 3, 4, 5]");
    assert_eq!(logged(&project, "scale s app -3 --remove app"), "watcher1.start[3]");
    assert_eq!(logged(&project, "up s --parameter count=2"), "watcher1.start[3, 4]");
    for (arguments, why) in [
        ("app 5", "`max_instances` is 4"),
        ("app -3", "a size of only 2"),
        ("ap 1", "did you mean `app`?"),
        ("app --remove lb", "no instance of `app` named `lb`"),
    ] {
        let run = project.run(&format!("scale s {arguments} {FLAGS}"));
        assert!(run.code == Some(1) && run.stderr.contains(why), "{run}");
    }
}

#[test]
fn a_groups_copy_goes_by_the_id_of_any_of_its_instances() {
    let project = project("
node_templates:
  disk: {type: cloudify.nodes.Root, interfaces: {LIFECYCLE: {delete: log.sh}}}
  app: {type: cloudify.nodes.Root, interfaces: {LIFECYCLE: {delete: log.sh}}, relationships: [{type: rel.depends_on, target: disk}]}
groups: {unit: {members: [disk, app]}}
policies: {two: {type: cloudify.policies.scaling, targets: [unit], properties: {default_instances: 2}}}
outputs: {ids: {value: {get_attributes_list: [app, node_instance_id]}}}");
    logged(&project, UP);
    let ids = project.json("output s ids");
    let scale = format!("scale s unit --remove {}", ids[0].as_str().unwrap());
    assert_eq!(logged(&project, &scale), "app1.delete disk1.delete");
    assert_eq!(project.json("output s ids"), json!([ids[1]]));
}

#[test]
fn an_operation_is_run_on_request_and_what_it_writes_stays() {
    let project = project(
        "
node_templates:
  db:
    type: cloudify.nodes.DBMS
    interfaces: {LIFECYCLE: {stop: log.sh}, care: {backup: backup.sh, check: log.sh}}
  app:
    type: cloudify.nodes.Root
    instances: {deploy: 2}
    interfaces: {LIFECYCLE: {stop: log.sh}, other: {check: log.sh}}
    relationships: [{type: rel.depends_on, target: db}]
outputs: {saved: {value: {get_attribute: [db, saved]}}}",
    );
    project.write(
        "backup.sh",
        "echo using $password; ctx instance runtime-properties saved \"$(ctx get-resource label)\"",
    );
    project.write("label", "monday");
    logged(&project, UP);
    std::fs::remove_file(project.path("label")).unwrap();
    let run = project.succeed("run s backup --allow-local-exec --parameter password=swordfish");
    let shown = format!("{run}{}", project.succeed("events s").stdout).replacen("swordfish", "", 1);
    assert!(shown.contains("using ******") && !shown.contains("swordfish"), "{shown}");
    assert_eq!(project.json("output s saved"), "monday");
    assert_eq!(logged(&project, "run s stop --instance app#2 --instance db"), "db1.stop app2.stop");
    assert_eq!(
        logged(&project, "run s stop --instance app --instance db --reverse"),
        "app1.stop db1.stop"
    );
    assert_eq!(
        logged(&project, "run s check --type cloudify.nodes.SoftwareComponent"),
        "db1.check"
    );
    assert_eq!(logged(&project, "run s stop --dry-run"), "");

    project.write("hang-db1.stop", "");
    let mut at_once = project
        .start(&format!("run s stop --at-once --instance app --instance db {FLAGS}"), "app.stop");
    while read(&project, "log") != "app1.stop " {
        at_once.read_until("\n");
    }
    drop(at_once);
    project.write("fail-db1.stop", "").write("log", "");
    for (arguments, why) in [
        (&*format!("stop {FLAGS}"), "could not run `db.stop`: "),
        ("backup", "--allow-local-exec"),
        ("check", "use one of `care.check`, `other.check`"),
        ("bakup", "did you mean `backup`?"),
        ("stop --node dd", "there is no node `dd`"),
    ] {
        let run = project.run(&format!("run s {arguments}"));
        assert!(run.code == Some(1) && run.stderr.contains(why), "{run}");
    }
    assert_eq!(read(&project, "log"), "");
    assert_eq!(project.json("show s")["status"], "CREATE_COMPLETE");
    assert_eq!(project.changes("plan s"), [""; 0]);
}
