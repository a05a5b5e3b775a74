//! What Heat's stacks hold. Nothing on a resource itself tells that.

use calor_openstack::{Service, Session};

use crate::cloud::{Items, Outcome, Text};

const PAGE: usize = 200;
/// Heat goes no deeper than its own limit.
const DEPTH: usize = 100;

/// The physical ids, as calor spells them.
pub(super) async fn held_by_heat(session: &Session) -> Outcome<Vec<String>> {
    let (mut held, mut last) = (Vec::new(), None::<String>);
    if !session.has_service(Service::Orchestration).await? {
        return Ok(held);
    }
    let project = session.project_id().await?;
    loop {
        let request = session.get(Service::Orchestration, ["stacks"]);
        let request = request.query("show_hidden", true).query("limit", PAGE);
        let page =
            last.iter().fold(request, |page, id| page.query("marker", id)).field("stacks").await?;
        for stack in
            page.items().iter().filter(|it| it["project"].text().is_none_or(|it| it == project))
        {
            let path = ["stacks", stack["stack_name"].str(), stack["id"].str(), "resources"];
            let request = session.get(Service::Orchestration, path).query("nested_depth", DEPTH);
            let Some(reply) = request.optional().await? else { continue };
            for resource in reply.field("resources")?.items() {
                let id = resource["physical_resource_id"].str();
                held.push(match resource["resource_type"].str().ends_with("::VolumeAttachment") {
                    true => attachment_of(id),
                    false => id.to_owned(),
                });
            }
        }
        let next = page.items().last().map(|stack| stack["id"].str().to_owned());
        if next.is_none() || next == last {
            return Ok(held);
        }
        last = next;
    }
}

/// Heat knows an attachment by its volume's id, though the volume may be no stack's.
pub(super) fn attachment_of(volume: &str) -> String {
    format!("the attachment of {volume}")
}
