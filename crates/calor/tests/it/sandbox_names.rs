//! Rehearsing with another cloud's names.

use calor_sandbox::{Names, Options, Sandbox};
use serde_json::json;

use crate::Project;

const NAMES: &str = "
images: [Ubuntu 24.04, {name: big, id: 7d1c3a52-0000-4000-8000-000000000001, min_ram: 8192}]
flavors: [{name: baremetal, id: 1, vcpus: 48, ram: 196608, disk: 200}, g1.small]
volume_types: [ssd]
zones: [north, south]
volume_zones: [disks]
key_pairs: [laptop]
security_groups: [ssh]
networks:
  - {name: ext-net, external: true}
  - {name: sharednet1, shared: true, subnets: [{name: shared-v4, cidr: 10.140.0.0/22}]}
  - {name: ours, id: 7d1c3a52-0000-4000-8000-000000000002}
";

const TEMPLATE: &str = "
resources:
  port:
    type: OS::Neutron::Port
    properties:
      network: sharednet1
      fixed_ips: [{subnet: shared-v4}]
      security_groups: [ssh, default]
  server:
    type: OS::Nova::Server
    properties:
      image: Ubuntu 24.04
      flavor: baremetal
      key_name: laptop
      availability_zone: south
      networks: [{port: {get_resource: port}}, {network: 7d1c3a52-0000-4000-8000-000000000002}]
  own: {type: OS::Neutron::Port, properties: {network: ours}}
  address: {type: OS::Neutron::FloatingIP, properties: {floating_network: ext-net, port_id: {get_resource: port}}}
  another: {type: OS::Neutron::FloatingIP, properties: {floating_network: ext-net, port_id: {get_resource: own}}}
  volume: {type: OS::Cinder::Volume, properties: {size: 1, volume_type: ssd, availability_zone: disks}}
  plain: {type: OS::Cinder::Volume, properties: {size: 1}}
outputs:
  zone: {value: {get_attr: [server, show, 'OS-EXT-AZ:availability_zone']}}
  disks: {value: {get_attr: [plain, availability_zone]}}";

fn server(properties: &str) -> String {
    format!("\nresources: {{it: {{type: OS::Nova::Server, properties: {{{properties}}}}}}}")
}

#[test]
fn a_template_rehearses_unedited_and_the_stock_names_are_gone() {
    let project = Project::with_template(TEMPLATE);
    project.write("names.yaml", NAMES);
    let up = project.json("up web --sandbox --sandbox-names names.yaml -y -t t.yaml");
    assert_eq!(up["outputs"], json!({"zone": "south", "disks": "disks"}));

    // The cloud keeps them.
    for (properties, said) in [
        ("image: cirros, flavor: g1.small", "no image has the name or id `cirros`"),
        ("image: big, flavor: g1.small", "needs 8192 MiB"),
        ("image: big, flavor: baremetal, key_name: default", "`default`"),
        ("image: big, flavor: baremetal, networks: [{network: private}]", "`private`"),
        (
            "image: big, flavor: baremetal, networks: [{network: ours}], availability_zone: nova",
            "`north`, `south`",
        ),
    ] {
        let run =
            project.template("u.yaml", &server(properties)).run("up other --sandbox -y -t u.yaml");
        assert!(run.code == Some(1) && run.to_string().contains(said), "{run}");
    }
    project.succeed("down web -y");
}

#[test]
fn new_names_leave_a_stack_and_what_it_uses_alone() {
    let stock = "image: cirros, flavor: m1.tiny, networks: [{network: private}]";
    let project = Project::with_template(&server(stock));
    project.succeed("up old --sandbox -y -t t.yaml");
    project.write("names.yaml", NAMES).template("u.yaml", TEMPLATE);
    project.succeed("up web --sandbox --sandbox-names names.yaml -y -t u.yaml");
    project.write("names.yaml", NAMES.replace("[ssd]", "[ssd, hdd]"));
    project.template(
        "v.yaml",
        "\nresources: {it: {type: OS::Cinder::Volume, properties: {size: 1, volume_type: hdd}}}",
    );
    project.succeed("up more --sandbox --sandbox-names names.yaml -y -t v.yaml");
    // The first stack still uses the stock `public` and `private`.
    let id = "7d1c3a52-0000-4000-8000-000000000003";
    let public = format!("networks: [{{name: public, id: {id}, external: true}}]");
    project.write("names.yaml", format!("{public}\nrouters: [{{name: edge, gateway: {id}}}]"));
    project.template(
        "w.yaml",
        "\nresources: {it: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}}\n\
         outputs: {network: {value: {get_attr: [it, floating_network_id]}}}",
    );
    let up = project.json("up last --sandbox --sandbox-names names.yaml -y -t w.yaml");
    assert_eq!(up["outputs"]["network"], id);
    for stack in ["old", "web", "more", "last"] {
        assert_eq!(project.changes(&format!("drift {stack}")), [""; 0]);
        project.succeed(&format!("down {stack} -y"));
    }
}

#[test]
fn one_command_that_only_reads_prints_a_clouds_names() {
    let project = Project::with_template(TEMPLATE);
    let names = calor_source::File::new("names.yaml", NAMES);
    let names = Names::new(&names.document().unwrap().root.value().to_json()).unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let real = runtime.block_on(Sandbox::start(Options { names, ..Options::default() })).unwrap();
    project.write("clouds.yaml", real.clouds_yaml());
    let printed = project.succeed("sandbox --print-names --os-cloud sandbox -f json").stdout;
    let changes =
        |it: &&calor_sandbox::LoggedRequest| it.method != "GET" && !it.path.ends_with("/tokens");
    assert_eq!(real.requests().iter().find(changes), None);
    assert!(!printed.contains("198.18."), "{printed}");

    let raw = project.command("sandbox --print-names --os-cloud sandbox").output().unwrap().stdout;
    project.write("real.yaml", &raw);
    project.succeed("up web --sandbox --sandbox-names real.yaml -y -t t.yaml");
    let again = project.command("sandbox --print-names --sandbox").output().unwrap().stdout;
    assert_eq!(String::from_utf8_lossy(&again), String::from_utf8_lossy(&raw));
}

#[test]
fn a_mistake_in_the_file_is_shown_with_its_line() {
    let project = Project::with_template("\nresources: {it: {type: OS::Neutron::Net}}");
    for (text, line, said) in [
        ("images: []\nflavours: [a]", 2, "`flavours` is none of images, flavors"),
        ("images: cirros", 1, "must be a list"),
        ("- a", 1, "expected a map"),
        ("images:\n  - a\n  - {name: b, size: 1}", 3, "`size` is none of name, id, min_disk"),
        ("flavors:\n  - a\n  - {name: b, ram: lots}", 3, "ram"),
        ("flavors:\n  - a\n  - a", 3, "already exists"),
        ("networks:\n  - {name: a, subnets: [{cidr: 10.0.0/8}]}", 2, "CIDR"),
        ("routers:\n  - {name: a, gateway: nowhere}", 2, "`nowhere`"),
        ("zones: [[a]]", 1, "must be a text"),
    ] {
        let run = project
            .write("names.yaml", text)
            .run("up a --sandbox --sandbox-names names.yaml -y -t t.yaml");
        assert_eq!(run.code, Some(1), "{run}");
        assert!(
            run.stderr.contains(&format!("names.yaml:{line}")) && run.stderr.contains(said),
            "{run}"
        );
    }
}
