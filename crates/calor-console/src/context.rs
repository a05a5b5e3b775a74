//! One request from a known user. Nothing reaches a page but through [`handle`].

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequestParts, Path, Request};
use axum::http::Method;
use axum::response::Response;
use calor_api::{blocking, read_body};
use calor_engine::StackRecord;
use futures_util::future::BoxFuture;

use crate::access::{Console, entry};
use crate::pages::Frame;
use crate::query::Query;
use crate::stack::reading::{Readings, version};
use crate::{ApiError, Backend, Result};

/// The version of the page that the browser has.
const SEEN: &str = "x-calor-seen";

pub(crate) type Answer = fn(PageContext) -> BoxFuture<'static, Result<Response>>;

pub(crate) struct PageContext {
    pub backend: Arc<dyn Backend>,
    pub frame: Frame,
    pub query: Query,
    pub seen: String,
    pub body: Bytes,
    pub readings: Readings,
    /// The end of the path of an action's page.
    pub action: String,
    stack_id: Option<String>,
}

impl PageContext {
    pub(crate) async fn stack(&self) -> Result<StackRecord> {
        let id = self.stack_id.as_deref().unwrap_or_default();
        self.backend.stack(id).await?.ok_or_else(|| ApiError::no_stack(id))
    }

    /// None if the path names no stack.
    pub(crate) async fn stack_if_named(&self) -> Result<Option<StackRecord>> {
        match self.stack_id {
            Some(_) => self.stack().await.map(Some),
            None => Ok(None),
        }
    }

    /// Whether the browser has the page of the stack as it is.
    pub(crate) async fn is_current(&self) -> Result<bool> {
        if self.seen.is_empty() {
            return Ok(false);
        }
        let stack = self.stack().await?;
        let holder = self.backend.engine().store.holder(&stack.key).await?;
        Ok(self.seen == version(&stack, holder.is_some()))
    }

    pub(crate) fn require_member(&self) -> Result<()> {
        let refusal = || ApiError::forbidden("this takes the role `member`");
        self.frame.may_change().then_some(()).ok_or_else(refusal)
    }
}

pub(crate) async fn handle(console: Arc<Console>, request: Request, answer: Answer) -> Response {
    let (mut parts, body) = request.into_parts();
    let backend = match console.backend(&parts.headers).await {
        Ok(Some(backend)) => backend,
        Ok(None) => return entry::turn_away(&console, &parts),
        Err(error) => return Frame::outside(&console).problem(&error),
    };
    let path = Path::<HashMap<String, String>>::from_request_parts(&mut parts, &()).await;
    let seen = parts.headers.get(SEEN).and_then(|seen| seen.to_str().ok());
    let action = path.as_ref().ok().and_then(|Path(path)| path.get("action").cloned());
    let frame = || Frame::new(&console, Some(backend.user()));
    let mut context = PageContext {
        frame: frame(),
        query: Query::parse(parts.uri.query().unwrap_or_default().as_bytes()),
        seen: seen.unwrap_or_default().to_owned(),
        body: Bytes::new(),
        readings: console.readings.clone(),
        action: action.unwrap_or_default(),
        // An id that is not text is still an id, which no stack has.
        stack_id: path.map_or(Some(String::new()), |Path(mut path)| path.remove("stack")),
        backend: backend.clone(),
    };
    let answered = async {
        if parts.method != Method::POST {
            return answer(context).await;
        }
        context.require_member()?;
        context.body = read_body(body, backend.upload_limit()).await?;
        // It may compile and plan large templates.
        blocking(answer(context)).await
    };
    answered.await.unwrap_or_else(|error| frame().problem(&error))
}
