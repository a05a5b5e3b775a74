//! What a plan asks of the cloud, and what may stop it.

use calor_engine::{Catalog, EngineError, FailureKind};
use calor_model::schema::CLOUD_KINDS;
use calor_openstack::collections::IMAGES;
use calor_openstack::{Service, Session};
use calor_resources::Resources;
use calor_sandbox::{Account, Fault};
use serde_json::{Value as Json, json};

use super::harness::Harness;
use super::mistakes::{complaints, refusal, template};

const SERVER: &str = "image: cirros, flavor: m1.tiny, networks: [{network: private}]";

fn constrained(kind: &str, value: &str) -> String {
    let rules = format!("constraints: [{{custom_constraint: {kind}}}]");
    format!("parameters: {{p: {{type: string, default: '{value}', {rules}}}}}")
}

#[tokio::test(start_paused = true)]
async fn a_service_that_the_template_does_not_use_is_never_asked() {
    let server = template("Nova::Server", SERVER);
    for (template, used) in [
        (&*template("Neutron::Net", ""), &["network"][..]),
        (&template("Cinder::Volume", "size: 1"), &["volume"]),
        (&template("Swift::Container", ""), &["object-store"]),
        (&server, &["compute", "image", "network"]),
        ("resources: {it: {type: 'AWS::EC2::EIP'}}", &["network"]),
    ] {
        let harness = Harness::sandbox("");
        harness.up(template).await;
        harness.down().await;
        for request in harness.cloud().requests() {
            let service = request.path.split('/').nth(1).unwrap();
            assert!(service == "identity" || used.contains(&service), "{template}: {request:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_twin_is_found_whatever_its_types_are_called() {
    for template in [
        &*template("Nova::Server", SERVER),
        &template("Neutron::LBaaS::LoadBalancer", "vip_subnet: private-subnet"),
        "resources: {it: {type: 'AWS::EC2::EIP'}}",
    ] {
        let harness = Harness::sandbox("");
        harness.up(template).await;
        let outcome = harness.with_empty_store().plan(template).await;
        assert!(matches!(outcome, Err(EngineError::DuplicateStack { .. })), "{template}");
    }
}

#[tokio::test(start_paused = true)]
async fn another_projects_stack_is_no_twin_of_an_administrators() {
    let harness = Harness::sandbox("");
    harness.up(&template("Octavia::LoadBalancer", "vip_subnet: private-subnet")).await;
    let catalog = Resources::new(session_as(&harness, Account::Admin));
    let tag = calor_engine::Marker::tag_of(&harness.key.name);
    assert_eq!(catalog.find_stack(&tag, &catalog.names()).await.unwrap(), [""; 0]);
    assert_eq!(harness.marked().await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_retired_image_stops_only_a_create_or_a_rebuild() {
    let harness = Harness::sandbox("");
    let server = |more: &str| {
        let base = "image: cirros, networks: [{network: private}], user_data_format: RAW";
        template("Nova::Server", &format!("{base}, user_data_update_policy: REBUILD, {more}"))
    };
    harness.up(&server("flavor: m1.tiny")).await;
    let (id, admin) = (harness.id("it").await, session_as(&harness, Account::Admin));
    let image = admin.find_id(&IMAGES, "cirros").await.unwrap();
    admin.post(Service::Image, ["images", &image, "actions", "deactivate"]).send().await.unwrap();

    harness.up(&server("flavor: m1.tiny, metadata: {a: b}")).await;
    harness.up(&server("flavor: m1.small")).await;
    assert_eq!(harness.id("it").await, id);
    for (harness, more) in [
        (&harness, "flavor: m1.small, user_data: new"),
        (&harness, "flavor: m1.small, config_drive: true"),
        (&harness.neighbour(), "flavor: m1.small"),
    ] {
        let said = refusal(harness, &server(more)).await;
        assert!(said.contains("the image is deactivated"), "{more}: {said}");
    }

    // What the image now asks of a flavor matters to a resize alone.
    let patch = (admin.patch(Service::Image, ["images", &image]))
        .header("content-type", "application/openstack-images-v2.1-json-patch")
        .body(json!([{"op": "replace", "path": "/min_ram", "value": 8192}]));
    patch.send().await.unwrap();
    harness.up(&server("flavor: m1.small, name: renamed")).await;
    let said = refusal(&harness, &server("flavor: m1.medium")).await;
    assert!(said.contains("needs 8192 MiB") && !said.contains("deactivated"), "{said}");
}

#[tokio::test(start_paused = true)]
async fn every_constraint_is_looked_up_or_names_what_the_cloud_lacks() {
    let harness = Harness::sandbox_as(Account::Admin, "");
    let catalog = Resources::new(harness.session.clone());
    for kind in CLOUD_KINDS {
        let failure = catalog.look_up(kind, "nothing").await.unwrap_err();
        let is_lacking = failure.message.ends_with("which this cloud lacks");
        assert!(failure.kind == FailureKind::NotFound || is_lacking, "{kind}: {failure}");
    }
    let said = refusal(&harness, &constrained("ironic.node", "a")).await;
    assert!(said.contains("`ironic.node` needs the baremetal service"), "{said}");
    let said = refusal(&harness, &constrained("neutron.port_pair", "a")).await;
    assert!(said.contains("needs the network extension `sfc`"), "{said}");
    harness.plan(&constrained("neutron.lbaas.provider", "amphora")).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_constraint_is_looked_up_in_its_own_service() {
    let harness = Harness::sandbox("without=blazar,without=magnum,without=trove");
    let sandbox = harness.cloud();
    for kind in ["reservation", "baremetal", "workflowv2", "container-infra", "database"] {
        sandbox.add_endpoint(kind, kind, "http://others.invalid");
    }
    let config = calor_simulation::config(sandbox, Account::Member).unwrap();
    let transport = OtherServices(calor_simulation::SandboxTransport(sandbox.clone()));
    let catalog =
        Resources::new(Session::with_transport(config, std::sync::Arc::new(transport), 0));
    for (kind, name, id) in [
        ("blazar.reservation", "lease-1", "lease-1"),
        ("blazar.reservation", "held-1", "held-1"),
        ("ironic.node", "rack1", "node-1"),
        ("ironic.portgroup", "bond0", "group-1"),
        ("mistral.workflow", "backup", "flow-1"),
        ("magnum.cluster_template", "k8s", "template-1"),
        ("trove.flavor", "m1.small", "2"),
    ] {
        assert_eq!(catalog.look_up(kind, name).await.unwrap(), id);
        let failure = catalog.look_up(kind, "nothing").await.unwrap_err();
        assert_eq!(failure.kind, FailureKind::NotFound, "{kind}: {failure}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_queue_needs_only_a_name_of_the_right_length() {
    let harness = Harness::sandbox("");
    harness.cloud().aim(Fault::Unavailable, "GET", "/", usize::MAX);
    harness.plan(&constrained("zaqar.queue", "alarms")).await.unwrap();
    let said = complaints(&constrained("zaqar.queue", &"q".repeat(65))).concat();
    assert!(said.contains("1 to 64 characters"), "{said}");
}

fn session_as(harness: &Harness, account: Account) -> Session {
    let config = calor_simulation::config(harness.cloud(), account).unwrap();
    let transport = calor_simulation::SandboxTransport(harness.cloud().clone());
    Session::with_transport(config, std::sync::Arc::new(transport), 0)
}

/// Answers for Blazar, Ironic, Mistral and Magnum, in their forms.
struct OtherServices(calor_simulation::SandboxTransport);

#[async_trait::async_trait]
impl calor_openstack::Transport for OtherServices {
    async fn send(
        &self,
        request: calor_openstack::http::Request<bytes::Bytes>,
    ) -> Result<calor_openstack::http::Response<bytes::Bytes>, calor_openstack::TransportError>
    {
        if request.uri().host() != Some("others.invalid") {
            return self.0.send(request).await;
        }
        let knows_names = request.headers().contains_key("x-openstack-ironic-api-version");
        let fault = json!({"faultcode": "Client", "faultstring": "It could not be found."});
        let (status, body): (u16, Json) = match request.uri().path() {
            "/v1/leases" => {
                (200, json!({"leases": [{"id": "lease-1", "reservations": [{"id": "held-1"}]}]}))
            }
            "/v1/nodes/rack1" if knows_names => (200, json!({"uuid": "node-1"})),
            "/v1/portgroups/bond0" if knows_names => (200, json!({"uuid": "group-1"})),
            "/v2/workflows/backup" => (200, json!({"id": "flow-1"})),
            "/v2/workflows/nothing" => (404, fault),
            "/v1/clustertemplates" => {
                (200, json!({"clustertemplates": [{"uuid": "template-1", "name": "k8s"}]}))
            }
            "/v1/clustertemplates/nothing" => {
                let error = json!({"code": "client", "status": 404, "title": "Not found", "detail": "ClusterTemplate nothing could not be found."});
                (404, json!({"errors": [error]}))
            }
            _ => (404, json!({"error_message": fault.to_string()})),
        };
        let reply = calor_openstack::http::Response::builder().status(status);
        Ok(reply.header("x-openstack-request-id", "req-1").body(body.to_string().into()).unwrap())
    }
}
