use async_trait::async_trait;
use calor_model::schema::TypeSchema;
use calor_model::{Map, Name, Problem, Value};

use super::{Assessment, Diff, Failure, FormerOwner, Match, Peers, Prediction, Relations};
use super::{Evidence, Whereabouts};
use crate::{Addresses, Effect, Follow, Job, Occasion, Overwrite, Permit, ResourceRecord};
use crate::{Caution, Foreseen, StackAction, Updates};

/// One type of resource.
///
/// Properties arrive checked by the schema, with names resolved to ids. The methods that take them
/// as an argument are also called by validation and planning, so any part may be unknown.
///
/// Any `async` method can be dropped midway, by a crash or a cancellation, and called again by a
/// later operation. All but `create` must therefore be safe to repeat, and need no deadline of
/// their own: the operation has one.
#[async_trait]
pub trait ResourceType: Send + Sync {
    fn schema(&self) -> &TypeSchema;

    /// It exists only in its record, so it needs no intent and no marker.
    fn is_local(&self) -> bool {
        false
    }

    /// It is local, and the same properties make it again the same: nothing is generated or run.
    fn is_reproducible(&self) -> bool {
        false
    }

    /// It is there to keep data, as a volume is, so it is not replaced unless someone agrees.
    fn stores_data(&self) -> bool {
        false
    }

    /// It has no id of its own, as an attachment has none, and may go by that of another thing.
    fn borrows_id(&self) -> bool {
        false
    }

    /// Types that are the same thing under other names have this in common.
    fn native_name(&self) -> &str {
        &self.schema().name
    }

    /// The properties in the terms of the type that [`ResourceType::native_name`] names.
    fn native_properties(&self, properties: &Value) -> Value {
        properties.clone()
    }

    /// Whether [`super::Catalog::look_up`] can find one of these as this kind of thing.
    fn is_found_as(&self, _kind: &str) -> bool {
        false
    }

    /// The property that names a resource which the cloud deletes along with this one. That must
    /// be the stack's own.
    fn consumes(&self) -> Option<&'static str> {
        None
    }

    /// Destroying it loses something that the template cannot bring back.
    fn holds_data(&self) -> bool {
        false
    }

    /// Whether deleting one with these properties destroys data that it stores in the cloud, which
    /// plans point out. `is_snapshotted` tells of `deletion_policy: Snapshot`.
    fn loses_data(&self, _properties: &Value, is_snapshotted: bool) -> bool {
        self.holds_data() && !self.is_local() && !is_snapshotted
    }

    /// One that is in error cannot give up a claim, so `release` deletes it.
    fn releases_by_deletion_in_error(&self) -> bool {
        false
    }

    /// `delete` honours `deletion_policy: Snapshot`.
    fn can_snapshot(&self) -> bool {
        false
    }

    /// It is made up of owned resources, and an update of this property repairs any that has
    /// drifted.
    fn property_of_owned(&self) -> Option<&'static str> {
        None
    }

    /// Checks what the schema cannot, such as two properties that exclude each other.
    fn validate(&self, _properties: &Value) -> Vec<Problem> {
        Vec::new()
    }

    /// Checks the properties against the resources that they name, and may add what follows from
    /// those, which is then recorded and compared like any property.
    fn consult(&self, _properties: &mut Value, _peers: &dyn Peers) -> Vec<Problem> {
        Vec::new()
    }

    /// Checks, while planning to make or change the resource, that this cloud can do it.
    async fn preflight(&self, _properties: &Value) -> Vec<Problem> {
        Vec::new()
    }

    /// What the change to one property takes. Asked for each of `diff.changed`.
    fn assess(&self, _diff: &Diff, property: &str) -> Assessment {
        Assessment::by_schema(self.schema(), property)
    }

    /// Why no update can take a property from `diff.old`, which the cloud holds, to `diff.new`.
    fn obstacle(&self, diff: &Diff, property: &str) -> Option<String> {
        let Assessment { effect, note } = self.assess(diff, property);
        (effect == Effect::Refuse).then(|| note.unwrap_or_else(|| "it cannot be changed".into()))
    }

    /// What this update does to a value that someone else has given `property`.
    fn overwrites(&self, diff: &Diff, property: &str) -> Overwrite {
        Overwrite::Whole.when(diff.has(property))
    }

    /// Whether the update of a resource that these properties name calls for an update of this one.
    fn follows(&self, _properties: &Value, _updates: Updates<'_>) -> Option<Follow> {
        None
    }

    /// A property to apply again though it is unchanged, and why: something outside the template
    /// has changed.
    fn outdated(&self, _record: &ResourceRecord) -> Option<(&'static str, String)> {
        None
    }

    /// Why every update replaces the resource, changed or not, if it does.
    fn always_replaced(&self, _properties: &Value) -> Option<String> {
        None
    }

    /// What is known ahead of a new resource.
    fn predict(&self, _properties: &Value) -> Prediction {
        Prediction::default()
    }

    /// The attributes that are known ahead of an update in place, given the recorded ones.
    /// A plan relies on it, so leave out whatever the update may change.
    fn predict_update(&self, diff: &Diff, attributes: &Value) -> Map {
        diff.unaffected(attributes)
    }

    fn relations(&self, _properties: &Value) -> Relations {
        Relations::default()
    }

    /// Whether the deletion of this installation bears on its host, and so cannot wait for
    /// clean-up. If it goes early and is wanted again, it is made again.
    fn uninstalls(&self, _record: &ResourceRecord) -> bool {
        true
    }

    /// What the step runs on an installation's host, to follow "it" in a plan: "runs `stop.sh`".
    fn runs(&self, _occasion: Occasion<'_>, _addresses: Addresses<'_>) -> Option<String> {
        None
    }

    /// The siblings with which the deletion of this installation may [share](Job::share) something.
    fn shares_when_deleted(&self, _record: &ResourceRecord) -> Vec<Name> {
        Vec::new()
    }

    /// What to warn of in a plan that makes or changes this local resource, or runs something to
    /// delete it. The job has the planned properties, and can only read.
    async fn cautions(&self, _job: &Job, _planned: Foreseen<'_>) -> Result<Vec<Caution>, Failure> {
        Ok(Vec::new())
    }

    /// Ends what a step of this installation has left running on its host, once the operation has
    /// been cancelled or has timed out. It gets a few seconds.
    async fn call_off(&self, _job: &Job) -> Result<(), Failure> {
        Ok(())
    }

    /// Runs before the intent is committed: makes owned resources, generates data that must not be
    /// lost, and checks that a natural key is free.
    async fn prepare(&self, _job: &Job) -> Result<(), Failure> {
        Ok(())
    }

    /// Sends the one request that makes the resource, with [`Job::marker`] in it, and returns the
    /// physical id at once. Waiting and follow-up calls belong in `finish`.
    async fn create(&self, job: &Job) -> Result<String, Failure>;

    /// Whatever `create` may have made for this job. The engine leaves out what any record holds.
    async fn find(&self, _job: &Job) -> Result<Vec<Match>, Failure> {
        Ok(Vec::new())
    }

    /// Where to look for the resource of a record that is lost. It changes nothing in the cloud.
    async fn locate(&self, job: &Job) -> Result<Whereabouts, Failure> {
        let mut found = self.find(job).await?.into_iter();
        let proven = found.find(|it| it.evidence != Evidence::Likeness);
        Ok(proven.map_or_else(Whereabouts::nowhere, |it| Whereabouts::At(it.physical_id)))
    }

    /// Takes a created resource to where it can be used, and sets its attributes.
    async fn finish(&self, _job: &Job) -> Result<(), Failure> {
        Ok(())
    }

    /// Sets what `create` and `finish` would have, for a resource that another owner has made. It
    /// changes nothing in the cloud, runs nothing and waits for nothing. `observe` follows.
    async fn adopt(&self, job: &Job, _former_owner: &dyn FormerOwner) -> Result<(), Failure> {
        if self.is_local() {
            self.create(job).await?;
            self.finish(job).await?;
        }
        Ok(())
    }

    /// Changes the resource in place and sets its attributes. [`Job::properties`] are the new ones.
    async fn update(&self, job: &Job, diff: &Diff) -> Result<(), Failure>;

    /// Deletes the resource and waits until it is gone. Gone already is success. Its owned
    /// resources are deleted afterwards.
    async fn delete(&self, _job: &Job, _permit: &Permit) -> Result<(), Failure> {
        Ok(())
    }

    /// In place of `delete` for a resource that was never made or is gone: removes what `prepare`
    /// made for it and noted in its data.
    async fn abandon(&self, _job: &Job, _permit: &Permit) -> Result<(), Failure> {
        Ok(())
    }

    /// Gives up what the resource claims through `property`. See [`super::Release::Property`].
    async fn release(&self, _job: &Job, _property: &str, _permit: &Permit) -> Result<(), Failure> {
        Ok(())
    }

    /// Takes the marker off a resource that stays in the cloud when its record goes. Where the
    /// cloud lets no one do that, it fails with [`super::FailureKind::Immutable`].
    async fn disown(&self, _job: &Job) -> Result<(), Failure> {
        Ok(())
    }

    /// Suspends, resumes or copies the resource, if that means anything for its type.
    async fn act(&self, _job: &Job, _action: StackAction) -> Result<(), Failure> {
        Ok(())
    }

    /// Puts a snapshot's copy back, if the type makes copies.
    async fn restore(
        &self,
        _job: &Job,
        _snapshot: uuid::Uuid,
        _permit: &Permit,
    ) -> Result<(), Failure> {
        Ok(())
    }

    /// Deletes a snapshot's copy, if there is one. The job has only an address.
    async fn discard_snapshot(&self, _job: &Job, _snapshot: uuid::Uuid) -> Result<(), Failure> {
        Ok(())
    }

    /// Reads the resource, changing nothing in the cloud, and sets its attributes. Many are
    /// observed at once, so they should share list calls. An external resource may have no properties.
    async fn observe(&self, _job: &Job) -> Result<Observation, Failure> {
        Ok(Observation::Unobservable)
    }

    /// Why a resource that `observe` calls gone may only be out of this user's sight. It follows
    /// "it was not found, but".
    async fn doubt_absence(&self, _job: &Job) -> Result<Option<String>, Failure> {
        Ok(None)
    }

    /// The id of something that is to be imported, as `create` would have spelled it. It fails if
    /// the thing is a part of what another stack holds.
    async fn identify(&self, job: &Job) -> Result<String, Failure> {
        Ok(job.physical_id().to_owned())
    }

    /// The id of what is to be imported, if this is its name. It fails if several have that name.
    async fn named(&self, _job: &Job, _name: &str) -> Result<Option<String>, Failure> {
        Ok(None)
    }

    /// What an earlier record of something that is to be imported had made for it.
    async fn owned_resources(&self, _job: &Job) -> Result<Vec<OwnedResource>, Failure> {
        Ok(Vec::new())
    }

    /// Sets attributes that are asked for and not recorded, or are volatile. Those that cost a
    /// request of their own, and `show`, are best set only here. Any left unset are null.
    async fn read_attributes(&self, job: &Job, _names: &[Name]) -> Result<(), Failure> {
        self.observe(job).await.map(drop)
    }
}

/// One that exists already. See [`Job::converge_owned`].
pub struct OwnedResource {
    pub key: String,
    pub type_name: &'static str,
    pub properties: Value,
    pub physical_id: String,
}

#[derive(Clone, Debug)]
pub enum Observation {
    /// There is nothing to look at. If such a resource fails, it is replaced.
    Unobservable,
    Gone,
    Present {
        health: Health,
        /// Each property that the cloud holds another value of, with that value.
        differences: Map,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    /// Usable, or on its way there.
    Sound,
    /// Past repair or being deleted, for this reason.
    Unhealthy(String),
}
