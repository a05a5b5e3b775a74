//! A change to any part of a load balancer locks all of it, so the parts take turns.

use std::time::Duration;

use async_trait::async_trait;
use calor_core::{Diff, Failure, FailureKind, FormerOwner, Match, Observation};
use calor_model::{Problem, Value};
use calor_openstack::collections::LOAD_BALANCERS;
use calor_openstack::{Error, ErrorKind, Peers, Service, Session};
use serde_json::Value as Json;

use super::{L7_POLICIES, LISTENERS, PENDING, POOLS, STATUS, tree};
use crate::cloud::{Outcome, RetryBudget, StepError, Steps, Text, Turn, Work};
use crate::rest::Rest;

/// How long to go on losing the race for a load balancer to someone else's changes.
pub(super) const CONFLICT_TIMEOUT: Duration = Duration::from_secs(600);

/// The steps of a [`Rest`], each change sent only while the load balancer is at rest.
pub(super) struct InTurn(pub(super) Rest);

/// A load balancer that no other resource of this operation is changing.
struct Balancer {
    id: String,
    item: Json,
    is_broken: bool,
    _turn: Turn,
}

#[async_trait]
impl Steps for InTurn {
    fn service(&self) -> Service {
        self.0.service()
    }

    fn rest(&self) -> Option<&Rest> {
        Some(&self.0)
    }

    async fn preflight(&self, session: &Session, properties: &Value) -> Outcome<Vec<Problem>> {
        self.0.preflight(session, properties).await
    }

    async fn prepare(&self, work: &Work<'_>) -> Outcome {
        self.0.prepare(work).await
    }

    async fn create(&self, work: &Work<'_>) -> Outcome<String> {
        let mut retry_budget = None;
        loop {
            let _balancer = sound_balancer(work).await?;
            match self.0.create(work).await {
                Err(StepError::Cloud(error))
                    if is_locked(&error)
                        && retry_budget
                            .get_or_insert_with(|| RetryBudget::new(CONFLICT_TIMEOUT))
                            .wait_out(&error)
                            .await => {}
                outcome => return outcome,
            }
        }
    }

    async fn find(&self, work: &Work<'_>) -> Outcome<Vec<Match>> {
        self.0.find(work).await
    }

    async fn finish(&self, work: &Work<'_>) -> Outcome<Json> {
        self.0.finish(work).await
    }

    async fn update(&self, work: &Work<'_>, diff: &Diff) -> Outcome<Json> {
        let _balancer = sound_balancer(work).await?;
        self.0.update(work, diff).await
    }

    /// A broken load balancer lets go of no part, but takes them all along when it is deleted.
    async fn delete(&self, work: &Work<'_>) -> Outcome {
        let balancer = balancer(work).await?;
        let Some(balancer) = balancer.as_ref().filter(|balancer| balancer.is_broken) else {
            return self.0.delete(work).await;
        };
        if self.read(work).await?.is_none() {
            return Ok(());
        }
        let permit = work.job.permit_cascade(&balancer.id).ok_or_else(|| broken(balancer))?;
        tree::OF_BALANCER.permit(work, "load balancer in status ERROR", &balancer.item).await?;
        work.job.leave_to(&balancer.id, &permit);
        work.job.note("left to go with its load balancer, which is in status ERROR");
        Ok(())
    }

    async fn disown(&self, work: &Work<'_>) -> Outcome {
        match balancer(work).await? {
            Some(balancer) if balancer.is_broken => {
                Err(Failure { kind: FailureKind::Immutable, ..broken(&balancer).into() }.into())
            }
            _balancer => self.0.disown(work).await,
        }
    }

    async fn release(&self, work: &Work<'_>, property: &str) -> Outcome {
        let _balancer = sound_balancer(work).await?;
        self.0.release(work, property).await
    }

    async fn adopt(&self, work: &Work<'_>, former_owner: &dyn FormerOwner) -> Outcome {
        self.0.adopt(work, former_owner).await
    }

    async fn read(&self, work: &Work<'_>) -> Outcome<Option<Json>> {
        self.0.read(work).await
    }

    async fn inspect(&self, work: &Work<'_>, item: &Json) -> Outcome<Observation> {
        self.0.inspect(work, item).await
    }

    async fn attribute(&self, work: &Work<'_>, item: &Json, name: &str) -> Outcome<Value> {
        self.0.attribute(work, item, name).await
    }
}

async fn sound_balancer(work: &Work<'_>) -> Outcome<Option<Balancer>> {
    match balancer(work).await? {
        Some(balancer) if balancer.is_broken => Err(broken(&balancer)),
        balancer => Ok(balancer),
    }
}

/// Waits for a turn, and then for the load balancer to be at rest. Nothing if it is gone.
async fn balancer(work: &Work<'_>) -> Outcome<Option<Balancer>> {
    let id = match balancer_id(work.session, work.properties()).await {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        id => id?,
    };
    work.job.waiting_for("the load balancer to finish another change");
    let turn = work.turns.take(&id).await;
    let mut watch = work.session.watch(&LOAD_BALANCERS, &id, Peers::None);
    let mut reading = work.session.show(&LOAD_BALANCERS, &id).await?;
    while let Some(item) = &reading {
        let status = item[STATUS.field].str();
        if !PENDING.contains(&status) && !STATUS.going.contains(&status) {
            return Ok(Some(Balancer {
                is_broken: status == "ERROR",
                id,
                item: item.clone(),
                _turn: turn,
            }));
        }
        reading = watch.next().await?;
    }
    Ok(None)
}

/// The look-ups are remembered, so a pool's members share one.
async fn balancer_id(session: &Session, properties: &Value) -> Result<String, Error> {
    if let Some(id) = properties["loadbalancer"].text() {
        return Ok(id.to_owned());
    }
    let parent = if let Some(pool) = properties["pool"].text() {
        session.find(&POOLS, pool).await?
    } else if let Some(policy) = properties["l7policy"].text() {
        let policy = session.find(&L7_POLICIES, policy).await?;
        session.find(&LISTENERS, policy["listener_id"].str()).await?
    } else {
        session.find(&LISTENERS, properties["listener"].str()).await?
    };
    Ok(parent["loadbalancers"][0]["id"].str().to_owned())
}

/// A duplicate is a conflict too, and only the words tell the two apart.
fn is_locked(error: &Error) -> bool {
    error.kind() == ErrorKind::Conflict && error.message().contains("immutable")
}

fn broken(balancer: &Balancer) -> StepError {
    StepError::hinting(
        format!("the load balancer {} is in status ERROR, and takes no changes", balancer.id),
        "have it failed over, or replace it with `calor up --refresh`",
    )
}
