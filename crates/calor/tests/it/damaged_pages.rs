//! The way out of a state whose file has lost a page of its history.

use std::os::unix::fs::FileExt;

use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection};

use crate::Project;
use crate::harness::FOLDER;

const EVENTS_INDEX: &str = "sqlite_autoindex_events_1";

fn deployed() -> Project {
    let project = Project::with_template(
        "\nresources: {a: {type: OS::Neutron::Net}, b: {type: OS::Heat::None}}",
    );
    project.succeed("up web --sandbox -y -t t.yaml");
    project.succeed("up other --sandbox -y -t t.yaml");
    project
}

/// Zeroes the last page with rows of each of these tables or indexes.
async fn zero_pages(project: &Project, trees: &[&str]) {
    let path = project.path(FOLDER).join("state.db");
    let mut connection = SqliteConnectOptions::new().filename(&path).connect().await.unwrap();
    let mut pages: Vec<(u32, u32)> = Vec::new();
    for tree in trees {
        let last = "SELECT pgoffset, pgsize FROM dbstat
                    WHERE name = $1 AND pagetype = 'leaf' ORDER BY path DESC LIMIT 1";
        pages.push(sqlx::query_as(last).bind(tree).fetch_one(&mut connection).await.unwrap());
    }
    connection.close().await.unwrap();
    let file = std::fs::OpenOptions::new().write(true).open(path).unwrap();
    for (offset, size) in pages {
        file.write_all_at(&vec![0; size as usize], offset.into()).unwrap();
    }
}

#[tokio::test]
async fn a_lost_page_of_history_stops_nothing() {
    for (trees, lost) in [
        (&["events"][..], Some("event")),
        (&[EVENTS_INDEX], None),
        (&["events", EVENTS_INDEX], Some("event")),
        (&["revisions"], Some("revision")),
        (&["revisions", "sqlite_autoindex_revisions_1"], Some("revision")),
    ] {
        let project = deployed();
        let id = project.physical_id("other", "a");
        zero_pages(&project, trees).await;
        for line in ["list", "show other", "events other", "history other"] {
            project.succeed(line);
        }
        for (what, state) in [("other", "one"), ("--all", "whole")] {
            let export = project.succeed(&format!("state export {what} --out {state}.json"));
            let said = export.stderr.lines().find(|line| line.contains("left out"));
            assert_eq!(said.is_some(), lost.is_some(), "{trees:?}: {export}");
            assert!(said.zip(lost).is_none_or(|(said, noun)| said.contains(noun)), "{export}");
            project.succeed(&format!("state import {state}.json --state {state}"));
            assert_eq!(project.json(&format!("show other a --state {state}"))["physical_id"], id);
        }
        assert!(project.succeed("forget other --all -y").stdout.contains(&id));
        project.succeed("forget web b");
        project.succeed("up web -y");
        project.succeed("down web -y");
    }
}

#[tokio::test]
async fn the_events_on_other_pages_are_kept() {
    let project = deployed();
    let many = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200)
        INSERT INTO events SELECT stack_id, 100 + i, body FROM n, events
        WHERE number = 1 AND stack_id = (SELECT id FROM stacks WHERE name = 'web')";
    project.sql(many).await;
    let events = || project.succeed("events web -f json").stdout;
    let (before, others) = (events(), project.succeed("events other").stdout);
    zero_pages(&project, &["events"]).await;
    let salvaged = events();
    assert_eq!(salvaged.lines().count(), before.lines().count());
    assert!((1..50).contains(&salvaged.matches("event is damaged").count()), "{salvaged}");
    assert_eq!(project.succeed("events other").stdout, others);

    project.succeed("forget web b");
    assert_eq!(project.succeed("events other").stdout, others);
    let damaged = salvaged.matches("event is damaged").count();
    assert_eq!(events().matches("event is damaged").count(), damaged);
    assert!(events().contains("forgotten"));
}

#[tokio::test]
async fn a_lost_page_of_records_is_never_taken_as_none() {
    let project = deployed();
    zero_pages(&project, &["resources"]).await;
    for line in ["plan other", "down other -y", "state export --all"] {
        let run = project.run(line);
        assert!(run.code == Some(1) && run.stderr.contains("restore a backup"), "{run}");
    }
}
