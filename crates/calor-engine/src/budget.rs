//! What one stack's templates may cost. It counts work and not time, so a verdict is the same on
//! every machine.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use calor_model::{DiagnosticKind, EvalError, limits};

/// What a resource takes from a [`Pool`]: its node, its record and its part of a plan.
const RESOURCE_BYTES: usize = 4 << 10;

/// It holds for each walk: a validation, a plan or a run.
#[derive(Clone, Debug)]
pub struct Budget {
    /// Nested ones included.
    pub resources: usize,
    /// Bytes that functions build, those since freed included, and the bytes of the outputs.
    pub memory: usize,
    /// About one for each call of a function, each KiB that it is given, and each step of yaql's.
    pub steps: usize,
    pub pool: Option<Arc<Pool>>,
}

/// Memory that all the walks of a project share, while they last.
#[derive(Debug)]
pub struct Pool {
    bytes: usize,
    taken: AtomicUsize,
}

/// What one walk has used.
pub(crate) struct Meter {
    budget: Budget,
    steps: Cell<usize>,
    memory: Cell<usize>,
    pooled: Cell<usize>,
    is_pool_dry: Cell<bool>,
}

impl Default for Budget {
    fn default() -> Self {
        Self { resources: limits::RESOURCES, memory: 2047 << 20, steps: 20_000_000, pool: None }
    }
}

impl Pool {
    pub fn new(bytes: usize) -> Self {
        Self { bytes, taken: AtomicUsize::new(0) }
    }
}

impl Meter {
    pub(crate) fn new(budget: Budget) -> Self {
        let (steps, memory, pooled, is_pool_dry) = Default::default();
        Self { budget, steps, memory, pooled, is_pool_dry }
    }

    /// Once it has failed it always does.
    pub(crate) fn spend(&self, steps: usize, bytes: usize) -> Result<(), EvalError> {
        self.check()?;
        self.steps.set(self.steps.get().saturating_add(steps));
        self.memory.set(self.memory.get().saturating_add(bytes));
        self.draw(bytes);
        self.check()
    }

    pub(crate) fn add_resources(&self, count: usize) -> Result<(), EvalError> {
        self.check()?;
        self.draw(count.saturating_mul(RESOURCE_BYTES));
        self.check()
    }

    fn draw(&self, bytes: usize) {
        let Some(pool) = self.budget.pool.as_ref().filter(|_| bytes > 0) else { return };
        let take = |taken: usize| taken.checked_add(bytes).filter(|sum| *sum <= pool.bytes);
        match pool.taken.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take) {
            Ok(_) => self.pooled.set(self.pooled.get() + bytes),
            Err(_) => self.is_pool_dry.set(true),
        }
    }

    fn check(&self) -> Result<(), EvalError> {
        let Budget { steps, memory, pool, .. } = &self.budget;
        let (message, hint) = if self.steps.get() > *steps {
            let hint = "work out once what each member of a group works out for itself";
            (format!("the stack goes past its budget of work, {steps} steps"), hint)
        } else if self.memory.get() > *memory {
            let message = format!("the stack goes past its budget of memory, {} MiB", memory >> 20);
            (message, "build fewer or smaller values, or split it into several stacks")
        } else if let Some(pool) = pool.as_ref().filter(|_| self.is_pool_dry.get()) {
            let size = pool.bytes >> 20;
            let message = format!(
                "the project's operations together go past its budget of memory, {size} MiB"
            );
            (message, "try again when others have ended")
        } else {
            return Ok(());
        };
        let error = EvalError::new(message).with_hint(hint.to_owned());
        Err(error.with_kind(DiagnosticKind::OverBudget).refusing_stack())
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if let Some(pool) = &self.budget.pool {
            pool.taken.fetch_sub(self.pooled.get(), Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn walks_share_a_pool_and_give_back_what_they_took() {
        let budget = Budget { pool: Some(Pool::new(100).into()), ..Budget::default() };
        let [first, second, third] = [(); 3].map(|()| Meter::new(budget.clone()));
        assert!(first.spend(0, 60).is_ok());
        assert!(second.spend(0, 60).is_err());
        drop(first);
        assert!(second.spend(1, 0).is_err(), "what it has worked out since is not whole");
        assert!(third.spend(0, 100).is_ok());
    }
}
