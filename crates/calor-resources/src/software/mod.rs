//! What happens inside servers: deployments, wait conditions, and the metadata that guests read.
//!
//! Whatever transport a template names, a guest is given plain URLs: calor's own, or Swift's
//! temporary ones. Every token and run id is recorded before a guest can learn of it, so an
//! operation that is cut short goes on with the same URLs, and no step runs twice.

mod awaited;
mod call;
mod deployed_server;
mod deployment;
mod former;
mod guests;
mod inbox;
pub mod protocol;
mod reach;
mod relocation;
mod server;
mod signing;
mod swift;
mod text;
mod wait;

use std::sync::Arc;

use calor_core::TypeKind;
use calor_model::schema::TypeSchema;

pub use awaited::{awaited_servers, image_property, is_nova_server};
pub use deployment::{DEPLOYMENT_DOCUMENT, deployment_state};
pub use former::former_source;
pub(crate) use guests::Guests;
pub use guests::{Booting, Callback, Callbacks};
pub use reach::{Trust, knows_authority};
pub(crate) use relocation::MOVES;
pub(crate) use server::{collector_settings, guest_metadata};

use crate::heat::resource;
use deployment::{Deployment, DeploymentGroup};
use wait::{Condition, Dialect, Handle};

pub(crate) fn kind(schema: &'static TypeSchema, guests: &Arc<Guests>) -> Option<TypeKind> {
    let guests = guests.clone();
    let group = |member| TypeKind::Group(Arc::new(DeploymentGroup { schema, member }));
    Some(match schema.name.strip_prefix("OS::Heat::").unwrap_or(&schema.name) {
        "DeployedServer" => resource(deployed_server::DeployedServer { schema, guests }),
        "SoftwareDeployment" | "StructuredDeployment" => resource(Deployment { schema, guests }),
        "SoftwareDeploymentGroup" | "SoftwareDeployments" => group("OS::Heat::SoftwareDeployment"),
        "StructuredDeploymentGroup" | "StructuredDeployments" => {
            group("OS::Heat::StructuredDeployment")
        }
        _ if wait::is_condition(&schema.name) => resource(Condition { schema, guests }),
        _ => resource(Handle { schema, guests, dialect: Dialect::of(&schema.name)? }),
    })
}
