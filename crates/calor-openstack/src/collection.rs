//! A kind of REST resource, described as data, and the plain calls on it.

use http::Method;
use serde_json::{Value, json};

use crate::{Error, Microversion, Request, Response, Service, Session};

/// Where a kind of resource lives and how its bodies are wrapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Collection {
    pub service: Service,
    /// Below the service's root: `security-groups`, `lbaas/pools`. A segment `{}` stands for the
    /// parent given to [`Session::under`].
    pub path: &'static str,
    /// The key around one item, and its name in messages: `security_group`.
    pub singular: &'static str,
    /// The key around a list: `security_groups`.
    pub plural: &'static str,
    /// The field that names an item. Where that is not `id`, items are given an `id` that repeats it.
    pub id_field: &'static str,
    /// False for Glance and Designate, which send one item with no key around it.
    pub enveloped: bool,
    /// Whether whole items are listed at `PATH/detail`.
    pub detail: bool,
    /// Whether an item is changed with `PATCH`, as in Keystone, and not with `PUT`.
    pub patched: bool,
    /// See [`Request::microversion`].
    pub microversion: Option<Microversion>,
    /// The only fields that a list asks for, in Neutron. Empty for all.
    pub fields: &'static [&'static str],
    pub search: Search,
    pub bulk: Option<Bulk>,
}

/// How [`Session::find`] asks for a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Search {
    /// With a `name` filter.
    Name,
    /// With a `name` filter, preferring our own project's: every project has a `default` group.
    OwnName,
    /// With a `name` filter that is a regular expression.
    NamePattern,
    /// There is no filter, so all are listed.
    All,
    /// The name is the id, or there are no names.
    Id,
}

/// How [`Session::create`] joins concurrent calls into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bulk {
    /// The most items in one call.
    pub chunk: usize,
    /// A field that the items of one call must agree on. Calls for one parent go one at a time.
    pub parent: Option<&'static str>,
}

impl Collection {
    /// What to give the `name` filter so that it lets this name through, if there is such a filter.
    pub fn name_filter(&self, name: &str) -> Option<String> {
        match self.search {
            Search::Id | Search::All => None,
            // Nova hands the pattern to its database, and databases escape in different ways. A dot
            // in place of each special character works in all.
            Search::NamePattern => {
                Some(format!("^{}$", name.replace(|c| r"\^$*+?()[]{}|".contains(c), ".")))
            }
            // Glance reads what comes before a colon as an operator.
            _ if self.service == Service::Image && name.contains(':') => Some(format!("eq:{name}")),
            Search::Name | Search::OwnName => Some(name.to_owned()),
        }
    }

    /// The usual shape. Change the rest with `Collection { detail: true, ..Collection::new(..) }`.
    pub const fn new(
        service: Service,
        path: &'static str,
        singular: &'static str,
        plural: &'static str,
    ) -> Self {
        Self {
            service,
            path,
            singular,
            plural,
            id_field: "id",
            enveloped: true,
            detail: false,
            patched: false,
            microversion: None,
            fields: &[],
            search: Search::Name,
            bulk: None,
        }
    }

    /// The same collection, called at no later microversion than this.
    pub const fn at(self, microversion: Microversion) -> Self {
        Self { microversion: Some(microversion), ..self }
    }

    fn wrap(&self, item: &Value) -> Value {
        // Blazar wraps only its replies.
        let is_wrapped = self.enveloped && self.service != Service::Reservation;
        if is_wrapped { json!({self.singular: item}) } else { item.clone() }
    }

    fn identified(&self, mut item: Value) -> Value {
        if let Some(id) = item.get(self.id_field).filter(|_| self.id_field != "id").cloned() {
            item["id"] = id;
        }
        item
    }

    fn item_of(&self, reply: &Response) -> Result<Value, Error> {
        let item = if self.enveloped { reply.field(self.singular)? } else { reply.json()? };
        // With no envelope, only its id tells an item from a gateway's JSON.
        if item.is_object() && (self.enveloped || item.get(self.id_field).is_some()) {
            Ok(self.identified(item))
        } else {
            Err(reply.unreadable(&format!("has no {}", self.singular)))
        }
    }
}

/// Items go in and come out without their envelope.
impl Session {
    /// Starts a request to the collection's path followed by `rest`, at its microversion.
    pub fn request_in(&self, method: Method, collection: &Collection, rest: &[&str]) -> Request {
        let parent = self.parent.as_deref().unwrap_or_default();
        let path = collection.path.split('/').map(|part| if part == "{}" { parent } else { part });
        let path = path.chain(rest.iter().map(|&part| match collection.service {
            // Barbican's items go by their URL, of which only the end is trusted.
            Service::KeyManager => part.rsplit('/').next().unwrap_or(part),
            _ => part,
        }));
        self.request(method, collection.service, path).microversion(collection.microversion)
    }

    /// The item, or nothing if it is gone.
    pub async fn show(&self, collection: &Collection, id: &str) -> Result<Option<Value>, Error> {
        let reply = self.request_in(Method::GET, collection, &[id]).optional().await?;
        reply.map(|reply| collection.item_of(&reply)).transpose()
    }

    /// The items of every page. See [`Request::list`] for what a list cannot tell.
    pub async fn list(
        &self,
        collection: &Collection,
        filters: &[(&str, &str)],
    ) -> Result<Vec<Value>, Error> {
        let rest = collection.detail.then_some("detail");
        let request = self.request_in(Method::GET, collection, rest.as_slice());
        let request =
            filters.iter().fold(request, |request, (name, value)| match collection.service {
                Service::Alarming => {
                    request.query("q.field", name).query("q.op", "eq").query("q.value", value)
                }
                _ => request.query(name, value),
            });
        let request = collection.fields.iter().fold(request, |it, field| it.query("fields", field));
        let items = request.list(collection.plural).await?;
        Ok(items.into_iter().map(|item| collection.identified(item)).collect())
    }

    /// Changes the given fields, and returns the item.
    pub async fn update(
        &self,
        collection: &Collection,
        id: &str,
        changes: Value,
    ) -> Result<Value, Error> {
        let method = if collection.patched { Method::PATCH } else { Method::PUT };
        let request = self.request_in(method, collection, &[id]).repeatable();
        collection.item_of(&request.body(collection.wrap(&changes)).send().await?)
    }

    /// Deletes the item. Returns false if it was already gone.
    pub async fn remove(&self, collection: &Collection, id: &str) -> Result<bool, Error> {
        Ok(self.request_in(Method::DELETE, collection, &[id]).optional().await?.is_some())
    }

    pub(crate) async fn create_alone(
        &self,
        collection: &Collection,
        item: &Value,
    ) -> Result<Value, Error> {
        let request = self.request_in(Method::POST, collection, &[]).body(collection.wrap(item));
        collection.item_of(&request.send().await?)
    }
}
