//! A project's limits in one service. Every property but `project` is a limit of that name.

use async_trait::async_trait;
use calor_core::{Failure, Relations, Release};
use calor_model::{Map, Value};
use calor_openstack::http::Method;
use calor_openstack::{ErrorKind, Microversion, Request, Service, Session};
use serde_json::{Value as Json, json};

use super::{Checks, Definition, Link, Linked, Outcome, Text, Work, claims};

/// The note of each limit's value before the resource first set it; `false` where that is not known.
const EARLIER: &str = "earlier_limits";

/// Where one service keeps them.
pub(crate) trait Limits: Sync + 'static {
    const SERVICE: Service;
    const PATH: &str;
    const ENVELOPE: &str;
    /// What follows the project in the path of the service's defaults.
    const DEFAULTS: &str;
    /// Resetting a project's limits also drops those of its users, which cannot be listed.
    const HAS_USER_LIMITS: bool = false;
    /// What lets a limit go back below what is in use.
    const FORCE: Option<&str> = None;
    /// The limits that are read under another name than they are set by.
    const SHOWN_AS: &[(&str, &str)] = &[];
    /// The limits that the API has dropped, each with the last microversion that has it.
    const RETIRED: &[(&str, Microversion)] = &[];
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
        let retired = L::RETIRED.iter().filter(|(name, _)| !link[*name].is_null());
        let path = L::PATH.split('/').chain([link["project"].str()]);
        session.request(method, L::SERVICE, path).microversion(retired.map(|it| it.1).min())
    }

    fn shown_as(name: &str) -> &str {
        L::SHOWN_AS.iter().find(|(set, _)| *set == name).map_or(name, |it| it.1)
    }

    /// The last microversion that shows every limit.
    fn fullest() -> Option<Microversion> {
        L::RETIRED.iter().map(|it| it.1).min()
    }

    async fn held(session: &Session, link: &Value) -> Outcome<Json> {
        let request = Self::request(session, Method::GET, link);
        Ok(request.microversion(Self::fullest()).field(L::ENVELOPE).await?)
    }

    async fn defaults(session: &Session, link: &Value) -> Outcome<Json> {
        let path = L::PATH.split('/').chain([link["project"].str(), L::DEFAULTS]);
        Ok(session.get(L::SERVICE, path).microversion(Self::fullest()).field(L::ENVELOPE).await?)
    }

    /// Adds to the note each limit that the resource is about to set for the first time.
    async fn remember(work: &Work<'_>, held: &Json, mut noted: Value) -> Outcome {
        let recorded = work.job.record().attempted.first().into_iter().flat_map(limits);
        let wanted = limits(work.properties());
        let earlier = (recorded.map(|(name, _)| (name, None)))
            .chain(wanted.map(|(name, _)| (name, held[Self::shown_as(name)].as_i64())));
        for (name, value) in earlier {
            if noted[name].is_null() {
                noted = noted.with(name, value.map_or(false.into(), Value::from));
            }
        }
        work.job.set_data(EARLIER, noted);
        Ok(work.job.save().await?)
    }

    /// Those of the limits that are not as they were before, each with that value or its default.
    fn reverted<'a>(
        work: &Work<'_>,
        names: impl Iterator<Item = &'a str>,
        held: &Json,
        defaults: &Json,
    ) -> serde_json::Map<String, Json> {
        let noted = work.job.data(EARLIER);
        let revert = |name: &str| {
            let field = Self::shown_as(name);
            let earlier = noted[name].as_i64().or(defaults[field].as_i64())?;
            (held[field].as_i64()? != earlier).then(|| (name.to_owned(), earlier.into()))
        };
        names.filter_map(revert).collect()
    }

    async fn force(
        session: &Session,
        link: &Value,
        mut limits: serde_json::Map<String, Json>,
    ) -> Outcome {
        if !limits.is_empty() {
            limits.extend(L::FORCE.map(|field| (field.to_owned(), true.into())));
            let request = Self::request(session, Method::PUT, link).microversion(Self::fullest());
            request.body(json!({L::ENVELOPE: limits})).send().await?;
        }
        Ok(())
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

    const IS_SENT_WHOLE: bool = true;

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
        Self::held(session, link).await.map(Some)
    }

    /// What another of the stack's quotas has set was not there before.
    async fn prepare(&self, work: &Work<'_>) -> Outcome {
        let (link, job) = (work.properties(), work.job);
        let (id, held) = (self.id(link), Self::held(work.session, link).await?);
        let peer = job.peer(&id).filter(|peer| !peer.is_external());
        if peer.is_none()
            && let Some(whose) = job.holder_of(&id).await?
        {
            return Err(Failure::held(&format!("the quota `{id}`"), &whose).into());
        }
        Self::remember(work, &held, peer.map(|it| it.data[EARLIER].clone()).unwrap_or_default())
            .await
    }

    async fn make(&self, _: &Work<'_>, _: &Value) -> Outcome {
        Ok(())
    }

    async fn settle(&self, work: &Work<'_>, link: &Value) -> Outcome<Json> {
        let limits: Json = limits(link).map(|(name, limit)| (name, limit.to_json())).collect();
        let request = Self::request(work.session, Method::PUT, link);
        Ok(request.body(json!({L::ENVELOPE: limits})).field(L::ENVELOPE).await?)
    }

    /// A limit that is dropped keeps its value, as under Heat, unless a rollback drops it.
    async fn amend(&self, work: &Work<'_>, link: &Value) -> Outcome<Option<Json>> {
        let (session, held) = (work.session, Self::held(work.session, link).await?);
        let noted = work.job.data(EARLIER);
        Self::remember(work, &held, noted.clone()).await?;
        if work.job.is_rolling_back() {
            let attempted = work.job.record().attempted.iter().flat_map(limits).map(|it| it.0);
            let dropped = attempted.filter(|name| link[*name].is_null() && !noted[*name].is_null());
            let defaults = Self::defaults(session, link).await?;
            Self::force(session, link, Self::reverted(work, dropped, &held, &defaults)).await?;
        }
        self.settle(work, link).await.map(Some)
    }

    /// Puts back the limits that the resource set. The project is reset, so that it follows the
    /// defaults again, only if that comes to the same.
    async fn undo(&self, work: &Work<'_>, link: &Value) -> Outcome {
        let (session, job) = (work.session, work.job);
        let reset = Self::request(session, Method::DELETE, link);
        let held = match Self::held(session, link).await {
            // The project is gone.
            Err(error) if error.is(ErrorKind::BadRequest) || error.is(ErrorKind::NotFound) => {
                return Ok(reset.optional().await.map(drop)?);
            }
            held => held?,
        };
        let (noted, defaults) = (job.data(EARLIER), Self::defaults(session, link).await?);
        let mut names: Vec<&str> = noted.entries().keys().map(|name| &**name).collect();
        if names.is_empty() {
            names.extend(limits(link).map(|(name, _)| name));
        }
        let reverted = Self::reverted(work, names.into_iter(), &held, &defaults);
        let is_default = |(field, held): (&String, &Json)| {
            let put_back =
                reverted.iter().find(|(name, _)| *name == field || Self::shown_as(name) == field);
            !held.is_number() || *put_back.map_or(held, |it| it.1) == defaults[field]
        };
        let is_plain = held.as_object().is_some_and(|held| held.iter().all(is_default));
        if is_plain && (!L::HAS_USER_LIMITS || job.permit_cascade(link["project"].str()).is_some())
        {
            return Ok(reset.optional().await.map(drop)?);
        }
        Self::force(session, link, reverted).await
    }

    /// Nova takes the limits of its old network service, and no longer keeps them.
    fn differences(&self, work: &Work<'_>, item: &Json) -> Map {
        const UNKEPT: &[&str] =
            &["fixed_ips", "floating_ips", "security_groups", "security_group_rules"];
        let kept = limits(work.properties()).filter(|(name, _)| !UNKEPT.contains(name));
        kept.filter_map(|(name, limit)| {
            let held =
                item.get(Self::shown_as(name)).filter(|held| held.as_i64() != limit.as_i64())?;
            Some((name.into(), held.into()))
        })
        .collect()
    }
}
