//! A stack's outputs and parameters.

use askama::Template;
use axum::response::Response;
use calor_engine::OutputRecord;

use super::sheet::{Head, Sheet};
use super::words::Pair;
use super::{Frame, render};
use crate::Result;
use crate::visit::Visit;

#[derive(Template)]
#[template(path = "details.html")]
struct Page<'a> {
    frame: &'a Frame,
    head: Head,
    outputs: Vec<Pair>,
    parameters: Vec<Pair>,
}

pub(crate) async fn show(visit: Visit) -> Result<Response> {
    let output = |output: &OutputRecord| Pair {
        note: output.error.clone().or(output.description.clone()).unwrap_or_default(),
        ..Pair::new(&output.name, &output.value)
    };
    Sheet::answer(visit, move |sheet| {
        Ok(render(&Page {
            frame: &sheet.visit.frame,
            head: sheet.head("Outputs"),
            outputs: sheet.stack.outputs.iter().map(output).collect(),
            parameters: Pair::all(&sheet.stack.parameters),
        }))
    })
    .await
}
