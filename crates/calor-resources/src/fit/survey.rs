//! Puts each question to the cloud once, and does not wait long for the answer.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use calor_openstack::{Collection, Error, Request, Service, Session};
use parking_lot::Mutex;
use serde_json::Value as Json;
use tokio::sync::OnceCell;

/// The client would wait out an outage, which no check is worth.
const PATIENCE: Duration = Duration::from_secs(15);

/// The error says why there is no answer.
pub(super) type Answer<T = Arc<Json>> = Result<T, String>;

type Question = (Service, String);

pub(super) struct Survey {
    pub(super) session: Session,
    answers: Mutex<HashMap<Question, Arc<OnceCell<Answer>>>>,
    silent: Mutex<HashSet<Service>>,
}

impl Survey {
    pub(super) fn new(session: &Session) -> Self {
        Self { session: session.probing(), answers: Mutex::default(), silent: Mutex::default() }
    }

    /// Equal `question`s share an answer.
    pub(super) async fn ask(
        &self,
        service: Service,
        question: String,
        asking: impl Future<Output = Result<Json, Error>>,
    ) -> Answer {
        let cell = self.answers.lock().entry((service, question)).or_default().clone();
        let answer = || async {
            let silence = || format!("the {service} service does not answer");
            if self.silent.lock().contains(&service) {
                return Err(silence());
            }
            match tokio::time::timeout(PATIENCE, Box::pin(asking)).await {
                Ok(answer) => answer.map(Arc::new).map_err(|error| error.message().to_owned()),
                Err(_) => {
                    self.silent.lock().insert(service);
                    Err(silence())
                }
            }
        };
        cell.get_or_init(answer).await.clone()
    }

    pub(super) async fn get(
        &self,
        service: Service,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Answer {
        let with = |request: Request, (name, value): &(&str, &str)| request.query(name, value);
        let request = query.iter().fold(self.session.get(service, path), with);
        self.ask(service, format!("get {path:?} {query:?}"), request.json()).await
    }

    /// Null if there is none.
    pub(super) async fn show(&self, collection: &Collection, id: &str) -> Answer {
        let asking = async { Ok(self.session.show(collection, id).await?.unwrap_or_default()) };
        self.ask(collection.service, format!("show {} {id}", collection.path), asking).await
    }

    /// By name or id. The plan's look-ups have often asked already.
    pub(super) async fn find(&self, collection: &Collection, name: &str) -> Answer {
        let asking = async { Ok(Json::clone(&*self.session.find(collection, name).await?)) };
        self.ask(collection.service, format!("find {} {name}", collection.path), asking).await
    }

    pub(super) async fn list(&self, collection: &Collection, filters: &[(&str, &str)]) -> Answer {
        let asking = async { Ok(self.session.list(collection, filters).await?.into()) };
        let question = format!("list {} {:?} {filters:?}", collection.path, collection.fields);
        self.ask(collection.service, question, asking).await
    }

    pub(super) async fn has_extension(&self, alias: &str) -> Answer<bool> {
        let asking = async { Ok(self.session.has_extension(alias).await?.into()) };
        Ok(*self.ask(Service::Network, format!("extension {alias}"), asking).await? == true)
    }

    pub(super) async fn project_id(&self) -> Answer<String> {
        self.session.project_id().await.map_err(|error| error.message().to_owned())
    }
}
