//! What a server has written to its console.

use askama::Template;
use axum::response::Response;
use calor_engine::Engine;
use calor_report::LogMask;
use calor_resources::is_nova_server;

use super::stack_view::{Head, StackView};
use super::words::Pair;
use super::{Frame, render};
use crate::context::PageContext;
use crate::{ApiError, Result};

#[derive(Template)]
#[template(path = "guest_log.html")]
struct Page<'a> {
    frame: &'a Frame,
    head: Head,
    log: Pair,
    problem: Option<String>,
}

pub(crate) async fn show(context: PageContext) -> Result<Response> {
    context.require_member()?;
    let (address, text) =
        (context.query.get("server"), calor_api::blocking(Box::pin(read(&context))).await);
    let problem = text.as_ref().err().map(|error| error.message.clone());
    let log = Pair::log(address, &text.unwrap_or_default().into());
    StackView::answer(context, |stack_view| {
        // The log grows while the stack rests.
        let head = Head { version: String::new(), ..stack_view.head("") };
        Ok(render(&Page { frame: &stack_view.context.frame, head, log, problem }))
    })
    .await
}

async fn read(context: &PageContext) -> Result<String> {
    let Engine { store, compiler, .. } = context.backend.engine();
    let (stack, address) = (context.stack().await?, context.query.get("server"));
    let records = store.resources(stack.id).await?;
    let server = records.iter().rfind(|it| it.address.as_str() == address && is_nova_server(it));
    let id = server.and_then(|server| server.physical_id.as_deref());
    let id = id.ok_or_else(|| ApiError::bad(format!("there is no server at `{address}`")))?;
    let log = context.backend.guest_log(&stack, id).await?;
    let (mut mask, compile) = (LogMask::default(), |text: &str| compiler.compile(text));
    mask.refresh(&*store, &compile, &stack, &[id]).await?;
    // A line that is still being written may end in half a secret.
    Ok(mask.shown(&log[..log.rfind('\n').map_or(0, |end| end + 1)]))
}
