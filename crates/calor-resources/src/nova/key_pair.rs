use async_trait::async_trait;
use calor_core::{Evidence, FormerOwner, Lifecycle, Relations, Release};
use calor_keys::rsa_key_pair;
use calor_model::{Map, Value};
use calor_openstack::collections::KEY_PAIRS;
use calor_openstack::http::Method;
use calor_openstack::{Microversion, Request, Service, Session};
use serde_json::{Value as Json, json};

use crate::cloud::marker::KEY_COMMENT;
use crate::cloud::{
    Audience, Checks, Definition, Link, Linked, Need, Outcome, StepError, Text, Work, claims,
    note_user,
};

const KEY_TYPES: Microversion = Microversion(2, 2);
const OTHER_USERS: Microversion = Microversion(2, 10);
/// What Nova made while it still made keys, and so what images and scripts expect.
const RSA_BITS: usize = 2048;

pub(super) const KEY_PAIR: Definition = Definition {
    needs: &[Need::version(KEY_TYPES).with("type"), Need::version(OTHER_USERS).with("user")],
    validate,
    relations,
    audience: Audience::User,
    id_property: Some("name"),
    ..Definition::new("OS::Nova::KeyPair", &Linked(KeyPair))
};

fn validate(checks: &mut Checks<'_>) {
    if checks.value["type"].str() == "x509" && !checks.is_given("public_key") {
        checks.error("type", "an x509 key pair needs its certificate in `public_key`");
    }
}

fn relations(properties: &Value) -> Relations {
    let user = properties["user"].text().unwrap_or("our own account").into();
    let name = claims::on("the key pair name", &properties["name"], &Release::Delete);
    Relations { claims: claims::within(&user, name).into_iter().collect(), ..Relations::default() }
}

struct KeyPair;

#[async_trait]
impl Link for KeyPair {
    const SERVICE: Service = Service::Compute;
    const KEY: &[&str] = &["name"];

    fn taken(&self, link: &Value) -> Option<String> {
        Some(format!("a key pair named `{}` already exists", link["name"].str()))
    }

    /// Nova's database may find a name in any case.
    fn respelled(&self, link: &Value, item: &Json) -> Value {
        item["name"].text().map_or(link.clone(), |name| link.with("name", name))
    }

    /// The key is made here and recorded with the intent, so a lost reply loses nothing.
    async fn prepare(&self, work: &Work<'_>) -> Outcome {
        note_user(work).await?;
        if public_key(work).text().is_some() || takes_over_lost_key(work) {
            return Ok(());
        }
        let (public, private) = rsa_key_pair(RSA_BITS)
            .await
            .map_err(|error| StepError::new(format!("no key could be generated: {error}")))?;
        work.job.set_data("public_key", format!("{public} {KEY_COMMENT}"));
        work.job.set_data("private_key", Value::from(private).into_secret());
        Ok(())
    }

    async fn read(&self, session: &Session, link: &Value) -> Outcome<Option<Json>> {
        let reply = request(session, Method::GET, link).optional().await?;
        Ok(reply.map(|reply| reply.field(KEY_PAIRS.singular)).transpose()?)
    }

    /// No one else has a key that calor generated.
    fn evidence(&self, work: &Work<'_>, item: &Json) -> Option<Evidence> {
        let is_given = work.properties()["public_key"].text().is_some();
        let evidence = if is_given { Evidence::Key } else { Evidence::Marker };
        self.differences(work, item).is_empty().then_some(evidence)
    }

    async fn make(&self, work: &Work<'_>, link: &Value) -> Outcome {
        let mut key_pair =
            json!({"name": link["name"].str(), "public_key": public_key(work).str()});
        for (property, field) in [("type", "type"), ("user", "user_id")] {
            if let Some(value) = link[property].text() {
                key_pair[field] = value.into();
            }
        }
        let request = work.session.request_in(Method::POST, &KEY_PAIRS, &[]);
        request.body(json!({"keypair": key_pair})).send().await?;
        Ok(())
    }

    async fn settle(&self, work: &Work<'_>, link: &Value) -> Outcome<Json> {
        if link["save_private_key"].as_bool() != Some(true) {
            work.job.set_data("private_key", Value::NULL);
        }
        Ok(json!({"public_key": public_key(work).str()}))
    }

    /// Another key under this name is someone else's, unless a plan has shown it as drift.
    async fn undo(&self, work: &Work<'_>, link: &Value) -> Outcome {
        let Some(item) = self.read(work.session, link).await? else { return Ok(()) };
        if self.evidence(work, &item).is_none()
            && work.job.record().pending.get("public_key").is_none()
        {
            work.job.note("the key pair that now has its name holds another key, and stays");
            return Ok(());
        }
        request(work.session, Method::DELETE, link).optional().await?;
        Ok(())
    }

    /// Nova shows a key pair only to its user, so what is known without it is set here.
    async fn adopt(&self, work: &Work<'_>, former_owner: &dyn FormerOwner) -> Outcome {
        let link = work.properties();
        let is_generated = !former_owner.is_lost() || link["public_key"].text().is_none();
        if link["save_private_key"].as_bool() == Some(true) && is_generated {
            work.job.set_data(
                "private_key",
                former_owner.attribute("private_key").await?.into_secret(),
            );
        }
        let private_key = ("private_key", self.attribute(work, &Json::Null, "private_key"));
        let given = link["public_key"].text().map(|_| ("public_key", link["public_key"].clone()));
        work.job.set_attributes(given.into_iter().chain([private_key]));
        Ok(())
    }

    fn differences(&self, work: &Work<'_>, item: &Json) -> Map {
        let (wanted, held) = (public_key(work), item["public_key"].str());
        let differs = wanted.text().is_some_and(|wanted| wanted.trim() != held.trim());
        differs.then(|| ("public_key".into(), held.into())).into_iter().collect()
    }

    fn attribute(&self, work: &Work<'_>, item: &Json, name: &str) -> Value {
        let private_key = work.job.data("private_key");
        match name {
            "private_key" if private_key.is_null() => "".into(),
            "private_key" => private_key,
            _ => (&item[name]).into(),
        }
    }
}

/// Servers go on trusting a key that Nova has lost, so it is given to Nova again.
fn takes_over_lost_key(work: &Work<'_>) -> bool {
    let needs_private = work.properties()["save_private_key"].as_bool() == Some(true);
    let lost = work.job.predecessor().filter(|it| {
        it.lifecycle() == Lifecycle::Gone
            && it.properties["name"] == work.properties()["name"]
            && !(it.data["public_key"].is_null()
                || needs_private && it.data["private_key"].is_null())
    });
    let Some(lost) = lost else { return false };
    for note in ["public_key", "private_key"] {
        work.job.set_data(note, lost.data[note].clone());
    }
    true
}

fn public_key(work: &Work<'_>) -> Value {
    let given = &work.properties()["public_key"];
    if given.text().is_some() { given.clone() } else { work.job.data("public_key") }
}

fn request(session: &Session, method: Method, link: &Value) -> Request {
    let request = session.request_in(method, &KEY_PAIRS, &[link["name"].str()]);
    let users = link["user"].text().into_iter();
    users.fold(request, |request, user| request.query("user_id", user))
}
