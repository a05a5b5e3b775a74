//! The commonest mistakes, each with what a newcomer is told.

use crate::Project;

/// A name for the snapshot, and the sections of `t.yaml`.
const IN_A_TEMPLATE: &[(&str, &str)] = &[
    ("tab", "\nresources:\n\tnet:\n\t\ttype: OS::Neutron::Net"),
    (
        "indentation",
        "\nresources:\n  net:\n    type: OS::Neutron::Net\n   properties:\n      name: web",
    ),
    ("unquoted_colon", "\ndescription: Step 1: make a network"),
    (
        "open_bracket",
        "\noutputs:\n  name:\n    value: {get_param: OS::stack_name\n  other:\n    value: 1",
    ),
    ("section", "\nresource:\n  net:\n    type: OS::Neutron::Net"),
    ("resource_type", "\nresources:\n  net:\n    type: OS::Neutron::Nett"),
    (
        "property",
        "\nresources:\n  net:\n    type: OS::Neutron::Net\n    properties:\n      nmae: web",
    ),
    (
        "property_outside_properties",
        "\nresources:\n  net:\n    type: OS::Neutron::Net\n    name: web",
    ),
    (
        "required_property",
        "\nresources:\n  disk:\n    type: OS::Cinder::VolumeAttachment\n    properties:\n      volume_id: data",
    ),
    (
        "string_for_list",
        "\nresources:\n  port:\n    type: OS::Neutron::Port\n    properties:\n      network: private\n      security_groups: default",
    ),
    ("parameter_type", "\nparameters:\n  size:\n    type: integer"),
    (
        "parameter_name",
        "\nparameters:\n  net_name: {type: string}\nresources:\n  net:\n    type: OS::Neutron::Net\n    properties:\n      name: {get_param: netname}",
    ),
    (
        "resource_name",
        "\nresources:\n  network:\n    type: OS::Neutron::Net\n  port:\n    type: OS::Neutron::Port\n    properties:\n      network: {get_resource: netwrok}",
    ),
    (
        "attribute",
        "\nresources:\n  net:\n    type: OS::Neutron::Net\noutputs:\n  id:\n    value: {get_attr: [net, id]}",
    ),
    (
        "cycle",
        "\nresources:\n  a:\n    type: OS::Heat::None\n    depends_on: b\n  b:\n    type: OS::Heat::Value\n    properties:\n      value: {get_resource: a}",
    ),
    ("output_without_value", "\noutputs:\n  name: {get_param: OS::stack_name}"),
    (
        "function_shape",
        "\noutputs:\n  motd:\n    value:\n      str_replace:\n        template: Hello, $name\n        parameters: {$name: you}",
    ),
    (
        "number_in_list_join",
        "\nresources:\n  url:\n    type: OS::Heat::Value\n    properties:\n      value: {list_join: [':', [localhost, 8080]]}",
    ),
    (
        "missing_file",
        "\nresources:\n  boot:\n    type: OS::Heat::SoftwareConfig\n    properties:\n      config: {get_file: setup.sh}",
    ),
    (
        "yaql",
        "\noutputs:\n  total:\n    value:\n      yaql:\n        expression: $.data.where($ > ).sum()\n        data: [1, 2]",
    ),
    (
        "repeated_key_and_octal",
        "\nresources:\n  mode:\n    type: OS::Heat::None\n  mode:\n    type: OS::Heat::Value\n    properties:\n      value: 0644",
    ),
];

#[test]
fn in_a_template() {
    for (name, sections) in IN_A_TEMPLATE {
        let project = Project::with_template(sections);
        project.write("set-up.sh", "");
        insta::assert_snapshot!(*name, project.run("validate -t t.yaml"), sections);
    }
}

#[test]
fn version() {
    let project = Project::new();
    project.write("today.yaml", "heat_template_version: 2024-01-15\n");
    project.write(
        "old.yaml",
        "heat_template_version: 2015-04-30\noutputs:\n  all:\n    value: {list_concat: [[a], [b]]}\n  name:\n    value: {Ref: a}\n",
    );
    insta::assert_snapshot!(
        project.transcript(&["validate -t today.yaml", "validate -t old.yaml"])
    );
}

#[test]
fn values() {
    let project = Project::with_template(
        "
parameters:
  size:
    type: string
    constraints: [{allowed_values: [small, large]}]
  password:
    type: string
    hidden: true
    constraints: [{length: {min: 12}, description: Use 12 characters or more}]",
    );
    project.write("env.yaml", "parameters:\n  size: smal\n  password: hunter2\n");
    project.write("flat.yaml", "size: small\n");
    insta::assert_snapshot!(project.transcript(&[
        "plan web --sandbox -t t.yaml --parameter szie=small",
        "validate -t t.yaml -e env.yaml",
        "validate -t t.yaml -e flat.yaml",
    ]));
}

#[test]
fn nested() {
    let project = Project::with_template(
        "
resources:
  web:
    type: lib/web.yaml
    properties: {prot: 80}
outputs:
  url: {value: {get_attr: [web, ulr]}}",
    );
    project.template(
        "lib/web.yaml",
        "
parameters:
  port: {type: number, default: 80}
resources:
  again: {type: ../t.yaml}
outputs:
  url: {value: a}",
    );
    insta::assert_snapshot!(project.run("validate -t t.yaml"));
}

#[test]
fn what_values_could_mend_stops_only_a_plan() {
    let project = Project::with_template(
        "
parameters:
  address: {type: string, default: YOUR ADDRESS}
  count: {type: number}
resources:
  port:
    type: OS::Neutron::Port
    properties:
      network: private
      fixed_ips: [{ip_address: {get_param: address}}]
  group:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      resource_def: {type: My::Missing}",
    );
    insta::assert_snapshot!(
        project.transcript(&[
            "validate -t t.yaml",
            "plan web --sandbox -t t.yaml --parameter count=1"
        ])
    );
}

#[test]
fn hints_name_the_commands_and_options_that_help() {
    let resource = |text: &str| format!("\nresources: {{a: {text}}}");
    let project = Project::with_template(&resource(
        "{type: OS::Neutron::SubnetPool, properties: {prefixes: [10.0.0.0/16]}}",
    ));
    project.succeed("up web --sandbox -y -t t.yaml");
    for (text, hint) in [
        ("{type: OS::Neutron::SubnetPool, properties: {prefixes: [10.0.0.0/24]}}", "`--replace a`"),
        (
            "{type: OS::Mistral::CronTrigger, properties: {workflow: {name: w}, pattern: '* * * * *'}}",
            "`calor types` shows which",
        ),
    ] {
        let run = project.template("t.yaml", &resource(text)).run("plan web -t t.yaml");
        assert!(run.stderr.contains(hint), "{run}");
    }
}
