//! A container. Its name is its id, and all else about it travels in headers.

use std::collections::BTreeMap;

use async_trait::async_trait;
use calor_core::{Assessment, Candidate, Diff, Effect, Evidence, FormerOwner, Health};
use calor_core::{Marker, Match, Observation, Whereabouts};
use calor_model::{Map, Name, Value, python};
use calor_openstack::http::Method;
use calor_openstack::{Request, Service};
use futures_util::future::try_join_all;
use serde_json::Value as Json;

use crate::cloud::marker::{self, MARKER_HEADER};
use crate::cloud::{Definition, Outcome, StepError, Steps, Text, Work, claims, despite_conflicts};

const LONGEST_NAME: usize = 255;
const DELETES_AT_ONCE: usize = 16;
/// The note that the container was given a marker. One that was imported has none.
const MARKED: &str = "marked";
const NO_SLASH: &str = "a container's name cannot have a `/` in it";
const ACCOUNT_META: &str = "X-Account-Meta";
const OWN: [&str; 3] = ["X-Container-Read", "X-Container-Write", "X-Container-Meta"];

pub(super) const CONTAINER: Definition = Definition {
    stores_data: true,
    relations: |properties| claims::unique_name("the container name", properties),
    assess,
    affects: &[
        (OWN[0], &["HeadContainer"]),
        (OWN[1], &["HeadContainer"]),
        (OWN[2], &["HeadContainer"]),
    ],
    id_property: Some("name"),
    holds_data: true,
    // Otherwise only an empty one is deleted.
    loses_data: |properties, _| properties["PurgeOnDelete"].as_bool() == Some(true),
    ..Definition::new("OS::Swift::Container", &Container)
};

/// A replacement that keeps the name would be the same container, and deleting the old would empty it.
fn assess(diff: &Diff, property: &str) -> Option<Assessment> {
    let is_repair = diff.old[property] == diff.new[property];
    (property != "name" && (is_repair || diff.new["name"].text().is_some()))
        .then(|| Effect::InPlace.into())
}

struct Container;

#[async_trait]
impl Steps for Container {
    fn service(&self) -> Service {
        Service::ObjectStore
    }

    async fn prepare(&self, work: &Work<'_>) -> Outcome {
        let name = new_name(work);
        if name.contains('/') {
            return Err(StepError::new(NO_SLASH));
        }
        if head(work, &[&name]).await?.is_some() {
            return Err(taken(&name));
        }
        work.job.set_data(MARKED, true);
        Ok(())
    }

    /// Swift refuses no `PUT` of a container, and would mark one that someone made meanwhile.
    async fn create(&self, work: &Work<'_>) -> Outcome<String> {
        let name = new_name(work);
        if head(work, &[&name]).await?.is_some_and(|item| is_foreign(work, &item)) {
            return Err(taken(&name));
        }
        let put = request(work, Method::PUT, &[&name]);
        let put = put.header(MARKER_HEADER, work.job.marker().to_string());
        with_headers(put, &changes(work, &OWN)).send().await?;
        Ok(name)
    }

    async fn find(&self, work: &Work<'_>) -> Outcome<Vec<Match>> {
        let name = new_name(work);
        let item = head(work, &[&name]).await?.filter(|item| !is_foreign(work, item));
        let evidence = |item| if is_marked(work, &item) { Evidence::Marker } else { Evidence::Key };
        Ok(Vec::from_iter(item.map(|item| Match::new(name, evidence(item)))))
    }

    /// Only its headers tell whose it is, so only the likely ones are asked.
    async fn locate(&self, work: &Work<'_>) -> Outcome<Whereabouts> {
        let (given, marker) = (work.properties()["name"].text(), work.job.marker());
        let read = async {
            let mut likely = Vec::from_iter(given.map(str::to_owned));
            if given.is_none() {
                let listed = request(work, Method::GET, &[]).list("containers").await?;
                likely.extend(listed.iter().map(|it| it["name"].str().to_owned()));
                likely.retain(|name| name.rsplit('-').next().is_some_and(Marker::is_short_id));
            }
            let mut candidates = Vec::new();
            for name in &likely {
                let item = head(work, &[name]).await?.unwrap_or_default();
                let short_id = marker::short_id(&item, marker.stack_tag());
                let (physical_id, name) = (name.to_owned(), name.to_owned());
                if short_id.is_some() {
                    candidates.push(Candidate { physical_id, name, short_id, is_unique: true });
                }
            }
            Ok(candidates.into())
        };
        let key = format!("{} container {given:?}", marker.stack_tag());
        work.candidates.listed(key, read).await.map(Whereabouts::Among)
    }

    async fn adopt(&self, work: &Work<'_>, _: &dyn FormerOwner) -> Outcome {
        if self.read(work).await?.is_some_and(|item| is_marked(work, &item)) {
            work.job.set_data(MARKED, true);
        }
        Ok(())
    }

    async fn finish(&self, work: &Work<'_>) -> Outcome<Json> {
        post(work, &[], &[ACCOUNT_META]).await?;
        Ok(self.read(work).await?.unwrap_or_default())
    }

    async fn update(&self, work: &Work<'_>, _: &Diff) -> Outcome<Json> {
        post(work, &[work.id()], &OWN).await?;
        self.finish(work).await
    }

    async fn delete(&self, work: &Work<'_>) -> Outcome {
        let Some(item) = self.read(work).await? else { return Ok(()) };
        if is_foreign(work, &item) {
            work.job.note("the container that now has its name lacks its marker, and stays");
            return Ok(());
        }
        let objects = request(work, Method::GET, &[work.id()]).list("objects").await?;
        if !objects.is_empty() && work.properties()["PurgeOnDelete"].as_bool() != Some(true) {
            let message = format!("the container still holds {} of its objects", objects.len());
            return Err(StepError::hinting(message, "empty it, or set `PurgeOnDelete: true`"));
        }
        for some in objects.chunks(DELETES_AT_ONCE) {
            let delete = async |object: &Json| {
                request(work, Method::DELETE, &[work.id(), object["name"].str()]).optional().await
            };
            let mut deletes = Vec::new();
            for object in some {
                deletes.push(delete(object));
            }
            try_join_all(deletes).await?;
        }
        let request = request(work, Method::DELETE, &[work.id()]);
        despite_conflicts(|| request.optional()).await?;
        Ok(())
    }

    async fn disown(&self, work: &Work<'_>) -> Outcome {
        if self.read(work).await?.is_some_and(|item| item.get(MARKER_HEADER).is_some()) {
            let post = request(work, Method::POST, &[work.id()]).header(MARKER_HEADER, "");
            post.repeatable().optional().await?;
        }
        work.job.set_data(MARKED, Value::NULL);
        Ok(())
    }

    async fn read(&self, work: &Work<'_>) -> Outcome<Option<Json>> {
        head(work, &[work.id()]).await
    }

    /// Swift passes over the slashes around a name, and takes one inside it to begin an object's.
    async fn identify(&self, work: &Work<'_>) -> Outcome<String> {
        match work.id().trim_matches('/') {
            name if name.is_empty() || name.contains('/') => Err(StepError::new(NO_SLASH)),
            name => Ok(name.to_owned()),
        }
    }

    async fn inspect(&self, work: &Work<'_>, item: &Json) -> Outcome<Observation> {
        let mut differences: Map = OWN.iter().filter_map(|it| drift(work, it, item)).collect();
        if python::truthy(&work.properties()[ACCOUNT_META]) {
            let account = head(work, &[]).await?.unwrap_or_default();
            differences.extend(drift(work, ACCOUNT_META, &account));
        }
        Ok(Observation::Present { health: Health::Sound, differences })
    }

    async fn attribute(&self, work: &Work<'_>, item: &Json, name: &str) -> Outcome<Value> {
        let account = work.session.endpoint(Service::ObjectStore).await?;
        let root = account.as_str().trim_end_matches('/');
        Ok(match name {
            "DomainName" => account.host_str().into(),
            "RootURL" => root.into(),
            "WebsiteURL" => format!("{root}/{}", work.id()).into(),
            "ObjectCount" => (&item["x-container-object-count"]).into(),
            "BytesUsed" => (&item["x-container-bytes-used"]).into(),
            _ => item.into(),
        })
    }
}

fn is_marked(work: &Work<'_>, item: &Json) -> bool {
    item[MARKER_HEADER].str().ends_with(&work.job.record().short_id())
}

/// Whether the container has the resource's name, and is another one.
fn is_foreign(work: &Work<'_>, item: &Json) -> bool {
    !work.job.data(MARKED).is_null() && !is_marked(work, item)
}

fn taken(name: &str) -> StepError {
    let message = format!("a container named `{name}` already exists");
    StepError::hinting(message, "remove it, or take it in with `calor import`")
}

fn new_name(work: &Work<'_>) -> String {
    let given = work.properties()["name"].text();
    given.map_or_else(|| work.job.physical_name(LONGEST_NAME), str::to_owned)
}

fn request(work: &Work<'_>, method: Method, path: &[&str]) -> Request {
    work.session.request(method, Service::ObjectStore, path)
}

/// The headers of the account or of a container, by their names in lower case.
async fn head(work: &Work<'_>, path: &[&str]) -> Outcome<Option<Json>> {
    let reply = request(work, Method::HEAD, path).optional().await?;
    Ok(reply.map(|reply| {
        let names = reply.headers().keys().map(|name| name.as_str());
        names.map(|name| (name, reply.header(name))).collect()
    }))
}

async fn post(work: &Work<'_>, path: &[&str], properties: &[&str]) -> Outcome {
    let headers = changes(work, properties);
    if !headers.is_empty() {
        with_headers(request(work, Method::POST, path), &headers).repeatable().send().await?;
    }
    Ok(())
}

type Headers = BTreeMap<String, String>;

fn with_headers(request: Request, headers: &Headers) -> Request {
    headers.iter().fold(request, |request, (name, value)| request.header(name, value))
}

/// The headers to send. An empty one removes what the container had; the account is not ours to clear.
fn changes(work: &Work<'_>, properties: &[&str]) -> Headers {
    let mut all = Headers::new();
    for property in properties {
        for earlier in work.job.record().attempted.iter().filter(|_| *property != ACCOUNT_META) {
            all.extend(headers(earlier, property).into_keys().map(|name| (name, String::new())));
        }
        all.extend(headers(work.properties(), property));
    }
    all
}

fn headers(properties: &Value, property: &str) -> Headers {
    let given = &properties[property];
    let entries = given.entries().iter().map(|(key, value)| (format!("{property}-{key}"), value));
    let whole = given.text().map(|_| (property.to_owned(), given));
    let spell = |(name, value): (String, &Value)| (name.to_lowercase(), python::str(value).into());
    entries.chain(whole).map(spell).collect()
}

fn drift(work: &Work<'_>, property: &str, item: &Json) -> Option<(Name, Value)> {
    let given = &work.properties()[property];
    // Swift may turn a name's underscores into dashes.
    let held = |name: &str| item.get(name).unwrap_or(&item[name.replace('_', "-")]).str();
    let is_same = |(name, wanted): (&String, &String)| match given.text() {
        Some(_) => access_list(wanted) == access_list(held(name)),
        None => wanted.trim() == held(name),
    };
    if headers(work.properties(), property).iter().all(is_same) {
        return None;
    }
    let entry = |key: &str| held(&format!("{property}-{key}").to_lowercase());
    let held = match given.as_map() {
        Some(map) => Value::map(map.keys().map(|key| (key.clone(), entry(key)))),
        None => held(&property.to_lowercase()).into(),
    };
    Some((property.into(), held.marked_like(given)))
}

/// An access list as Swift respells it.
fn access_list(list: &str) -> String {
    let spellings = [".referrer:", ".referer:", ".ref:"];
    let list = spellings.iter().fold(list.replace(' ', ""), |list, long| list.replace(long, ".r:"));
    list.replace(":*.", ":.").replace(":-*.", ":-.")
}
