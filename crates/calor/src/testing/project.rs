//! A project file as a test sees it.

use calor_model::Value;
use calor_project::{Input, Project};

/// It has each kind of character that a password's constraints tend to ask for.
const STAND_IN: &str = "Stand-in-4-a-secret";

/// Takes out all that leads to the user's own state, secrets and cloud.
pub(crate) fn adapt(project: &mut Project) {
    (project.state, project.cloud, project.region) = (None, None, None);
    for stack in project.stacks.values_mut() {
        // A new sandbox holds nothing to take in, so those resources are made.
        stack.directives.imports.clear();
        for parameter in stack.parameters.values_mut().chain(stack.secrets.values_mut()) {
            if matches!(parameter.input, Input::Secret(_)) {
                parameter.input = Input::Literal(Value::from(STAND_IN).into_secret());
            }
        }
    }
}
