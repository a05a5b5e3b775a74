//! The service's settings, from Heat's.

use std::fs;

use crate::Project;

const CONF: &str = "\u{feff}[DEFAULT]\r
max_resources_per_stack = -1\r
stack_action_timeout = 5400
default_software_config_transport = POLL_TEMP_URL
transport_url = rabbit://heat:swordfish@queue.invalid
max_nested_stack_depth: 3
region_name_for_services = One

# Who asks Keystone.
[keystone_authtoken]
auth_url = http://keystone.invalid/v3
username = heat
password = 'sword$$fish'
project_name = service

[trustee]
auth_url = http://keystone.invalid/v3
username = trusted
password = swordfish

[heat_api]
bind_host = 127.0.0.1
";

#[test]
fn what_has_an_equal_is_carried_over_and_the_rest_is_named() {
    let project = Project::new();
    project.write("heat/heat.conf", CONF);
    project
        .write("heat/policy.yaml", "stacks:create: role:builder\nstacks:global_index: role:admin");
    project.write("heat/environment.d/site.yaml", "resource_registry: {'Site::*': 'OS::Heat::*'}");
    let run = project.succeed("heat-conf heat/heat.conf --out new");
    for told in [
        "calor needs none of these:\n  [DEFAULT] transport_url\n",
        "not carried over:\n  [DEFAULT] max_nested_stack_depth\n",
        "the rule `stacks:global_index` is left out",
    ] {
        assert!(run.stderr.contains(told), "{run}");
    }
    let [settings, clouds] = ["service", "clouds"]
        .map(|it| fs::read_to_string(project.path(&format!("new/{it}.yaml"))).unwrap());
    assert!(!(run.stdout + &run.stderr + &settings).contains("sword"));
    for line in [
        "listen: 127.0.0.1:8004",
        "resources: 250000",
        "default_timeout_minutes: 90",
        "software_config_transport: POLL_TEMP_URL",
        "stacks:create: role:builder",
        "stacks:abandon: '!'",
        "heat/environment.d",
        "trustee_cloud: calor-trustee",
    ] {
        assert!(settings.contains(line), "{line}: {settings}");
    }
    for line in ["password: sword$fish", "username: trusted", "region_name: One"] {
        assert!(clouds.contains(line), "{line}: {clouds}");
    }
    assert_eq!(project.run("heat-conf heat/heat.conf --out new").code, Some(1));

    project.write("broken.conf", "[trustee]\npassword swordfish");
    let run = project.run("heat-conf broken.conf");
    assert!(run.stderr.contains("broken.conf:2") && !run.stderr.contains("sword"), "{run}");
}
