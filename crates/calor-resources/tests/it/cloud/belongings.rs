//! What was there before a resource, or is someone else's, outlives it.

use calor_engine::{Control, EngineError, Request};
use calor_model::Address;
use calor_openstack::Service::{self, Compute, Database, Identity, Network, SharedFileSystem};
use calor_sandbox::Account;
use serde_json::{Value as Json, json};

use super::harness::{Harness, request};
use super::mistakes::{refusal, template};

const BASE: &str = "resources:
  one: {type: 'OS::Neutron::Port', properties: {network: private}}
  two: {type: 'OS::Neutron::Port', properties: {network: private}}
  server: {type: 'OS::Nova::Server', properties: {flavor: m1.tiny, image: cirros, networks: [{network: private}]}}
  router: {type: 'OS::Neutron::Router', properties: {external_gateway_info: {network: public}}}
  address: {type: 'OS::Neutron::FloatingIP', properties: {floating_network: public, port_id: {get_resource: one}}}";
const SERVER: &str = "flavor: m1.tiny, image: cirros";

/// Each takes the floating IP or the gateway of `BASE`, or makes it again.
const LINKS: &[&str] = &[
    "'OS::Neutron::FloatingIPAssociation', properties: {floatingip_id: @address, port_id: @one}",
    "'OS::Neutron::FloatingIPAssociation', properties: {floatingip_id: @address, port_id: @two}",
    "'OS::Nova::FloatingIPAssociation', properties: {floating_ip: @address, server_id: @server}",
    "'AWS::EC2::EIPAssociation', properties: {AllocationId: @address, NetworkInterfaceId: @two}",
    "'OS::Neutron::RouterGateway', properties: {router_id: @router, network: public}",
    "'OS::Nova::Server', properties: {flavor: m1.tiny, image: cirros, \
     networks: [{subnet: private-subnet, floating_ip: @address}]}",
];

/// A template of one resource, in which `@ADDRESS` stands for an id of the owner's.
async fn referring(owner: &Harness, resource: &str) -> String {
    let mut text = format!("resources:\n  it: {{type: {resource}}}");
    for (address, record) in owner.records().await {
        text = text.replace(&format!("@{address}"), &record.physical_id.unwrap());
    }
    text
}

async fn get(harness: &Harness, service: Service, path: &str) -> Json {
    harness.session.get(service, path.split('/')).json().await.unwrap()
}

/// Applies the template with a resource that then fails.
async fn roll_back(harness: &Harness, text: &str) {
    let failing =
        "\n  after: {type: 'OS::Heat::TestResource', depends_on: it, properties: {fail: true}}";
    let control = Control { rollback: true, ..Control::default() };
    let outcome = harness.apply_with(request(Some(&[text, failing].concat())), control).await;
    assert!(!outcome.succeeded());
    assert!(harness.said().contains("as its `fail` property asks"), "{}", harness.said());
}

/// Where the floating IPs lead, and the routers' gateways.
fn links(harness: &Harness) -> Vec<Json> {
    let inventory = harness.inventory();
    let link = |it: &Json| json!([it["port_id"], it["external_gateway_info"]]);
    inventory.values().flatten().map(link).filter(|it| *it != json!([null, null])).collect()
}

fn importing(text: &str, id: &str) -> Request {
    Request { imports: [(Address::from("it"), id.to_owned())].into(), ..request(Some(text)) }
}

#[tokio::test(start_paused = true)]
async fn a_link_leaves_or_puts_back_what_was_there() {
    for link in LINKS {
        let harness = Harness::sandbox("");
        let by_hand = harness.stranger();
        by_hand.up(BASE).await;
        let (text, before) = (referring(&by_hand, link).await, links(&harness));
        roll_back(&harness, &text).await;
        assert_eq!(links(&harness), before, "{link}");
        harness.down().await;
        harness.through_crashes(Some(&text)).await;
        assert!(harness.engine().drift(&harness.key).await.unwrap().is_empty(), "{link}");
        harness.through_crashes(None).await;
        assert_eq!(links(&harness), before, "{link}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_association_that_is_changed_or_left_in_doubt_puts_back_too() {
    let harness = Harness::sandbox("");
    let by_hand = harness.stranger();
    by_hand.up(BASE).await;
    let (same, moved) = (referring(&by_hand, LINKS[0]).await, referring(&by_hand, LINKS[1]).await);
    let before = links(&harness);
    harness.crash_at_once(&moved, true).await;
    harness.down().await;
    assert_eq!(links(&harness), before);
    for text in [&same, &moved, &same, &moved] {
        harness.through_crashes(Some(text)).await;
    }
    assert_ne!(links(&harness), before);
    harness.down().await;
    assert_eq!(links(&harness), before);
}

#[tokio::test(start_paused = true)]
async fn no_link_is_taken_from_another_stack() {
    let apart = BASE
        .replace(", port_id: {get_resource: one}", "")
        .replace("external_gateway_info: {network: public}", "")
        + "
  link: {type: 'OS::Neutron::FloatingIPAssociation', properties: {floatingip_id: {get_resource: address}, port_id: {get_resource: one}}}
  gateway: {type: 'OS::Neutron::RouterGateway', properties: {router_id: {get_resource: router}, network: public}}";
    for base in [BASE, &apart] {
        let owner = Harness::sandbox("");
        owner.up(base).await;
        let (other, before) = (owner.neighbour(), links(&owner));
        for link in LINKS {
            let said = other.failing(Some(&referring(&owner, link).await)).await;
            assert!(said.contains("of stack `demo`"), "{link}: {said}");
            other.down().await;
            assert_eq!(links(&owner), before, "{link}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_quota_puts_back_only_the_limits_that_it_set() {
    for (kind, service, path, envelope, [first, second]) in [
        ("Neutron", Network, "quotas", "quota", ["port", "network"]),
        ("Nova", Compute, "os-quota-sets", "quota_set", ["cores", "instances"]),
        ("Cinder", Service::Volume, "os-quota-sets", "quota_set", ["volumes", "snapshots"]),
        ("Octavia", Service::LoadBalancer, "lbaas/quotas", "quota", ["pool", "member"]),
    ] {
        let harness = Harness::sandbox_as(Account::Admin, "");
        let project = harness.session.project_id().await.unwrap();
        let path = format!("{path}/{project}");
        let put = harness.session.put(service, path.split('/'));
        put.body(json!({envelope: {first: 77}})).send().await.unwrap();
        let quota = |limits| {
            template(&format!("{kind}::Quota"), &format!("project: '{project}', {limits}"))
        };
        let (one, both) =
            (quota(format!("{second}: 5")), quota(format!("{first}: 6, {second}: 5")));
        let before = get(&harness, service, &path).await;
        harness.up(&one).await;
        let between = get(&harness, service, &path).await;
        roll_back(&harness, &both).await;
        assert_eq!(get(&harness, service, &path).await, between, "{kind}");
        let other = harness.neighbour();
        assert!(other.failing(Some(&both)).await.contains("`it` of stack `demo`"), "{kind}");
        other.down().await;
        harness.through_crashes(Some(&both)).await;
        harness.through_crashes(None).await;
        assert_eq!(get(&harness, service, &path).await, before, "{kind}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_grant_that_was_there_stays_and_cannot_be_imported_from_its_stack() {
    let owner = Harness::sandbox_as(Account::Admin, "");
    owner
        .up("resources:
  team: {type: 'OS::Keystone::Project'}
  extra: {type: 'OS::Keystone::Role'}
  user: {type: 'OS::Keystone::User', properties: {roles: [{role: member, project: {get_resource: team}}]}}")
        .await;
    let grants = "'OS::Keystone::UserRoleAssignment', properties: \
                  {user: '@user', roles: [{role: member, project: '@team'}, {role: '@extra', project: '@team'}]}";
    let (other, text) = (owner.neighbour(), referring(&owner, grants).await);
    let before = get(&owner, Identity, "role_assignments").await;
    assert!(other.engine().plan(&other.key, importing(&text, "any")).await.is_err());
    roll_back(&other, &text).await;
    other.down().await;
    other.through_crashes(Some(&text)).await;
    assert_ne!(get(&owner, Identity, "role_assignments").await, before);
    other.through_crashes(None).await;
    assert_eq!(get(&owner, Identity, "role_assignments").await, before);
}

#[tokio::test(start_paused = true)]
async fn a_router_interface_takes_along_no_port_that_is_to_stay() {
    let (owner, interface) = (Harness::sandbox(""), "'OS::Neutron::RouterInterface', properties");
    owner.up(BASE).await;
    let text = referring(&owner, &format!("{interface}: {{router: @router, port: @two}}")).await;
    assert!(refusal(&owner.neighbour(), &text).await.contains("is not this stack's"));

    let ends = "{router: {get_resource: router}, port: {get_resource: two}}";
    let joined = format!("{BASE}\n  it: {{type: {interface}: {ends}}}");
    owner.up(&joined).await;
    assert!(owner.failing(Some(BASE)).await.contains("which is `two` of this stack"));
    get(&owner, Network, &format!("ports/{}", owner.id("two").await)).await;
    owner.down().await;
}

#[tokio::test(start_paused = true)]
async fn an_import_sees_through_other_spellings_and_into_parts() {
    let secret =
        "'OS::Barbican::Secret', properties: {payload: abcdefgh, payload_content_type: text/plain}";
    let container = "'OS::Swift::Container', properties: {name: box}";
    let owner = Harness::sandbox("");
    owner
        .up(&format!(
            "{BASE}\n  secret: {{type: {secret}}}\n  box: {{type: {container}}}
  group: {{type: 'OS::Neutron::SecurityGroup', properties: {{rules: [{{protocol: udp}}]}}}}"
        ))
        .await;
    let (inventory, server) = (owner.inventory(), owner.id("server").await);
    let id_of = |field: &str, value: &str| {
        let item = inventory.values().flatten().find(|it| it[field] == value).unwrap();
        item["id"].as_str().unwrap().to_owned()
    };
    let uuid = owner.id("secret").await.rsplit('/').next().unwrap().to_owned();
    let rule =
        "'OS::Neutron::SecurityGroupRule', properties: {security_group: @group, protocol: udp}";
    let other = owner.neighbour();
    for (resource, id) in [
        (secret, uuid.clone()),
        (container, "box/".to_owned()),
        ("'AWS::S3::Bucket'", "box".to_owned()),
        ("'OS::Neutron::Port', properties: {network: private}", id_of("device_id", &server)),
        (rule, id_of("protocol", "udp")),
        (LINKS[0], "any".to_owned()),
        (LINKS[4], "any".to_owned()),
    ] {
        let request = importing(&referring(&owner, resource).await, &id);
        let Err(EngineError::Invalid(said)) = other.engine().plan(&other.key, request).await else {
            panic!("{resource} was not refused");
        };
        assert!(said[0].message.contains("of stack `demo`"), "{resource}: {}", said[0]);
    }
    let heir = owner.stranger();
    assert!(heir.apply(importing(&referring(&owner, secret).await, &uuid)).await.succeeded());
    assert_eq!(heir.id("it").await, owner.id("secret").await);
}

#[tokio::test(start_paused = true)]
async fn what_was_retained_holds_its_parent() {
    let harness = Harness::sandbox("");
    harness
        .up("resources:
  net: {type: 'OS::Neutron::Net'}
  sub: {type: 'OS::Neutron::Subnet', deletion_policy: Retain, properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}}")
        .await;
    let (subnet, said) = (harness.id("sub").await, harness.failing(None).await);
    assert!(said.contains(&subnet) && said.contains("no stack's"), "{said}");
    harness.session.delete(Network, ["subnets", &subnet]).send().await.unwrap();
    harness.down().await;
}

#[tokio::test(start_paused = true)]
async fn an_update_removes_only_the_rules_that_were_listed() {
    let harness = Harness::sandbox("");
    let group = |ports: &[u16]| {
        let rule =
            |port| json!({"protocol": "tcp", "port_range_min": port, "port_range_max": port});
        let rules: Json = ports.iter().map(rule).collect();
        template("Neutron::SecurityGroup", &format!("rules: {rules}"))
    };
    let open = || {
        let inventory = harness.inventory();
        let ports = inventory.values().flatten().filter_map(|it| it["port_range_min"].as_u64());
        Vec::from_iter(ports.collect::<std::collections::BTreeSet<_>>())
    };
    harness.up(&group(&[22])).await;
    let rule = json!({"security_group_id": harness.id("it").await, "direction": "ingress",
                      "protocol": "tcp", "port_range_min": 443, "port_range_max": 443});
    harness.post(Network, "security-group-rules", json!({"security_group_rule": rule})).await;
    harness.through_crashes(Some(&group(&[23]))).await;
    assert_eq!(open(), [23, 443]);
    roll_back(&harness, &group(&[24, 443])).await;
    assert_eq!(open(), [23, 443]);
    assert!(harness.apply(Request { refresh: true, ..Request::default() }).await.succeeded());
    assert_eq!(open(), [23]);
}

#[tokio::test(start_paused = true)]
async fn an_update_leaves_the_members_and_access_rules_of_others() {
    let harness = Harness::sandbox_as(Account::Admin, "");
    let flavor =
        |specs| template("Nova::Flavor", &format!("ram: 8, vcpus: 1, extra_specs: {{{specs}}}"));
    harness.up(&flavor("a: x")).await;
    let path = format!("flavors/{}/os-extra_specs", harness.id("it").await);
    harness.post(Compute, &path, json!({"extra_specs": {"theirs": "x"}})).await;
    harness.up(&flavor("b: x")).await;
    roll_back(&harness, &flavor("theirs: z")).await;
    assert_eq!(
        get(&harness, Compute, &path).await["extra_specs"],
        json!({"b": "x", "theirs": "x"})
    );

    let share = |client| {
        let rules = format!("access_rules: [{{access_type: ip, access_to: {client}}}]");
        template("Manila::Share", &format!("share_protocol: NFS, size: 1, {rules}"))
    };
    harness.up(&share("10.0.0.1")).await;
    let path = format!("shares/{}/action", harness.id("it").await);
    let allow = json!({"allow_access": {"access_type": "ip", "access_to": "10.0.0.2"}});
    harness.post(SharedFileSystem, &path, allow).await;
    harness.up(&share("10.0.0.3")).await;
    let rules = harness.session.get(SharedFileSystem, ["share-access-rules"]);
    let listed = rules.query("share_id", &harness.id("it").await).json().await.unwrap();
    let is_listed = |last| listed.to_string().contains(&format!("\"10.0.0.{last}\""));
    assert_eq!([1, 2, 3].map(is_listed), [false, true, true]);
}

#[tokio::test(start_paused = true)]
async fn a_rollback_leaves_the_databases_and_users_that_were_there() {
    let harness = Harness::sandbox("");
    let instance = |more| template("Trove::Instance", &format!("flavor: m1.tiny, size: 2, {more}"));
    harness.up(&instance("databases: [{name: app}, {name: scratch}]")).await;
    let path = format!("instances/{}", harness.id("it").await);
    let theirs = json!([{"name": "theirs", "password": "word"}]);
    for kind in ["databases", "users"] {
        harness.post(Database, &format!("{path}/{kind}"), json!({kind: theirs})).await;
    }
    let user = "users: [{name: theirs, password: word, databases: [app]}]";
    roll_back(
        &harness,
        &instance(&format!("databases: [{{name: app}}, {{name: theirs}}], {user}")),
    )
    .await;
    for kind in ["databases", "users"] {
        let held = get(&harness, Database, &format!("{path}/{kind}")).await;
        assert!(held.to_string().contains("theirs"), "{held}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_replacement_takes_a_floating_ip_and_leaves_its_port() {
    let harness = Harness::sandbox("");
    let server = |user_data| {
        let networks = "[{subnet: private-subnet, floating_ip: {get_resource: address}}]";
        template("Nova::Server", &format!("{SERVER}, user_data: {user_data}, networks: {networks}"))
            + "\n  address: {type: 'OS::Neutron::FloatingIP', properties: {floating_network: public}}"
    };
    harness.up(&server("one")).await;
    let before = links(&harness);
    roll_back(&harness, &server("two")).await;
    assert_eq!(links(&harness), before);
    harness.up(&server("two")).await;
    assert!(links(&harness).len() == before.len() && links(&harness) != before);
}

#[tokio::test(start_paused = true)]
async fn a_replacement_is_handed_a_volume_that_would_go_with_the_old_server() {
    let harness = Harness::sandbox("");
    let server = |user_data| {
        let disk = "{volume_id: {get_resource: disk}, boot_index: 0, delete_on_termination: true}";
        let rest = "flavor: m1.tiny, networks: [{network: private}]";
        template(
            "Nova::Server",
            &format!("{rest}, user_data: {user_data}, block_device_mapping_v2: [{disk}]"),
        ) + "\n  disk: {type: 'OS::Cinder::Volume', properties: {size: 1, image: cirros}}"
    };
    harness.up(&server("one")).await;
    let disk = harness.id("disk").await;
    harness.up(&server("two")).await;
    let volumes = &harness.inventory()["volumes"];
    assert_eq!(volumes[0]["id"], disk);
    assert_eq!(volumes[0]["attachments"][0]["server_id"], harness.id("it").await);
}

#[tokio::test(start_paused = true)]
async fn a_role_outlasts_a_change_of_region() {
    let harness = Harness::sandbox_as(Account::Admin, "");
    let nested = |region| {
        let roles = "{user: other, roles: [{role: member, project: sandbox}]}";
        let it = format!("{{type: OS::Keystone::UserRoleAssignment, properties: {roles}}}");
        let inner = json!(format!("heat_template_version: wallaby\nresources: {{it: {it}}}"));
        template("Heat::Stack", &format!("template: {inner}, context: {{region_name: {region}}}"))
    };
    harness.up(&nested("RegionOne")).await;
    let before = get(&harness, Identity, "role_assignments").await;
    harness.up(&nested("RegionTwo")).await;
    assert_eq!(get(&harness, Identity, "role_assignments").await, before);
}

#[tokio::test(start_paused = true)]
async fn a_plan_says_when_a_server_loses_a_port() {
    let harness = Harness::sandbox("");
    let server = |networks| template("Nova::Server", &format!("{SERVER}, networks: [{networks}]"));
    harness.up(&server("{network: private}, {subnet: private-subnet}")).await;
    for (networks, destroys) in [
        ("{network: private}", true),
        ("{network: private, fixed_ip: 10.0.0.9}, {subnet: private-subnet}", true),
        ("{subnet: private-subnet}, {network: private}", false),
        ("{network: private}, {network: private}, {subnet: private-subnet}", false),
    ] {
        let careful = Request { no_destroy: true, ..request(Some(&server(networks))) };
        let plan = harness.engine().plan(&harness.key, careful).await.unwrap();
        assert_eq!(plan.check().is_err(), destroys, "{networks}");
    }
}
