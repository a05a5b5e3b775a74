//! `calor discover`. A stack that is forgotten leaves what hands could have made.

use insta::assert_snapshot;

use crate::Project;
use crate::clouds::Cloud;

const BY_HAND: &str = "
resources:
  net: {type: OS::Neutron::Net, properties: {name: front}}
  subnet: {type: OS::Neutron::Subnet, properties: {name: '', network: {get_resource: net}, cidr: 10.8.0.0/24}}
  router: {type: OS::Neutron::Router, properties: {name: edge, external_gateway_info: {network: public}}}
  link: {type: OS::Neutron::RouterInterface, properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}}
  web: {type: OS::Neutron::SecurityGroup, properties: {name: web, rules: [{protocol: tcp, port_range_min: 80, port_range_max: 80}]}}
  port:
    type: OS::Neutron::Port
    properties: {name: db, network: {get_resource: net}, fixed_ips: [{ip_address: 10.8.0.20}]}
  address: {type: OS::Neutron::FloatingIP, properties: {floating_network: public, port_id: {get_resource: port}}}
  db:
    type: OS::Nova::Server
    properties: {name: db, image: cirros, flavor: m1.tiny, networks: [{port: {get_resource: port}}]}
  app:
    type: OS::Nova::Server
    properties:
      name: 'no: 1'
      image: cirros
      flavor: m1.tiny
      networks: [{network: {get_resource: net}, fixed_ip: 10.8.0.10}]
      security_groups: [{get_resource: web}]
      metadata: {map_replace: [{key: a}, {keys: {key: digest}}]}
  data: {type: OS::Cinder::Volume, properties: {name: data, size: 1}}
  attached: {type: OS::Cinder::VolumeAttachment, properties: {instance_uuid: {get_resource: db}, volume_id: {get_resource: data}}}
  zone: {type: OS::Designate::Zone, properties: {name: example.org., email: a@example.org}}
  www:
    type: OS::Designate::RecordSet
    properties: {zone: {get_resource: zone}, name: www, type: A, records: [{get_attr: [address, floating_ip_address]}]}
  state: {type: OS::Swift::Container, properties: {name: calor-state}}";

fn made_by_hand() -> (Project, Cloud) {
    let project = Project::with_template(BY_HAND);
    let cloud = Cloud::start(&project);
    project.succeed("up hands --os-cloud sandbox -y -t t.yaml");
    project.succeed("forget hands --all -y");
    project.template("t.yaml", "\nresources: {net: {type: OS::Neutron::Net}}");
    project.succeed("up other --state elsewhere --os-cloud sandbox -y -t t.yaml");
    (project, cloud)
}

fn addresses(project: &Project, options: &str) -> Vec<String> {
    let found = project.json(&format!("discover s --os-cloud sandbox {options}"));
    let resources = found["resources"].as_array().unwrap().iter();
    resources.map(|it| it["address"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_project_becomes_a_template_whose_first_plan_only_adopts() {
    let (project, cloud) = made_by_hand();
    let count = addresses(&project, "--out .").len();
    assert_snapshot!(std::fs::read_to_string(project.path("s.yaml")).unwrap());
    assert!(project.run("discover s --os-cloud sandbox --out .").stderr.contains("exists already"));

    cloud.sandbox.clear_requests();
    let applied = project.json("up s --os-cloud sandbox -y");
    let changes = applied["changes"].as_array().unwrap();
    assert_eq!(changes.iter().filter(|it| it["verb"] == "adopt").count(), count, "{applied}");
    assert!(changes.iter().all(|it| it["properties"].as_array().unwrap().is_empty()), "{applied}");
    let requests = cloud.sandbox.requests();
    assert!(requests.iter().all(|it| it.method == "GET" || it.path.contains("tokens")));
    assert_eq!(project.changes("plan s --os-cloud sandbox"), [""; 0]);
    let again = project.run("discover again --os-cloud sandbox --out again");
    assert!(again.stderr.contains("there is nothing in"), "{again}");
}

#[test]
fn a_part_comes_with_its_own_parts_and_has_parameters_for_the_rest() {
    let (project, _cloud) = made_by_hand();
    let part = ["data_volume", "db_port", "db_server", "data_attachment", "db_floating_ip"];
    assert_eq!(addresses(&project, "--out . --only db"), part);
    assert!(
        std::fs::read_to_string(project.path("calor.yaml"))
            .unwrap()
            .contains("front_network: front\n")
    );
    let rest = addresses(
        &project,
        "--out rest --exclude OS::Nova::* --exclude front --exclude private --exclude router --exclude *.org.",
    );
    assert_eq!(rest, ["edge_router", "web_group"]);
}
