//! How a cloud type's rules and steps answer the engine.

use std::sync::Arc;

use async_trait::async_trait;
use calor_core::{
    Assessment, Diff, Failure, FormerOwner, Job, Match, Observation, Permit, Prediction, Relations,
    ResourceType, StackAction,
};
use calor_core::{Follow, Overwrite, OwnedResource, ResourceRecord, Updates, Whereabouts};
use calor_model::schema::TypeSchema;
use calor_model::{Map, Name, Problem, Step, Value};
use calor_openstack::{Session, hearing_delays};
use serde_json::Value as Json;
use uuid::Uuid;

use super::definition::Feature;
use super::{Checks, Cloud, Definition, Outcome, Steps, Text, Work};

/// A definition bound to its schema and a cloud.
pub(super) struct Bound {
    pub(super) cloud: Cloud,
    pub(super) schema: Arc<TypeSchema>,
    pub(super) definition: &'static Definition,
}

#[async_trait]
impl ResourceType for Bound {
    fn schema(&self) -> &TypeSchema {
        &self.schema
    }

    fn borrows_id(&self) -> bool {
        self.steps().borrows_id()
    }

    fn consumes(&self) -> Option<&'static str> {
        self.definition.consumes
    }

    fn is_found_as(&self, kind: &str) -> bool {
        super::lookup::collection_of(kind).is_none_or(|searched| {
            searched.service == self.steps().service()
                && self.steps().collection().is_none_or(|own| own.path == searched.path)
        })
    }

    fn holds_data(&self) -> bool {
        self.definition.holds_data
    }

    fn loses_data(&self, properties: &Value, is_snapshotted: bool) -> bool {
        self.holds_data() && (self.definition.loses_data)(properties, is_snapshotted)
    }

    fn releases_by_deletion_in_error(&self) -> bool {
        self.definition.releases_by_deletion_in_error
    }

    fn can_snapshot(&self) -> bool {
        self.schema.snapshot_on_delete
    }

    fn validate(&self, properties: &Value) -> Vec<Problem> {
        if self.schema.any_property {
            return Vec::new();
        }
        Checks::run(properties, self.definition.validate)
    }

    async fn preflight(&self, properties: &Value) -> Vec<Problem> {
        self.obstacles(properties).await.unwrap_or_else(|error| vec![error.into_problem()])
    }

    fn assess(&self, diff: &Diff, property: &str) -> Assessment {
        (self.definition.assess)(diff, property)
            .unwrap_or_else(|| Assessment::by_schema(&self.schema, property))
    }

    fn overwrites(&self, diff: &Diff, property: &str) -> Overwrite {
        (self.definition.overwrites)(diff, property)
            .unwrap_or_else(|| self.steps().overwrites(diff, property))
    }

    fn follows(&self, properties: &Value, updates: Updates<'_>) -> Option<Follow> {
        (self.definition.follows)(properties, updates)
    }

    fn outdated(&self, record: &ResourceRecord) -> Option<(&'static str, String)> {
        self.cloud.guests.move_of(record)
    }

    fn stores_data(&self) -> bool {
        self.definition.stores_data
    }

    fn always_replaced(&self, properties: &Value) -> Option<String> {
        (self.definition.always_replaced)(properties)
    }

    fn predict(&self, properties: &Value) -> Prediction {
        let id = self.definition.id_property.map(|property| &properties[property]);
        Prediction {
            reference: id.filter(|id| id.text().is_some()).cloned(),
            attributes: self.given_name(properties).into_iter().collect(),
        }
    }

    fn predict_update(&self, diff: &Diff, attributes: &Value) -> Map {
        let mut kept =
            if diff.has("value_specs") { Map::new() } else { diff.unaffected(attributes) };
        for (_, affected) in self.definition.affects.iter().filter(|(cause, _)| diff.has(cause)) {
            kept.retain(|name, _| !affected.contains(&&**name));
        }
        kept.extend(self.given_name(&diff.new).filter(|_| diff.has("name")));
        kept
    }

    fn relations(&self, properties: &Value) -> Relations {
        (self.definition.relations)(properties)
    }

    async fn prepare(&self, job: &Job) -> Result<(), Failure> {
        Ok(self.audibly(job, self.steps().prepare(&self.work(job)?)).await?)
    }

    async fn create(&self, job: &Job) -> Result<String, Failure> {
        Ok(self.audibly(job, self.steps().create(&self.work(job)?)).await?)
    }

    async fn find(&self, job: &Job) -> Result<Vec<Match>, Failure> {
        Ok(self.steps().find(&self.work(job)?).await?)
    }

    async fn locate(&self, job: &Job) -> Result<Whereabouts, Failure> {
        Ok(self.steps().locate(&self.work(job)?).await?)
    }

    async fn named(&self, job: &Job, name: &str) -> Result<Option<String>, Failure> {
        let Some(rest) = self.steps().rest() else { return Ok(None) };
        Ok(rest.named(&self.work(job)?, name).await?)
    }

    async fn owned_resources(&self, job: &Job) -> Result<Vec<OwnedResource>, Failure> {
        Ok(self.steps().owned_resources(&self.work(job)?).await?)
    }

    async fn finish(&self, job: &Job) -> Result<(), Failure> {
        let work = self.work(job)?;
        let item = self.audibly(job, self.steps().finish(&work)).await?;
        Ok(self.publish(&work, &item, |name| self.is_free(name)).await?)
    }

    async fn update(&self, job: &Job, diff: &Diff) -> Result<(), Failure> {
        let work = self.work(job)?;
        let item = self.audibly(job, self.steps().update(&work, diff)).await?;
        // What was predicted stays as it is, though another resource may have changed it since.
        let predicted = &job.record().attributes;
        let is_due = |name: &str| self.is_free(name) && predicted.get(name).is_none();
        Ok(self.publish(&work, &item, is_due).await?)
    }

    async fn delete(&self, job: &Job, _: &Permit) -> Result<(), Failure> {
        let work = self.work(job)?;
        work.take_reply();
        Ok(self.audibly(job, self.steps().delete(&work)).await?)
    }

    async fn abandon(&self, job: &Job, _: &Permit) -> Result<(), Failure> {
        self.cloud.guests.abandon_server(job).await
    }

    async fn release(&self, job: &Job, property: &str, _: &Permit) -> Result<(), Failure> {
        Ok(self.audibly(job, self.steps().release(&self.work(job)?, property)).await?)
    }

    async fn act(&self, job: &Job, action: StackAction) -> Result<(), Failure> {
        Ok(self.audibly(job, self.steps().act(&self.work(job)?, action)).await?)
    }

    async fn restore(&self, job: &Job, snapshot: Uuid, _: &Permit) -> Result<(), Failure> {
        Ok(self.audibly(job, self.steps().restore(&self.work(job)?, snapshot)).await?)
    }

    async fn discard_snapshot(&self, job: &Job, snapshot: Uuid) -> Result<(), Failure> {
        Ok(self.steps().discard_snapshot(&self.work(job)?, snapshot).await?)
    }

    async fn adopt(&self, job: &Job, former_owner: &dyn FormerOwner) -> Result<(), Failure> {
        Ok(self.steps().adopt(&self.work(job)?, former_owner).await?)
    }

    async fn disown(&self, job: &Job) -> Result<(), Failure> {
        Ok(self.audibly(job, self.steps().disown(&self.work(job)?)).await?)
    }

    async fn observe(&self, job: &Job) -> Result<Observation, Failure> {
        let work = self.work(job)?;
        let observation = async {
            let Some(item) = self.steps().glance(&work).await? else {
                return Ok(Observation::Gone);
            };
            self.publish(&work, &item, |name| self.is_free(name)).await?;
            self.steps().inspect(&work, &item).await
        };
        observation.await.map_err(super::StepError::into_unread)
    }

    async fn doubt_absence(&self, job: &Job) -> Result<Option<String>, Failure> {
        Ok(super::absence::doubt(self.definition, &self.work(job)?).await?)
    }

    async fn identify(&self, job: &Job) -> Result<String, Failure> {
        Ok(self.steps().identify(&self.work(job)?).await?)
    }

    async fn read_attributes(&self, job: &Job, names: &[Name]) -> Result<(), Failure> {
        let work = self.work(job)?;
        let Some(item) = self.steps().read(&work).await? else { return Ok(()) };
        Ok(self.publish(&work, &item, |name| names.iter().any(|asked| &**asked == name)).await?)
    }
}

impl Bound {
    fn steps(&self) -> &'static dyn Steps {
        self.definition.steps
    }

    fn work<'a>(&'a self, job: &'a Job) -> Outcome<Work<'a>> {
        Work::new(&self.cloud, &self.schema, job)
    }

    /// Runs a step so that a long wait in it says what for, and names the refusal behind it.
    async fn audibly<T>(&self, job: &Job, step: impl Future<Output = T>) -> T {
        let report = job.delay_reporter();
        report(None);
        job.waiting_for(format!("the {} service", self.steps().service()));
        // The request's id is left out, or each attempt would be news.
        hearing_delays(move |cause| report(cause.map(|it| it.message().to_owned())), step).await
    }

    /// The attribute costs neither a request nor much room.
    fn is_free(&self, attribute: &str) -> bool {
        attribute != "show" && !self.definition.costly.contains(&attribute)
    }

    /// The `name` attribute, if the properties fix it.
    fn given_name(&self, properties: &Value) -> Option<(Name, Value)> {
        let (name, specs) = (&properties["name"], &properties["value_specs"]);
        let is_fixed = name.text().is_some() && !specs.is_unknown() && specs.get("name").is_none();
        (is_fixed && self.schema.attributes.contains_key("name"))
            .then(|| ("name".into(), name.clone()))
    }

    async fn publish(
        &self,
        work: &Work<'_>,
        item: &Json,
        is_due: impl Fn(&str) -> bool + Send,
    ) -> Outcome {
        let item = self.steps().unmarked(item);
        let mut values = Map::new();
        if is_due("show") {
            let whole = self.steps().whole(work).await?.map(|it| self.steps().unmarked(&it));
            values.insert("show".into(), whole.as_ref().unwrap_or(&item).into());
        }
        for name in self.schema.attributes.keys() {
            if &**name != "show" && is_due(name) {
                values.insert(name.clone(), self.steps().attribute(work, &item, name).await?);
            }
        }
        for field in self.definition.secret_fields.iter().filter(|it| !item[**it].is_null()) {
            let secret = Value::from(&item[field]).into_secret();
            if let Some(whole) = values.get_mut("show") {
                *whole = whole.with(*field, secret.clone());
            }
            if let Some(attribute) = values.get_mut(*field) {
                *attribute = secret;
            }
        }
        work.job.set_attributes(values);
        Ok(())
    }

    async fn obstacles(&self, properties: &Value) -> Outcome<Vec<Problem>> {
        let session = self.cloud.session()?;
        let (name, service) = (self.definition.name, self.steps().service());
        if !session.has_service(service).await? {
            let message = format!("`{name}` needs the {service} service, which this cloud lacks");
            return Ok(vec![Problem::error(None::<Step>, message)]);
        }
        let mut problems = self.steps().preflight(session, properties).await?;
        problems.extend(self.steps().guest_problem(&self.cloud.guests.callbacks, properties));
        problems.extend(super::empty_names::problems(name, &self.schema.properties, properties));
        for need in self.definition.needs.iter().filter(|need| need.applies(properties)) {
            if let Some(feature) = self.lacking(session, &need.feature).await? {
                let subject = need.property.unwrap_or(name);
                let message = format!("`{subject}` needs {feature}, which this cloud lacks");
                problems.push(Problem::error(need.property, message));
            }
        }
        Ok(problems)
    }

    async fn lacking(&self, session: &Session, feature: &Feature) -> Outcome<Option<String>> {
        let service = self.steps().service();
        Ok(match feature {
            Feature::Extension(alias) => (!session.has_extension(alias).await?)
                .then(|| format!("the network extension `{alias}`")),
            Feature::Version(version) => (!session.supports(service, *version).await?)
                .then(|| format!("version {version} of the {service} API")),
        })
    }
}
