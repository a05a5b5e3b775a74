//! What a plan says, and that an operation keeps to it.

use calor_engine::{Control, Goal, Request};
use insta::assert_snapshot;

use crate::{SERVER, count, held, scenario, stack, stack_with, template, told};

const CHAIN: &str = "
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}}
  port: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{port: {get_resource: port}}]
      user_data: {get_attr: [port, mac_address]}";

#[test]
fn a_replacement_names_its_chain_of_causes_and_what_is_only_unknown() {
    scenario(async |harness| {
        harness.up(stack(CHAIN)).await?;
        let plan = harness.plan(Request { replace: vec!["net".into()], ..stack(CHAIN) }).await?;
        assert_snapshot!(told(&plan), @"
        replace net: its replacement was asked for
        replace subnet: `network` changes, because `net` is replaced
        replace port: `network` changes, because `net` is replaced
        replace?! server: `user_data` is not known yet and may change, because `port` is replaced, because `net` is replaced
        ");
        assert!(harness.apply(plan, &Control::default()).await?.succeeded());
        Ok(())
    });
}

#[test]
fn heats_destructive_defaults_are_kept_and_told() {
    scenario(async |harness| {
        harness.up(stack(SERVER)).await?;
        let mut plans = String::new();
        for (old, new) in [
            ("first", "second"),
            ("m1.tiny", "m1.small"),
            ("first", "second\n      user_data_update_policy: REBUILD"),
        ] {
            plans += &told(&harness.plan(stack(&SERVER.replace(old, new))).await?);
        }
        assert_snapshot!(plans, @"
        replace! server: `user_data` changes
        update server: `flavor` changes; the server is resized, which restarts it
        update! server: `user_data_update_policy` changes; `user_data` changes; the server is rebuilt, which wipes its root disk
        ");
        Ok(())
    });
}

#[test]
fn an_interface_is_attached_in_place() {
    scenario(async |harness| {
        harness.up(stack(SERVER)).await?;
        let server = harness.id("server").await?;
        harness.up(stack(&SERVER.replace("}]", "}, {network: private}]"))).await?;
        assert_eq!(held(harness, &server)["addresses"]["private"].as_array().unwrap().len(), 2);
        Ok(())
    });
}

#[test]
fn a_name_and_its_id_are_the_same_value() {
    scenario(async |harness| {
        let port = "\n  port: {type: OS::Neutron::Port, properties: {network: private}}";
        harness.up(stack(port)).await?;
        let network = held(harness, &harness.id("port").await?)["network_id"].clone();
        assert_eq!(
            told(&harness.plan(stack(&port.replace("private", network.as_str().unwrap()))).await?),
            ""
        );
        Ok(())
    });
}

#[test]
fn a_missing_name_is_refused_unless_the_stack_makes_it() {
    scenario(async |harness| {
        let port =
            "\n  port: {type: OS::Neutron::Port, depends_on: net, properties: {network: backend}}";
        let error = harness
            .plan(stack(&format!("{port}\n  net: {{type: OS::Neutron::Net}}")))
            .await
            .err()
            .unwrap()
            .to_string();
        assert!(error.starts_with("<template>:3:") && error.contains("`backend`"), "{error}");
        harness
            .up(stack(&format!(
                "{port}\n  net: {{type: OS::Neutron::Net, properties: {{name: backend}}}}"
            )))
            .await?;
        assert_eq!(
            held(harness, &harness.id("port").await?)["network_id"],
            harness.id("net").await?
        );
        Ok(())
    });
}

#[test]
fn what_the_plan_did_not_announce_is_not_destroyed() {
    scenario(async |harness| {
        let body = |network: &str| {
            format!(
                "
  net: {{type: OS::Neutron::Net, properties: {{name: backend}}}}
  port: {{type: OS::Neutron::Port, depends_on: net, properties: {{network: {network}}}}}"
            )
        };
        harness.up(stack(&body("{get_resource: net}"))).await?;
        let (net, port) = (harness.id("net").await?, harness.id("port").await?);
        let plan = harness.plan(stack(&body("backend"))).await?;
        assert_eq!(told(&plan), "");

        // Between the plan and its operation, the name passes to another network.
        let other = calor_simulation::Harness::on(harness.sandbox.clone(), "other", 1);
        other.up(stack("\n  net: {type: OS::Neutron::Net, properties: {name: backend}}")).await?;
        crate::drift::edit(harness, "network", &net, serde_json::json!({"name": "renamed"}))
            .await?;
        let outcome = harness.apply(plan, &Control::default()).await?;
        assert_snapshot!(outcome.stack.reason, @"could not update `port`: it would have to be replaced, which the plan did not announce, so it is left as it is");
        assert_eq!(held(harness, &port)["network_id"], net);
        other.down().await
    });
}

#[test]
fn a_plan_is_refused_once_the_stack_has_changed() {
    scenario(async |harness| {
        harness.up(stack(SERVER)).await?;
        let plan = harness.plan(Request { goal: Goal::Nothing, ..Request::default() }).await?;
        harness.up(stack(&SERVER.replace("m1.tiny", "m1.small"))).await?;
        let error = harness.apply(plan, &Control::default()).await.unwrap_err();
        assert_eq!(error.to_string(), "stack `stack` has changed since the plan was made");
        assert_eq!(count(harness, "servers"), 1);
        Ok(())
    });
}

#[test]
fn members_keep_their_index_and_the_plan_names_who_goes() {
    scenario(async |harness| {
        let group = |properties: &str| {
            let member = "resource_def: {type: OS::Cinder::Volume, properties: {size: 1}}";
            stack(&format!(
                "\n  disks: {{type: OS::Heat::ResourceGroup, properties: {{{member}, {properties}}}}}"
            ))
        };
        harness.up(group("count: 3")).await?;
        let (middle, last) = (harness.id("disks.1").await?, harness.id("disks.2").await?);
        let request =
            group(&format!("count: 2, removal_policies: [{{resource_list: [{middle}]}}]"));
        assert_snapshot!(told(&harness.plan(request.clone()).await?), @"
        update disks: `count` changes; `removal_policies` changes
        delete! disks.1: it is no longer wanted
        ");
        harness.up(request).await?;
        harness.up(group("count: 3")).await?;
        assert_eq!(harness.id("disks.2").await?, last);
        assert!(harness.id("disks.1").await.is_err() && harness.id("disks.3").await.is_ok());
        Ok(())
    });
}

#[test]
fn a_count_can_come_from_an_attribute() {
    scenario(async |harness| {
        let body = |size: u8| {
            stack(&format!(
                "
  sizer: {{type: OS::Heat::TestResource, properties: {{value: '{size}'}}}}
  nets:
    type: OS::Heat::ResourceGroup
    properties: {{count: {{get_attr: [sizer, output]}}, resource_def: {{type: OS::Neutron::Net}}}}"
            ))
        };
        let before = count(harness, "networks");
        harness.up(body(2)).await?;
        assert_eq!(count(harness, "networks"), before + 2);
        let first = harness.id("nets.0").await?;
        harness.up(body(1)).await?;
        assert_eq!((count(harness, "networks"), harness.id("nets.0").await?), (before + 1, first));
        Ok(())
    });
}

#[test]
fn a_condition_flips_inside_a_nested_stack() {
    scenario(async |harness| {
        let inner = template(
            "\n  disk: {type: OS::Cinder::Volume, condition: {get_param: wanted}, properties: {size: 1}}\nparameters: {wanted: {type: boolean}}",
        );
        let outer = |wanted: bool| {
            stack_with(
                &format!("\n  box: {{type: box.yaml, properties: {{wanted: {wanted}}}}}"),
                &[("box.yaml", &inner)],
            )
        };
        harness.up(outer(true)).await?;
        assert_snapshot!(told(&harness.plan(outer(false)).await?), @"
        update box: `wanted` changes
        delete! box.disk: it is no longer wanted
        ");
        harness.up(outer(false)).await?;
        assert_eq!(count(harness, "volumes"), 0);
        Ok(())
    });
}

#[test]
fn a_secret_shows_in_no_plan_event_or_error() {
    scenario(async |harness| {
        let body = |secret: &str, port: &str| {
            stack(&format!(
                "
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{{network: private}}]
      user_data: {{str_replace: {{template: login WORD, params: {{WORD: {{get_param: word}}}}}}}}
  port: {{type: OS::Neutron::Port, depends_on: server, properties: {{network: private{port}}}}}
parameters: {{word: {{type: string, hidden: true, default: {secret}}}}}"
            ))
        };
        harness.up(body("old-sesame", "")).await?;
        // The cloud quotes the value that it refuses.
        let plan = harness
            .plan(body("new-sesame", ", value_specs: {security_groups: [{get_param: word}]}"))
            .await?;
        let changes = format!("{:?}", plan.changes);
        let outcome = harness.apply(plan, &Control::default()).await?;
        assert!(outcome.stack.reason.contains("******"), "{}", outcome.stack.reason);
        let shown = format!(
            "{changes} {outcome:?} {:?} {:?}",
            harness.events().await?,
            harness.records().await?
        );
        assert!(!shown.contains("sesame"), "{shown}");
        Ok(())
    });
}

#[test]
fn a_template_reads_only_the_files_that_came_with_it() {
    scenario(async |harness| {
        let reader = "\n  text: {type: OS::Heat::Value, properties: {value: {get_file: 'file:///etc/hostname'}}}";
        let error = harness.plan(stack(reader)).await.err().unwrap().to_string();
        assert!(error.starts_with("<template>:3:") && error.contains("hostname"), "{error}");
        Ok(())
    });
}

#[test]
fn a_change_shows_names_as_they_were_written() {
    scenario(async |harness| {
        harness.up(stack(SERVER)).await?;
        let changed = SERVER
            .replace("m1.tiny", "m1.small")
            .replace("subnet: private-subnet", "network: private");
        let plan = harness.plan(stack(&changed)).await?;
        let properties = plan.changes[0].properties.iter();
        let mut lines: Vec<_> = properties.map(|it| format!("{} -> {}", it.old, it.new)).collect();
        lines.sort();
        assert_eq!(lines[0], r#""m1.tiny" -> "m1.small""#);
        assert!(lines[1].contains(r#""private-subnet""#) && lines[1].contains(r#""private""#));
        Ok(())
    });
}
