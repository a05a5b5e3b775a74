use std::time::Duration;

use calor_model::schema::TypeSchema;
use calor_model::{Address, EvalError, Expr, Inline, Name, Problem, Resource, Span, Value};
use indexmap::IndexMap;

use super::Peers;
use crate::Placement;

/// A type whose resource is a module that it writes itself. It makes nothing in the cloud.
pub trait GroupType: Send + Sync {
    fn schema(&self) -> &TypeSchema;

    /// Checks what the schema cannot. Any part of the properties may be unknown.
    fn validate(&self, _properties: &Value) -> Vec<Problem> {
        Vec::new()
    }

    /// The template that the resource is an instance of, in place of an expansion.
    fn nested(&self, _properties: &Value) -> Option<Nested> {
        None
    }

    /// Each type that the properties choose for members, and the keys that lead to its properties.
    fn member_types<'a>(
        &self,
        _properties: &'a Value,
    ) -> Vec<(&'a Value, &'static [&'static str])> {
        Vec::new()
    }

    /// What `get_resource` gives is the ARN, and not the id.
    fn is_known_by_arn(&self) -> bool {
        false
    }

    /// The member that `resource.KEY` means, if `KEY` is not its name.
    fn member_at(&self, _members: &dyn Members, _key: &str) -> Option<Name> {
        None
    }

    /// New `data` for a group in which an operation has just finished changing something.
    fn completed(&self, _properties: &Value, _data: &Value) -> Option<Value> {
        None
    }

    /// Pure: a plan and the operation that follows it must get the same members.
    fn expand(&self, group: &Group<'_>) -> Result<Expansion, Vec<Problem>>;

    /// The [`Expansion::data`] with which these properties give the members that another owner
    /// has made. They are the group's `existing` ones, and come oldest first.
    fn adopt(&self, _properties: &Value, _members: &[Name]) -> Value {
        Value::NULL
    }

    /// The result is remembered for each name and path.
    fn attribute(
        &self,
        members: &dyn Members,
        name: &str,
        path: &[Value],
    ) -> Result<Value, EvalError>;
}

/// A group about to be expanded.
pub struct Group<'a> {
    /// Checked by the schema. Any part may be unknown.
    pub properties: &'a Value,
    /// The properties before the schema filled and converted them.
    pub given: &'a Value,
    /// What they were computed from. Give members [`Expr::computed`] from it, so that a mistake
    /// in a member points at its line.
    pub written: &'a Expr,
    pub span: &'a Span,
    pub update_policy: &'a Value,
    /// The properties when the group was last complete; null if it never was.
    pub old_properties: &'a Value,
    /// The properties that unfinished updates have aimed for since.
    pub attempted: &'a [Value],
    /// Something inside the members changes that the properties do not tell of, such as their template.
    pub is_edited: bool,
    /// The last expansion's `data`.
    pub data: &'a Value,
    /// The recorded members, oldest first, each with what `get_resource` gave for it.
    pub existing: &'a [(Name, Value)],
    /// Those of them whose last action did not complete.
    pub unsound: &'a [Name],
    /// Those of them to remove first if the group shrinks.
    pub expendable: &'a [Name],
    pub peers: &'a dyn Peers,
    /// How many more resources the stack may have. Refuse more before building them.
    pub room: usize,
    /// How many it may have in all.
    pub most_resources: usize,
    /// A size that policies or a user have set gives way to the one that the properties ask for.
    pub resets_size: bool,
}

/// A new size for one group, or an amendment of one module.
#[derive(Clone, Debug)]
pub struct Resize {
    pub group: Address,
    /// The group's new `data`, which is committed with the start of the operation.
    pub data: Value,
    /// The module's new [`crate::ResourceRecord::amendment`], which is committed likewise.
    pub amendment: Option<Value>,
    /// For the group's event.
    pub reason: String,
}

impl Group<'_> {
    /// Each set of properties that some members may have been given.
    pub fn earlier_properties(&self) -> impl Iterator<Item = &Value> {
        std::iter::once(self.old_properties).chain(self.attempted)
    }
}

/// A template that a resource's properties give.
pub struct Nested {
    pub template: Inline,
    /// The property that gives it.
    pub template_property: &'static str,
    pub parameters: Value,
    pub parameters_property: &'static str,
    /// Where its resources are made, if it says.
    pub placement: Option<Placement>,
    pub placement_property: &'static str,
}

#[derive(Default)]
pub struct Expansion {
    pub members: IndexMap<Name, Resource>,
    /// Who the members are is unknown, and `members` holds samples to be validated.
    pub is_sample: bool,
    /// Recorded for the next expansion.
    pub data: Value,
    /// Each batch starts when the one before is complete and what it replaced is deleted.
    /// A member that is in no batch starts at once.
    pub batches: Vec<Vec<Name>>,
    /// The wait after a batch that changed something, but the last.
    pub pause: Duration,
    /// Members that only keep up the group's capacity while it rolls. Attributes do not see them,
    /// and clean-up deletes them.
    pub temporary: Vec<Name>,
    /// It would have batches if it were [edited](Group::is_edited).
    pub could_roll: bool,
    /// Members keep their [`crate::Amendment`] even in an update of the whole stack.
    pub keeps_amendment: bool,
    /// Mistakes that Heat passes over. Its API only warns of them.
    pub lapses: Vec<Problem>,
}

/// A group's members, once all are complete.
pub trait Members {
    fn names(&self) -> Vec<Name>;

    /// The list of what `get_resource` gives for each, built once.
    fn references(&self) -> Result<Value, EvalError>;

    fn attribute(&self, member: &str, name: &str, path: &[Value]) -> Result<Value, EvalError>;

    /// The name of the stack that they make up.
    fn stack_name(&self) -> Value;

    /// The names of the outputs of a [`Nested`] template.
    fn output_names(&self) -> Vec<Name>;

    fn output(&self, name: &str) -> Result<Value, EvalError>;

    /// The expansion's `data`.
    fn data(&self) -> &Value;
}
