//! Create first, delete last, and the way back.

use calor_engine::{Control, Goal, Request};
use calor_sandbox::Fault;
use calor_simulation::Inventory;
use insta::assert_snapshot;

use crate::{SERVER, count, held, moment, scenario, stack, told};

const FIXED_PORT: &str = "
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}}
  old: {type: OS::Neutron::Port, properties: {network: {get_resource: net}, fixed_ips: [{ip_address: 10.9.0.9}]}}";

const FAILING: &str =
    "\n  failing: {type: OS::Heat::TestResource, depends_on: AFTER, properties: {fail: true}}";

fn rolling_back() -> Control {
    Control { rollback: true, ..Control::default() }
}

#[test]
fn an_address_is_taken_from_the_old_port_and_given_back_on_rollback() {
    scenario(async |harness| {
        harness.up(stack(FIXED_PORT)).await?;
        let old = harness.id("old").await?;
        let renamed = FIXED_PORT.replace("old:", "new:");
        assert_snapshot!(told(&harness.plan(stack(&renamed)).await?), @"
        create new: it is new; address 10.9.0.9 is first taken from the old `old`
        delete old: it is no longer wanted
        ");

        let outcome = harness
            .attempt(
                stack(&format!("{renamed}{}", FAILING.replace("AFTER", "new"))),
                &rolling_back(),
            )
            .await?;
        assert_eq!(outcome.stack.status.to_string(), "ROLLBACK_COMPLETE");
        assert_eq!(held(harness, &old)["fixed_ips"][0]["ip_address"], "10.9.0.9");

        harness.up(stack(&renamed)).await?;
        assert_eq!(
            held(harness, &harness.id("new").await?)["fixed_ips"][0]["ip_address"],
            "10.9.0.9"
        );
        assert!(held(harness, &old).is_null());
        Ok(())
    });
}

#[test]
fn a_key_pair_is_replaced_under_the_same_name() {
    scenario(async |harness| {
        let key = "\n  key: {type: OS::Nova::KeyPair, properties: {name: login}}";
        harness.up(stack(key)).await?;
        let fingerprint = held(harness, "login")["fingerprint"].clone();
        harness.up(Request { replace: vec!["key".into()], ..stack(key) }).await?;
        let now = held(harness, "login")["fingerprint"].clone();
        assert!(now.is_string() && now != fingerprint);
        Ok(())
    });
}

#[test]
fn reverting_a_failed_replacement_brings_back_the_old_server() {
    scenario(async |harness| {
        harness.up(stack(SERVER)).await?;
        let old = harness.id("server").await?;
        harness.sandbox.aim(Fault::ServerError, "POST", "/servers", 5);
        assert!(
            !harness
                .attempt(stack(&SERVER.replace("first", "second")), &Control::default())
                .await?
                .succeeded()
        );
        assert_eq!(count(harness, "servers"), 2);

        harness.up(Request { goal: Goal::Revision(1), ..Request::default() }).await?;
        assert_eq!((harness.id("server").await?, count(harness, "servers")), (old.clone(), 1));
        assert_eq!(held(harness, &old)["addresses"]["private"].as_array().unwrap().len(), 1);
        Ok(())
    });
}

#[test]
fn a_failed_create_rolls_back_to_nothing() {
    scenario(async |harness| {
        let outcome = harness
            .attempt(
                stack(&format!("{SERVER}{}", FAILING.replace("AFTER", "server"))),
                &rolling_back(),
            )
            .await?;
        assert_eq!(
            (outcome.stack.status.to_string().as_str(), count(harness, "servers")),
            ("ROLLBACK_COMPLETE", 0)
        );
        assert!(!outcome.succeeded());
        Ok(())
    });
}

#[test]
fn a_security_group_goes_after_its_users_have_moved() {
    scenario(async |harness| {
        let body = "
  old: {type: OS::Neutron::SecurityGroup}
  port: {type: OS::Neutron::Port, properties: {network: private, security_groups: [{get_resource: old}]}}";
        harness.up(stack(body)).await?;
        harness.up(stack(&body.replace("old", "new"))).await?;
        assert!(
            moment(harness, "port", "UPDATE_COMPLETE").await
                < moment(harness, "old", "DELETE_IN_PROGRESS").await
        );
        assert_eq!(
            held(harness, &harness.id("port").await?)["security_groups"][0],
            harness.id("new").await?
        );
        Ok(())
    });
}

#[test]
fn a_volume_whose_update_failed_is_kept() {
    scenario(async |harness| {
        let volume = "\n  disk: {type: OS::Cinder::Volume, properties: {size: 1}}";
        harness.up(stack(volume)).await?;
        let id = harness.id("disk").await?;
        harness.sandbox.aim(Fault::InternalError, "POST", "/action", 6);
        let grown = stack(&volume.replace('1', "2"));
        assert!(!harness.attempt(grown.clone(), &Control::default()).await?.succeeded());
        harness.up(grown).await?;
        assert_eq!((harness.id("disk").await?, held(harness, &id)["size"].clone()), (id, 2.into()));
        Ok(())
    });
}

#[test]
fn a_rolling_update_deletes_each_batch_before_the_next() {
    scenario(async |harness| {
        let group = "
  group:
    type: OS::Heat::ResourceGroup
    update_policy: {rolling_update: {max_batch_size: 1, pause_time: 30}}
    properties:
      count: 3
      resource_def: {type: OS::Heat::TestResource, properties: {update_replace_value: first}}";
        harness.up(stack(group)).await?;
        let (seen, start) = (harness.events().await?.len(), tokio::time::Instant::now());
        harness.up(stack(&group.replace("first", "second"))).await?;
        let events = harness.events().await?;
        let ends: Vec<_> = (events[seen..].iter().filter(|event| event.status.is_complete()))
            .filter_map(|event| {
                Some(format!("{} {}", event.status.action.name(), event.address.as_ref()?))
            })
            .collect();
        assert_snapshot!(ends.join(", "), @"CREATE group.2, DELETE group.2, CREATE group.1, DELETE group.1, CREATE group.0, UPDATE group, DELETE group.0");
        assert_eq!(start.elapsed().as_secs() / 30, 2);
        Ok(())
    });
}

#[test]
fn a_replacement_takes_an_address_whether_its_network_or_its_subnet_is_named() {
    scenario(async |harness| {
        let mut old = String::new();
        let places = ["subnet: private-subnet", "network: private", "subnet: private-subnet"];
        for (round, place) in places.into_iter().enumerate() {
            let entry = format!("{place}, fixed_ip: 10.0.0.77");
            let body = SERVER.replace("subnet: private-subnet", &entry);
            harness.up(stack(&body.replace("first", &format!("round {round}")))).await?;
            let new = harness.id("server").await?;
            assert!(held(harness, &old).is_null());
            let cloud = Inventory::of(&harness.sandbox)?;
            let port = cloud.all("ports").find(|port| port["device_id"] == *new).unwrap();
            assert_eq!(port["fixed_ips"][0]["ip_address"], "10.0.0.77");
            old = new;
        }
        Ok(())
    });
}
