//! What a create or an update would do. Nothing is changed.

use std::collections::{HashMap, HashSet};

use axum::response::Response;
use calor_engine::{Catalog, Change, ChangeAction, Goal, Outlined, StackKey};
use calor_hot::Purpose;
use calor_model::{Address, Name, StackIdentity, Value};
use jiff::Timestamp;
use serde_json::{Value as Json, json};

use super::change::read_update;
use super::request::{new_name, source_of, stored, with_options};
use super::show::{parameters, without_value};
use crate::error::Result;
use crate::heat::call::Call;
use crate::heat::resources::{CommonFields, recorded_attributes};
use crate::heat::wire::{self, known, link, ok, or_empty, time};
use crate::service::{Contents, Entry, Stack, StackMetadata, plan};

/// Heat's id for a stack that does not exist.
const NO_ID: &str = "None";

/// A stack, made or not, as previews name it.
struct Holder<'a> {
    project_id: &'a str,
    name: String,
    id: String,
    /// The name of the resource that it is.
    module: Option<Name>,
}

struct Comparison<'a> {
    contents: Contents,
    changes: HashMap<&'a Address, &'a Change>,
    /// The addresses that have a change somewhere inside them.
    around_changes: HashSet<&'a str>,
    show_nested: bool,
    lists: serde_json::Map<String, Json>,
}

pub(crate) async fn create(call: Call) -> Result<Response> {
    let (body, project_id) = (call.body()?, &call.caller.project_id);
    let key = call.service.unused_key(project_id, new_name(&body)?).await?;
    let source = source_of(&call, &body, None).await?;
    let metadata = with_options(StackMetadata::default(), &body, &source)?;
    let engine = call.service.engine(project_id, Some(&call.caller.session));
    plan(&engine, &key, unchecked(Goal::Source(stored(&source)?).into())).await?;

    let (program, mut contents) =
        (calor_hot::compile(&source, Purpose::Deploy), Contents::default());
    let mut outline = engine.outline(&key, None, &program).await?;
    contents.expect(std::mem::take(&mut outline.resources));
    let outputs = outline.outputs(None).await.into_iter().map(|output| {
        let mut described = without_value(&output);
        described["output_value"] = output.value.masked().to_json();
        described
    });
    let holder = Holder { project_id, name: key.name.clone(), id: NO_ID.into(), module: None };
    let description = program.root.description.as_deref().unwrap_or("No description");
    ok(json!({"stack": {
        "stack_name": key.name,
        "id": NO_ID,
        "links": [link("self", call.url_of(project_id, &key.name, NO_ID))],
        "creation_time": time(Timestamp::now()),
        "updated_time": null,
        "deletion_time": null,
        "notification_topics": [],
        "parameters": parameters(&program.parameters.clone().into(), unmade(&key), metadata.is_cfn),
        "description": description,
        "template_description": description,
        "capabilities": [],
        "disable_rollback": !metadata.rollback,
        "timeout_mins": metadata.timeout_minutes,
        "stack_owner": call.caller.user_name,
        "parent": null,
        "stack_user_project_id": null,
        "tags": metadata.tags,
        "outputs": outputs.collect::<Vec<_>>(),
        "resources": holder.previews(&*engine.catalog, &contents, None),
    }}))
}

/// Heat previews what cannot fit.
fn unchecked(request: calor_engine::Request) -> calor_engine::Request {
    calor_engine::Request { skip_checks: true, ..request }
}

pub(crate) async fn update(call: Call) -> Result<Response> {
    let stack = call.stack().await?;
    let top = stack.changeable()?;
    let (source, request) = read_update(&call, top, &call.body()?).await?;
    let engine = call.service.engine_for(&call.caller, Some(top)).await?;
    let request = calor_engine::Request { tolerates_lapses: true, ..unchecked(request) };
    let changes = plan(&engine, &top.key, request).await?.changes;
    let mut contents = Contents::recorded(&call.service, top).await?;
    let program = calor_hot::compile(&source, Purpose::Deploy);
    contents.expect(engine.outline(&top.key, Some(top), &program).await?.resources);

    let lists = ["unchanged", "updated", "replaced", "added", "deleted"];
    let mut comparison = Comparison {
        contents,
        // An address may also have the deletion of what an earlier update replaced.
        changes: changes.iter().rev().map(|change| (&change.address, change)).collect(),
        around_changes: changes.iter().flat_map(|it| around(it.address.as_str())).collect(),
        show_nested: call.is_set("show_nested")?,
        lists: lists.iter().map(|name| (name.to_string(), json!([]))).collect(),
    };
    comparison.add_stack(&stack);
    ok(json!({"resource_changes": comparison.lists}))
}

impl Comparison<'_> {
    fn add_stack(&mut self, stack: &Stack) {
        let holder = Holder::of(stack);
        for entry in self.contents.entries(stack) {
            let has_change_inside = self.around_changes.contains(entry.address.as_str());
            let list = match self.changes.get(&entry.address).map(|change| change.action) {
                Some(ChangeAction::Create) => "added",
                Some(ChangeAction::Update) => "updated",
                Some(ChangeAction::Replace) => "replaced",
                Some(ChangeAction::Delete) => "deleted",
                None if entry.module().is_some() && has_change_inside => "updated",
                None => "unchanged",
            };
            let mut described = holder.describe(&entry);
            if let Some(record) = &entry.record {
                described["attributes"] = recorded_attributes(record).masked().to_json();
            }
            let nested = entry.module().map(|module| stack.nested(module));
            if let Some(nested) = &nested {
                described["nested_stack_id"] = Holder::of(nested).identity("");
            }
            self.add(list, described);
            match nested {
                _ if !self.show_nested => {}
                Some(nested) => self.add_stack(&nested),
                None => self.add_unmade(&holder.inside(&entry.name), &entry.address),
            }
        }
    }

    fn add_unmade(&mut self, holder: &Holder, module: &Address) {
        for entry in self.contents.awaited(Some(module)) {
            self.add("added", holder.describe(&entry));
            self.add_unmade(&holder.inside(&entry.name), &entry.address);
        }
    }

    fn add(&mut self, list: &str, described: Json) {
        if let Some(Json::Array(list)) = self.lists.get_mut(list) {
            list.push(described);
        }
    }
}

impl<'a> Holder<'a> {
    fn of(stack: &'a Stack) -> Self {
        let module = stack.resource_name.clone();
        Self {
            project_id: &stack.top.project_id,
            name: stack.name.clone(),
            id: stack.id.to_string(),
            module,
        }
    }

    fn inside(&self, module: &Name) -> Self {
        let (name, module) = (format!("{}-{module}", self.name), Some(module.clone()));
        Self { project_id: self.project_id, name, id: NO_ID.into(), module }
    }

    /// A nested stack is a list inside the list.
    fn previews(
        &self,
        catalog: &dyn Catalog,
        contents: &Contents,
        module: Option<&Address>,
    ) -> Json {
        let preview = |(entry, outlined): (Entry, &Outlined)| {
            if outlined.is_module {
                return self.inside(&entry.name).previews(catalog, contents, Some(&entry.address));
            }
            let mut described = self.describe(&entry);
            let mut properties = known(&outlined.properties).masked().entries().clone();
            if let Some(kind) = catalog.kind(&outlined.implementation) {
                let schema = kind.schema();
                for name in schema.properties.keys() {
                    properties.entry(name.clone()).or_default();
                }
                let attributes = schema.attributes.keys().filter(|name| &***name != "show");
                described["attributes"] =
                    attributes.map(|name| (name.to_string(), Json::Null)).collect();
            }
            described["properties"] = Value::from(properties).to_json();
            described["metadata"] = or_empty(&known(&outlined.metadata).masked()).to_json();
            described
        };
        contents.awaited(module).into_iter().zip(contents.outlined(module)).map(preview).collect()
    }

    fn describe(&self, entry: &Entry) -> Json {
        let (action, phase) = wire::state(entry.status);
        let metadata =
            entry.record.as_ref().map(|record| record.metadata.masked()).unwrap_or_default();
        let mut described = json!(CommonFields::new(self.module.as_deref(), entry));
        described["resource_action"] = action.into();
        described["resource_status"] = phase.into();
        described["resource_identity"] = self.identity(&format!("/resources/{}", entry.name));
        described["stack_identity"] = self.identity("");
        described["stack_name"] = self.name.as_str().into();
        described["description"] = "".into();
        described["metadata"] = or_empty(&metadata).to_json();
        described["attributes"] = json!({});
        described
    }

    fn identity(&self, path: &str) -> Json {
        json!({"tenant": self.project_id, "stack_name": self.name, "stack_id": self.id, "path": path})
    }
}

fn around(address: &str) -> impl Iterator<Item = &str> {
    address.match_indices('.').filter_map(|(dot, _)| address.get(..dot))
}

fn unmade(key: &StackKey) -> StackIdentity {
    let [name, id, project_id, region] =
        [&key.name, NO_ID, &key.project, &key.region].map(Value::from);
    StackIdentity { name, id, project_id, region }
}
