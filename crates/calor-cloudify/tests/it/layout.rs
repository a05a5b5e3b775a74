use crate::{deploy, errors};

/// Each step and those that it waits for.
#[track_caller]
fn steps(nodes: &str) -> Vec<String> {
    let text = nodes
        .replace("LIFECYCLE", "cloudify.interfaces.lifecycle")
        .replace("rel.", "cloudify.relationships.");
    let program = deploy(&format!("node_templates:{text}"), &[("s.sh", "true")], "{}");
    assert_eq!(errors(&program), [""; 0]);
    let spell = |(name, resource): (_, &calor_model::Resource)| {
        let mut before: Vec<&str> = resource.depends_on.iter().map(|(name, _)| &**name).collect();
        before.sort_unstable();
        before.dedup();
        format!("{name}<{}", before.join(","))
    };
    program.root.resources.iter().map(spell).collect()
}

#[test]
fn operations_follow_the_workflows() {
    let found = steps("
  db: {type: Box}
  app:
    type: Box
    interfaces: {LIFECYCLE: {stop: s.sh, delete: s.sh, start: s.sh, create: s.sh, heal: s.sh}}
    relationships:
      - type: rel.connected_to
        target: db
        target_interfaces: {cloudify.interfaces.relationship_lifecycle: {preconfigure: s.sh, unlink: s.sh}}");
    let names: Vec<_> = found.iter().map(|step| step.split('<').next().unwrap()).collect();
    let expected = "db app app.delete app.create app.preconfigure.db.target app.unlink.db.target app.stop app.start";
    assert_eq!(names.join(" "), expected);
}

#[test]
fn a_reader_follows_what_it_reads_unless_that_would_be_a_cycle() {
    let node = |name: &str, other: &str| {
        format!(
            "\n  {name}: {{type: Box, interfaces: {{LIFECYCLE: {{create: s.sh, start: {{implementation: s.sh, inputs: {{x: {{get_attribute: [{other}, x]}}}}}}}}}}}}"
        )
    };
    let found = steps(&(node("a", "b") + &node("b", "a")));
    assert_eq!([&found[2], &found[5]], ["a.start<a.create,b.start", "b.start<a.create,b.create"]);
}

#[test]
fn a_source_may_wait_for_one_operation_alone() {
    let found = steps("
  a: {type: Box, interfaces: {LIFECYCLE: {create: s.sh, start: s.sh}}}
  b: {type: Box, relationships: [{type: rel.depends_on_lifecycle_operation, target: a, properties: {operation: create}}]}");
    assert_eq!(found[3], "b<a.create");
}

#[test]
fn links_stay_inside_each_copy_of_a_group() {
    let found = steps("
  disk: {type: Box}
  host: {type: Box, relationships: [{type: rel.connected_to, target: disk}]}
  all: {type: Box, relationships: [{type: rel.connected_to, target: host}]}
  one: {type: Box, relationships: [{type: rel.connected_to, target: host, properties: {connection_type: all_to_one}}]}
groups: {pair: {members: [disk, host]}}
policies: {twice: {type: cloudify.policies.scaling, targets: [pair], properties: {default_instances: 2}}}");
    assert_eq!(
        found,
        ["disk<", "disk#2<", "host<disk", "host#2<disk#2", "all<host,host#2", "one<host"]
    );
}

#[test]
fn a_vast_group_of_nothing_has_nothing_to_link_to() {
    let found = steps("
  none: {type: Box, instances: {deploy: 0}}
  user: {type: Box, relationships: [{type: rel.connected_to, target: none}]}
groups: {vast: {members: [none]}}
policies: {many: {type: cloudify.policies.scaling, targets: [vast], properties: {default_instances: 9000000000000000000}}}");
    assert_eq!(found, ["user<"]);
}

#[test]
fn steps_that_want_one_name_are_numbered() {
    let link = "{type: rel.connected_to, target: a, source_interfaces: {cloudify.interfaces.relationship_lifecycle: {establish: s.sh}}}";
    let found = steps(&format!(
        "\n  a: {{type: Box}}\n  b: {{type: Box, relationships: [{link}, {link}, {link}]}}"
    ));
    let names: Vec<_> = found[2..].iter().map(|step| step.split('<').next().unwrap()).collect();
    assert_eq!(names, ["b.establish.a", "b.establish.a-2", "b.establish.a-3"]);
}
