//! `calor import --from-heat`, with `calor serve` on another state in Heat's place.

use std::net::TcpListener;

use crate::Project;
use crate::clouds::Cloud;

const NETWORKS: &str = "
parameters: {password: {type: string, hidden: true}}
resources:
  networks:
    type: OS::Heat::ResourceGroup
    properties: {count: 2, resource_def: {type: OS::Neutron::Net}}
outputs: {proof: {value: {digest: [md5, {get_param: password}]}}}";

#[test]
fn a_project_is_adopted_and_its_plan_is_empty() {
    let project = Project::with_template(NETWORKS);
    let _cloud = Cloud::start(&project);
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let old = "--os-cloud sandbox --state old";
    project.succeed(&format!("up web {old} -y -t t.yaml --parameter password=hush"));
    let _heat = project.start(&format!("serve {old} --listen {address}"), "listening");

    let from = format!("--heat-url http://{address}/v1 --os-cloud");
    let state = |line: &str| project.json(line)["stacks"][0]["state"].take();
    let refused =
        project.run(&format!("import --all {from} sandbox-reader --parameter web/pasword=a"));
    assert!(refused.stderr.contains("did you mean `web/password`?"), "{refused}");
    assert_eq!(refused.code, Some(1), "{refused}");
    assert!(refused.stderr.contains("--parameter web/NAME=VALUE"), "{refused}");
    let given = "--parameter web/password=hush --dry-run";
    assert_eq!(state(&format!("import --all {from} sandbox-reader {given}")), "ready");
    assert_eq!(state(&format!("import --from-heat web {from} sandbox")), "imported");
    assert_eq!(state(&format!("import --from-heat --all {from} sandbox")), "unchanged");

    assert_eq!(project.changes("plan web"), [""; 0]);
    assert_eq!(project.json("output web"), project.json(&format!("output web {old}")));
    for line in ["import --from-heat", "import --from-heat web --all", "import --all -t t.yaml"] {
        assert_eq!(project.run(line).code, Some(2), "{line}");
    }
    let no_url = project.run(&format!("import --all {from} sandbox --advertise swift"));
    assert!(no_url.stderr.contains("expected an http or https URL"), "{no_url}");
}
