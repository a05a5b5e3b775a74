//! The utilities plug-in: which of its operations calor carries out.

use super::{Layout, Task};
use crate::blueprint::Template;

const CREATE_KEY: &str = "keys.cloudify_ssh_key.operations.create";
const DELETE_KEY: &str = "keys.cloudify_ssh_key.operations.delete";
const UPDATE_CONFIG: &str = "cloudinit.cloudify_cloudinit.tasks.update";
const DELETE_CONFIG: &str = "cloudinit.cloudify_cloudinit.tasks.delete";

/// Whether the node's `create` makes the resource that stands for it.
pub(super) fn makes_something(node: &Template) -> bool {
    node.lifecycle("create")
        .is_some_and(|it| [CREATE_KEY, UPDATE_CONFIG].contains(&&*it.implementation))
}

impl<'a> Layout<'a> {
    /// Says whether the task is one of these.
    pub(super) fn utility(&mut self, task: Task<'a>) -> bool {
        let is_create = task.name.ends_with("lifecycle.create");
        match task.operation.implementation.as_str() {
            CREATE_KEY if is_create => self.rsa_key(task),
            UPDATE_CONFIG | DELETE_CONFIG | DELETE_KEY if task.is_uninstall() => {}
            UPDATE_CONFIG if task.link.is_none() => self.cloud_config(task, is_create),
            _ => return false,
        }
        true
    }
}
