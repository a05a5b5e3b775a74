use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use calor_core::{Catalog, Failure, TypeKind};
use calor_model::schema::TypeSchema;
use calor_openstack::Session;

use crate::cloud::Cloud;
use crate::heat;
use crate::schemas::{position, schema, type_names};
use crate::software::{self, Callbacks};

/// Every resource type, bound to one cloud or to none.
pub struct Resources {
    cloud: Cloud,
    /// In the order of [`type_names`], each built when it is first used.
    kinds: Vec<OnceLock<TypeKind>>,
}

/// One type, for a list of them.
pub struct Listing {
    pub schema: Arc<TypeSchema>,
    /// Otherwise templates that use it can be validated, but not deployed.
    pub implemented: bool,
}

impl Resources {
    pub fn new(session: Session) -> Self {
        Self::with_callbacks(session, Callbacks::default())
    }

    /// For a stack whose guests may have to call back.
    pub fn with_callbacks(session: Session, callbacks: Callbacks) -> Self {
        Self::bound_to(Some(session), callbacks)
    }

    /// For validation, and for stacks that make nothing in a cloud.
    pub fn offline() -> Self {
        Self::bound_to(None, Callbacks::default())
    }

    /// Every type, in the order of their names.
    pub fn list(&self) -> impl Iterator<Item = Listing> {
        type_names().filter_map(|name| self.describe(name))
    }

    pub fn describe(&self, name: &str) -> Option<Listing> {
        let implemented = !matches!(self.kind(name)?, TypeKind::Unimplemented(_));
        Some(Listing { schema: schema(name)?.clone(), implemented })
    }

    fn bound_to(session: Option<Session>, callbacks: Callbacks) -> Self {
        Self {
            cloud: Cloud::new(session, callbacks),
            kinds: type_names().map(|_| OnceLock::new()).collect(),
        }
    }

    fn implement(&self, schema: &'static Arc<TypeSchema>) -> TypeKind {
        heat::kind(schema)
            .or_else(|| crate::scaling::kind(schema, &self.cloud.guests))
            .or_else(|| software::kind(schema, &self.cloud.guests))
            .or_else(|| self.cloud.resource_type(schema).map(TypeKind::Resource))
            .or_else(|| crate::aws::kind(schema, &self.cloud))
            .or_else(|| heat::retired(schema))
            .unwrap_or_else(|| TypeKind::Unimplemented(schema.clone()))
    }
}

#[async_trait]
impl Catalog for Resources {
    fn kind(&self, name: &str) -> Option<TypeKind> {
        let (kind, schema) = (self.kinds.get(position(name)?)?, schema(name)?);
        Some(kind.get_or_init(|| self.implement(schema)).clone())
    }

    fn names(&self) -> Vec<String> {
        type_names().map(str::to_owned).collect()
    }

    async fn look_up(&self, kind: &str, name: &str) -> Result<String, Failure> {
        match kind {
            heat::stack::OWN_REGION => {
                self.cloud.require_region(name).await.map(|()| name.to_owned())
            }
            _ => self.cloud.look_up(kind, name).await,
        }
    }

    async fn availability_zones(&self) -> Result<calor_model::Value, Failure> {
        self.cloud.availability_zones().await
    }

    async fn find_stack(&self, stack_tag: &str, types: &[String]) -> Result<Vec<String>, Failure> {
        let natives = types.iter().map(|name| crate::aws::native(name).unwrap_or(name));
        self.cloud.find_stack(stack_tag, &Vec::from_iter(natives)).await
    }

    async fn project_id(&self) -> Result<String, Failure> {
        self.cloud.project_id().await
    }
}
