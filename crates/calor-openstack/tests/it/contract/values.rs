//! The values at the edge of what Neutron, Glance and Swift take.

use calor_openstack::ErrorKind::{self, BadRequest, Forbidden};
use calor_openstack::Service::{Image, ObjectStore};
use calor_openstack::collections::{
    IMAGES, NETWORKS, PORTS, ROUTERS, SECURITY_GROUP_RULES, SECURITY_GROUPS, SUBNETS,
};
use calor_openstack::{Collection, Error};
use serde_json::{Value, json};

use super::harness::{Cloud, assert_has, id, merged, on_cloud, refused};

fn refusal<T>(outcome: Result<T, Error>) -> Option<ErrorKind> {
    outcome.err().map(|error| error.kind())
}

async fn assert_bad(cloud: &Cloud, collection: &Collection, base: &Value, extras: &[Value]) {
    for extra in extras {
        let outcome = cloud.try_make(collection, merged(base.clone(), extra.clone())).await;
        assert_eq!(refusal(outcome), Some(BadRequest), "{extra}");
    }
}

#[tokio::test]
async fn neutron_checks_names_and_addresses() {
    on_cloud(async |cloud| {
        let (network, subnet) = cloud.network("10.67.0.0/24").await;
        assert_has(&subnet, json!({"router:external": false}));
        assert_bad(cloud, &NETWORKS, &json!({}), &[json!({"dns_domain": "example.org"})]).await;

        let subnet = json!({"network_id": network["id"], "cidr": "10.67.1.0/24", "ip_version": 4});
        let bad = [
            json!({"gateway_ip": ""}),
            json!({"dns_nameservers": ["192.0.2.1", "192.0.2.1"]}),
            json!({"cidr": "127.0.0.0/24"}),
            json!({"cidr": "224.0.1.0/24"}),
        ];
        assert_bad(cloud, &SUBNETS, &subnet, &bad).await;
        // OVN takes this, and a port's NUMA policy, even without the drivers that keep them.
        cloud.make(&SUBNETS, merged(subnet, json!({"dns_publish_fixed_ip": true}))).await;

        let port = json!({"network_id": network["id"]});
        let bad = [
            json!({"mac_address": "00:00:00:00:00:00"}),
            json!({"allowed_address_pairs": [{"ip_address": "10.0.0.5", "mac_address": ""}]}),
            json!({"dns_name": "a_b"}),
            json!({"dns_name": "a.elsewhere.example."}),
        ];
        assert_bad(cloud, &PORTS, &port, &bad).await;
        let good = json!({"dns_domain": "example.org.", "binding:vnic_type": "remote-managed"});
        let port = merged(port, json!({"numa_affinity_policy": "required"}));
        assert_has(&cloud.make(&PORTS, merged(port, good.clone())).await, good);

        let group = cloud.make(&SECURITY_GROUPS, json!({"name": cloud.marker})).await;
        let rule =
            json!({"security_group_id": group["id"], "direction": "ingress", "protocol": "any"});
        assert_has(&cloud.make(&SECURITY_GROUP_RULES, rule).await, json!({"protocol": null}));
        refused(cloud.try_make(&ROUTERS, json!({"ha": false})).await, Forbidden);
    })
    .await;
}

#[tokio::test]
async fn an_images_formats_are_known_ones_and_change_only_before_its_data() {
    on_cloud(async |cloud| {
        let (session, named) = (&cloud.session, json!({"name": cloud.marker}));
        let bad = [
            json!({"disk_format": "zip"}),
            json!({"container_format": "zip"}),
            json!({"id": "abc"}),
            json!({"tags": ["x".repeat(256)]}),
        ];
        assert_bad(cloud, &IMAGES, &named, &bad).await;
        refused(cloud.try_make(&IMAGES, json!({"os_glance_a": "b"})).await, Forbidden);

        let formats = json!({"disk_format": "qcow2", "container_format": "bare"});
        let image = cloud.make(&IMAGES, merged(named, formats)).await;
        let reformat = |to: &str| {
            (session.patch(Image, ["images", id(&image)]))
                .header("content-type", "application/openstack-images-v2.1-json-patch")
                .body(json!([{"op": "replace", "path": "/disk_format", "value": to}]))
        };
        assert_has(&reformat("raw").json().await.unwrap(), json!({"disk_format": "raw"}));
        let upload = session.put(Image, ["images", id(&image), "file"]);
        upload.raw_body("application/octet-stream", vec![0; 1024]).once().send().await.unwrap();
        refused(reformat("qcow2").send().await, Forbidden);
    })
    .await;
}

#[tokio::test]
async fn swift_checks_metadata_and_access_lists() {
    on_cloud(async |cloud| {
        let (session, name) = (&cloud.session, cloud.marker.as_str());
        session.put(ObjectStore, [name]).send().await.unwrap();
        cloud.undo_with(session.delete(ObjectStore, [name]));
        let (long, longest) = ("x".repeat(257), "x".repeat(256));
        for (header, value, expected) in [
            ("x-container-meta-a", &*longest, None),
            ("x-container-meta-a", &long, Some(BadRequest)),
            ("x-container-read", ".r:*,.rlistings", None),
            ("x-container-read", ".x:y", Some(BadRequest)),
            ("x-container-write", ".r:*", Some(BadRequest)),
            ("x-storage-policy", "none", Some(BadRequest)),
        ] {
            let outcome = session.put(ObjectStore, [name]).header(header, value).send().await;
            assert_eq!(refusal(outcome), expected, "{header}: {value}");
        }
        let object = session.put(ObjectStore, [name, "o"]).raw_body("text/plain", vec![b'a']);
        assert_eq!(refusal(object.header("x-delete-at", "1").send().await), Some(BadRequest));
    })
    .await;
}
