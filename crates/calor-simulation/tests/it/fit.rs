//! A plan refuses what the cloud would, and nothing else.

use calor_engine::{Control, Request};
use calor_openstack::Service::{Compute, Network};
use calor_sandbox::Fault;
use calor_simulation::{Harness, Verdicts, crashing, run_tight_history, set_quota, simulate};

use crate::{count, scenario, stack};

const BOOT: &str = "image: cirros, flavor: m1.tiny, networks: [{network: private}]";
const NET: &str = "
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.9.0.0/29}}";
const ASTRAY: &str = "network: {get_resource: net}, fixed_ips: [{subnet: private-subnet}]";
const UNROUTED: &str = "
  port: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
  address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public, port_id: {get_resource: port}}";

fn group(count: usize, properties: &str, type_name: &str) -> String {
    format!(
        "
  all:
    type: OS::Heat::ResourceGroup
    properties:
      count: {count}
      resource_def: {{type: {type_name}, properties: {{{properties}}}}}"
    )
}

fn servers(count: usize, script: &str) -> String {
    let properties = format!("{BOOT}, user_data_format: RAW, user_data: {script}");
    group(count, &properties, "OS::Nova::Server")
}

/// The plan must refuse with these words, and the cloud must agree.
pub(crate) async fn refused(harness: &Harness, body: &str, words: &str) -> anyhow::Result<()> {
    let error = harness.plan(stack(body)).await.err().map(|it| it.to_string()).unwrap_or_default();
    assert!(error.contains(words), "`{error}` lacks `{words}`");
    let regardless = Request { skip_checks: true, ..stack(body) };
    assert!(!harness.attempt(regardless, &Control::default()).await?.succeeded(), "{body}");
    Ok(())
}

fn check(options: &str, body: &str, words: &str) {
    simulate(async { refused(&Harness::new(options.parse()?)?, body, words).await }).unwrap();
}

#[test]
fn under_tight_quotas_what_passes_succeeds_and_what_is_refused_fails() {
    let mut verdicts = Verdicts::default();
    let run = |seed| run_tight_history(seed, &mut verdicts).err();
    let failures: Vec<_> = crate::histories::seeds().filter_map(run).collect();
    println!("{verdicts:?}");
    for failure in &failures {
        let seed = failure.to_string().lines().next().unwrap().to_owned();
        println!("{seed} {:.300}", failure.root_cause().to_string().replace('\n', " "));
    }
    assert!(failures.is_empty(), "{} failed, the first so: {:?}", failures.len(), failures[0]);
    assert!(verdicts.passed.min(verdicts.refused) > verdicts.doubted, "{verdicts:?}");
}

#[test]
fn each_services_quotas_are_counted() {
    let volumes = group(3, "size: 4", "OS::Cinder::Volume");
    let shares = group(3, "size: 4, share_protocol: NFS", "OS::Manila::Share");
    let balancers = group(2, "vip_subnet: private-subnet", "OS::Octavia::LoadBalancer");
    let zones = group(2, "name: z%index%.example., email: a@example.org", "OS::Designate::Zone");
    let from_image = "flavor: m1.tiny, networks: [{network: private}], \
                      block_device_mapping_v2: [{image: cirros, volume_size: 5}]";
    for (options, body, words) in [
        (
            "quota.instances=3",
            servers(5, "a"),
            "`instances` is too low: the operation needs 5 more, with 3 of 3 free",
        ),
        ("quota.ram=1000", servers(2, "a"), "`ram` (MiB) is too low: the operation needs 1024"),
        (
            "quota.port=2",
            servers(2, "a"),
            "`port` is too low: the operation needs 2 more, with 1 of 2",
        ),
        ("quota.gigabytes=9", group(2, from_image, "OS::Nova::Server"), "`gigabytes` is too low"),
        ("quota.volumes___DEFAULT__=2", volumes.clone(), "`volumes` for `__DEFAULT__` is too low"),
        ("quota.per_volume_gigabytes=3", volumes, "is 3, and this needs 4"),
        ("quota.share_gigabytes=11", shares, "`gigabytes` is too low: the operation needs 12"),
        ("quota.loadbalancer=1", balancers.clone(), "`load_balancer` is too low"),
        ("quota.port=2", balancers, "`port` is too low"),
        ("quota.zones=1", zones, "`zones` is too low"),
    ] {
        check(options, &body, words);
    }
}

#[test]
fn what_the_cloud_would_refuse_for_other_reasons_is_refused() {
    let port = |rest: &str| format!("network: private, fixed_ips: [{{{rest}}}]");
    let ports = |count, rest| group(count, &port(rest), "OS::Neutron::Port");
    let server = |rest: &str| group(1, &format!("{BOOT}, {rest}"), "OS::Nova::Server");
    let small = NET.to_owned() + &group(6, "network: {get_resource: net}", "OS::Neutron::Port");
    for (body, words) in [
        (small, "subnet `subnet` has too few addresses: the operation needs 6 more, with 5 of 5"),
        (ports(1, "ip_address: 10.0.0.1"), "10.0.0.1 is taken"),
        (ports(2, "ip_address: 10.0.0.9"), "`all.0` asks for 10.0.0.9 too"),
        (ports(1, "ip_address: 192.0.2.1"), "192.0.2.1 is in no subnet"),
        (format!("{NET}{}", group(1, ASTRAY, "OS::Neutron::Port")), ", not on `net`"),
        (format!("{NET}{UNROUTED}"), "no router joins the port's network `net`"),
        (server("availability_zone: north"), "zone `north`, only `nova`"),
        (server("scheduler_hints: {group: few}"), "no server group has the id `few`"),
        (group(1, "name: default", "OS::Nova::KeyPair"), "the name `default` is taken"),
        (group(1, "ram: 1, vcpus: 1", "OS::Nova::Flavor"), "needs an administrator"),
        (group(1, "shared: true", "OS::Neutron::Net"), "`shared` needs an administrator"),
        (group(1, "network: public", "OS::Neutron::Port"), "a network that is not shared"),
        (group(1, "floating_network: private", "OS::Neutron::FloatingIP"), "is not external"),
    ] {
        check("", &body, words);
    }
}

#[test]
fn a_name_must_be_that_of_the_right_kind_of_thing() {
    scenario(async |harness| {
        let namesake = "
  net: {type: OS::Neutron::Net, properties: {name: test}}
  disk: {type: OS::Cinder::Volume, properties: {size: 1, image: test}}";
        for (body, words) in [
            (group(1, "network: ''", "OS::Neutron::Port"), "`network` is empty"),
            (group(1, "size: 1, volume_type: default", "OS::Cinder::Volume"), "no volume type"),
            (namesake.to_owned(), "no image has the name or id `test`"),
        ] {
            let error = harness.plan(stack(&body)).await.err().unwrap().to_string();
            assert!(error.contains(words), "{error}");
        }
        Ok(())
    });
}

#[test]
fn replacements_count_at_their_peak() {
    scenario(async |harness| {
        let rolling = "\n    update_policy: {rolling_update: {max_batch_size: 1}}";
        set_quota(&harness.sandbox, Compute, "instances", 4).await?;
        harness.up(stack(&(servers(3, "a") + rolling))).await?;
        let plan = harness.plan(stack(&(servers(3, "b") + rolling))).await?;
        assert!(plan.warnings.is_empty(), "{:?}", plan.warnings);
        assert!(harness.apply(plan, &Control::default()).await?.succeeded());
        refused(harness, &servers(3, "c"), "needs 3 more, with 1 of 4 free").await
    });
}

#[test]
fn a_server_hands_over_its_volume_unless_it_is_retained() {
    scenario(async |harness| {
        let body = |script: &str, is_lost: bool| {
            format!(
                "
  port: {{type: OS::Neutron::Port, properties: {{network: private}}}}
  disk: {{type: OS::Cinder::Volume, properties: {{size: 1, image: cirros}}}}
  server:
    type: OS::Nova::Server
    properties:
      flavor: m1.tiny
      user_data: {script}
      networks: [{{port: {{get_resource: port}}}}]
      block_device_mapping_v2: [{{volume_id: {{get_resource: disk}}, delete_on_termination: {is_lost}}}]"
            )
        };
        // A server that is deleted for its volume's sake leaves room for the next.
        set_quota(&harness.sandbox, Compute, "instances", 1).await?;
        harness.up(stack(&body("a", false))).await?;
        harness.up(stack(&body("b", false))).await?;
        harness.up(stack(&body("c", true))).await?;
        harness.up(stack(&body("d", true))).await?;
        set_quota(&harness.sandbox, Compute, "instances", 2).await?;
        let retained = |script| body(script, true) + "\n    deletion_policy: Retain";
        harness.up(stack(&retained("d"))).await?;
        refused(harness, &retained("e"), "gives no volume to its replacement").await?;
        harness.up(stack(&body("d", true))).await.map(drop)
    });
}

#[test]
fn a_check_that_is_not_answered_is_skipped_with_a_note() {
    scenario(async |harness| {
        harness.sandbox.aim("503".parse::<Fault>().unwrap(), "GET", "/limits", 1000);
        let plan = harness.plan(stack(&servers(1, "a"))).await?;
        let notes: Vec<_> = plan.warnings.iter().map(|it| it.message.as_str()).collect();
        assert!(
            matches!(notes[..], [note] if note.contains("quotas could not be checked")),
            "{notes:?}"
        );
        Ok(())
    });
}

#[test]
fn no_check_holds_up_what_makes_nothing_or_was_killed() {
    scenario(async |harness| {
        let ports = |count| stack(&group(count, "network: private", "OS::Neutron::Port"));
        harness.up(ports(3)).await?;
        set_quota(&harness.sandbox, Network, "port", 1).await?;
        harness.sandbox.clear_requests();
        let plan = harness.plan(ports(2)).await?;
        assert!(harness.sandbox.requests().iter().all(|it| !it.path.contains("quota")));
        assert!(harness.apply(plan, &Control::default()).await?.succeeded());

        let plan = harness.plan(Request { skip_checks: true, ..ports(4) }).await?;
        let (before, control) = (count(harness, "ports"), Control::default());
        let mut applying = Box::pin(harness.apply(plan, &control));
        while harness.stack().await?.is_some_and(|it| it.status.is_complete()) {
            assert!(crashing(0, &mut applying).await.is_none());
            tokio::time::sleep(std::time::Duration::from_millis(1)).await;
        }
        drop(applying);
        let plan = harness.plan(ports(4)).await?;
        assert!(
            plan.warnings.iter().any(|it| it.message.contains("`port`")),
            "{:?}",
            plan.warnings
        );
        assert_eq!(count(harness, "ports"), before);
        Ok(())
    });
}
