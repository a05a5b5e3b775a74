//! The files hold what cloudify-common 7.0.5 does, which `checks/cloudify/traces.py` confirms.

use std::collections::BTreeMap;

use super::read;
use crate::Project;

fn check(name: &str, arrange: fn(Vec<(&str, &str)>) -> Vec<String>) {
    let project = Project::new();
    let traces = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/traces/.");
    assert!(project.program("cp").args(["-r", traces, "."]).status().unwrap().success());
    let mut found = String::new();
    for command in [
        &format!("up s --sandbox -t {name}.yaml"),
        "up s --replace box",
        "run s backup",
        "run s maintenance.backup --type Traced --node app --node db --parameter note=given",
        "down s",
    ] {
        project.write("trace", "");
        project.succeed(&format!("TRACE=trace {command} -y --allow-local-exec --task-retries 0"));
        let trace = read(&project, "trace");
        found.extend(arrange(
            trace.split_inclusive('\n').flat_map(|it| it.split_once(' ')).collect(),
        ));
        found.push('\n');
        if command != "down s" {
            assert_eq!(project.changes("plan s"), [""; 0], "after {command}");
        }
    }
    let expected = read(&project, &format!("{name}.trace"));
    for (number, (found, expected)) in found.lines().zip(expected.lines()).enumerate() {
        assert_eq!(found, expected, "line {}", number + 1);
    }
    assert_eq!(found, expected);
}

#[test]
fn a_chain_of_nodes_is_installed_healed_run_and_uninstalled_as_by_cloudify() {
    check("chain", |lines| lines.into_iter().map(|(_, line)| line.to_owned()).collect());
}

#[test]
fn so_is_each_instance_of_a_scaling_group() {
    check("group", |lines| {
        let mut by_instance = BTreeMap::<_, String>::new();
        for (instance, line) in lines {
            by_instance.entry(instance).or_default().push_str(line);
        }
        let mut texts: Vec<_> = by_instance.into_values().collect();
        texts.sort();
        texts
    });
}
