use calor_engine::Request;
use calor_openstack::Service;
use calor_simulation::Rig;
use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::{held, scenario, stack, told};

/// Changes a Neutron object behind the stack's back.
pub(crate) async fn edit(rig: &Rig, kind: &str, id: &str, fields: Value) -> anyhow::Result<()> {
    rig.session()?
        .put(Service::Network, [&format!("{kind}s"), id])
        .body(json!({kind: fields}))
        .send()
        .await?;
    Ok(())
}

#[test]
fn drift_is_found_and_a_refresh_repairs_it() {
    scenario(async |rig| {
        let body = "
  net: {type: OS::Neutron::Net, properties: {name: backend}}
  port: {type: OS::Neutron::Port, properties: {network: private}}
  floating: {type: OS::Neutron::FloatingIP, properties: {floating_network: public, port_id: {get_resource: port}}}";
        rig.up(stack(body)).await?;
        let net = rig.id("net").await?;
        edit(rig, "network", &net, json!({"name": "renamed"})).await?;
        rig.session()?.delete(Service::Network, ["ports", &rig.id("port").await?]).send().await?;

        let mut plan = rig.plan(stack(body)).await?;
        assert_eq!(told(&plan), "");
        plan.changes = rig.engine()?.drift(&rig.key).await?;
        assert_snapshot!(told(&plan), @"
        update floating: `port_id` in the cloud is not as recorded
        update net: `name` in the cloud is not as recorded
        create port: it is gone from the cloud
        ");

        rig.up(Request { refresh: true, ..Request::default() }).await?;
        assert_eq!(held(rig, &net)["name"], "backend");
        assert_eq!(held(rig, &rig.id("floating").await?)["port_id"], rig.id("port").await?);
        assert!(rig.engine()?.drift(&rig.key).await?.is_empty());
        Ok(())
    });
}

#[test]
fn drift_reads_many_resources_with_few_requests() {
    scenario(async |rig| {
        let member = "{type: OS::Neutron::Port, properties: {network: private}}";
        rig.up(stack(&format!("\n  ports: {{type: OS::Heat::ResourceGroup, properties: {{count: 60, resource_def: {member}}}}}"))).await?;
        rig.sandbox.clear_requests();
        assert!(rig.engine()?.drift(&rig.key).await?.is_empty());
        assert!(rig.sandbox.request_count() <= 4, "{:#?}", rig.sandbox.requests());
        Ok(())
    });
}
