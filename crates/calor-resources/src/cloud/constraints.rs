//! The custom constraints that are no look-up in a collection, and what each needs of a cloud.

use calor_core::{Failure, FailureKind};
use calor_openstack::Service::{Baremetal, Database, LoadBalancer, Reservation, Workflow};
use calor_openstack::collections::FLAVORS;
use calor_openstack::{Request, Service, Session};

use super::{Items, Outcome, StepError, Text};

/// The first that has port groups.
const IRONIC_VERSION: &str = "1.23";

/// The id of what the value names, for the kinds that have no collection.
pub(super) async fn look_up(session: &Session, kind: &str, name: &str) -> Outcome<String> {
    let (noun, found) = match kind {
        "blazar.reservation" => ("lease or reservation", reservation(session, kind, name).await?),
        "ironic.node" => ("node", in_ironic(session, kind, ["nodes", name]).await?),
        "ironic.portgroup" => ("port group", in_ironic(session, kind, ["portgroups", name]).await?),
        "mistral.workflow" => {
            require_service(session, kind, Workflow).await?;
            ("workflow", id_in(session.get(Workflow, ["workflows", name]), "id").await?)
        }
        // Octavia has taken the place of Neutron's load balancers.
        "neutron.lbaas.provider" => {
            require_service(session, kind, LoadBalancer).await?;
            let listed =
                session.get(LoadBalancer, ["lbaas", "providers"]).list("providers").await?;
            ("provider", listed.iter().any(|it| it["name"] == name).then(|| name.to_owned()))
        }
        // Trove's flavors are Nova's.
        "trove.flavor" => {
            require_service(session, kind, Database).await?;
            return Ok(session.find_id(&FLAVORS, name).await?);
        }
        _ => return Err(StepError::new(format!("`{kind}` is no kind of thing in a cloud"))),
    };
    let message = || format!("no {noun} has the name or id `{name}`");
    found.ok_or_else(|| Failure::of_kind(FailureKind::NotFound, message()).into())
}

/// As in Heat, no value satisfies a constraint whose service or extension the cloud lacks.
pub(super) async fn require_service(session: &Session, kind: &str, service: Service) -> Outcome {
    let lacking = match extension_of(kind) {
        _ if !session.has_service(service).await? => format!("the {service} service"),
        Some(alias) if !session.has_extension(alias).await? => {
            format!("the network extension `{alias}`")
        }
        _ => return Ok(()),
    };
    Err(StepError::new(format!("looking up a `{kind}` needs {lacking}, which this cloud lacks")))
}

fn extension_of(kind: &str) -> Option<&'static str> {
    Some(match kind.strip_prefix("neutron.")? {
        "address_scope" => "address-scope",
        "flow_classifier" | "port_pair" | "port_pair_group" => "sfc",
        "qos_policy" => "qos",
        "segment" => "segment",
        "taas.tap_flow" | "taas.tap_service" => "taas",
        _ => return None,
    })
}

/// Heat takes a lease's id. Nova's scheduler hint takes that of a reservation in a lease, and so
/// that is what templates hold.
async fn reservation(session: &Session, kind: &str, id: &str) -> Outcome<Option<String>> {
    require_service(session, kind, Reservation).await?;
    let leases = session.get(Reservation, ["leases"]).list("leases").await?;
    let mut all = leases.iter().chain(leases.iter().flat_map(|it| it["reservations"].items()));
    Ok(all.any(|it| it["id"] == id).then(|| id.to_owned()))
}

async fn in_ironic(session: &Session, kind: &str, path: [&str; 2]) -> Outcome<Option<String>> {
    require_service(session, kind, Baremetal).await?;
    let request = session.get(Baremetal, path);
    id_in(request.header("x-openstack-ironic-api-version", IRONIC_VERSION), "uuid").await
}

/// These services take a name where an id belongs.
async fn id_in(request: Request, field: &str) -> Outcome<Option<String>> {
    let Some(reply) = request.optional().await? else { return Ok(None) };
    Ok(Some(reply.field(field)?.str().to_owned()))
}
