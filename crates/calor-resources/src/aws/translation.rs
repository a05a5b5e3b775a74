//! A type that is another type, its native one, under other names.

use std::sync::Arc;

use async_trait::async_trait;
use calor_core::{
    Assessment, Diff, Effect, Failure, FormerOwner, Job, Match, Observation, OwnedResource, Permit,
    Relations, Release, ResourceType, StackAction, Whereabouts,
};
use calor_model::schema::TypeSchema;
use calor_model::{Map, Name, Problem, Severity, Step, Value};
use calor_openstack::Session;
use uuid::Uuid;

use crate::cloud::{Cloud, Outcome};

/// The note of what [`Translation::look_up`] found.
const FOUND: &str = "found";

#[async_trait]
pub(super) trait Translation: Sync {
    fn native(&self) -> &'static str;

    /// Each native property, with each property that it is made from.
    fn sources(&self) -> &'static [(&'static str, &'static str)];

    /// The native properties. Any part of `given` and of what was `found` may be unknown.
    fn properties(&self, given: &Value, found: &Value) -> Value;

    fn validate(&self, _given: &Value) -> Vec<Problem> {
        Vec::new()
    }

    /// Asks the cloud for what the native type must be told and the properties leave unsaid.
    async fn look_up(&self, _session: &Session, _given: &Value) -> Outcome<Value> {
        Ok(Value::NULL)
    }

    /// Those that the native type cannot tell ahead of the look-up.
    fn relations(&self, _given: &Value) -> Option<Relations> {
        None
    }

    /// No change can be made in place, whatever the schema says.
    fn is_fixed(&self) -> bool {
        false
    }

    /// The properties whose update may change the attributes.
    fn affecting(&self) -> &'static [&'static str] {
        &[]
    }

    /// The native attributes that [`Translation::attribute`] reads, beyond those that are free.
    fn costly(&self) -> &'static [&'static str] {
        &[]
    }

    fn attribute(&self, _job: &Job, native: &Value, name: &str) -> Value {
        native[name].clone()
    }

    /// What `get_resource` gives, if not what it gives for the native type.
    fn reference(&self, _native: &Value) -> Option<Value> {
        None
    }
}

pub(super) struct Translated {
    pub schema: &'static TypeSchema,
    pub cloud: Cloud,
    pub translation: &'static dyn Translation,
    pub native: Arc<dyn ResourceType>,
}

#[async_trait]
impl ResourceType for Translated {
    fn schema(&self) -> &TypeSchema {
        self.schema
    }

    fn borrows_id(&self) -> bool {
        self.native.borrows_id()
    }

    fn stores_data(&self) -> bool {
        self.native.stores_data()
    }

    fn native_name(&self) -> &str {
        self.native.native_name()
    }

    fn native_properties(&self, given: &Value) -> Value {
        self.properties(given, &Value::unknown())
    }

    fn is_found_as(&self, kind: &str) -> bool {
        self.native.is_found_as(kind)
    }

    fn holds_data(&self) -> bool {
        self.native.holds_data()
    }

    fn loses_data(&self, given: &Value, is_snapshotted: bool) -> bool {
        let properties = self.translation.properties(given, &Value::unknown());
        self.native.loses_data(&properties, is_snapshotted)
    }

    fn releases_by_deletion_in_error(&self) -> bool {
        self.native.releases_by_deletion_in_error()
    }

    fn can_snapshot(&self) -> bool {
        self.schema.snapshot_on_delete
    }

    fn validate(&self, given: &Value) -> Vec<Problem> {
        self.translation.validate(given)
    }

    /// Heat finds the native type's objections only when the cloud raises them.
    async fn preflight(&self, given: &Value) -> Vec<Problem> {
        let checked =
            self.native.schema().check(&self.translation.properties(given, &Value::unknown()));
        let mut problems = checked.problems;
        problems.retain(|problem| problem.severity == Severity::Error);
        problems.extend(self.native.validate(&checked.value));
        problems.extend(self.native.preflight(&checked.value).await);
        problems.into_iter().map(|problem| self.blame(given, problem)).collect()
    }

    fn assess(&self, diff: &Diff, property: &str) -> Assessment {
        let own = Assessment::by_schema(self.schema, property);
        match self.targets(property).next() {
            _ if self.translation.is_fixed() => Effect::Replace.into(),
            // The schema tells what a new value takes. Drift is mended as the native type mends it.
            Some(target) if diff.old[property] == diff.new[property] => {
                self.native.assess(&self.diff(diff, &Value::empty_map()), target)
            }
            Some(target) if own.effect == Effect::InPlace => {
                self.native.assess(&self.diff(diff, &Value::unknown()), target)
            }
            _ => own,
        }
    }

    fn obstacle(&self, diff: &Diff, property: &str) -> Option<String> {
        let target = self.targets(property).next().filter(|_| !self.translation.is_fixed())?;
        self.native.obstacle(&self.diff(diff, &Value::empty_map()), target)
    }

    fn overwrites(&self, diff: &Diff, property: &str) -> calor_core::Overwrite {
        let target = self.targets(property).next().unwrap_or_default();
        self.native.overwrites(&self.diff(diff, &Value::empty_map()), target)
    }

    fn predict_update(&self, diff: &Diff, attributes: &Value) -> Map {
        let is_affected = self.translation.affecting().iter().any(|property| diff.has(property));
        if is_affected { Map::new() } else { diff.unaffected(attributes) }
    }

    fn relations(&self, given: &Value) -> Relations {
        self.translation.relations(given).unwrap_or_else(|| {
            let mut relations = self.native.relations(&self.properties(given, &Value::unknown()));
            for claim in &mut relations.claims {
                if let Release::Property(native) = &mut claim.release {
                    *native = self.source(given, native).map_or(native.clone(), Name::from);
                }
            }
            relations
        })
    }

    async fn prepare(&self, job: &Job) -> Result<(), Failure> {
        self.look_up(job).await?;
        self.native.prepare(&self.job(job)).await
    }

    async fn create(&self, job: &Job) -> Result<String, Failure> {
        self.native.create(&self.job(job)).await
    }

    async fn find(&self, job: &Job) -> Result<Vec<Match>, Failure> {
        self.native.find(&self.job(job)).await
    }

    async fn locate(&self, job: &Job) -> Result<Whereabouts, Failure> {
        self.ensure_looked_up(job).await?;
        self.native.locate(&self.job(job)).await
    }

    async fn named(&self, job: &Job, name: &str) -> Result<Option<String>, Failure> {
        self.native.named(&self.job(job), name).await
    }

    async fn owned_resources(&self, job: &Job) -> Result<Vec<OwnedResource>, Failure> {
        self.native.owned_resources(&self.job(job)).await
    }

    async fn finish(&self, job: &Job) -> Result<(), Failure> {
        let native = self.job(job);
        self.native.finish(&native).await?;
        self.publish(job, &native, |_| true).await
    }

    async fn update(&self, job: &Job, diff: &Diff) -> Result<(), Failure> {
        self.look_up(job).await?;
        let native = self.job(job);
        self.native.update(&native, &self.diff(diff, &job.data(FOUND))).await?;
        self.publish(job, &native, |name| job.record().attributes.get(name).is_none()).await
    }

    async fn delete(&self, job: &Job, permit: &Permit) -> Result<(), Failure> {
        self.native.delete(&self.job(job), permit).await
    }

    async fn release(&self, job: &Job, property: &str, permit: &Permit) -> Result<(), Failure> {
        self.native
            .release(&self.job(job), self.targets(property).next().unwrap_or(property), permit)
            .await
    }

    async fn adopt(&self, job: &Job, former_owner: &dyn FormerOwner) -> Result<(), Failure> {
        self.ensure_looked_up(job).await?;
        self.native.adopt(&self.job(job), former_owner).await
    }

    async fn disown(&self, job: &Job) -> Result<(), Failure> {
        self.native.disown(&self.job(job)).await
    }

    async fn act(&self, job: &Job, action: StackAction) -> Result<(), Failure> {
        self.native.act(&self.job(job), action).await
    }

    async fn restore(&self, job: &Job, snapshot: Uuid, permit: &Permit) -> Result<(), Failure> {
        self.native.restore(&self.job(job), snapshot, permit).await
    }

    async fn discard_snapshot(&self, job: &Job, snapshot: Uuid) -> Result<(), Failure> {
        self.native.discard_snapshot(job, snapshot).await
    }

    async fn observe(&self, job: &Job) -> Result<Observation, Failure> {
        self.ensure_looked_up(job).await?;
        let native = self.job(job);
        match self.native.observe(&native).await? {
            Observation::Present { health, differences } => {
                self.publish(job, &native, |name| job.record().attributes.get(name).is_none())
                    .await?;
                let own = |(name, seen): (Name, Value)| {
                    Some((self.source(job.properties(), &name)?.into(), seen))
                };
                Ok(Observation::Present {
                    health,
                    differences: differences.into_iter().filter_map(own).collect(),
                })
            }
            absent => Ok(absent),
        }
    }

    async fn identify(&self, job: &Job) -> Result<String, Failure> {
        self.native.identify(&self.job(job)).await
    }

    async fn read_attributes(&self, job: &Job, names: &[Name]) -> Result<(), Failure> {
        let native = self.job(job);
        self.native.observe(&native).await?;
        if names.iter().any(|name| &**name == "show") {
            self.native.read_attributes(&native, &["show".into()]).await?;
            job.set_attributes([("show", native.translated_attributes()["show"].clone())]);
        }
        self.publish(job, &native, |name| names.iter().any(|asked| &**asked == name)).await
    }
}

impl Translated {
    /// With the native type's defaults. An external resource has no properties in either's terms.
    fn properties(&self, given: &Value, found: &Value) -> Value {
        if given.entries().is_empty() && !found.is_unknown() && found.entries().is_empty() {
            return Value::empty_map();
        }
        self.native.schema().check(&self.translation.properties(given, found)).value
    }

    fn job(&self, job: &Job) -> Job {
        let found = job.data(FOUND);
        job.translated(|given| self.properties(given, &found))
    }

    fn diff(&self, diff: &Diff, found: &Value) -> Diff {
        let mut changed: Vec<Name> =
            diff.changed.iter().flat_map(|it| self.targets(it)).map(Name::from).collect();
        changed.sort();
        changed.dedup();
        let [old, new] = [&diff.old, &diff.new].map(|given| self.properties(given, found));
        Diff { old, new, changed, metadata_changed: diff.metadata_changed }
    }

    fn targets<'a>(&self, property: &'a str) -> impl Iterator<Item = &'static str> + use<'a> {
        self.translation
            .sources()
            .iter()
            .filter(move |(_, own)| *own == property)
            .map(|(native, _)| *native)
    }

    /// The property that a native one is made from, preferring one that is set.
    fn source(&self, given: &Value, native: &str) -> Option<&'static str> {
        let sources = self.translation.sources().iter().filter(|(target, _)| *target == native);
        sources.map(|(_, own)| *own).min_by_key(|own| given[*own].is_null())
    }

    fn blame(&self, given: &Value, problem: Problem) -> Problem {
        let source = match problem.path.first() {
            Some(Step::Key(native)) => self.source(given, native),
            _ => None,
        };
        let message = format!("as an `{}`: {}", self.translation.native(), problem.message);
        Problem {
            path: source.map(Step::from).into_iter().collect(),
            at_key: false,
            message,
            ..problem
        }
    }

    async fn look_up(&self, job: &Job) -> Result<(), Failure> {
        let found = self.translation.look_up(self.cloud.session()?, job.properties()).await?;
        job.set_data(FOUND, if found.is_null() { Value::empty_map() } else { found });
        Ok(())
    }

    /// What is being imported or adopted has had no look-up.
    async fn ensure_looked_up(&self, job: &Job) -> Result<(), Failure> {
        if job.data(FOUND).is_null() && !job.properties().entries().is_empty() {
            self.look_up(job).await?;
        }
        Ok(())
    }

    async fn publish(
        &self,
        job: &Job,
        native: &Job,
        is_due: impl Fn(&str) -> bool + Send,
    ) -> Result<(), Failure> {
        let names: Vec<&Name> =
            self.schema.attributes.keys().filter(|it| &***it != "show" && is_due(it)).collect();
        let costly: Vec<Name> = self.translation.costly().iter().copied().map(Name::from).collect();
        if !names.is_empty() && !costly.is_empty() {
            self.native.read_attributes(native, &costly).await?;
        }
        let read = native.translated_attributes();
        job.set_attributes(
            names
                .into_iter()
                .map(|name| (name.clone(), self.translation.attribute(job, &read, name))),
        );
        if let Some(reference) = self.translation.reference(&read).filter(|it| !it.is_null()) {
            job.set_reference(reference);
        }
        Ok(())
    }
}
