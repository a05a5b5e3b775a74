use async_trait::async_trait;
use calor_model::Value;

use super::Failure;

/// A resource's former owner, asked for what it knows and the cloud does not. Each answer is null
/// if the owner cannot tell. Asking may cost a request.
#[async_trait]
pub trait FormerOwner: Send + Sync {
    async fn attribute(&self, name: &str) -> Result<Value, Failure>;

    /// The resource's metadata, as its guest reads it.
    async fn metadata(&self) -> Result<Value, Failure>;

    /// Something that is kept beside stacks, by the kinds of [`crate::DocumentStore`].
    async fn document(&self, kind: &str, id: &str) -> Result<Value, Failure>;
}
