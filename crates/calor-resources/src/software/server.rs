//! A server's side: the URL that its guest polls, and the metadata that it finds there.

use std::collections::HashMap;
use std::sync::Arc;

use calor_core::guest::{self, Endpoint, EndpointKind, EndpointQuery, Token};
use calor_core::{Diff, Failure, FormerOwner, Job, ResourceRecord};
use calor_model::Value;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::former::{FORMER_SOURCE, source_in};
use super::protocol::{self, BUILD, METADATA_PATH};
use super::reach::{ADDRESS, CA, Reach};
use super::relocation::{MOVES, MOVING_FROM};
use super::swift::{Keeping, Object};
use super::{Callback, Guests};
use crate::cloud::Text;

const TOKEN: &str = "metadata_token";
const URL: &str = "metadata_url";
/// The objects that hold the metadata too. A guest may still poll one after a change of transport.
const COPIES: &str = "metadata_copies";
/// The fingerprint of the authority that the guest was given when it was made.
pub(super) const HAS_CA: &str = "has_ca";
pub(super) const TRANSPORT: &str = "software_config_transport";
const SWIFT_DATA: &str = "deployment_swift_data";
/// The notes that a server's endpoint repeats, for other stacks.
const SHARED: [&str; 6] = [ADDRESS, CA, HAS_CA, MOVING_FROM, COPIES, BUILD];

/// For each server, the hash of what was last copied to Swift.
#[derive(Default)]
pub(super) struct Copies(Mutex<HashMap<String, Arc<tokio::sync::Mutex<Vec<u8>>>>>);

/// A server as its deployments see it, whichever stack it is in.
pub(super) struct Target {
    pub server_key: String,
    /// For messages.
    pub label: String,
    /// Where its guest polls calor, if it does.
    pub reach: Option<Reach>,
    /// See [`MOVING_FROM`].
    pub moving_from: Option<String>,
    /// See [`HAS_CA`].
    pub has_ca: Option<String>,
    pub is_copied: bool,
    /// See [`BUILD`].
    pub build: Value,
}

/// What the guest's agents are told: the resource's `metadata`, and where to collect more.
pub(crate) fn guest_metadata(job: &Job) -> Value {
    let metadata = &job.record().metadata;
    match takes_deployments(job.properties()) {
        true => metadata
            .with("deployments", Vec::new())
            .with("os-collect-config", collector_settings(job)),
        false => metadata.clone(),
    }
}

/// The `os_collect_config` attribute.
pub(crate) fn collector_settings(job: &Job) -> Value {
    let given =
        job.record().metadata.get("os-collect-config").cloned().unwrap_or_else(Value::empty_map);
    if !takes_deployments(job.properties()) {
        return given;
    }
    let url = job.data(URL);
    // A machine that Nova did not make has no metadata service to ask.
    let is_in_nova = job.properties().get("user_data_format").is_some();
    let collectors =
        [is_in_nova.then_some("ec2"), (!url.is_null()).then_some("request"), Some("local")];
    let settings = given.with("collectors", Value::list(collectors.into_iter().flatten()));
    if url.is_null() { settings } else { settings.with("request", Value::map([(URL, url)])) }
}

/// Of the properties of either type of server.
pub(super) fn takes_deployments(properties: &Value) -> bool {
    properties["user_data_format"].as_str().is_none_or(|format| format == "SOFTWARE_CONFIG")
}

/// Going by a record's notes.
pub(super) fn is_server(data: &Value) -> bool {
    data.get(TOKEN).is_some()
}

/// The server was made when its stack had no callback.
pub(super) fn has_no_url(data: &Value) -> bool {
    is_server(data) && data.get(URL).is_none()
}

impl Guests {
    /// Gives a server its URL, ahead of the user data that holds it.
    pub(crate) async fn prepare_server(&self, job: &Job) -> Result<(), Failure> {
        if !takes_deployments(job.properties()) {
            return Ok(());
        }
        let token = token(job).map_or_else(Token::generate, Ok)?;
        job.set_data(TOKEN, token.value());
        let carrier = self.carrier(&job.properties()[TRANSPORT]).await?;
        if job.physical_id().is_empty() {
            job.set_data(HAS_CA, self.callbacks.trust.as_ref().map(|it| &*it.fingerprint));
        }
        let is_swift = carrier == Some(Callback::Swift);
        let reach = self.settle_reach(job, &token.key(), !is_swift).await?;
        Reach::note(reach.as_ref(), job);
        let query = job.data(MOVES).as_i64().map(|it| format!("?move={it}")).unwrap_or_default();
        let url = match reach {
            Some(reach) => reach.url(METADATA_PATH, &token, &query),
            None if is_swift => self.add_copy(job, &token).await?,
            None => Value::NULL,
        };
        job.set_data(URL, url);
        set_reader(job, &token);
        Ok(())
    }

    /// A guest that polls an object in Swift goes on with that one. Any other has a URL of calor's
    /// ready for it, and is noted as yet to be told.
    pub(crate) async fn adopt_server(
        &self,
        job: &Job,
        former_owner: &dyn FormerOwner,
    ) -> Result<(), Failure> {
        if !takes_deployments(job.properties()) {
            return Ok(());
        }
        if former_owner.is_lost() {
            return self.recover_server(job).await;
        }
        let (token, metadata) = (Token::generate()?, former_owner.metadata().await?);
        let settings = &metadata["os-collect-config"];
        let polled = &settings["request"][URL];
        job.set_data(TOKEN, token.value());
        if let Some(copy) = Object::at(polled.str()) {
            job.set_data(COPIES, vec![copy.to_value()]);
            job.set_data(URL, polled.clone().into_secret());
        } else {
            let address = self.require_endpoint()?;
            job.set_data(ADDRESS, &*address);
            job.set_data(URL, token.after(&format!("{address}{METADATA_PATH}")));
            job.set_data(FORMER_SOURCE, source_in(settings));
        }
        set_reader(job, &token);
        Ok(())
    }

    /// A container of the server's own is named after its marker, and has its token as the key.
    /// Any other token is lost.
    async fn recover_server(&self, job: &Job) -> Result<(), Failure> {
        if self.carrier(&job.properties()[TRANSPORT]).await? != Some(Callback::Swift) {
            self.prepare_server(job).await?;
            if !self.callbacks.simulated && !job.data(URL).is_null() {
                job.warn(
                    "polls a URL that was lost with the state, and gets no deployment until it has \
                     the one in its attribute `os_collect_config`",
                );
            }
            return Ok(());
        }
        let (copy, own) = (copy_of(job), job.marker().to_string());
        let Some(key) = self.swift.key_of(&copy).await? else {
            return Err(Failure::new(format!("its container `{}` is gone", copy.container)));
        };
        let token =
            if copy.container == own { Token::presented(key.str()) } else { Token::generate()? };
        job.set_data(TOKEN, token.value());
        job.set_data(COPIES, vec![copy.to_value()]);
        job.set_data(URL, self.swift.temporary_url(&copy, "GET", &key).await?);
        set_reader(job, &token);
        Ok(())
    }

    /// Publishes the metadata of a server that has its id, or that `diff` has changed.
    pub(crate) async fn publish_server(
        &self,
        job: &Job,
        diff: Option<&Diff>,
    ) -> Result<(), Failure> {
        if diff.is_some_and(|diff| diff.has(TRANSPORT) || diff.has(SWIFT_DATA)) {
            self.prepare_server(job).await?;
        }
        let Some(token) = token(job) else { return Ok(()) };
        set_reader(job, &token);
        if !copies(&job.data(COPIES)).is_empty() {
            job.save().await?;
            for copy in own_copies(job) {
                self.swift.make_container(&copy, &token.value(), Keeping::Latest).await?;
            }
            self.copy_to_swift(job, &server_key(job, job.physical_id())).await?;
        }
        if !job.data(MOVING_FROM).is_null() {
            self.await_move(job, &token.key()).await?;
            job.set_data(MOVING_FROM, Value::NULL);
            set_reader(job, &token);
        }
        Ok(())
    }

    /// Makes `build` the server's, so that its guest is given only what was published for that.
    pub(crate) async fn set_build(&self, job: &Job, build: Value) -> Result<(), Failure> {
        job.set_data(BUILD, build);
        self.publish_server(job, None).await?;
        job.save().await
    }

    pub(crate) async fn withdraw_server(&self, job: &Job) -> Result<(), Failure> {
        // A duplicate has the record's notes, and must leave the real server's objects alone.
        if job.peer(job.physical_id()).is_some() {
            for copy in copies(&job.data(COPIES)) {
                self.swift.remove(&copy, Keeping::Latest).await?;
            }
        }
        Ok(())
    }

    /// Removes the container of a server that was never made, or is gone.
    pub(crate) async fn abandon_server(&self, job: &Job) -> Result<(), Failure> {
        for copy in own_copies(job) {
            self.swift.remove(&copy, Keeping::Latest).await?;
        }
        Ok(())
    }

    /// Brings a server's objects up to date. Of changes that come together, the first writes for all.
    pub(super) async fn copy_to_swift(&self, job: &Job, server_key: &str) -> Result<(), Failure> {
        let signal_store = job.signal_store()?;
        let turn = self.copies.0.lock().entry(server_key.to_owned()).or_default().clone();
        let mut written = turn.lock().await;
        // Another process may write too, so the last word is a look at the store.
        while let Some(reader) =
            signal_store.find_one(EndpointQuery::Server(server_key, EndpointKind::Reader)).await?
        {
            let document = protocol::document(&*signal_store, &reader).await?;
            let body =
                serde_json::to_vec(&document.revealed()).ok().filter(|_| document.is_known());
            let body = body.ok_or_else(|| {
                Failure::new("the key that opens the server's metadata is missing")
            })?;
            let hash = Sha256::digest(&body).to_vec();
            if *written == hash {
                break;
            }
            for copy in copies(&reader.notes[COPIES]) {
                match self.swift.write(&copy, body.clone()).await {
                    Err(error) if error.is(calor_openstack::ErrorKind::NotFound) => {}
                    outcome => outcome?,
                }
            }
            *written = hash;
        }
        Ok(())
    }

    /// A container of the server's own has its token as the key. It is made ahead of the server,
    /// since a URL cannot be tried without it.
    async fn add_copy(&self, job: &Job, token: &Token) -> Result<Value, Failure> {
        let (copy, own) = (copy_of(job), job.marker().to_string());
        let mut copies = copies(&job.data(COPIES));
        if !copies.contains(&copy) {
            copies.push(copy.clone());
            job.set_data(COPIES, Value::list(copies.iter().map(Object::to_value)));
        }
        job.save().await?;
        let key = if copy.container == own {
            self.swift.make_container(&copy, &token.value(), Keeping::Latest).await?;
            token.value()
        } else {
            self.swift.open(&copy, Keeping::Latest).await?
        };
        Ok(self.swift.temporary_url(&copy, "GET", &key).await?)
    }
}

impl Target {
    pub(super) async fn of(job: &Job) -> Result<Self, Failure> {
        let given = &job.properties()["server"];
        let id = given.str();
        let mut server_key = server_key(job, id);
        let notes = match job.peer(id).filter(|server| !server.has_secret_id()) {
            Some(server) => notes(&server, &server.data),
            None => {
                let signal_store = job.signal_store()?;
                let reader = signal_store
                    .find_one(EndpointQuery::Server(&server_key, EndpointKind::Reader))
                    .await?;
                if reader.is_none() && given.is_secret() {
                    server_key = guest::hidden_server_key(&server_key);
                }
                reader.map(|reader| reader.notes).unwrap_or_default()
            }
        };
        Ok(Self {
            server_key,
            label: notes["label"]
                .text()
                .map_or_else(|| format!("server {}", given.masked().str()), str::to_owned),
            reach: Reach::noted(&notes),
            moving_from: notes[MOVING_FROM].text().map(str::to_owned),
            has_ca: notes[HAS_CA].text().map(str::to_owned),
            is_copied: !notes[COPIES].is_null(),
            build: notes[BUILD].clone(),
        })
    }
}

fn set_reader(job: &Job, token: &Token) {
    let server_key =
        Some(job.physical_id()).filter(|id| !id.is_empty()).map(|id| server_key(job, id));
    let notes = notes(job.record(), &Value::map(SHARED.map(|key| (key, job.data(key)))));
    let mut content = guest_metadata(job);
    // An agent that was given its URL by hand follows only what is meant as a move.
    if !job.data(MOVING_FROM).is_null() {
        content =
            content.with("os-collect-config", collector_settings(job).with("is_moving", true));
    }
    let kind = EndpointKind::Reader;
    job.set_endpoint(Endpoint { key: token.key(), kind, server_key, content, notes });
}

fn notes(server: &ResourceRecord, data: &Value) -> Value {
    let label = match server.properties["name"].text() {
        Some(name) if !server.properties["name"].is_secret() => {
            format!("server `{}` ({name})", server.address)
        }
        _ => format!("server `{}`", server.address),
    };
    Value::map(SHARED.map(|key| (key, data[key].clone()))).with("label", label)
}

fn token(job: &Job) -> Option<Token> {
    job.data(TOKEN).text().map(Token::presented)
}

/// The object that the properties ask for.
fn copy_of(job: &Job) -> Object {
    let (given, own) = (&job.properties()[SWIFT_DATA], job.marker().to_string());
    Object {
        container: given["container"].text().unwrap_or(&own).to_owned(),
        name: given["object"].text().unwrap_or(&own).to_owned(),
    }
}

fn copies(list: &Value) -> Vec<Object> {
    list.items().iter().filter_map(Object::from_value).collect()
}

/// Those in the container that is named after the server's record.
fn own_copies(job: &Job) -> Vec<Object> {
    let mut copies = copies(&job.data(COPIES));
    copies.retain(|copy| copy.container == job.marker().to_string());
    copies
}

fn server_key(job: &Job, server_id: &str) -> String {
    guest::server_key(job.stack().project_id.str(), server_id)
}
