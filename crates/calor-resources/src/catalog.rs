use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use calor_core::{Account, Catalog, Failure, Objection, Place, Placement, Prospect, TypeKind};
use calor_model::schema::TypeSchema;
use calor_openstack::Session;
use parking_lot::Mutex;

use crate::cloud::{Cloud, session_at};
use crate::heat;
use crate::schemas::{position, schema, type_names};
use crate::software::{self, Callbacks};

/// Every resource type, bound to one cloud or to none.
pub struct Resources {
    cloud: Cloud,
    /// In the order of [`type_names`], each built when it is first used.
    kinds: Vec<OnceLock<TypeKind>>,
    /// The same types for the other regions that stacks are in.
    bases: Mutex<Vec<(String, Option<Arc<Resources>>)>>,
    /// The same for the places of nested stacks. None stands for all that are not known.
    places: Mutex<Vec<(Option<Place>, Arc<Resources>)>>,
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

    /// Whether the cloud has what it takes to make the type.
    pub async fn is_served(&self, name: &str) -> Result<bool, Failure> {
        self.cloud.serves(crate::aws::native(name).unwrap_or(name)).await
    }

    fn bound_to(session: Option<Session>, callbacks: Callbacks) -> Self {
        Self {
            cloud: Cloud::new(session, callbacks),
            kinds: type_names().map(|_| OnceLock::new()).collect(),
            bases: Mutex::default(),
            places: Mutex::default(),
        }
    }

    fn rebound(&self, session: Option<Session>) -> Arc<Self> {
        Arc::new(Self::bound_to(session, self.cloud.guests.callbacks.clone()))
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
        self.cloud.look_up(kind, name).await
    }

    async fn check(&self, prospects: &[Prospect]) -> Vec<Objection> {
        let Ok(session) = self.cloud.session() else { return Vec::new() };
        let booting = self.cloud.guests.callbacks.booting.as_ref();
        crate::fit::check(session, prospects, booting.map(|it| &*it.memory_hint)).await
    }

    async fn availability_zones(&self) -> Result<calor_model::Value, Failure> {
        self.cloud.availability_zones().await
    }

    async fn find_stack(&self, stack_tag: &str, types: &[String]) -> Result<Vec<String>, Failure> {
        let natives = types.iter().map(|name| crate::aws::native(name).unwrap_or(name));
        self.cloud.find_stack(stack_tag, &Vec::from_iter(natives)).await
    }

    async fn region(&self) -> Result<Option<String>, Failure> {
        self.cloud.region().await
    }

    fn based_in(&self, region: &str) -> Option<Arc<dyn Catalog>> {
        let session = self.cloud.session().ok()?;
        let make = || session.based_in(region).map(|based| self.rebound(Some(based)));
        Some(remembered(&self.bases, region.to_owned(), make)?)
    }

    fn at(&self, place: &Place) -> Arc<dyn Catalog> {
        let make = || self.rebound(self.cloud.session().ok().map(|own| session_at(own, place)));
        remembered::<_, Arc<Self>>(&self.places, place.is_known().then(|| place.clone()), make)
    }

    async fn account(&self, secret_place: &Place, asked: &Placement) -> Result<Account, Failure> {
        self.cloud.account(secret_place, asked).await
    }

    async fn project_id(&self) -> Result<String, Failure> {
        self.cloud.project_id().await
    }
}

/// A stack has few places, so a list will do.
fn remembered<K: PartialEq, V: Clone>(
    known: &Mutex<Vec<(K, V)>>,
    key: K,
    make: impl Fn() -> V,
) -> V {
    let mut known = known.lock();
    match known.iter().find(|(other, _)| *other == key) {
        Some((_, value)) => value.clone(),
        None => known.push_mut((key, make())).1.clone(),
    }
}
