//! Lets callers share a round trip: all that arrive during one are served by the next.

use calor_core::StoreError;
use parking_lot::Mutex;
use tokio::sync::oneshot;

pub(super) struct Queue<Question, Answer>(Mutex<Waiting<Question, Answer>>);

struct Waiting<Question, Answer> {
    callers: Vec<(Question, Reply<Answer>)>,
    is_served: bool,
}

type Reply<Answer> = oneshot::Sender<Result<Answer, String>>;

/// Those who wait for one round trip, in the order of their questions.
pub(super) struct Callers<Answer>(Vec<Reply<Answer>>);

impl<Question, Answer> Default for Queue<Question, Answer> {
    fn default() -> Self {
        Self(Mutex::new(Waiting { callers: Vec::new(), is_served: false }))
    }
}

impl<Question, Answer> Queue<Question, Answer> {
    /// `serve` takes batches until there is none. It is a task of its own, as a caller that hangs
    /// up must not strand the others.
    pub(super) async fn ask<F>(
        &self,
        question: Question,
        serve: impl FnOnce() -> F,
    ) -> Result<Answer, String>
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let (reply, answered) = oneshot::channel();
        {
            let mut waiting = self.0.lock();
            waiting.callers.push((question, reply));
            if !std::mem::replace(&mut waiting.is_served, true) {
                tokio::spawn(serve());
            }
        }
        answered.await.unwrap_or_else(|dropped| Err(dropped.to_string()))
    }

    pub(super) fn next_batch(&self, most: usize) -> Option<(Vec<Question>, Callers<Answer>)> {
        let mut waiting = self.0.lock();
        let count = waiting.callers.len().min(most);
        waiting.is_served = count > 0;
        let (questions, replies) = waiting.callers.drain(..count).unzip();
        waiting.is_served.then_some((questions, Callers(replies)))
    }
}

impl<Answer> Callers<Answer> {
    pub(super) fn answer(self, outcome: Result<Vec<Answer>, StoreError>) {
        match outcome {
            Ok(answers) => {
                for (reply, answer) in self.0.into_iter().zip(answers) {
                    reply.send(Ok(answer)).ok();
                }
            }
            Err(error) => {
                let cause = std::error::Error::source(&error).unwrap_or(&error);
                for reply in self.0 {
                    reply.send(Err(cause.to_string())).ok();
                }
            }
        }
    }
}
