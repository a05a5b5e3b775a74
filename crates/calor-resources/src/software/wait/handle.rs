use std::sync::Arc;

use async_trait::async_trait;
use calor_core::guest::{Endpoint, EndpointKind};
use calor_core::{Diff, Failure, FormerOwner, Job, Permit, ResourceType};
use calor_model::schema::TypeSchema;
use calor_model::{Problem, Value, python};

use super::{Dialect, INBOX};
use crate::cloud::Text;
use crate::software::guests::names_swift;
use crate::software::inbox::{Inbox, PLACEHOLDER};
use crate::software::reach::ADDRESS;
use crate::software::swift::{Keeping, Object};
use crate::software::{Callback, Guests};

pub(super) const RENEWED: &str = "OS::Heat::UpdateWaitConditionHandle";

pub(in crate::software) struct Handle {
    pub schema: &'static TypeSchema,
    pub guests: Arc<Guests>,
    pub dialect: Dialect,
}

#[async_trait]
impl ResourceType for Handle {
    fn schema(&self) -> &TypeSchema {
        self.schema
    }

    fn is_local(&self) -> bool {
        true
    }

    fn always_replaced(&self, _properties: &Value) -> Option<String> {
        (self.schema.name == RENEWED)
            .then(|| "this type of handle is new in every update".to_owned())
    }

    async fn preflight(&self, properties: &Value) -> Vec<Problem> {
        self.guests.preflight(&self.transport(properties)).await
    }

    async fn create(&self, job: &Job) -> Result<String, Failure> {
        Ok(job.record().uuid.to_string())
    }

    async fn finish(&self, job: &Job) -> Result<(), Failure> {
        let transport = self.transport(job.properties());
        let carrier = match transport.str() {
            "NO_SIGNAL" => None,
            _ => Some(self.guests.require_carrier(&transport).await?),
        };
        let inbox = match Inbox::from_value(&job.data(INBOX), Keeping::EveryVersion) {
            Some(inbox) => inbox,
            None => Inbox::new(job, carrier.as_ref(), job.physical_id(), Keeping::EveryVersion)?,
        };
        record(job, &inbox, carrier.as_ref());
        let url = match &carrier {
            Some(carrier) => inbox.open(&self.guests, job, carrier).await?,
            None => Value::NULL,
        };
        if let Some(object) = &inbox.object {
            self.guests.swift.write(object, PLACEHOLDER.to_vec()).await?;
        }
        job.save().await?;
        self.describe(job, &inbox, url);
        Ok(())
    }

    /// An object in Swift goes on taking signals. Any other URL led to the former owner, and gives
    /// way to one of calor's.
    async fn adopt(&self, job: &Job, former_owner: &dyn FormerOwner) -> Result<(), Failure> {
        if former_owner.is_lost() {
            return self.recover(job).await;
        }
        let transport = self.transport(job.properties());
        let mut url = match self.dialect {
            _ if !names_swift(&transport) => Value::NULL,
            Dialect::Swift => former_owner.attribute("endpoint").await?,
            _ => {
                let signal = former_owner.attribute("signal").await?;
                python::loads(signal.str()).unwrap_or_default()["alarm_url"].clone()
            }
        };
        let inbox = Inbox::new(job, None, job.physical_id(), Keeping::EveryVersion)?;
        let inbox = Inbox { object: Object::at(url.str()), ..inbox };
        let mut carrier = None;
        if inbox.object.is_none() && transport.str() != "NO_SIGNAL" {
            let endpoint = Callback::Endpoint(self.guests.require_endpoint()?);
            url = inbox.open(&self.guests, job, carrier.insert(endpoint)).await?;
        }
        record(job, &inbox, carrier.as_ref());
        self.describe(job, &inbox, url.into_secret());
        Ok(())
    }

    async fn update(&self, _job: &Job, _diff: &Diff) -> Result<(), Failure> {
        Ok(())
    }

    async fn delete(&self, job: &Job, _: &Permit) -> Result<(), Failure> {
        Inbox::close(&self.guests, &job.data(INBOX), Keeping::EveryVersion).await
    }
}

impl Handle {
    async fn recover(&self, job: &Job) -> Result<(), Failure> {
        let transport = self.transport(job.properties());
        let carrier = match transport.str() {
            "NO_SIGNAL" => None,
            _ => Some(self.guests.require_carrier(&transport).await?),
        };
        let keeping = Keeping::EveryVersion;
        let inbox = Inbox::recovered(&self.guests, job, carrier.as_ref(), keeping).await?;
        let url = match &carrier {
            Some(Callback::Swift) if inbox.object.is_none() => Value::NULL,
            Some(carrier) => inbox.open(&self.guests, job, carrier).await?,
            None => Value::NULL,
        };
        if carrier.is_some() && !self.guests.callbacks.simulated {
            job.warn("has a new URL, which only new servers get");
        }
        record(job, &inbox, carrier.as_ref());
        self.describe(job, &inbox, url);
        Ok(())
    }

    fn transport(&self, properties: &Value) -> Value {
        match self.dialect {
            Dialect::Heat => properties["signal_transport"].clone(),
            Dialect::Aws => "CFN_SIGNAL".into(),
            Dialect::Swift => "TEMP_URL_SIGNAL".into(),
        }
    }

    /// Sets what templates read.
    fn describe(&self, job: &Job, inbox: &Inbox, url: Value) {
        let secret = |text: String| Value::from(text).into_secret();
        let put = secret(format!("curl -i -X PUT '{}'", url.str()));
        let token = inbox.token.value();
        match (self.dialect, job.properties()["signal_transport"].str()) {
            (Dialect::Aws, _) => job.set_reference(url),
            (Dialect::Swift, _) => {
                job.set_attributes([
                    ("token", "".into()),
                    ("endpoint", url.clone()),
                    ("curl_cli", put),
                ]);
                job.set_reference(url);
            }
            (Dialect::Heat, "TOKEN_SIGNAL") => {
                // Scripts count on Heat's form of the command, with the URL last and bare.
                // Raw user data can carry no certificate, so the command has calor's key. curl
                // checks that in spite of `--insecure`.
                let trust = self.guests.callbacks.trust.iter();
                let trust = trust.filter(|_| url.str().starts_with("https:"));
                let pin: String = trust
                    .map(|it| format!(" --insecure --pinnedpubkey sha256//{}", it.key_pin))
                    .collect();
                let post = secret(format!(
                    "curl{pin} -i -X POST -H 'X-Auth-Token: {}' -H 'Content-Type: application/json' \
                     -H 'Accept: application/json' {}",
                    token.str(),
                    url.str()
                ));
                let curl = if inbox.object.is_some() { put } else { post };
                job.set_attributes([
                    ("token", token),
                    ("endpoint", url),
                    ("curl_cli", curl),
                    ("signal", "null".into()),
                ]);
            }
            (Dialect::Heat, "NO_SIGNAL") => job.set_attributes([("signal", "{}".into())]),
            (Dialect::Heat, _) => {
                job.set_attributes([(
                    "signal",
                    secret(python::dumps(&Value::map([("alarm_url", url)]))),
                )]);
            }
        }
    }
}

fn record(job: &Job, inbox: &Inbox, carrier: Option<&Callback>) {
    job.set_data(INBOX, inbox.to_value());
    job.set_data(ADDRESS, carrier.and_then(Callback::address));
    let (content, notes) = (Value::NULL, Value::NULL);
    job.set_endpoint(Endpoint {
        key: inbox.key(),
        kind: EndpointKind::Collector,
        server_key: None,
        content,
        notes,
    });
}
