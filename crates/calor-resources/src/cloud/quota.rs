//! A project's limits in one service. Every property but `project` is a limit of that name.

use async_trait::async_trait;
use calor_core::{Relations, Release};
use calor_model::{Map, Value};
use calor_openstack::http::Method;
use calor_openstack::{Request, Service, Session};
use serde_json::{Value as Json, json};

use super::{Checks, Definition, Link, Linked, Outcome, Text, Work, claims};

/// Where one service keeps them.
pub(crate) trait Limits: Sync + 'static {
    const SERVICE: Service;
    const PATH: &str;
    const ENVELOPE: &str;
    /// The limits that are read under another name than they are set by.
    const SHOWN_AS: &[(&str, &str)] = &[];
}

pub(crate) struct Quota<L>(pub(crate) L);

impl<L: Limits> Quota<L> {
    pub(crate) const fn definition(name: &'static str, steps: &'static Linked<Self>) -> Definition {
        Definition { validate, relations: Self::relations, ..Definition::new(name, steps) }
    }

    fn relations(properties: &Value) -> Relations {
        let what = format!("the {} quota of project", L::SERVICE);
        claims::holding(claims::on(&what, &properties["project"], &Release::Delete))
    }

    fn request(session: &Session, method: Method, link: &Value) -> Request {
        session.request(method, L::SERVICE, L::PATH.split('/').chain([link["project"].str()]))
    }
}

fn validate(checks: &mut Checks<'_>) {
    if limits(checks.value).next().is_none() {
        checks.error("project", "a quota must set at least one limit");
    }
}

fn limits(link: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let entries = link.entries().iter().map(|(name, limit)| (&**name, limit));
    entries.filter(|(name, limit)| *name != "project" && !limit.is_null())
}

/// Every project has limits, so there is nothing to make, and `settle` sets them.
#[async_trait]
impl<L: Limits> Link for Quota<L> {
    const SERVICE: Service = L::SERVICE;

    fn id(&self, link: &Value) -> String {
        format!("{}:{}", link["project"].str(), L::SERVICE)
    }

    fn parse(&self, id: &str) -> Option<Value> {
        Some(Value::map([("project", id.split(':').next()?)]))
    }

    fn taken(&self, _: &Value) -> Option<String> {
        None
    }

    async fn read(&self, session: &Session, link: &Value) -> Outcome<Option<Json>> {
        Ok(Some(Self::request(session, Method::GET, link).field(L::ENVELOPE).await?))
    }

    async fn make(&self, _: &Work<'_>, _: &Value) -> Outcome {
        Ok(())
    }

    async fn settle(&self, work: &Work<'_>, link: &Value) -> Outcome<Json> {
        let limits: Json = limits(link).map(|(name, limit)| (name, limit.to_json())).collect();
        let request = Self::request(work.session, Method::PUT, link);
        Ok(request.body(json!({L::ENVELOPE: limits})).field(L::ENVELOPE).await?)
    }

    async fn amend(&self, work: &Work<'_>, link: &Value) -> Outcome<Option<Json>> {
        self.settle(work, link).await.map(Some)
    }

    async fn undo(&self, work: &Work<'_>, link: &Value) -> Outcome {
        Self::request(work.session, Method::DELETE, link).optional().await?;
        Ok(())
    }

    /// Nova takes the limits of its old network service, and no longer keeps them.
    fn differences(&self, work: &Work<'_>, item: &Json) -> Map {
        const UNKEPT: &[&str] =
            &["fixed_ips", "floating_ips", "security_groups", "security_group_rules"];
        let kept = limits(work.properties()).filter(|(name, _)| !UNKEPT.contains(name));
        kept.filter_map(|(name, limit)| {
            let field = L::SHOWN_AS.iter().find(|(set, _)| *set == name).map_or(name, |it| it.1);
            let held = item.get(field).filter(|held| held.as_i64() != limit.as_i64())?;
            Some((name.into(), held.into()))
        })
        .collect()
    }
}
