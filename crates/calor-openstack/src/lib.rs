//! An OpenStack client: auth, catalog, microversions, paging, retries and request sharing.
//! It knows nothing of stacks or templates, and treats bodies as plain JSON.
//!
//! 1. Get a [`Config`] from `clouds.yaml` and `OS_*` with [`Config::load`], or from parts with
//!    [`Config::new`]. [`Config::load_for`] leaves a missing password or passcode to a [`Person`].
//! 2. Make a [`Session`]. That is cheap and sends nothing: the first request authenticates.
//! 3. Describe a REST resource as a [`Collection`] (the common ones are in [`collections`]) and
//!    use [`Session::create`], [`show`](Session::show), [`list`](Session::list),
//!    [`update`](Session::update), [`remove`](Session::remove), [`find`](Session::find) and
//!    [`watch`](Session::watch). Concurrent callers share bulk creates, look-ups and polls.
//! 4. Build any other call with [`Session::get`], [`Session::post`] and their kin. Paths are
//!    relative to the service's versioned root, and the microversion is negotiated.
//! 5. Match on [`Error::kind`]. After [`ErrorKind::OutcomeUnknown`] the change may have been made.
//!    Only the service's own word is [`ErrorKind::NotFound`]: any other 404 is an outage.
//!
//! The crate spawns no task: shared work is driven by those who wait for it, and ends when the
//! last of them is dropped. Every wait is on tokio's clock.
//!
//! ```ignore
//! let session = Session::new(Config::load(&Environment::of_process(), None)?);
//! let network = session.find(&collections::NETWORKS, "private").await?;
//! let port = session.create(&collections::PORTS, json!({"network_id": network["id"]})).await?;
//!
//! session
//!     .post(Service::Compute, ["servers", id, "action"])
//!     .body(json!({"os-stop": null}))
//!     .send()
//!     .await?;
//! let mut watch = session.watch(&collections::SERVERS, id, Peers::Tag(tag));
//! while watch.next().await?.is_some_and(|server| server["status"] != "SHUTOFF") {}
//! ```

mod auth;
mod backlog;
mod catalog;
mod collection;
pub mod collections;
mod config;
mod delay;
mod discovery;
mod download;
mod elsewhere;
mod error;
mod fence;
mod paging;
mod ramp;
mod request;
mod response;
mod service;
mod session;
mod share;
mod sign_in;
mod throttle;
mod tls;
mod tokenless;
mod transport;
mod verdict;
mod wire;

pub use auth::Identity;
pub use collection::{Bulk, Collection, Search};
pub use config::{
    Access, Challenge, Config, ConfigError, Credentials, Domain, Environment, Factor, Factors,
    Federation, Grant, Named, Origin, Provider, Scope, ServiceSettings, Tls,
};
pub use delay::{hearing_delays, report_delay};
pub use download::{DownloadError, Redirects, download};
pub use error::{Error, ErrorKind};
pub use fence::fenced;
pub use http;
pub use request::Request;
pub use response::Response;
pub use service::{Microversion, Service};
pub use session::Session;
pub use share::{Peers, Watch, is_foreign};
pub use sign_in::{Person, Prompt};
pub use transport::{HttpTransport, Transport, TransportError};
