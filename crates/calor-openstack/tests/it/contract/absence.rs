//! Each service's own 404, by which a missing resource is told from a missing path.
//! A service that the catalog lacks is passed over.

use calor_openstack::ErrorKind::{NotFound, OutcomeUnknown, Unsupported};
use calor_openstack::Service::{
    self, Alarming, Compute, Dns, Identity, Image, KeyManager, LoadBalancer, Network, ObjectStore,
    Orchestration, SharedFileSystem, Volume,
};

use super::harness::{NO_SUCH_ID, on_cloud, refused};

/// Each path has `ID` for something that is missing, and the service's name for that error.
async fn check(service: Service, paths: &[(&str, Option<&str>)]) {
    on_cloud(async |cloud| {
        let session = &cloud.session;
        if !session.has_service(service).await.unwrap() {
            return;
        }
        for (path, error_type) in paths {
            let path = path.replace("ID", NO_SUCH_ID);
            let error =
                refused(session.get(service, path.split('/')).probing().send().await, NotFound);
            assert_eq!(error.error_type(), *error_type, "{error}");
        }
        // Keystone refuses a member before it looks.
        if service != Identity {
            let path = paths[0].0.replace("ID", NO_SUCH_ID);
            refused(session.delete(service, path.split('/')).probing().send().await, NotFound);
        }
        let unknown = session.get(service, ["no-such-things", NO_SUCH_ID]).probing();
        let error = match service {
            // Its router gives no request id, so it cannot be told from a gateway.
            SharedFileSystem => {
                let error = unknown.send().await.unwrap_err();
                assert_eq!(error.kind(), OutcomeUnknown, "{error}");
                error
            }
            _ => refused(unknown.send().await, Unsupported),
        };
        assert_eq!(error.status(), Some(404), "{error}");
    })
    .await;
}

const FAULT: Option<&str> = Some("itemNotFound");

#[tokio::test]
async fn keystone() {
    check(Identity, &[("regions/ID", None)]).await;
}

#[tokio::test]
async fn nova() {
    let paths = [
        "servers/ID",
        "servers/ID/os-volume_attachments/ID",
        "servers/ID/os-interface/ID",
        "flavors/ID",
        "os-keypairs/ID",
        "os-server-groups/ID",
    ];
    check(Compute, &paths.map(|path| (path, FAULT))).await;
}

#[tokio::test]
async fn neutron() {
    let paths = [
        ("networks/ID", Some("NetworkNotFound")),
        ("subnets/ID", Some("SubnetNotFound")),
        ("ports/ID", Some("PortNotFound")),
        ("routers/ID", Some("RouterNotFound")),
        ("floatingips/ID", Some("FloatingIPNotFound")),
        ("security-groups/ID", Some("SecurityGroupNotFound")),
        ("security-group-rules/ID", Some("SecurityGroupRuleNotFound")),
    ];
    check(Network, &paths).await;
}

#[tokio::test]
async fn cinder() {
    let paths = ["volumes/ID", "snapshots/ID", "backups/ID", "types/ID"];
    check(Volume, &paths.map(|path| (path, FAULT))).await;
}

#[tokio::test]
async fn glance() {
    check(Image, &[("images/ID", None), ("images/ID/members", None)]).await;
}

#[tokio::test]
async fn octavia() {
    let paths = [
        "lbaas/loadbalancers/ID",
        "lbaas/listeners/ID",
        "lbaas/pools/ID",
        "lbaas/pools/ID/members",
        "lbaas/pools/ID/members/ID",
        "lbaas/l7policies/ID/rules/ID",
    ];
    check(LoadBalancer, &paths.map(|path| (path, None))).await;
}

#[tokio::test]
async fn designate() {
    let zone = Some("zone_not_found");
    check(Dns, &[("zones/ID", zone), ("zones/ID/recordsets", zone)]).await;
}

#[tokio::test]
async fn barbican() {
    check(KeyManager, &["secrets/ID", "containers/ID", "orders/ID"].map(|path| (path, None))).await;
}

#[tokio::test]
async fn manila() {
    check(SharedFileSystem, &[("shares/ID", FAULT), ("security-services/ID", FAULT)]).await;
}

#[tokio::test]
async fn aodh() {
    check(Alarming, &[("alarms/ID", Some("error_message"))]).await;
}

#[tokio::test]
async fn blazar_and_magnum() {
    check(Service::Reservation, &[("leases/ID", None)]).await;
    check(Service::ContainerInfra, &[("clusters/ID", None), ("clustertemplates/ID", None)]).await;
}

#[tokio::test]
async fn heat() {
    let missing = Some("NotFound");
    check(Orchestration, &[("software_configs/ID", missing), ("software_deployments/ID", missing)])
        .await;
}

#[tokio::test]
async fn glance_says_it_in_any_format() {
    on_cloud(async |cloud| {
        for format in ["text/html", "text/plain"] {
            let request = cloud.session.get(Image, ["images", NO_SUCH_ID]).header("accept", format);
            refused(request.probing().send().await, NotFound);
        }
    })
    .await;
}

#[tokio::test]
async fn nova_tells_a_call_of_a_later_microversion_from_a_missing_server() {
    on_cloud(async |cloud| {
        let request = cloud.session.get(Compute, ["servers", NO_SUCH_ID, "tags"]).probing();
        let request = request.microversion(calor_openstack::Microversion(2, 25));
        assert_eq!(refused(request.send().await, Unsupported).error_type(), FAULT);
    })
    .await;
}

#[tokio::test]
async fn swift_says_it_even_without_a_body() {
    on_cloud(async |cloud| {
        let (session, container) = (&cloud.session, cloud.marker.as_str());
        for path in [&[container][..], &[container, "object"]] {
            let requests = [
                session.head(ObjectStore, path),
                session.get(ObjectStore, path),
                session.delete(ObjectStore, path),
            ];
            for request in requests {
                let error = refused(request.send().await, NotFound);
                assert!(error.request_id().unwrap().starts_with("tx"), "{error}");
            }
        }
    })
    .await;
}
