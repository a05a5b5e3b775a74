//! Whether a new security group rule is in its group already.

use std::collections::HashSet;

use calor_model::Problem;
use calor_openstack::collections::SECURITY_GROUP_RULES;
use futures_util::future::join_all;

use super::scene::{Path, Scene, is_future};
use crate::cloud::{Items, Text};
use crate::neutron::same_rule;

const RULE: &str = "OS::Neutron::SecurityGroupRule";

pub(super) async fn check(scene: &Scene<'_>) {
    let leaving = scene.of_type(RULE).filter(|step| step.is_deletion());
    let leaving: &HashSet<_> = &leaving.map(|step| &*step.id).collect();
    let new = scene.of_type(RULE).filter(|step| step.is_certain() && step.is_new());
    join_all(new.map(|step| async move {
        let group = step.after["security_group"].text().filter(|group| !is_future(group))?;
        // The rule may be on its way out of the group's own list.
        if scene.step_of(group).is_some_and(|it| it.before["rules"] != it.after["rules"]) {
            return None;
        }
        let rules = scene.survey.list(&SECURITY_GROUP_RULES, &[("security_group_id", group)]).await;
        let rules = scene.heard("the rules", rules)?;
        let id = same_rule(rules.items(), &step.after)?["id"].str();
        let hint = format!("take it in with `--import {}={id}`", step.prospect.address);
        let problem =
            Problem::error(Path::new(), format!("the group has this rule already, as {id}"));
        (!leaving.contains(id)).then(|| scene.object(step, problem.with_hint(hint)))
    }))
    .await;
}
