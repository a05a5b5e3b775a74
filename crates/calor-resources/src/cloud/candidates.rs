//! The lists from which resources whose records are lost are picked.

use std::collections::HashMap;
use std::sync::Arc;

use calor_core::Candidate;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::Outcome;

type List = Arc<[Candidate]>;

#[derive(Default)]
pub(crate) struct Candidates(Mutex<HashMap<String, Arc<OnceCell<List>>>>);

impl Candidates {
    /// Each list is read once, however many resources choose from it.
    pub(crate) async fn listed(
        &self,
        key: String,
        read: impl Future<Output = Outcome<List>>,
    ) -> Outcome<List> {
        let list = self.0.lock().entry(key).or_default().clone();
        list.get_or_try_init(|| read).await.cloned()
    }
}
