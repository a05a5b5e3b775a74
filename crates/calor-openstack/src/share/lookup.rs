//! Finds a resource by name or id.

use std::sync::Arc;

use serde_json::Value;

use super::{Keyed, Memo};
use crate::config::quoted;
use crate::request::is_segment;
use crate::{Collection, Error, ErrorKind, Search, Service, Session};

pub(crate) type Lookups = Keyed<(Collection, String), Memo<Arc<Value>>>;

const ALL_PROJECTS: (&str, &str) = ("all_tenants", "1");

impl Session {
    /// The one item with this id or name, as it was when first found. Even for an administrator, a
    /// name means only what is the project's or is shared with it.
    ///
    /// Fails with [`ErrorKind::NotFound`] or [`ErrorKind::Ambiguous`]. Only a success is
    /// remembered; see [`Session::with_fresh_lookups`].
    pub async fn find(
        &self,
        collection: &Collection,
        name_or_id: &str,
    ) -> Result<Arc<Value>, Error> {
        let memo = self.lookups.entry((*collection, name_or_id.to_owned()));
        let item = memo.get(|| self.clone().search(*collection, name_or_id.to_owned())).await?;
        // Whoever resolves a name often asks for the id next.
        match item["id"].as_str().filter(|id| *id != name_or_id) {
            Some(id) => {
                let memo = self.lookups.entry((*collection, id.to_owned()));
                memo.get(|| std::future::ready(Ok(Arc::clone(&item)))).await
            }
            None => Ok(item),
        }
    }

    /// The id of the item that [`Session::find`] finds.
    pub async fn find_id(
        &self,
        collection: &Collection,
        name_or_id: &str,
    ) -> Result<String, Error> {
        let item = self.find(collection, name_or_id).await?;
        Ok(item["id"].as_str().unwrap_or(name_or_id).to_owned())
    }

    /// Tries the likelier reading of the text first, so that one request is usually enough.
    async fn search(self, collection: Collection, text: String) -> Result<Arc<Value>, Error> {
        let is_likely_id = collection.search == Search::Id || uuid::Uuid::try_parse(&text).is_ok();
        let mut found = if is_likely_id { self.by_id(&collection, &text).await? } else { None };
        let mut is_elsewhere = false;
        // One list that lacks it proves nothing.
        for _ in 0..2 {
            if found.is_none() {
                let namesakes = self.by_name(&collection, &text).await?;
                is_elsewhere = !namesakes.is_empty();
                found = self.choose(&collection, &text, namesakes).await?;
            }
        }
        // A flavor's id is any text, and so is that of Keystone's default domain.
        let has_free_ids =
            collection.search == Search::All || collection.service == Service::Identity;
        if found.is_none() && !is_likely_id && has_free_ids {
            // `types/default` answers with a type that has another name and id.
            let is_it =
                |item: &Value| item["id"].as_str().is_none_or(|id| id.eq_ignore_ascii_case(&text));
            found = self.by_id(&collection, &text).await?.filter(is_it);
        }
        found.map(Arc::new).ok_or_else(|| {
            let noun = collection.singular.replace('_', " ");
            let problem = match is_elsewhere {
                true => format!("the {noun} `{text}` is another project's; to use it, give its id"),
                false => format!("no {noun} has the name or id `{text}`"),
            };
            Error::new(ErrorKind::NotFound, problem)
        })
    }

    async fn by_id(&self, collection: &Collection, id: &str) -> Result<Option<Value>, Error> {
        if is_segment(collection.service, id) { self.show(collection, id).await } else { Ok(None) }
    }

    async fn by_name(&self, collection: &Collection, name: &str) -> Result<Vec<Value>, Error> {
        if name.is_empty() || collection.search == Search::Id {
            return Ok(Vec::new());
        }
        let filter = collection.name_filter(name);
        let filter = filter.as_deref().map(|filter| ("name", filter));
        let is_by_project = matches!(collection.service, Service::Compute | Service::Volume)
            && collection.search != Search::All;
        let everywhere = self.beneficiary.as_ref().filter(|_| is_by_project);
        let filters = Vec::from_iter(filter.into_iter().chain(everywhere.map(|_| ALL_PROJECTS)));
        let mut items = self.list(collection, &filters).await?;
        items.retain(|item| item["id"] == name || item["name"] == name);
        Ok(items)
    }

    async fn choose(
        &self,
        collection: &Collection,
        name: &str,
        mut items: Vec<Value>,
    ) -> Result<Option<Value>, Error> {
        if let Some(at) = items.iter().position(|item| item["id"] == name) {
            return Ok(Some(items.swap_remove(at)));
        }
        let mut items = self.nearest(collection, items).await?;
        if collection.search == Search::OwnName && items.len() > 1 {
            let project = self.project_id().await?;
            let is_ours = |item: &Value| item["project_id"] == project;
            if items.iter().any(is_ours) {
                items.retain(is_ours);
            }
        }
        if items.len() > 1 {
            let ids = quoted(items.iter().filter_map(|item| item["id"].as_str()));
            let (count, noun) = (items.len(), collection.plural.replace('_', " "));
            let problem = format!("{count} {noun} are named `{name}`; use one of their ids: {ids}");
            return Err(Error::new(ErrorKind::Ambiguous, problem));
        }
        Ok(items.pop())
    }
}
