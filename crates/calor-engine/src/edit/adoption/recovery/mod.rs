//! Rebuilds a stack's lost records from its templates and the markers in the cloud.
//!
//! A marker says which stack a resource is of, but not for certain at which address. So the
//! templates are walked, and each resource picks the candidate that fits it. What one walk learns,
//! such as who a group's members are, the next begins with.

mod answers;
mod lessons;
mod matching;
mod recoverer;

use std::collections::BTreeMap;
use std::sync::Arc;

use calor_model::{Address, Diagnostic, Value};

use self::answers::Answers;
use self::lessons::Lessons;
use self::recoverer::Recoverer;
use super::{ForeignStack, ForeignStatus, withholding};
use crate::engine::Engine;
use crate::error::EngineError;
use crate::walk::{Waits, walk};
use calor_core::{Action, Batch, Directives, StackId, StackKey};

/// Each level of groups inside groups can take one, and so can ids and twins.
const MOST_WALKS: usize = 8;
const RECOVERED: &str = "recovered";

/// What the user still has of a stack.
#[derive(Clone)]
pub struct LostStack {
    pub source: Arc<str>,
    /// Becomes [`calor_core::StackRecord::settings`].
    pub settings: Value,
    /// What its project file says, if it has one.
    pub directives: Option<Arc<Directives>>,
    /// The id or name of what bears no marker, or cannot be told from its twin.
    pub imports: BTreeMap<Address, String>,
    /// What only the records held, each by `ADDRESS.ATTRIBUTE`.
    pub values: BTreeMap<String, Value>,
    /// Record what is found, even if the cloud has more or less than the templates ask for.
    pub is_partial: bool,
}

pub enum Recovery {
    /// These keys of [`LostStack::values`] are needed. More may turn up once they are given.
    Lacking(Vec<String>),
    /// The commit, to be made under the stack's lease.
    Ready { batch: Box<Batch>, warnings: Vec<Diagnostic> },
}

impl Engine {
    /// It changes nothing in the cloud, runs nothing, and generates no value in a lost one's place.
    pub async fn prepare_recovery(
        &self,
        key: &StackKey,
        lost: &LostStack,
    ) -> Result<Recovery, EngineError> {
        if self.store.stack(key).await?.is_some_and(|stack| !stack.is_deleted()) {
            return Err(EngineError::StackExists(key.name.clone()));
        }
        let program = self.compiler.compile(&lost.source).map_err(EngineError::Source)?;
        let project_id = self.catalog.project_id().await.map_err(EngineError::Cloud)?;
        let (lessons, mut is_probing) = (Lessons::default(), true);
        let mut walks = 0;
        loop {
            walks += 1;
            let id = StackId(lessons.uuid_of(None));
            let context = self
                .adopting(
                    key,
                    id,
                    &project_id,
                    &program,
                    lost.directives.clone().unwrap_or_default(),
                )
                .await?;
            let answers = Answers::new(&lost.values, is_probing);
            let recoverer = Recoverer::new(&context, lost, &lessons, &answers);
            let work = async {
                let tree = walk(context.clone(), &program, Waits::default(), &recoverer).await;
                if (recoverer.has_learned() && walks < MOST_WALKS) || !answers.is_final() {
                    return Ok(None);
                }
                let (is_whole, warnings) = recoverer.finish().await?;
                let outputs = if is_whole { tree.outputs(false).await } else { Vec::new() };
                Ok(Some((is_whole, outputs, warnings)))
            };
            let (ended, outbox) = withholding(&context, id, work).await?;
            let Some((is_whole, outputs, warnings)) = ended else {
                if !lessons.take_news() || walks >= MOST_WALKS {
                    match answers.lacking() {
                        keys if keys.is_empty() => is_probing = false,
                        keys => return Ok(Recovery::Lacking(keys)),
                    }
                }
                continue;
            };
            let mut state = ForeignStatus::adopted(RECOVERED);
            if !is_whole {
                (state.status, state.reason) =
                    (Action::Create.failed(), "recovered in part".into());
            }
            let (source, settings) = (lost.source.clone(), lost.settings.clone());
            let stack =
                ForeignStack { id, project_id, state, source, settings, resources: Vec::new() };
            let mut batch = Box::new(stack.commit(&context, &program, outputs, outbox, RECOVERED));
            batch.stack.iter_mut().for_each(|stack| stack.directives = lost.directives.clone());
            return Ok(Recovery::Ready { batch, warnings });
        }
    }
}
