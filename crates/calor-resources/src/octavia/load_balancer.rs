use async_trait::async_trait;
use calor_core::{Diff, Relations, Release};
use calor_model::Value;
use calor_openstack::collections::LOAD_BALANCERS;
use calor_openstack::http::Method;
use calor_openstack::{ErrorKind, Microversion};

use super::in_turn::CONFLICT_TIMEOUT;
use super::{PROJECT, provisioned, tree};
use crate::cloud::{Definition, Items, Need, Outcome, RetryBudget, claims};
use crate::rest::{Body, Compare, Field, Hooks, Remote, Rest, State};

pub(super) const LOAD_BALANCER: Definition = Definition {
    needs: &[Need::version(Microversion(2, 14)).with("availability_zone")],
    relations,
    ..Definition::new("OS::Octavia::LoadBalancer", &REST)
};

const FIELDS: &[Field<'static>] = &[
    Field::new("flavor").to("flavor_id"),
    // The echo may be another name of the same provider.
    Field::new("provider").compared(Compare::Never),
    Field::new("vip_subnet").to("vip_subnet_id"),
    PROJECT,
];

const REST: Rest =
    Rest { identifies_stack: true, hooks: &LoadBalancer, ..provisioned(LOAD_BALANCERS, FIELDS) };

fn relations(properties: &Value) -> Relations {
    let (subnet, address) = (&properties["vip_subnet"], &properties["vip_address"]);
    let claims = claims::address(&Value::NULL, subnet, address, &Release::Delete).collect();
    Relations { claims, ..Relations::default() }
}

struct LoadBalancer;

#[async_trait]
impl Hooks for LoadBalancer {
    /// A change to one of its parts may still be under way.
    async fn shape(&self, remote: &Remote<'_>, diff: Option<&Diff>, _: &mut Body) -> Outcome {
        if diff.is_some() {
            remote.settled(remote.present().await?).await?;
        }
        Ok(())
    }

    /// It takes its parts along if it is broken, as they cannot then be deleted one by one, or if
    /// it goes ahead of them to free its address.
    async fn delete(&self, remote: &Remote<'_>) -> Outcome {
        let mut retry_budget = RetryBudget::new(CONFLICT_TIMEOUT);
        loop {
            let Some(item) = remote.read().await? else { return Ok(()) };
            if item["listeners"].items().is_empty() && item["pools"].items().is_empty() {
                return remote.remove().await;
            }
            let item = remote.at_rest(item).await?;
            if !matches!(remote.state(&item), State::Going) {
                tree::OF_BALANCER.permit(remote, "load balancer", &item).await?;
                // After a conflict the parts are no longer those that were checked.
                match remote.request(Method::DELETE, &[]).query("cascade", true).optional().await {
                    Err(error)
                        if error.kind() == ErrorKind::Conflict
                            && retry_budget.wait_out(&error).await =>
                    {
                        continue;
                    }
                    sent => drop(sent?),
                }
            }
            return remote.until_gone().await;
        }
    }
}
