//! Waits for a stack's lock, behind those who came earlier.
//!
//! Each place in the queue is a lock too. A waiter keeps its place until it has the one ahead, so
//! nobody overtakes, and the place of a process that dies frees itself as any lock does.

use std::time::Duration;

use calor_engine::{Lease, StackKey, Store, StoreError};
use tokio::time::{Instant, sleep};

/// Any more wait for the last place, in no order.
const PLACES: usize = 32;
const LOOK_AGAIN: Duration = Duration::from_millis(100);

/// `tell` hears whom the stack is busy with, each time that changes.
pub(crate) async fn lock(
    store: &dyn Store,
    key: &StackKey,
    holder: &str,
    patience: Duration,
    tell: impl Fn(&str),
) -> Result<Box<dyn Lease>, StoreError> {
    let deadline = Instant::now() + patience;
    let (mut own, mut told) = (None::<(usize, Box<dyn Lease>)>, None);
    loop {
        let wanted = match &own {
            Some((number, _)) => number - 1,
            None => end_of_queue(store, key).await?,
        };
        // Asking who holds it costs less than trying to take it.
        let Some(ahead) = store.holder(&place(key, wanted)).await? else {
            match store.lock(&place(key, wanted), holder).await {
                Ok(lease) if wanted == 0 => return Ok(lease),
                Ok(lease) => own = Some((wanted, lease)),
                Err(StoreError::Busy { .. }) => sleep(LOOK_AGAIN).await,
                Err(error) => return Err(error),
            }
            continue;
        };
        let running = store.holder(key).await?;
        if Instant::now() >= deadline {
            let holder = running.unwrap_or(ahead);
            return Err(StoreError::Busy { name: key.name.clone(), holder });
        }
        if running.is_some() && running != told {
            running.iter().for_each(|running| tell(running));
            told = running;
        }
        sleep(LOOK_AGAIN).await;
    }
}

/// The place behind the last that is held. It looks from the back, as waiters move to the front.
async fn end_of_queue(store: &dyn Store, key: &StackKey) -> Result<usize, StoreError> {
    for number in (0..PLACES).rev() {
        if store.holder(&place(key, number)).await?.is_some() {
            return Ok(number + 1);
        }
    }
    Ok(0)
}

/// The first is the stack's own lock. No stack's name has a slash.
fn place(key: &StackKey, number: usize) -> StackKey {
    match number {
        0 => key.clone(),
        _ => StackKey { name: format!("{}/{number}", key.name), ..key.clone() },
    }
}
