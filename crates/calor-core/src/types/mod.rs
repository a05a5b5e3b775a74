//! What the engine asks of resource types.

mod change;
mod failure;
mod former_owner;
mod group;
mod occasion;
mod outlook;
mod peer;
mod reach;
mod relations;
mod resource;
mod search;

use std::sync::Arc;

use async_trait::async_trait;
use calor_model::schema::TypeSchema;

use crate::{Account, Place, Placement};

pub use change::{Assessment, Diff, Effect, Prediction};
pub use failure::{Failure, FailureKind};
pub use former_owner::FormerOwner;
pub use group::{Expansion, Group, GroupType, Members, Nested, Resize};
pub use occasion::{Addresses, Caution, Foreseen, Occasion};
pub use outlook::{Objection, Prospect, Shape, Turn};
pub use peer::{Peer, Peers};
pub use reach::{Follow, Overwrite, Updates};
pub use relations::{Claim, Relations, Release, Topic};
pub use resource::{Health, Observation, OwnedResource, ResourceType};
pub use search::{Candidate, Evidence, Match, Whereabouts};

/// The resource types, bound to one region of one cloud and project. Validation uses only `kind` and `names`.
#[async_trait]
pub trait Catalog: Send + Sync {
    /// Asked once for every resource, so it should be quick.
    fn kind(&self, name: &str) -> Option<TypeKind>;

    fn names(&self) -> Vec<String>;

    /// The id of the `kind` of thing (`nova.flavor`) that has this name or id, or a failure of kind
    /// [`FailureKind::NotFound`]. What is found may be cached; what is not may appear later.
    async fn look_up(&self, kind: &str, name: &str) -> Result<String, Failure>;

    /// Describes some of what the cloud holds with a marker that begins with this tag. Only the
    /// services that these types use are asked, so that no other's outage matters.
    async fn find_stack(&self, stack_tag: &str, types: &[String]) -> Result<Vec<String>, Failure>;

    /// Whether the cloud can take all this. It sends nothing unless something is made or grows.
    async fn check(&self, prospects: &[Prospect]) -> Vec<Objection>;

    /// The names of the availability zones, as a list; unknown if there is no cloud to ask.
    async fn availability_zones(&self) -> Result<calor_model::Value, Failure> {
        Ok(calor_model::Value::unknown())
    }

    /// The name of the region, if it has one. It fails if the cloud has no such region.
    async fn region(&self) -> Result<Option<String>, Failure>;

    /// The same types for a stack in this region, unless that is what these are. It sends nothing.
    fn based_in(&self, region: &str) -> Option<Arc<dyn Catalog>>;

    /// The same types in another place than the stack's. It sends nothing: where the place cannot
    /// be reached, each step fails.
    fn at(&self, place: &Place) -> Arc<dyn Catalog>;

    /// The project that is opened by the credential which `asked` names and `secret_place` holds.
    async fn account(&self, secret_place: &Place, asked: &Placement) -> Result<Account, Failure>;

    /// Asked once in the life of a stack.
    async fn project_id(&self) -> Result<String, Failure>;
}

#[derive(Clone)]
pub enum TypeKind {
    Resource(Arc<dyn ResourceType>),
    Group(Arc<dyn GroupType>),
    /// Templates that use it can be validated, but not planned.
    Unimplemented(Arc<TypeSchema>),
}

impl AsRef<TypeSchema> for TypeKind {
    fn as_ref(&self) -> &TypeSchema {
        self.schema()
    }
}

impl TypeKind {
    pub fn schema(&self) -> &TypeSchema {
        match self {
            TypeKind::Resource(resource) => resource.schema(),
            TypeKind::Group(group) => group.schema(),
            TypeKind::Unimplemented(schema) => schema,
        }
    }
}
