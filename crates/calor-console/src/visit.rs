//! One request from a known visitor. Nothing reaches a page but through [`attend`].

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequestParts, Path, Request};
use axum::http::Method;
use axum::response::Response;
use calor_api::{aside, read_body};
use calor_engine::StackRecord;
use futures_util::future::BoxFuture;

use crate::access::{Console, entry};
use crate::pages::Frame;
use crate::query::Query;
use crate::{Desk, Fault, Result};

/// The version of the page that the browser has.
const SEEN: &str = "x-calor-seen";

pub(crate) type Answer = fn(Visit) -> BoxFuture<'static, Result<Response>>;

pub(crate) struct Visit {
    pub desk: Arc<dyn Desk>,
    pub frame: Frame,
    pub query: Query,
    pub seen: String,
    pub body: Bytes,
    stack_id: Option<String>,
}

impl Visit {
    pub(crate) async fn stack(&self) -> Result<StackRecord> {
        let id = self.stack_id.as_deref().unwrap_or_default();
        self.desk.stack(id).await?.ok_or_else(|| Fault::no_stack(id))
    }

    /// None if the path names no stack.
    pub(crate) async fn stack_if_named(&self) -> Result<Option<StackRecord>> {
        match self.stack_id {
            Some(_) => self.stack().await.map(Some),
            None => Ok(None),
        }
    }

    pub(crate) fn require_member(&self) -> Result<()> {
        let refusal = || Fault::forbidden("this takes the role `member`");
        self.frame.may_change().then_some(()).ok_or_else(refusal)
    }
}

pub(crate) async fn attend(console: Arc<Console>, request: Request, answer: Answer) -> Response {
    let (mut parts, body) = request.into_parts();
    let desk = match console.desk(&parts.headers).await {
        Ok(Some(desk)) => desk,
        Ok(None) => return entry::turn_away(&console, &parts),
        Err(fault) => return Frame::outside(&console).problem(&fault),
    };
    let path = Path::<HashMap<String, String>>::from_request_parts(&mut parts, &()).await;
    let seen = parts.headers.get(SEEN).and_then(|seen| seen.to_str().ok());
    let frame = || Frame::new(&console, Some(desk.visitor()));
    let mut visit = Visit {
        frame: frame(),
        query: Query::parse(parts.uri.query().unwrap_or_default().as_bytes()),
        seen: seen.unwrap_or_default().to_owned(),
        body: Bytes::new(),
        // An id that is not text is still an id, which no stack has.
        stack_id: path.map_or(Some(String::new()), |Path(mut path)| path.remove("stack")),
        desk: desk.clone(),
    };
    let answered = async {
        if parts.method != Method::POST {
            return answer(visit).await;
        }
        visit.require_member()?;
        visit.body = read_body(body, desk.upload_limit()).await?;
        // It may compile and plan large templates.
        aside(answer(visit)).await
    };
    answered.await.unwrap_or_else(|fault| frame().problem(&fault))
}
