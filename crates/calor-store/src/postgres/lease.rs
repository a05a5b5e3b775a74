//! One operation on a stack at a time, by a row that lasts as long as its holder's session.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use calor_core::{Fence, Message, StackKey, StoreError};
use tokio::sync::{Mutex, mpsc};

use super::session::{Inbox, MESSAGES, SessionState, Shared};
use super::{Server, code, explain};
use crate::selection::{HAS_KEY, key_parts};
use crate::statement::{Change, Column, Statement};
use crate::{Cause, failed};

/// What `pass_fence` raises when an earlier attempt, whose answer was lost, made the commit.
const COMMITTED_ALREADY: &str = "CL001";

pub(crate) struct Held {
    shared: Arc<Shared>,
    session: Arc<str>,
    epoch: i64,
    commits: AtomicI64,
    messages: Mutex<mpsc::UnboundedReceiver<Message>>,
}

impl Server {
    /// The lease, or else who has it.
    pub(crate) async fn take(
        &self,
        key: &StackKey,
        holder: &str,
    ) -> Result<Result<Held, String>, Cause> {
        // It exists before its row does, so that dropping this call frees the row too.
        let (held, used) = Held::new(&self.session.shared, self.session.sure().await?);
        let sql = "SELECT take_lease(
                       ROW(?, ?, ?, ?, ?, ?, ?, 0, '{}')::leases, ARRAY(SELECT column1 FROM ?)
                   )";
        let query = Statement::new(sql).texts(key_parts(key)).text(&held.session);
        let query = query.number(held.epoch).text(holder).rows([Column::numbers(used)]);
        let answer: Vec<(Option<String>,)> = self.read(&query).await.map_err(explain)?;
        Ok(answer.into_iter().find_map(|(other,)| other).map_or(Ok(held), Err))
    }

    pub(crate) async fn commit(&self, held: &Held, mut change: Change) -> sqlx::Result<()> {
        let number = held.commits.fetch_add(1, Ordering::Relaxed) + 1;
        let fence = Statement::new("SELECT pass_fence(?, ?, ?)").text(&held.session);
        change.steps.insert(0, fence.number(held.epoch).number(number));
        match self.write(change).await {
            Err(error) if code(&error).as_deref() == Some(COMMITTED_ALREADY) => Ok(()),
            outcome => outcome,
        }
    }

    pub(crate) async fn holder(&self, key: &StackKey) -> Result<Option<String>, Cause> {
        let sql = format!("SELECT holder, session, epoch FROM live_leases WHERE {HAS_KEY}");
        let query = Statement::new(sql).texts(key_parts(key));
        let mut rows: Vec<(String, String, i64)> = self.read(&query).await.map_err(explain)?;
        // The row of a lease that was just dropped here may still stand.
        let shared = &self.session.shared;
        rows.retain(|(_, session, epoch)| {
            shared.present().is_none_or(|own| *own.id != **session)
                || shared.leases.lock().inboxes.contains_key(epoch)
        });
        Ok(rows.pop().map(|(holder, ..)| holder))
    }

    pub(crate) async fn send(&self, key: &StackKey, message: &Message) -> Result<(), Cause> {
        let sql = format!(
            "UPDATE leases SET inbox = array_append(inbox, ?) WHERE {HAS_KEY}
             RETURNING pg_notify(?, session)::text"
        );
        let send = Statement::new(sql).text(serde_json::to_string(message)?);
        self.write(send.texts(key_parts(key)).text(MESSAGES).into()).await.map_err(explain)
    }
}

impl Held {
    /// Also gives the epochs that are in use.
    fn new(shared: &Arc<Shared>, session: Arc<str>) -> (Self, Vec<i64>) {
        let (sender, messages) = mpsc::unbounded_channel();
        let mut leases = shared.leases.lock();
        leases.last_epoch += 1;
        let (epoch, commits, messages) = (leases.last_epoch, AtomicI64::new(0), messages.into());
        leases.inboxes.insert(epoch, Inbox { session: session.clone(), sender, passed_on: 0 });
        (Self { shared: shared.clone(), session, epoch, commits, messages }, leases.epochs())
    }

    pub(crate) async fn receive(&self) -> Result<Message, StoreError> {
        let lost = "the lease ran out, and another process may have taken over";
        self.messages.lock().await.recv().await.ok_or_else(|| failed("keep the stack", lost))
    }

    pub(crate) fn fence(&self) -> Fence {
        let (shared, session) = (self.shared.clone(), self.session.clone());
        Arc::new(move || {
            let (shared, session) = (shared.clone(), session.clone());
            let is_sure = move |now: &SessionState| now.id == session && now.is_sure();
            Box::pin(async move {
                let mut state = shared.state.subscribe();
                // The sender lives in `shared`, so the wait cannot fail.
                state.wait_for(|now| now.as_ref().is_some_and(&is_sure)).await.ok();
            })
        })
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.shared.leases.lock().inboxes.remove(&self.epoch);
        self.shared.wake.notify_one();
    }
}
