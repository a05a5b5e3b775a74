//! Where a stack is: its region, and the zones there.

use calor_core::Failure;
use calor_model::Value;
use calor_openstack::{Config, Service, Session};

use super::{Cloud, Items, StepError};

impl Cloud {
    pub(crate) async fn availability_zones(&self) -> Result<Value, Failure> {
        let Some(session) = &self.session else { return Ok(Value::unknown()) };
        let request = session.get(Service::Compute, ["os-availability-zone"]);
        let zones = request.field("availabilityZoneInfo").await.map_err(StepError::from)?;
        Ok(Value::list(zones.items().iter().map(|zone| &zone["zoneName"])))
    }

    /// Fails unless this is the region that the stack is in.
    pub(crate) async fn require_region(&self, region: &str) -> Result<(), Failure> {
        let Some(session) = &self.session else { return Ok(()) };
        let is_own = match &session.config().region {
            Some(own) => own == region,
            None => {
                let own = session.endpoint(Service::Compute).await.map_err(StepError::from)?;
                let mut config = Config::clone(session.config());
                config.region = Some(region.to_owned());
                Session::new(config)
                    .endpoint(Service::Compute)
                    .await
                    .is_ok_and(|named| named == own)
            }
        };
        if is_own {
            return Ok(());
        }
        let message =
            format!("`{region}` is not this stack's region, and a stack cannot span regions");
        let hint = "make that template a stack of its own, in its region".to_owned();
        Err(Failure::new(message).with_hint(hint))
    }
}
