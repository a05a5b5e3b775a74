//! An image's members. The owner offers the image, and each member answers for itself.

use serde_json::{Value, json};

use super::IMAGE;
use crate::cloud::Context;
use crate::collection::{Filter, members};
use crate::json::{Json, wrap};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

/// The status of each member that has answered.
const ANSWERS: &str = "_answers";

pub(super) fn route(context: &mut Context, request: &Request, id: &str, rest: &[&str]) -> Outcome {
    let image = context.read(&IMAGE, id)?;
    require(image["visibility"] == "shared", || {
        Refusal::forbidden("Only a shared image has members.")
    })?;
    let member = |project: &str, status: &str| json!({"image_id": id, "member_id": project, "status": status});
    let mut answers = image[ANSWERS].clone();
    let reply = match (request.method.as_str(), rest) {
        ("GET", []) => {
            let is_shown =
                |it: &&str| context.owns(&IMAGE, &image) || *it == context.caller.project;
            let shown = image.texts(members::PROJECTS).filter(is_shown);
            return Ok(Reply::list("members", shown.map(|it| member(it, status(&image, it)))));
        }
        ("POST", []) => {
            let body = request.json()?;
            members::add(context, &IMAGE, id, members::PROJECTS, body.text("member"))?;
            Reply::ok(&member(body.text("member"), "pending"))
        }
        ("PUT", [project]) => {
            require(image.texts(members::PROJECTS).any(|it| it == *project), || {
                Refusal::new(404, format!("The image has no member {project}."))
            })?;
            require(context.caller.is_admin || context.caller.project == *project, || {
                Refusal::forbidden("Only the member answers an offer.")
            })?;
            let body = request.json()?;
            require(matches!(body.text("status"), "pending" | "accepted" | "rejected"), || {
                Refusal::bad("The statuses are 'pending', 'accepted' and 'rejected'.")
            })?;
            answers.set(project, body.text("status"));
            Reply::ok(&member(project, body.text("status")))
        }
        ("DELETE", [project]) => {
            members::remove(context, &IMAGE, id, members::PROJECTS, project)?;
            answers.unset(project);
            Reply::empty(204)
        }
        _ => return Err(Refusal::no_route()),
    };
    context.amend(&IMAGE, id, wrap(ANSWERS, answers));
    Ok(reply)
}

/// Of the images that others share, lets through those whose offer has this status.
pub(super) fn filter(wanted: &str) -> Filter {
    let wanted = wanted.to_owned();
    Filter::test(move |context, image| {
        let is_offered = image["visibility"] == "shared" && !context.owns(&IMAGE, image);
        !is_offered || wanted == "all" || wanted == status(image, &context.caller.project)
    })
}

fn status<'a>(image: &'a Value, project: &str) -> &'a str {
    image[ANSWERS].given(project).unwrap_or("pending")
}
