//! The types that need no cloud, driven through the engine.

mod configs;
mod groups;
mod scaling;
mod stacks;
mod values;

use std::sync::{Arc, Mutex};

use calor_engine::{
    Control, Engine, Goal, MemoryStore, Outcome, Plan, Request, Settings, StackKey,
};
use calor_model::Value;
use calor_resources::Resources;

use crate::hot::{Hot, diagnostics};

/// A stack whose templates are given without their version line.
struct Stack {
    engine: Engine,
    key: StackKey,
    /// The last operation's events, as `ADDRESS STATUS`.
    events: Arc<Mutex<Vec<String>>>,
}

impl Stack {
    fn new() -> Self {
        let engine = Engine {
            store: Arc::new(MemoryStore::default()),
            compiler: Arc::new(Hot::demo()),
            catalog: Arc::new(Resources::offline()),
            settings: Settings::default(),
        };
        Self {
            engine,
            key: StackKey { name: "demo".into(), ..StackKey::default() },
            events: Arc::default(),
        }
    }

    async fn plan(&self, template: &str) -> Plan {
        let request = Request { goal: Goal::Source(template.into()), ..Request::default() };
        self.engine.plan(&self.key, request).await.unwrap()
    }

    async fn apply(&self, template: &str) -> Outcome {
        let lease = self.engine.store.lock(&self.key, "a test").await.unwrap();
        let events = self.events.clone();
        events.lock().unwrap().clear();
        let observer = Arc::new(move |event: &calor_engine::Event| {
            events
                .lock()
                .unwrap()
                .extend(event.address.iter().map(|address| format!("{address} {}", event.status)));
        });
        let control = Control { observer: Some(observer), ..Control::default() };
        self.engine.apply(&*lease, self.plan(template).await, &control).await.unwrap()
    }

    /// The outputs, once the stack is complete and a second plan has found nothing to do.
    async fn up(&self, template: &str) -> Value {
        let outcome = self.apply(template).await;
        assert!(outcome.succeeded(), "{:?}", outcome.failures);
        let left = self.plan(template).await.changes;
        assert!(left.is_empty(), "{left:?}");
        Value::map(outcome.stack.outputs.into_iter().map(|output| (output.name, output.value)))
    }

    fn position(&self, event: &str) -> usize {
        let events = self.events.lock().unwrap();
        events
            .iter()
            .position(|seen| seen == event)
            .unwrap_or_else(|| panic!("no `{event}` in {events:?}"))
    }
}

/// What validation says of one resource of a type under `OS::Heat::`.
fn complaints(type_name: &str, properties: &str) -> Vec<String> {
    let template =
        format!("resources:\n  it: {{type: 'OS::Heat::{type_name}', properties: {properties}}}");
    diagnostics(&template).into_iter().map(|diagnostic| diagnostic.message).collect()
}

#[test]
fn mistakes_are_found_without_creating_anything() {
    let cases = [
        ("Value", "{value: many, type: number}", "`value` must be a number"),
        (
            "RandomString",
            "{length: 2, character_classes: [{min: 2}], character_sequences: [{sequence: '!'}]}",
            "add up to 3",
        ),
        ("RandomString", "{character_classes: []}", "both empty"),
        ("RandomString", "{character_sequences: [{sequence: ''}]}", "at least one character"),
        (
            "SoftwareConfig",
            "{inputs: [{name: port, type: Number, default: http}]}",
            "input \"port\" must be a number",
        ),
        (
            "SoftwareComponent",
            "{configs: [{tool: a}, {tool: b, actions: [UPDATE]}]}",
            "already has the action \"UPDATE\"",
        ),
        (
            "ResourceGroup",
            "{count: 1.0e+30, resource_def: {type: 'OS::Heat::None'}}",
            "past the limit",
        ),
        (
            "ResourceGroup",
            "{count: 3, resource_def: {type: 'OS::Heat::Value', properties: {value: null}}}",
            "needs the property `value`",
        ),
        ("MultipartMime", "{parts: [{config: a}, {config: b, type: multipart}]}", "[1]` is left"),
        ("ResourceChain", "{resources: [5]}", "must be the name of a type"),
        ("HARestarter", "{InstanceId: any}", "nothing will be made"),
    ];
    for (type_name, properties, expected) in cases {
        let said = complaints(type_name, properties);
        assert!(
            said.len() == 1 && said[0].contains(expected),
            "{type_name} {properties}: {said:?}"
        );
    }
}
