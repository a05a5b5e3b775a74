//! Reads every page of a list, in whichever way the service links them.

use std::collections::BTreeSet;

use serde_json::Value;
use url::form_urlencoded;

use crate::{Error, ErrorKind, Microversion, Request, Service};

type Query = Vec<(String, String)>;

/// How often a list is begun again because the item that marks its next page was deleted.
const RESTARTS: usize = 8;
/// Up to here Cinder drops a filter that its operator has not allowed. Later it refuses the list.
const LAX_FILTERS: Microversion = Microversion(3, 30);

impl Request {
    /// Sends it and returns the items under `key` from every page. Swift's and Aodh's have no key.
    ///
    /// Services drop filters that they do not know and leave out what they cannot reach, so check
    /// what comes back, and never conclude from a list that something is gone.
    pub async fn list(&self, key: &str) -> Result<Vec<Value>, Error> {
        let may_be_strict = self.call.service == Service::Volume && !self.query.is_empty();
        match self.pages(key).await {
            Err(error) if may_be_strict && error.kind() == ErrorKind::BadRequest => {
                self.clone().microversion(LAX_FILTERS).pages(key).await
            }
            outcome => outcome,
        }
    }

    async fn pages(&self, key: &str) -> Result<Vec<Value>, Error> {
        let is_swift = self.call.service == Service::ObjectStore;
        let first = if is_swift { self.clone().query("format", "json") } else { self.clone() };
        let mut request = first.clone();
        let mut restarts = 0;
        let mut followed = BTreeSet::new();
        let mut all = Vec::new();
        loop {
            let reply = match request.send().await {
                // Neutron answers a lost marker with 404, and Nova with 400.
                Err(error)
                    if !followed.is_empty()
                        && restarts < RESTARTS
                        && matches!(error.kind(), ErrorKind::NotFound | ErrorKind::BadRequest) =>
                {
                    restarts += 1;
                    (request, followed, all) = (first.clone(), BTreeSet::new(), Vec::new());
                    continue;
                }
                reply => reply?,
            };
            let mut body = reply.json()?;
            let next = if is_swift { after_last_name(&body) } else { linked_query(&body) };
            if next.is_none() && body["truncated"] == true {
                let problem =
                    format!("the service cut its list of {key} short; narrow it with a filter");
                return Err(reply.error(ErrorKind::Unsupported, problem));
            }
            let is_bare = is_swift || self.call.service == Service::Alarming;
            let page = match if is_bare { Some(&mut body) } else { body.get_mut(key) } {
                Some(Value::Array(page)) => page,
                Some(Value::Null) if is_swift => return Ok(all),
                _ => return Err(reply.unreadable(&format!("has no list of {key}"))),
            };
            let Some(next) = next else {
                all.append(page);
                return Ok(all);
            };
            // A service that ignores the marker gives the same page and link for ever.
            if !followed.insert(next.iter().cloned().collect::<BTreeSet<_>>()) {
                return Ok(all);
            }
            all.append(page);
            request.query.retain(|(name, _)| next.iter().all(|(replaced, _)| replaced != name));
            request.query.extend(next);
        }
    }
}

/// Only the query is taken, since behind a proxy the link's scheme, host and path may be wrong.
fn linked_query(body: &Value) -> Option<Query> {
    let in_link_list = (body.as_object()?.iter())
        .filter(|(key, _)| key.ends_with("_links") || *key == "links")
        .filter_map(|(_, links)| links.as_array())
        .flatten()
        .find(|link| link["rel"] == "next")
        .and_then(|link| link["href"].as_str());
    let link = in_link_list.or(body["links"]["next"].as_str()).or(body["next"].as_str())?;
    Some(form_urlencoded::parse(link.split_once('?')?.1.as_bytes()).into_owned().collect())
}

fn after_last_name(body: &Value) -> Option<Query> {
    let last = body.as_array()?.last()?;
    let name = last["name"].as_str().or(last["subdir"].as_str())?;
    Some(vec![("marker".to_owned(), name.to_owned())])
}
