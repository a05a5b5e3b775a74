//! The way out of a state with damaged rows.

use insta::assert_snapshot;
use serde_json::{Value as Json, json};

use crate::Project;

const TEMPLATE: &str = "
resources:
  a: {type: OS::Neutron::Net}
  b: {type: OS::Neutron::Net, depends_on: a}
  pair:
    type: OS::Heat::ResourceGroup
    depends_on: b
    properties: {count: 1, resource_def: {type: OS::Neutron::Net}}";

/// The stacks `web` and `other`, after `change` to the rows of `web` in `table` that are `chosen`.
async fn damaged(table: &str, change: &str, chosen: &str) -> (Project, Json) {
    let project = Project::with_template(TEMPLATE);
    project.succeed("up web --sandbox -y -t t.yaml");
    project.succeed("up other --sandbox -y -t t.yaml");
    let before = project.json("show web");
    let column = if table == "stacks" { "id" } else { "stack_id" };
    let id = before["id"].as_str().unwrap();
    project
        .sql(&format!("UPDATE {table} SET body = {change} WHERE {column} = '{id}' AND {chosen}"))
        .await;
    (project, before)
}

fn at(address: &str) -> String {
    format!(r#"body LIKE '%"address":"{address}"%'"#)
}

#[tokio::test]
async fn a_damaged_resource_is_never_taken_as_absent() {
    let (project, before) = damaged("resources", "substr(body, 1, 50)", &at("a")).await;
    let id = before["resources"][0]["physical_id"].as_str().unwrap();
    project.template("one.yaml", "\nresources: {a: {type: OS::Neutron::Net}}");
    let theft = project.run(&format!("import thief a {id} --sandbox -t one.yaml"));
    assert!(theft.stderr.contains("is already `a` of stack `web`"), "{theft}");
    for line in
        ["plan web", "up web -y", "drift web", "move web b c", &format!("import web a {id}")]
    {
        let run = project.run(line);
        assert!(run.code == Some(1) && run.stderr.contains("calor forget web --damaged"), "{run}");
    }
    assert_snapshot!(project.transcript(&["show web", "down web -y", "forget web --damaged"]));
    project.succeed(&format!("import web a {id}"));
    assert_eq!(project.changes("plan web"), [""; 0]);
    project.succeed("down web -y");
    project.succeed("down other -y");
}

#[tokio::test]
async fn damaged_resources_are_forgotten_one_at_a_time() {
    let (project, before) =
        damaged("resources", "''", &format!("({} OR {})", at("a"), at("b"))).await;
    assert_eq!(
        project.json("forget web a")["resources"][0]["physical_id"],
        before["resources"][0]["physical_id"]
    );
    assert!(project.run("plan web").stderr.contains("the record of `b`"));
    project.succeed("forget web b");
    assert_eq!(project.changes("plan web"), ["create a", "create b"]);
}

#[tokio::test]
async fn a_record_that_nothing_tells_of_has_an_address_all_the_same() {
    let (project, _) = damaged("resources", "''", &at("b")).await;
    project.sql("DELETE FROM events").await;
    let address = project.json("show web")["resources"][3]["address"].clone();
    project.succeed(&format!("forget web {}", address.as_str().unwrap()));
    assert_eq!(project.changes("plan web"), ["create b"]);
}

#[tokio::test]
async fn a_damaged_group_keeps_its_members() {
    let (project, before) = damaged("resources", "''", &at("pair")).await;
    assert_eq!(project.json("forget web --damaged")["resources"], json!([]));
    project.succeed("up web -y --no-destroy");
    assert_eq!(project.physical_id("web", "pair.0"), before["resources"][3]["physical_id"]);
    project.succeed("down web -y");
    // It would be refused if a marked network had stayed.
    project.succeed("up web --sandbox -y -t t.yaml");
}

#[tokio::test]
async fn every_damaged_table_can_be_shown_exported_imported_and_forgotten() {
    for table in ["stacks", "resources", "events", "revisions", "sources"] {
        let (project, before) = damaged(table, "'what is left'", "TRUE").await;
        for line in ["list", "show web", "events web", "history web", "graph web", "up other -y"] {
            project.succeed(line);
        }
        let export = project.succeed("state export web --out web.json");
        assert!(export.stderr.contains("is damaged"), "{export}");
        project.succeed("state import web.json --state one");
        project.succeed("state export --all --out all.json");
        project.succeed("state import all.json --state whole");
        for state in ["one", "whole"] {
            assert!(
                project
                    .succeed(&format!("state export web --state {state}"))
                    .stdout
                    .contains("what is left")
            );
            let plan = project.run(&format!("plan web --state {state}"));
            assert!(
                !["stacks", "resources"].contains(&table) || plan.stderr.contains("is damaged"),
                "{plan}"
            );
        }
        project.succeed("state rotate-key");
        let forgotten = project.succeed("forget web --all -y").stdout;
        for network in [0, 1, 3].map(|index| &before["resources"][index]["physical_id"]) {
            assert!(forgotten.contains(network.as_str().unwrap()), "{table}: {forgotten}");
        }
        assert_eq!(project.json("list").as_array().unwrap().len(), 1);
    }
}

#[tokio::test]
async fn a_damaged_stack_is_listed_and_refuses_operations() {
    let (project, _) = damaged("stacks", "substr(body, 1, 50)", "TRUE").await;
    assert_snapshot!(project.transcript(&[
        "list",
        "up web -y -t t.yaml",
        "down web -y",
        "forget web a"
    ]));
}

#[tokio::test]
async fn a_template_takes_the_place_of_a_damaged_source() {
    let (project, _) = damaged("sources", "substr(body, 1, 50)", "TRUE").await;
    project.sql("UPDATE revisions SET body = ''").await;
    assert!(project.run("up web -y").stderr.contains("`calor up web -t FILE`"));
    assert_eq!(project.json("up web -y -t t.yaml")["changes"], json!([]));
    assert_eq!(project.json("history web")[1]["revision"], 2);
    assert_eq!(project.changes("plan web"), [""; 0]);
}

#[tokio::test]
async fn a_damaged_document_is_exported_and_can_be_dropped() {
    for kind in ["snapshot", "tombstone"] {
        let (project, _) = damaged("events", "body", "FALSE").await;
        let insert = "INSERT INTO documents SELECT 'KIND', name, id, 'what is left' FROM stacks";
        project.sql(&insert.replace("KIND", kind)).await;
        assert!(project.succeed("state export web").stdout.contains("what is left"));
        let refusal = project.run("down web -y");
        assert!(refusal.stderr.contains("calor forget web --damaged"), "{refusal}");
        assert_eq!(project.json("show web")["status"], "CREATE_COMPLETE");
        for line in ["forget web --damaged", "forget other --all -y"] {
            assert!(project.succeed(line).stderr.contains("stays in the cloud"));
        }
        project.succeed("down web -y");
    }
}
