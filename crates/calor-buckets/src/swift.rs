//! Objects in Swift, under a head in Neutron.
//!
//! Each of Swift's replicas judges `If-None-Match` alone, so it cannot decide between two writers.
//! It only has to keep objects that never change, where an old answer is as good as a new one.

use async_trait::async_trait;
use calor_openstack::http::Method;
use calor_openstack::{ErrorKind, Request, Service, Session};
use calor_store::{Bucket, Cause, Head, ObjectName};

use crate::Place;
use crate::pool::Pool;

pub struct Swift {
    session: Session,
    place: Place,
    pool: Pool,
}

impl Swift {
    /// Sends nothing.
    pub fn new(session: Session, place: Place) -> Self {
        Self { pool: Pool::new(session.clone(), &place), session, place }
    }

    fn object(&self, method: Method, name: ObjectName) -> Request {
        let object = self.place.object(name);
        let path = [self.place.container.as_str()].into_iter().chain(object.split('/'));
        self.session.request(method, Service::ObjectStore, path)
    }
}

#[async_trait]
impl Bucket for Swift {
    fn place(&self) -> String {
        format!("`{}`", self.place)
    }

    fn head_place(&self) -> String {
        format!("the subnet pool `{}`", self.pool.name)
    }

    async fn prepare(&self, head: &Head) -> Result<(), Cause> {
        if head.name.is_none() {
            self.pool.require_support().await?;
            self.session.put(Service::ObjectStore, [&self.place.container]).send().await?;
        }
        Ok(())
    }

    async fn head(&self) -> Result<Head, Cause> {
        self.pool.head().await
    }

    async fn swap(&self, from: &Head, to: ObjectName) -> Result<Option<Head>, Cause> {
        self.pool.swap(from, to).await
    }

    async fn put(&self, name: ObjectName, content: String) -> Result<(), Cause> {
        Ok(self.object(Method::PUT, name).raw_body("text/plain", content).send().await.map(drop)?)
    }

    async fn get(&self, name: ObjectName) -> Result<Option<Vec<u8>>, Cause> {
        let reply = self.object(Method::GET, name).optional().await?;
        Ok(reply.map(|reply| reply.bytes().to_vec()))
    }

    async fn delete(&self, name: ObjectName) -> Result<(), Cause> {
        Ok(self.object(Method::DELETE, name).optional().await.map(drop)?)
    }

    async fn list(&self) -> Result<Vec<ObjectName>, Cause> {
        let request = self.session.get(Service::ObjectStore, [&self.place.container]);
        let objects = match request.query("prefix", self.place.versions()).list("objects").await {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            listed => listed?,
        };
        Ok(objects.iter().filter_map(|it| self.place.name_of(it["name"].as_str()?)).collect())
    }
}
