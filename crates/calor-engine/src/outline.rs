//! What a program says of a stack, given what is recorded. Nothing is changed or written.

use std::sync::Arc;

use async_trait::async_trait;
use calor_model::{Address, Diagnostic, Map, Name, Program, Value};
use indexmap::IndexMap;
use parking_lot::Mutex;

use crate::context::Context;
use crate::decide::{generations, recorded_parent};
use crate::engine::Engine;
use crate::error::EngineError;
use crate::lifecycle::repeating;
use crate::site::{Leaf, ModuleSite, Parent, Site, View};
use crate::walk::{Outlined, Pass, Tree, Waits, walk};
use calor_core::{Failure, Job, OutputRecord, ResourceRecord, StackKey, StackRecord};

/// Every resource that a program asks for, made or not.
pub struct Outline {
    /// Dependencies first.
    pub resources: Vec<Outlined>,
    tree: Tree,
}

struct Outliner<'a> {
    context: &'a Context,
    found: Mutex<IndexMap<Address, (Site, Value)>>,
}

impl Engine {
    /// Walks `program` over the records of `stack`, if there is one yet.
    pub async fn outline(
        &self,
        key: &StackKey,
        stack: Option<&StackRecord>,
        program: &Program,
    ) -> Result<Outline, EngineError> {
        let project_id = stack.map_or(&key.project, |stack| &stack.project_id);
        let context = Arc::new(self.context(key, stack, project_id).await?);
        let outliner = Outliner { context: &context, found: Mutex::default() };
        let tree = walk(context.clone(), program, Waits::default(), &outliner).await;
        let found = std::mem::take(&mut *outliner.found.lock());
        let resources =
            found.into_values().map(|(site, properties)| tree.outlined(site, properties));
        Ok(Outline { resources: resources.collect(), tree })
    }

    /// A resource's attributes with these names, read from the cloud now.
    pub async fn read_attributes(
        &self,
        stack: &StackRecord,
        record: &ResourceRecord,
        names: &[Name],
    ) -> Result<Map, EngineError> {
        let context = Arc::new(self.context(&stack.key, Some(stack), &stack.project_id).await?);
        let read = async {
            let kind = context.type_of(record)?;
            let job = Job::new(context.clone(), context.present(record.id)?);
            repeating(&context, || kind.read_attributes(&job, names)).await?;
            let read = context.present(record.id)?;
            let entry = |name: &Name| (name.clone(), read.latest_attribute(name).cloned().into());
            Ok::<_, Failure>(names.iter().map(entry).collect())
        };
        read.await.map_err(|it| EngineError::Cloud(context.scrub_failure(&record.properties, it)))
    }
}

/// Evaluates all that `program` says of the context's records, for what that leaves in the context.
pub(crate) async fn evaluate(context: &Arc<Context>, program: &Program) {
    let outliner = Outliner { context, found: Mutex::default() };
    walk(context.clone(), program, Waits::default(), &outliner).await;
}

impl Outline {
    /// The outputs of a nested template, or of the top one. What is not known is null.
    pub async fn outputs(self, module: Option<&Address>) -> Vec<OutputRecord> {
        self.tree.outputs_of(module).await
    }

    /// The attributes of a nested template or a group.
    pub async fn attributes(self, module: &Address) -> Value {
        self.tree.attributes_of(module).await
    }
}

impl Outliner<'_> {
    fn note(&self, site: &Site, properties: &Value) {
        self.found.lock().insert(site.address.clone(), (site.clone(), properties.clone()));
    }
}

#[async_trait]
impl Pass for Outliner<'_> {
    async fn leaf(&self, leaf: Leaf) -> Option<View> {
        self.note(&leaf.site, &leaf.properties);
        Some(View::recorded_or_predicted(&leaf, &generations(self.context, &leaf.site)))
    }

    async fn open(&self, ModuleSite { site, properties, .. }: &ModuleSite) -> Option<Parent> {
        self.note(site, properties);
        Some(recorded_parent(self.context, site))
    }

    /// A resource that cannot be evaluated is still one of the stack's.
    fn report(&self, site: Option<&Site>, _diagnostic: Diagnostic) {
        if let Some(site) = site {
            let unevaluated = || (site.clone(), Value::unknown());
            self.found.lock().entry(site.address.clone()).or_insert_with(unevaluated);
        }
    }
}
