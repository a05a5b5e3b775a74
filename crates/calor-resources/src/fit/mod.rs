//! Asks a cloud, before anything is changed, whether an operation can succeed there.
//!
//! An error is for what is certain. What rests on timing or on an unknown value is a warning, and
//! so is a question that the cloud does not answer.

mod addresses;
mod deletions;
mod holders;
mod layout;
mod names;
mod needs;
mod peak;
mod quotas;
mod references;
mod roles;
mod routes;
mod rules;
mod scene;
mod subnets;
mod supplies;
mod survey;

use calor_core::{Objection, Prospect};
use calor_openstack::Session;
use futures_util::future::join_all;

use self::layout::Layouts;
use self::scene::Scene;

const SERVER: &str = "OS::Nova::Server";
const PORT: &str = "OS::Neutron::Port";
const SUBNET: &str = "OS::Neutron::Subnet";
const ROUTER: &str = "OS::Neutron::Router";
const INTERFACE: &str = "OS::Neutron::RouterInterface";
const FLOATING_IP: &str = "OS::Neutron::FloatingIP";
const VOLUME: &str = "OS::Cinder::Volume";
const ATTACHMENT: &str = "OS::Cinder::VolumeAttachment";
const BALANCER: &str = "OS::Octavia::LoadBalancer";
const RECORD_SET: &str = "OS::Designate::RecordSet";

pub(crate) async fn check(
    session: &Session,
    prospects: &[Prospect],
    memory_hint: Option<&str>,
) -> Vec<Objection> {
    let scene = &Scene::new(session, prospects, memory_hint);
    let room = async {
        let needs: Vec<_> = scene.steps.iter().map(needs::growth).collect();
        let layouts = Layouts::read(scene, &needs).await;
        addresses::check(scene, &layouts, &needs);
        tokio::join!(subnets::check(scene, &layouts), routes::check(scene));
        supplies::check(scene, &layouts, &needs).await;
    };
    let references = join_all(scene.certain().map(|step| references::check(scene, step)));
    tokio::join!(
        room,
        references,
        roles::check(scene),
        names::check(scene),
        holders::check(scene),
        rules::check(scene),
        deletions::check(scene)
    );
    scene.objections()
}
