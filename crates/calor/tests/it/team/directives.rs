use insta::assert_snapshot;

use super::{DATA, deployed, listing, refuses};
use crate::Project;

const NESTED: &str = "
resources:
  db: {type: db.yaml}
  net: {type: OS::Neutron::Net, properties: {name: first}}";
const DB: &str = "
resources:
  data: {type: OS::Cinder::Volume, properties: {size: 1}}";

#[test]
fn a_move_is_planned_takes_effect_with_the_plan_and_can_stay() {
    let project = deployed("");
    let id = project.physical_id("app", "data");
    project.template("t.yaml", NESTED).template("db.yaml", DB);
    listing(&project, "moved: {data: db.data}");
    assert_snapshot!(project.run("plan app --out app.plan"));
    assert_eq!(project.physical_id("app", "data"), id);
    project.succeed("up app -y --plan app.plan");
    assert_eq!(project.physical_id("app", "db.data"), id);
    assert_eq!(project.changes("plan app"), [""; 0]);

    // The old address is used again, and keeps its resource when the new one goes.
    let again = "\n  data: {type: OS::Cinder::Volume, properties: {size: 2}}";
    project.template("t.yaml", &format!("{NESTED}{again}")).succeed("up app -y");
    project.template("db.yaml", "").succeed("up app -y");
    assert_eq!(project.changes("plan app"), [""; 0]);
    assert_eq!(
        project.changes("plan app --sandbox --state new"),
        ["create data", "create db", "create net"]
    );
    project.template("db.yaml", DB);
    assert_eq!(project.changes("plan app"), ["create db.data"]);
}

#[test]
fn moves_follow_each_other_in_any_order() {
    let project = deployed("");
    let id = project.physical_id("app", "data");
    project.template("t.yaml", &DATA.replace("  data:", "  third:"));
    listing(&project, "moved: {second: third, data: second}");
    project.succeed("up app -y --no-destroy");
    assert_eq!(project.physical_id("app", "third"), id);
}

#[test]
fn a_move_that_would_cost_the_resource_is_refused() {
    let project = deployed("");
    project.template("t.yaml", &DATA.replace("  data:", "  disk:"));
    listing(&project, "moved: {data: dsik}");
    refuses(&project, "up app -y", "`data` is moved to `dsik`, which the template lacks");
    listing(&project, "moved: {data: net}");
    refuses(&project, "up app -y", "`data` cannot be moved to `net`");
}

#[test]
fn an_import_happens_once() {
    let project = deployed("");
    let id = project.physical_id("app", "net");
    project.succeed("forget app net -y");
    listing(&project, &format!("import: {{net: '{id}'}}"));
    assert_eq!(project.json("plan app")["summary"], "1 to adopt");
    project.succeed("up app -y");
    assert_eq!(project.physical_id("app", "net"), id);
    project.succeed("up app -y --replace net");
    assert_eq!(project.changes("plan app"), [""; 0]);

    project.template("t.yaml", DB).succeed("up app -y");
    assert_eq!(project.changes("plan app"), [""; 0]);
    listing(&project, &format!("import: {{data: '{id}'}}"));
    refuses(&project, "plan app", "the stack has another `data`");
}

#[test]
fn an_ignored_property_counts_only_when_its_resource_is_made() {
    let project = Project::with_template(
        "
parameters:
  image: {type: string, default: cirros}
  count: {type: number, default: 1}
resources:
  fleet:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      resource_def:
        type: OS::Neutron::Net
        properties: {name: {get_param: image}}",
    );
    listing(&project, "ignore: [fleet.*.name]");
    project.succeed("up app --sandbox -y");
    let line = "app --parameter image=other --parameter count=2";
    assert_eq!(project.changes(&format!("plan {line}")), ["create fleet.1", "update fleet"]);
    project.succeed(&format!("up {line} -y"));
    assert_eq!(project.changes("drift app"), [""; 0]);
    listing(&project, "");
    assert_eq!(project.changes(&format!("plan {line}")), ["update fleet.0"]);
}

#[test]
fn a_misspelt_address_is_refused_where_it_is_written() {
    let project = Project::with_template(DATA);
    project.write(
        "calor.yaml",
        "stacks:
  app:
    template: t.yaml
    protect: [dta]
    ignore: [net.nmae]
    import: {nte: x}
",
    );
    assert_snapshot!(project.run("up app --sandbox -y"));
}

#[test]
fn what_is_ignored_stays_so_when_a_move_is_undone_and_shows_in_a_replacement() {
    let project = deployed("ignore: [net.name]");
    project.succeed("up app -y --parameter zone=second");
    let plan = project.succeed("plan app --parameter zone=second --replace net").stdout;
    assert!(plan.contains(r#"name: "first" → "second""#), "{plan}");
    project.template("t.yaml", &DATA.replace("  net:", "  lan:"));
    listing(&project, "moved: {net: lan}, ignore: [lan.name]");
    project.succeed("up app -y --parameter zone=second");
    assert_eq!(
        project.json("up app -y --revision 2")["changes"][0]["properties"],
        serde_json::json!([])
    );
    assert_eq!(project.changes("plan app --existing"), [""; 0]);
}

#[test]
fn a_killed_part_is_finished_and_no_more() {
    let project = deployed("");
    let id = project.physical_id("app", "data");
    project.template("t.yaml", "\nresources:\n  held: {type: OS::Heat::None}");
    project.write("hook.yaml", "resource_registry: {resources: {held: {hooks: pre-create}}}");
    listing(&project, "environments: [hook.yaml]");
    drop(project.start("up app -y --exclude data", "lets it go on"));
    let again = project.start("up app -y", "lets it go on");
    project.succeed("signal app held");
    assert_eq!(again.wait().0, Some(0));
    assert_eq!(project.physical_id("app", "data"), id);
}
