use async_trait::async_trait;
use calor_model::Value;

use super::Failure;

/// A resource's former owner, asked for what it knows and the cloud does not. Each answer is null
/// if the owner cannot tell. Asking may cost a request.
#[async_trait]
pub trait FormerOwner: Send + Sync {
    async fn attribute(&self, name: &str) -> Result<Value, Failure>;

    /// An attribute that a guest gave, and that matters only if another resource reads it.
    async fn output(&self, name: &str) -> Result<Value, Failure> {
        self.attribute(name).await
    }

    /// It was a calor whose state is lost, and only the user can tell what it knew.
    fn is_lost(&self) -> bool {
        false
    }

    /// The resource's metadata, as its guest reads it.
    async fn metadata(&self) -> Result<Value, Failure>;

    /// Something that is kept beside stacks, by the kinds of [`crate::DocumentStore`].
    async fn document(&self, kind: &str, id: &str) -> Result<Value, Failure>;
}
