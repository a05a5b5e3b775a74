//! What all types that live in a cloud share.
//!
//! A type is a [`Definition`]: its rules, which are pure, and its [`Steps`], which call the cloud.
//! Nearly all take their steps from [`crate::rest::Rest`], or from a [`Link`] if what they make has
//! no id of its own, or from a [`Membership`] if they only add to something else's list.

mod absence;
mod bound;
mod candidates;
mod checks;
pub(crate) mod claims;
mod constraints;
mod definition;
pub(crate) mod earlier;
mod empty_names;
mod error;
mod link;
mod listing;
pub(crate) mod lookup;
pub(crate) mod marker;
mod members;
mod membership;
mod near_miss;
mod place;
mod quota;
mod retry_budget;
mod tenure;
mod text;
mod turns;
mod unknown_fields;
mod work;

use std::sync::Arc;

use calor_core::{Failure, FailureKind, ResourceType};
use calor_model::schema::TypeSchema;
use calor_openstack::{ErrorKind, Service, Session};
use futures_util::future::try_join_all;

use crate::software::{Callbacks, Guests};
use crate::{
    aodh, barbican, cinder, designate, glance, keystone, manila, neutron, nova, octavia, swift,
};
pub(crate) use absence::{Audience, note_user};
pub(crate) use checks::Checks;
pub(crate) use definition::{Definition, Need};
pub(crate) use error::{Outcome, StepError};
pub(crate) use link::{Link, Linked};
pub(crate) use listing::having;
pub(crate) use members::{Members, Others, spelled};
pub(crate) use membership::Membership;
pub(crate) use place::session_at;
pub(crate) use quota::{Limits, Quota};
pub(crate) use retry_budget::{RetryBudget, despite_conflicts, despite_conflicts_for};
pub(crate) use tenure::Tenure;
pub(crate) use text::{Items, Text};
pub(crate) use turns::Turn;
pub(crate) use unknown_fields::{ensure_remakable, unknown_fields};
pub(crate) use work::{Steps, Work};

const SERVICES: &[&[&Definition]] = &[
    neutron::TYPES,
    nova::TYPES,
    cinder::TYPES,
    glance::TYPES,
    keystone::TYPES,
    swift::TYPES,
    octavia::TYPES,
    designate::TYPES,
    barbican::TYPES,
    aodh::TYPES,
    manila::TYPES,
    crate::blazar::TYPES,
    crate::magnum::TYPES,
    crate::trove::TYPES,
];

/// One project of one cloud or, for validation, none.
#[derive(Clone)]
pub(crate) struct Cloud {
    session: Option<Session>,
    names: Arc<near_miss::Names>,
    candidates: Arc<candidates::Candidates>,
    replies: Arc<work::Replies>,
    turns: Arc<turns::Turns>,
    pub(crate) guests: Arc<Guests>,
}

impl Cloud {
    pub(crate) fn new(session: Option<Session>, callbacks: Callbacks) -> Self {
        let guests = Arc::new(Guests::new(session.clone(), callbacks));
        Self {
            session,
            names: Arc::default(),
            candidates: Arc::default(),
            replies: Arc::default(),
            turns: Arc::default(),
            guests,
        }
    }

    /// The type that has this schema, if it is one of the cloud's.
    pub(crate) fn resource_type(&self, schema: &Arc<TypeSchema>) -> Option<Arc<dyn ResourceType>> {
        let successor = octavia::successor_of(&schema.name);
        let name = successor.as_deref().unwrap_or(&schema.name);
        let definition = definitions().find(|definition| definition.name == name)?;
        // Validation lets a retired name have any properties, as Heat does. A plan cannot.
        let schema = if self.session.is_some() { crate::schema(name)? } else { schema };
        Some(Arc::new(bound::Bound { cloud: self.clone(), schema: schema.clone(), definition }))
    }

    /// Whether the cloud has the service and the extensions that the type needs.
    pub(crate) async fn serves(&self, name: &str) -> Result<bool, Failure> {
        let Some(definition) = definition_of(name) else { return Ok(true) };
        let session = self.session()?.probing();
        let served = async {
            Ok::<_, StepError>(
                session.has_service(definition.steps.service()).await?
                    && definition.is_served(&session).await?,
            )
        };
        Ok(served.await?)
    }

    pub(crate) async fn look_up(&self, kind: &str, name: &str) -> Result<String, Failure> {
        let session = self.session()?;
        let Some(collection) = lookup::collection_of(kind) else {
            return Ok(constraints::look_up(session, kind, name).await?);
        };
        constraints::require_service(session, kind, collection.service).await?;
        match lookup::look_up(session, collection, kind, name).await.map_err(Failure::from) {
            Err(failure) if failure.kind == FailureKind::NotFound => {
                let booting = self.guests.callbacks.booting.as_ref();
                let how =
                    booting.filter(|_| kind == "glance.image").map(|it| (it.image_hint)("NAME"));
                Err(failure.with_hint(self.names.hint(session, collection, name).await.or(how)))
            }
            outcome => outcome,
        }
    }

    pub(crate) async fn find_stack(
        &self,
        stack_tag: &str,
        types: &[&str],
    ) -> Result<Vec<String>, Failure> {
        let Some(session) = &self.session else { return Ok(Vec::new()) };
        let services = Vec::from_iter(types.iter().flat_map(|name| services_of(name)));
        let asked = definitions().filter(|it| services.contains(&it.steps.service()));
        let searches = asked.map(|definition| async move {
            let search = async {
                match definition.steps.marked(&session.probing(), stack_tag).await {
                    // Unless a missing extension explains it, an unknown path is an outage.
                    Err(error)
                        if error.is(ErrorKind::Unsupported)
                            && definition.is_served(session).await? =>
                    {
                        definition.steps.marked(session, stack_tag).await
                    }
                    outcome => outcome,
                }
            };
            match search.await {
                Err(error) if error.is_lasting() => Ok(Vec::new()),
                outcome => outcome,
            }
        });
        Ok(try_join_all(searches).await?.concat())
    }

    pub(crate) async fn project_id(&self) -> Result<String, Failure> {
        let Some(session) = &self.session else { return Ok(String::new()) };
        Ok(session.project_id().await.map_err(StepError::from)?)
    }

    pub(crate) fn session(&self) -> Result<&Session, Failure> {
        self.session.as_ref().ok_or_else(|| Failure::new("no cloud is configured"))
    }
}

/// Where a resource of this type leaves its markers.
fn services_of(name: &str) -> impl Iterator<Item = Service> + use<> {
    let own = definition_of(name).map(|it| it.steps.service());
    // A server's ports are made before it.
    own.into_iter().chain((name == "OS::Nova::Server").then_some(Service::Network))
}

/// Whether the type's resources are found only with a token of their own project, whatever its roles.
pub fn needs_own_project(name: &str) -> bool {
    let definition = definition_of(crate::aws::native(name).unwrap_or(name));
    definition.is_some_and(|it| matches!(it.steps.service(), Service::ObjectStore | Service::Dns))
}

/// Whether the type's service may make a trust of its own from the one that it is called on.
pub fn redelegates(name: &str) -> bool {
    let service = definition_of(name).map(|it| it.steps.service());
    matches!(service, Some(Service::Alarming | Service::ContainerInfra))
}

fn definition_of(name: &str) -> Option<&'static Definition> {
    let successor = octavia::successor_of(name);
    let name = successor.as_deref().unwrap_or(name);
    definitions().find(|it| it.name == name)
}

pub(crate) fn definitions() -> impl Iterator<Item = &'static Definition> {
    SERVICES.iter().copied().flatten().copied()
}
