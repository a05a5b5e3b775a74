//! The `AS::` types. Their script is never run here: it writes under `/root` and `/opt`.

use std::process::Command;

use crate::Project;

const STACK: &str = r#"
resources:
  router:
    type: OS::Neutron::Router
    properties: {external_gateway_info: {network: public}}
  net:
    type: AS::network
    properties: {name: front, router: {get_resource: router}, cidr: 10.9.0.0/24}
  port:
    type: AS::floatport
    properties:
      internal_net: {get_resource: net}
      public_net: public
      security_groups: {get_attr: [net, security_group]}
  old_port:
    type: AS::floatport::v2
    properties: {internal_net: {get_resource: net}, public_net: public}
  boot:
    type: AS::autostrap
    properties:
      deploy_key: not-a-real-key
      extra_overrides: "it's $HOME, `id`, \"@deploy_key@\" and\\"
outputs:
  references: {value: [{get_resource: net}, {get_resource: port}, {get_resource: old_port}]}
  script: {value: {get_attr: [boot, script]}}
"#;

#[test]
fn the_types_need_no_registry_and_their_values_stay_data() {
    let project = Project::with_template(STACK);
    let up = project.succeed("up demo --sandbox -t t.yaml -y --full");
    assert!(!format!("{up}{}", up.stderr).contains("not-a-real-key"));
    let outputs = project.json("output demo --show-secrets");
    assert_eq!(outputs["references"][0], project.physical_id("demo", "net.network"));
    assert_eq!(outputs["references"][1], project.physical_id("demo", "port.port"));
    assert!(outputs["references"][2].as_str().unwrap().starts_with("arn:"));
    assert_eq!(project.json("show demo net.subnet")["attributes"]["name"], "");
    assert!(project.changes("plan demo").is_empty());

    let mut lines = outputs["script"].as_str().unwrap().lines();
    let export = lines.find(|line| line.starts_with("export extra_overrides=")).unwrap();
    let script = format!("{export}; printf %s \"$extra_overrides\"");
    let printed = Command::new("sh").args(["-c", &script]).output().unwrap().stdout;
    assert_eq!(String::from_utf8_lossy(&printed), "it's $HOME, `id`, \"@deploy_key@\" and\\");
    project.succeed("down demo -y");
}

#[test]
fn they_are_listed_and_checked_and_a_registry_outranks_them() {
    let project =
        Project::with_template("\nresources: {it: {type: 'AS::network', properties: {name: a}}}");
    assert_eq!(project.succeed("types").stdout.matches("\nAS::").count(), 7);
    assert_eq!(
        project.json("types AS::floatport::v3")["properties"]["public_net"]["required"],
        true
    );
    let refusal = project.run("validate -t t.yaml");
    assert!(refusal.code == Some(1) && refusal.stderr.contains("`router`"), "{refusal}");
    project.template("own.yaml", "\nparameters: {name: {type: string}}");
    project.write("env.yaml", "resource_registry: {'AS::network': own.yaml}");
    project.succeed("validate -t t.yaml -e env.yaml");
}
