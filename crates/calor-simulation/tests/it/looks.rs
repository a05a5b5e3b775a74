//! Plans that look at the cloud.

use anyhow::Result;
use calor_engine::{Control, DataLoss, Finding, Goal, Look, Plan, Request, SavedPlan, Selection};
use calor_openstack::collections::PORTS;
use calor_openstack::{Service, Session};
use calor_sandbox::{Fault, Faults};
use calor_simulation::{Harness, MeddledTally, run_meddled_history, simulate};
use insta::assert_snapshot;
use serde_json::json;
use tokio::time::{Duration, sleep};

use crate::drift::edit;
use crate::{SERVER, count, held, scenario, stack, told};

const VOLUME: &str = "\n  data: {type: OS::Cinder::Volume, properties: {size: 1}}";
const ATTACHMENT: &str = "
  link:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: server}, volume_id: {get_resource: data}}";

fn looking(body: &str) -> Request {
    Request { look: Look::Afresh, ..stack(body) }
}

fn refreshing(body: &str) -> Request {
    Request { refresh: true, ..looking(body) }
}

/// A line for each finding, or for each of its edits.
fn found(plan: &Plan) -> String {
    let mut lines = Vec::new();
    for drift in &plan.drift {
        let edits = drift.edits().iter().map(|edit| {
            let [recorded, seen] = [&edit.recorded, &edit.seen].map(|it| it.masked().to_json());
            format!(
                "{}.{}: {recorded} → {seen}, {}\n",
                drift.address,
                edit.path,
                edit.outcome.name()
            )
        });
        lines.extend(edits);
        if drift.edits().is_empty() {
            lines.push(format!("{}: {}\n", drift.address, drift.finding.name()));
        }
    }
    lines.sort();
    lines.concat()
}

async fn delete(
    harness: &Harness,
    service: Service,
    collection: &str,
    address: &str,
) -> Result<()> {
    harness.session()?.delete(service, [collection, &harness.id(address).await?]).send().await?;
    sleep(Duration::from_secs(5)).await;
    Ok(())
}

async fn add_rule(session: &Session, group: &str, protocol: &str) -> Result<()> {
    let rule = json!({"security_group_id": group, "direction": "ingress", "protocol": protocol});
    let request = session.post(Service::Network, ["security-group-rules"]);
    Ok(request.body(json!({"security_group_rule": rule})).send().await.map(drop)?)
}

/// `CALOR_HISTORIES=FROM..TO` chooses other seeds.
#[test]
fn every_meddled_history_changes_only_what_its_plans_said() {
    let chosen = std::env::var("CALOR_HISTORIES").unwrap_or_else(|_| "0..30".into());
    let (from, to) = chosen.split_once("..").unwrap();
    let (seeds, mut tally) = (from.parse().unwrap()..to.parse().unwrap(), MeddledTally::default());
    let failures: Vec<_> =
        seeds.filter_map(|seed| run_meddled_history(seed, &mut tally).err()).collect();
    println!("{tally:?}");
    for failure in &failures {
        let seed = failure.to_string().lines().next().unwrap().to_owned();
        println!("{seed} {:.300}", failure.root_cause().to_string().replace('\n', " "));
    }
    assert!(failures.is_empty(), "{} failed, the first so: {:?}", failures.len(), failures[0]);
    assert!(tally.writes > 0);
}

#[test]
fn what_is_gone_is_planned_again_with_what_hangs_on_it() {
    scenario(async |harness| {
        let body = [SERVER, VOLUME, ATTACHMENT].concat();
        harness.up(looking(&body)).await?;
        delete(harness, Service::Compute, "servers", "server").await?;
        assert_eq!(told(&harness.plan(stack(&body)).await?), "");
        assert_snapshot!(told(&harness.plan(looking(&body)).await?), @"
        create server: it is gone from the cloud; its data went with it, and is not restored
        create link: it is gone from the cloud
        ");
        harness.up(looking(&body)).await?;
        assert_eq!(held(harness, &harness.id("data").await?)["status"], "in-use");
        Ok(())
    });
}

#[test]
fn data_that_a_remaking_would_destroy_is_named() {
    scenario(async |harness| {
        let group = "\n  group: {type: OS::Nova::ServerGroup}";
        let body =
            format!("{group}{SERVER}\n      scheduler_hints: {{group: {{get_resource: group}}}}");
        harness.up(looking(&body)).await?;
        delete(harness, Service::Compute, "os-server-groups", "group").await?;
        let plan = harness.plan(looking(&body)).await?;
        assert_snapshot!(told(&plan), @"
        create group: it is gone from the cloud; making it again replaces `server`
        replace! server: `scheduler_hints` changes, because `group` is created
        ");
        assert_eq!(plan.losses, [DataLoss::Casualty { address: "server".into() }]);
        let asked_for = harness.plan(looking(&body.replace("first", "second"))).await?;
        assert!(asked_for.losses.is_empty());
        assert_eq!(harness.plan(refreshing(&body)).await?.losses, plan.losses);

        // Once the group is there again, only the stack remembers why the server is replaced.
        let trap =
            "\n  trap: {type: OS::Heat::TestResource, depends_on: group, properties: {fail: true}}";
        let failing = format!("{body}\n    depends_on: trap{trap}");
        assert!(!harness.attempt(looking(&failing), &Control::default()).await?.succeeded());
        assert_eq!(harness.plan(looking(&body)).await?.losses, plan.losses);
        harness.up(looking(&body)).await?;
        assert!(harness.plan(looking(&body.replace("first", "second"))).await?.losses.is_empty());
        Ok(())
    });
}

#[test]
fn an_edit_is_listed_exactly_and_stays_until_it_is_overwritten_or_repaired() {
    scenario(async |harness| {
        let body = "
  net: {type: OS::Neutron::Net, properties: {name: ours, tags: [a, b]}}
  reader: {type: OS::Heat::Value, properties: {value: {get_attr: [net, name]}}}
  group: {type: OS::Neutron::SecurityGroup, properties: {rules: [{protocol: icmp}]}}";
        harness.up(looking(body)).await?;
        let (net, group) = (harness.id("net").await?, harness.id("group").await?);
        edit(harness, "network", &net, json!({"name": "theirs"})).await?;
        harness.session()?.put(Service::Network, ["networks", &net, "tags", "c"]).send().await?;
        add_rule(&harness.session()?, &group, "udp").await?;
        let plan = harness.plan(looking(body)).await?;
        assert_eq!(told(&plan), "");
        assert_snapshot!(found(&plan), @r#"
        group.rules: null → {"direction":"ingress","ethertype":"IPv4","protocol":"udp"}, left_alone
        net.name: "ours" → "theirs", left_alone
        net.tags: null → "c", left_alone
        "#);
        harness.apply(plan, &Control::default()).await?;
        assert_eq!(told(&harness.plan(stack(body)).await?), "");

        let body = body.replace("[a, b]", "[a]").replace("icmp", "tcp");
        assert_snapshot!(found(&harness.plan(looking(&body)).await?), @r#"
        group.rules: null → {"direction":"ingress","ethertype":"IPv4","protocol":"udp"}, left_alone
        net.name: "ours" → "theirs", left_alone
        net.tags: null → "c", overwritten
        "#);
        harness.up(looking(&body)).await?;
        assert_eq!(held(harness, &net)["name"], "theirs");
        assert!(held(harness, &group).to_string().contains("udp"));
        harness.up(refreshing(&body)).await?;
        assert_eq!(found(&harness.plan(looking(&body)).await?), "");
        Ok(())
    });
}

#[test]
fn a_repair_that_cannot_work_is_not_planned() {
    scenario(async |harness| {
        harness.up(looking(VOLUME)).await?;
        let id = harness.id("data").await?;
        let request = harness.session()?.post(Service::Volume, ["volumes", &id, "action"]);
        request.body(json!({"os-extend": {"new_size": 5}})).send().await?;
        sleep(Duration::from_secs(5)).await;
        for request in [looking(VOLUME), refreshing(VOLUME)] {
            let plan = harness.plan(request).await?;
            assert_eq!([told(&plan), found(&plan)], ["", "data.size: 1 → 5, past_repair\n"]);
        }
        let refusal = harness.plan(looking(&VOLUME.replace('1', "3"))).await.err().unwrap();
        assert!(refusal.to_string().contains("is 5 in the cloud, and cannot be 3"), "{refusal}");
        harness.up(looking(&VOLUME.replace('1', "5"))).await?;
        assert_eq!(found(&harness.plan(looking(&VOLUME.replace('1', "5"))).await?), "");
        Ok(())
    });
}

#[test]
fn what_is_broken_is_replaced_only_by_a_refresh() -> Result<()> {
    simulate(async {
        let harness = Harness::new("reclaim=3600s".parse().unwrap())?;
        harness.up(looking(SERVER)).await?;
        delete(&harness, Service::Compute, "servers", "server").await?;
        let plan = harness.plan(looking(SERVER)).await?;
        assert_eq!([told(&plan), found(&plan)], ["", "server: broken\n"]);
        assert!(told(&harness.plan(refreshing(SERVER)).await?).starts_with("replace! server"));
        Ok(())
    })
}

#[test]
fn no_outage_and_no_short_list_makes_anything_gone() {
    scenario(async |harness| {
        let routed = "
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}}
  router: {type: OS::Neutron::Router}
  interface:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}";
        let body = [SERVER, VOLUME, ATTACHMENT, routed].concat();
        harness.up(looking(&body)).await?;
        for fault in [Fault::ShortList, Fault::ProxyNotFound, Fault::Unavailable, Fault::Dropped] {
            harness.sandbox.set_faults(Faults::default().with(fault, 1.0));
            let planned = harness.plan(looking(&body)).await;
            harness.sandbox.set_faults(Faults::default());
            let said = planned.ok().map(|plan| told(&plan) + &found(&plan));
            assert_eq!(said, (fault == Fault::ShortList).then(String::new), "{fault:?}");
        }
        Ok(())
    });
}

#[test]
fn a_key_pair_is_gone_only_for_its_user_and_comes_back_with_its_key() {
    scenario(async |harness| {
        let body =
            "\n  key: {type: OS::Nova::KeyPair, properties: {name: key, save_private_key: true}}";
        harness.up(looking(body)).await?;
        let key = held(harness, "key")["public_key"].clone();
        let reader = calor_simulation::config(&harness.sandbox, calor_sandbox::Account::Reader)?;
        let transport = calor_simulation::SandboxTransport(harness.sandbox.clone());
        let reader = Session::with_transport(reader, std::sync::Arc::new(transport), 1);
        let catalog = std::sync::Arc::new(calor_resources::Resources::new(reader));
        let colleague = calor_engine::Engine { catalog, ..harness.engine()? };
        let plan = colleague.plan(&harness.key, looking(body)).await?;
        assert!(plan.changes.is_empty() && matches!(plan.drift[0].finding, Finding::Unseen(_)));

        delete(harness, Service::Compute, "os-keypairs", "key").await?;
        harness.up(looking(body)).await?;
        assert_eq!(held(harness, "key")["public_key"], key);
        Ok(())
    });
}

#[test]
fn a_saved_plan_acts_on_no_drift_that_it_did_not_show() {
    scenario(async |harness| {
        let body = "
  net: {type: OS::Neutron::Net}
  group: {type: OS::Neutron::SecurityGroup, properties: {rules: [{protocol: icmp}]}}";
        harness.up(looking(body)).await?;
        let (session, group) = (harness.session()?, harness.id("group").await?);
        add_rule(&session, &group, "udp").await?;
        let (mut saved, offline) = (Vec::new(), Request { look: Look::Offline, ..stack(body) });
        for request in [refreshing(body), looking(body), offline] {
            saved.push(SavedPlan::new(request.clone(), &harness.plan(request).await?));
        }
        let admitted = async || -> Result<Vec<bool>> {
            let (stack, mut admitted) = (harness.stack().await?, Vec::new());
            for saved in &saved {
                let request = saved.request(&harness.key, stack.as_ref())?;
                admitted.push(harness.plan(request).await?.check().is_ok());
            }
            Ok(admitted)
        };
        assert_eq!(admitted().await?, [true, true, true]);
        add_rule(&session, &group, "tcp").await?;
        assert_eq!(admitted().await?, [false, true, true]);
        delete(harness, Service::Network, "networks", "net").await?;
        assert_eq!(admitted().await?, [false, false, true]);
        Ok(())
    });
}

#[test]
fn a_floating_ip_follows_its_ports_address_there_and_back() {
    const ENDS: [&str; 4] = [
        "{type: OS::Neutron::FloatingIP, properties: {floating_network: public, port_id: PORT}}",
        "{type: OS::Neutron::FloatingIPAssociation, properties: {floatingip_id: FLOATING, port_id: PORT}}",
        "{type: OS::Nova::Server, properties: {BOOT, networks: [{port: PORT, floating_ip: FLOATING}]}}",
        "{type: OS::Nova::FloatingIPAssociation, properties: {floating_ip: FLOATING, server_id: {get_resource: server}}}
  server: {type: OS::Nova::Server, properties: {BOOT, networks: [{port: PORT}]}}",
    ];
    for end in ENDS {
        scenario(async |harness| {
            let body = format!("
  port: {{type: OS::Neutron::Port, properties: {{network: private, fixed_ips: [{{ip_address: 10.0.0.40}}]}}}}
  floating: {{type: OS::Neutron::FloatingIP, properties: {{floating_network: public}}}}
  end: {end}");
            let body = (body.replace("PORT", "{get_resource: port}"))
                .replace("FLOATING", "{get_resource: floating}")
                .replace("BOOT", "image: cirros, flavor: m1.tiny, user_data_format: RAW");
            harness.up(stack(&body)).await?;
            let id = harness.id(if end.contains("public") { "end" } else { "floating" }).await?;
            let moved = body.replace(".40", ".41");
            let said = told(&harness.plan(stack(&moved)).await?);
            assert!(said.contains("update end: it follows `port`"), "{said}");
            harness.up(stack(&moved)).await?;
            assert_eq!(held(harness, &id)["fixed_ip_address"], "10.0.0.41", "{end}");

            let trap = "{type: OS::Heat::TestResource, depends_on: end, properties: {fail: true}}";
            let control = Control { rollback: true, ..Control::default() };
            harness.attempt(stack(&format!("{body}\n  trap: {trap}")), &control).await?;
            assert_eq!(held(harness, &id)["fixed_ip_address"], "10.0.0.41", "{end}");
            Ok(())
        });
    }
}

#[test]
fn a_floating_ip_stays_on_a_port_whose_new_address_is_refused() {
    scenario(async |harness| {
        let body = "
  port: {type: OS::Neutron::Port, properties: {network: private, fixed_ips: [{ip_address: 10.0.0.40}]}}
  floating: {type: OS::Neutron::FloatingIP, properties: {floating_network: public, port_id: {get_resource: port}}}";
        harness.up(stack(body)).await?;
        let (session, id) = (harness.session()?, harness.id("floating").await?);
        let plan = harness.plan(stack(&body.replace(".40", ".41"))).await?;
        let network = held(harness, &harness.id("port").await?)["network_id"].clone();
        let rival = json!({"network_id": network, "fixed_ips": [{"ip_address": "10.0.0.41"}]});
        let rival = session.create(&PORTS, rival).await?;
        assert!(!harness.apply(plan, &Control::default()).await?.succeeded());
        assert_eq!(held(harness, &id)["fixed_ip_address"], "10.0.0.40");
        Ok(session.remove(&PORTS, rival["id"].as_str().unwrap()).await.map(drop)?)
    });
}

#[test]
fn an_address_that_a_floating_ip_names_cannot_be_given_up() {
    scenario(async |harness| {
        let body = "
  port: {type: OS::Neutron::Port, properties: {network: private, fixed_ips: [{ip_address: 10.0.0.40}]}}
  floating:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public, port_id: {get_resource: port}, fixed_ip_address: 10.0.0.40}";
        harness.up(stack(body)).await?;
        let refusal = harness.plan(stack(&body.replacen(".40", ".41", 1))).await.err().unwrap();
        assert!(refusal.to_string().contains("it cannot follow `port`"), "{refusal}");
        harness.up(stack(&body.replace(".40", ".41"))).await?;
        Ok(())
    });
}

/// Gives the volume's id, and the template of the update that has crashed.
async fn crash_while_detached(harness: &Harness) -> Result<(String, String)> {
    let body = [SERVER, VOLUME, ATTACHMENT].concat();
    harness.up(looking(&body)).await?;
    let (id, sealed) =
        (harness.id("data").await?, body.replace("size: 1", "size: 1, read_only: true"));
    let detached = async {
        while held(harness, &id)["status"] != "available" {
            sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::select! {
        biased;
        () = detached => {}
        _ = harness.up(looking(&sealed)) => panic!("the volume was never detached"),
    }
    Ok((id, sealed))
}

#[test]
fn an_attachment_that_was_deleted_meanwhile_is_not_owed_back() {
    scenario(async |harness| {
        let (id, sealed) = crash_while_detached(harness).await?;
        let selection = Selection { targets: ["link".into()].into(), ..Selection::default() };
        harness.up(Request { selection, ..Goal::Nothing.into() }).await?;
        harness.up(looking(&sealed.replace(ATTACHMENT, ""))).await?;
        assert_eq!(held(harness, &id)["status"], "available");
        Ok(())
    });
}

#[test]
fn an_attachment_that_a_crashed_update_owes_back_is_not_gone() {
    scenario(async |harness| {
        let (id, sealed) = crash_while_detached(harness).await?;
        let plan = harness.plan(looking(&sealed)).await?;
        assert!(found(&plan).is_empty() && plan.changes.len() == 1, "{}", told(&plan));
        harness.up(looking(&sealed)).await?;
        assert_eq!(held(harness, &id)["status"], "in-use");
        Ok(())
    });
}

#[test]
fn record_sets_share_a_list() {
    scenario(async |harness| {
        let body = "
  zone: {type: OS::Designate::Zone, properties: {name: example.org., email: a@example.org}}
  sets:
    type: OS::Heat::ResourceGroup
    properties:
      count: 6
      resource_def:
        type: OS::Designate::RecordSet
        properties: {zone: {get_resource: zone}, name: host%index%.example.org., type: A, records: [192.0.2.1]}";
        harness.up(looking(body)).await?;
        harness.sandbox.clear_requests();
        assert_eq!(found(&harness.plan(looking(body)).await?), "");
        let requests = harness.sandbox.requests();
        assert_eq!(requests.iter().filter(|it| it.path.contains("/recordsets")).count(), 1);
        Ok(())
    });
}

#[test]
fn ports_that_share_a_list_show_their_edits_also_in_value_specs() {
    scenario(async |harness| {
        let plain = "type: OS::Neutron::Port, properties: {network: private, name: given";
        let options = |value| json!([{"opt_name": "mtu", "opt_value": value}]);
        let specs = json!({"extra_dhcp_opts": options("1400")});
        let body = format!(
            "
  a: {{{plain}}}}}
  b: {{{plain}}}}}
  c: {{{plain}, value_specs: {specs}}}}}
  d: {{{plain}, value_specs: {specs}}}}}"
        );
        harness.up(looking(&body)).await?;
        assert_eq!(found(&harness.plan(looking(&body)).await?), "");
        edit(harness, "port", &harness.id("a").await?, json!({"name": "edited"})).await?;
        let changed = json!({"extra_dhcp_opts": options("1300")});
        edit(harness, "port", &harness.id("c").await?, changed).await?;
        let plan = harness.plan(looking(&body)).await?;
        let edited: Vec<_> = plan.drift.iter().map(|it| it.address.to_string()).collect();
        assert_eq!(edited, ["a", "c"]);
        Ok(())
    });
}

#[test]
fn a_look_takes_one_list_for_each_collection() {
    scenario(async |harness| {
        let member = format!(
            "heat_template_version: wallaby\nresources:{SERVER}{VOLUME}{ATTACHMENT}
  port: {{type: OS::Neutron::Port, properties: {{network: private}}}}"
        );
        let body = "\n  fleet: {type: OS::Heat::ResourceGroup, properties: {count: 8, resource_def: {type: member.yaml}}}";
        let request = crate::stack_with(body, &[("member.yaml", &member)]);
        harness.up(request.clone()).await?;
        assert_eq!(count(harness, "servers"), 8);
        harness.sandbox.clear_requests();
        let plan = harness.plan(Request { look: Look::Afresh, ..request }).await?;
        assert_eq!(told(&plan) + &found(&plan), "");
        let paths: Vec<_> = harness.sandbox.requests().into_iter().map(|it| it.path).collect();
        let reads =
            paths.iter().filter(|it| ["/detail", "/ports"].iter().any(|end| it.ends_with(end)));
        assert!(reads.count() == 3 && paths.len() <= 8, "{paths:#?}");
        Ok(())
    });
}
