//! Software configs and deployments. Those made through the API are documents in the store; those
//! of stacks are read from their records, and only their stacks change them.

pub(super) mod configs;
pub(super) mod deployments;

use calor_engine::{Document, ResourceRecord, StackQuery};
use calor_model::Value;

use super::call::Call;
use crate::error::{ApiError, Result};

/// One of the two kinds.
struct SoftwareKind {
    /// As [`calor_engine::DocumentStore`] has it.
    kind: &'static str,
    noun: &'static str,
    /// What a stack's resource is as one of these, if it is one.
    of_record: fn(&ResourceRecord) -> Option<Value>,
}

impl SoftwareKind {
    /// All that the caller's project has.
    async fn list(&self, call: &Call) -> Result<Vec<Value>> {
        let mut all: Vec<Value> = self
            .documents(call, &call.caller.project_id)
            .await?
            .into_iter()
            .map(|found| found.body)
            .collect();
        for stack in call.service.select(StackQuery::Project(&call.caller.project_id)).await? {
            all.extend(
                call.service
                    .store
                    .salvaged_resources(stack.id)
                    .await?
                    .iter()
                    .filter(|it| !it.damaged)
                    .filter_map(self.of_record),
            );
        }
        all.sort_by(|left, right| {
            left["creation_time"].as_str().cmp(&right["creation_time"].as_str())
        });
        Ok(all)
    }

    async fn find(&self, call: &Call, id: &str) -> Result<Value> {
        match self.document(call, id).await? {
            Some(document) => Ok(document.body),
            None => self.in_a_stack(call, id).await,
        }
    }

    async fn changeable(&self, call: &Call, id: &str) -> Result<Document> {
        if let Some(document) = self.document(call, id).await? {
            return Ok(document);
        }
        self.in_a_stack(call, id).await?;
        Err(ApiError::refused(
            "NotSupported",
            format!("{} {id} is a part of a stack: change that", self.noun),
        ))
    }

    async fn require_room(&self, call: &Call) -> Result<()> {
        let limit = call.service.settings.software_limit(&call.caller.project_id);
        if self.documents(call, &call.caller.project_id).await?.len() < limit {
            return Ok(());
        }
        let message = format!("the project is at its limit of {limit} {}s", self.noun);
        Err(ApiError::refused("RequestLimitExceeded", message))
    }

    async fn documents(&self, call: &Call, project_id: &str) -> Result<Vec<Document>> {
        Ok(call.service.store.documents().list_sound(self.kind, project_id).await?)
    }

    async fn document(&self, call: &Call, id: &str) -> Result<Option<Document>> {
        let document = call.service.store.documents().get(self.kind, id).await?;
        Ok(document.filter(|document| call.caller.reaches(&document.owner)))
    }

    async fn in_a_stack(&self, call: &Call, id: &str) -> Result<Value> {
        for stack in call.service.holding(&call.caller, id).await? {
            let records = call.service.store.salvaged_resources(stack.top.id).await?;
            let record = records
                .iter()
                .find(|record| !record.damaged && record.physical_id.as_deref() == Some(id));
            if let Some(found) = record.and_then(self.of_record) {
                return Ok(found);
            }
        }
        Err(ApiError::missing("NotFound", self.noun, id))
    }
}
