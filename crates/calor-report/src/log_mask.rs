//! The secrets that a server's console log may hold.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use calor_core::{
    Phase, ResourceRecord, Secrets, StackId, StackQuery, StackRecord, Store, StoreError,
};
use calor_model::{Program, Value};

/// Compiles a stored source.
type Compile<'a> = &'a (dyn Fn(&str) -> Result<Program, String> + Sync);

/// A log outlasts the values that were printed to it, and any stack of the project can hand its
/// guest one. So this only grows, and each thing is read once.
#[derive(Default)]
pub struct LogMask {
    secrets: Secrets,
    texts: HashSet<Arc<str>>,
    /// The serial of each stack that was at rest when it was read.
    settled: HashMap<StackId, u64>,
    revisions: HashSet<(StackId, u32)>,
}

impl LogMask {
    /// Takes in what is new for these servers of `own`. Call it after their logs are read, so that
    /// it has all that they can hold.
    pub async fn refresh(
        &mut self,
        store: &dyn Store,
        compile: Compile<'_>,
        own: &StackRecord,
        servers: &[&str],
    ) -> Result<(), StoreError> {
        for stack in store.select(StackQuery::Project(&own.project_id)).await? {
            if self.settled.get(&stack.id) == Some(&stack.serial) {
                continue;
            }
            let is_at_rest = stack.status.phase != Phase::InProgress
                && store.holder(&stack.key).await?.is_none();
            let records = store.salvaged_resources(stack.id).await?;
            self.secrets.add(&stack.parameters);
            let is_on_one = |it: &ResourceRecord| {
                it.properties["server"].as_str().is_some_and(|id| servers.contains(&id))
            };
            if stack.id == own.id || records.iter().any(is_on_one) {
                self.add_revisions(store, compile, stack.id).await?;
            }
            self.add_records(&records);
            self.settled.extend(is_at_rest.then_some((stack.id, stack.serial)));
        }
        Ok(())
    }

    /// The console's text without them, its colours and its carriage returns.
    pub fn shown(&self, console: &str) -> String {
        self.secrets.scrub(&anstream::adapter::strip_str(console).to_string().replace('\r', ""))
    }

    async fn add_revisions(
        &mut self,
        store: &dyn Store,
        compile: Compile<'_>,
        stack: StackId,
    ) -> Result<(), StoreError> {
        for revision in store.revisions(stack).await? {
            if self.revisions.insert((stack, revision.number))
                && let Ok(Some(source)) = store.source(stack, revision.number).await
                && let Ok(program) = compile(&source)
            {
                self.secrets.add(&program.parameters.into());
                program.secrets.iter().for_each(|secret| self.secrets.add(secret));
            }
        }
        Ok(())
    }

    fn add_records(&mut self, records: &[ResourceRecord]) {
        let mut texts = Vec::new();
        for it in records {
            let values = [&it.reference, &it.attributes, &it.data, &it.properties];
            values.into_iter().for_each(|value| value.collect_secrets(&mut texts));
        }
        // Shorter ones come first, so that a script which only holds one keeps its other lines.
        texts.sort_by_key(|text| text.len());
        for text in texts {
            if self.texts.insert(text.clone()) && !self.secrets.are_surely_in(&text) {
                self.secrets.add(&Value::from(&*text).into_secret());
            }
        }
    }
}
