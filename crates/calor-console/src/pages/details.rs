//! A stack's outputs and parameters.

use askama::Template;
use axum::response::Response;
use calor_engine::OutputRecord;

use super::stack_view::{Head, StackView};
use super::words::Pair;
use super::{Frame, render};
use crate::Result;
use crate::context::PageContext;

#[derive(Template)]
#[template(path = "details.html")]
struct Page<'a> {
    frame: &'a Frame,
    head: Head,
    outputs: Vec<Pair>,
    parameters: Vec<Pair>,
}

pub(crate) async fn show(context: PageContext) -> Result<Response> {
    let output = |output: &OutputRecord| Pair {
        note: output.error.clone().or(output.description.clone()).unwrap_or_default(),
        ..Pair::new(&output.name, &output.value)
    };
    StackView::answer(context, move |stack_view| {
        Ok(render(&Page {
            frame: &stack_view.context.frame,
            head: stack_view.head("Outputs"),
            outputs: stack_view.stack.outputs.iter().map(output).collect(),
            parameters: Pair::all(&stack_view.stack.parameters),
        }))
    })
    .await
}
