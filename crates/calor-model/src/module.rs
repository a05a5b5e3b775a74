use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::schema::{Lookup, TypeSchema};
use crate::{Address, Diagnostic, Expr, Map, Name, Problem, Span, Value};

/// A compiled stack: its top module, with parameters bound.
#[derive(Clone)]
pub struct Program {
    pub root: Arc<Module>,
    pub parameters: Map,
    /// The secrets that were given apart from the parameters.
    pub secrets: Vec<Value>,
    /// Parameter values that must name something in the cloud, and where each was given.
    pub lookups: Vec<(Lookup, Span)>,
    pub linker: Arc<dyn Linker>,
    /// What is wrong outside any one module: in environments and given values.
    pub diagnostics: Vec<Diagnostic>,
}

/// A template, compiled once however many instances use it.
#[derive(Default)]
pub struct Module {
    /// The file's name, for messages.
    pub name: String,
    pub description: Option<String>,
    /// How an instance gets its parameters. A module without takes none.
    pub parameters: Option<Arc<dyn Parameters>>,
    /// Parameters that keep their first value for the life of an instance.
    pub immutable: Vec<(Name, Span)>,
    pub conditions: IndexMap<Name, Expr>,
    pub resources: IndexMap<Name, Resource>,
    pub outputs: IndexMap<Name, Output>,
    /// The output that stands for an instance wherever it is referred to.
    pub reference_output: Option<Name>,
    /// What is wrong with the file. It is reported when the module is first used.
    pub diagnostics: Vec<Diagnostic>,
}

/// A resource as it is written.
#[derive(Clone)]
pub struct Resource {
    /// Where its name stands.
    pub span: Span,
    pub type_name: Name,
    pub type_span: Span,
    /// The type's name was taken from a secret.
    pub is_type_secret: bool,
    /// The `description` property, for a type that can change it in place and is given none.
    pub description: Option<Name>,
    /// Gives a map, or null for none.
    pub properties: Expr,
    pub metadata: Option<Expr>,
    pub update_policy: Option<Expr>,
    /// Gives `Delete`, `Retain` or `Snapshot`.
    pub deletion_policy: Option<Expr>,
    /// Gives the id of something that exists already and is only read.
    pub external_id: Option<Expr>,
    /// Gives a boolean.
    pub condition: Option<Expr>,
    pub depends_on: Vec<(Name, Span)>,
    /// Like `external_id`, for something that is known by its name.
    pub existing: Option<Existing>,
    /// Gives what the type needs for its work that is no part of the resource, such as the inputs
    /// of an uninstall script. It is recorded and never compared, and it orders nothing: it is
    /// evaluated when the resource is reached, and again when the walk ends.
    pub late_inputs: Option<Expr>,
    /// Its address, if that is not its name inside its module's.
    pub address: Option<Address>,
    pub upkeep: Option<Arc<Upkeep>>,
}

/// How a resource takes part in the changes of software that spans many resources.
#[derive(Clone, Debug, Default)]
pub struct Upkeep {
    /// The siblings that stand on it, in the order in which they are made. Before it is replaced
    /// or rebuilt, the installations among them are deleted, to be made again after it. The others
    /// are replaced along with it only if its replacement was asked for.
    pub carries: Vec<Name>,
    /// When this comes to be another, it is replaced, and what was shared with it is forgotten.
    pub ground: Option<Ground>,
    /// A series of like things, and the member of it that the resource is a part of. An update
    /// takes the members that it changes in batches.
    pub member: Option<(Name, usize)>,
    /// Once it is complete it keeps the properties that it was made with.
    pub ignores_changes: bool,
    /// A plan leaves out its creation, unless that runs something.
    pub is_unlisted: bool,
    /// It is no part of the stack: it is run once, on request, and not recorded.
    pub is_errand: bool,
}

/// Where a resource stands.
#[derive(Clone, Debug)]
pub struct Ground {
    /// A sibling.
    pub container: Option<Name>,
    /// The address of a host that calor did not make, or null.
    pub host: Value,
}

/// Something in the cloud that a resource stands for, and only reads.
#[derive(Clone)]
pub struct Existing<N = Expr> {
    /// What it is, as a custom constraint: `neutron.network`.
    pub kind: Name,
    /// Its name or id.
    pub name: N,
    /// If there is none, the resource is made from its properties after all.
    pub or_create: bool,
}

#[derive(Clone)]
pub struct Output {
    pub span: Span,
    pub description: Option<String>,
    pub value: Expr,
    /// Gives a boolean. The output is null when it is false.
    pub condition: Option<Expr>,
}

/// Turns the properties given to a nested module into its parameters, by its language's rules.
pub trait Parameters: Send + Sync {
    /// `properties` is a map, any part of which may be unknown, or is itself unknown.
    fn bind(&self, properties: &Value) -> Binding;
}

#[derive(Default)]
pub struct Binding {
    /// Every parameter. One that could not be bound is unknown.
    pub values: Map,
    /// Paths lead into the properties.
    pub problems: Vec<Problem>,
    pub lookups: Vec<Lookup>,
}

/// Says what type names mean inside one module instance.
///
/// Names are linked when a resource is reached, since a group's member type may be computed
/// and a mapping may apply at one address alone.
pub trait Linker: Send + Sync {
    /// `span` is where `type_name` was written.
    fn link(
        &self,
        resource: &str,
        type_name: &str,
        span: &Span,
        schemas: Schemas,
    ) -> Result<Link, Box<Diagnostic>>;

    /// The template that a property gives. None for one that validation was not asked to fetch.
    fn inline(
        &self,
        _template: &Inline,
        span: &Span,
    ) -> Result<Option<Arc<Module>>, Box<Diagnostic>> {
        Err(Diagnostic::error(span, "a template cannot be given as a property here").into())
    }

    /// The stack was asked for through Heat's API, so what Heat accepts must be accepted.
    fn is_bound_to_heat(&self) -> bool {
        false
    }

    /// What an operator has set for the properties of this type that a template leaves out.
    fn property_defaults(&self, _type_name: &str) -> Value {
        Value::NULL
    }

    /// Names that this linker maps, to offer when a type is unknown.
    fn mapped_names(&self) -> Vec<String> {
        Vec::new()
    }
}

/// The schema of the resource type of this name, if there is one. A mapping to a type that does
/// not exist gives way to the next, and a template mapped over a type must fit its schema.
pub type Schemas<'a> = &'a dyn Fn(&str) -> Option<Box<dyn AsRef<TypeSchema>>>;

/// A template that a property gives, where a type's name would name one.
pub enum Inline {
    Text(Name),
    Url(Name),
}

#[derive(Clone)]
pub struct Link {
    pub target: Target,
    /// The linker for the resources inside this one, if it is a module or a group.
    pub inner: Arc<dyn Linker>,
    pub hooks: Vec<Hook>,
    pub restrictions: Restrictions,
}

#[derive(Clone)]
pub enum Target {
    /// A resource type, which the engine looks up by this name.
    Type(Name),
    Module(Arc<Module>),
}

/// A point at which an operation pauses until someone lets it go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Hook {
    PreCreate,
    PreUpdate,
    PreDelete,
    PostCreate,
    PostUpdate,
    PostDelete,
}

/// Changes that a resource must refuse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Restrictions {
    pub update: bool,
    pub replace: bool,
}

impl Resource {
    /// A resource with nothing but a type and properties.
    pub fn new(span: Span, type_name: Name, type_span: Span, properties: Expr) -> Self {
        Self {
            span,
            type_name,
            type_span,
            is_type_secret: false,
            properties,
            description: None,
            metadata: None,
            update_policy: None,
            deletion_policy: None,
            external_id: None,
            condition: None,
            depends_on: Vec::new(),
            existing: None,
            late_inputs: None,
            address: None,
            upkeep: None,
        }
    }
}

impl Hook {
    pub const ALL: [Hook; 6] = [
        Hook::PreCreate,
        Hook::PreUpdate,
        Hook::PreDelete,
        Hook::PostCreate,
        Hook::PostUpdate,
        Hook::PostDelete,
    ];

    pub fn from_name(name: &str) -> Option<Self> {
        name.parse().ok()
    }

    pub fn name(self) -> &'static str {
        match self {
            Hook::PreCreate => "pre-create",
            Hook::PreUpdate => "pre-update",
            Hook::PreDelete => "pre-delete",
            Hook::PostCreate => "post-create",
            Hook::PostUpdate => "post-update",
            Hook::PostDelete => "post-delete",
        }
    }
}

impl std::str::FromStr for Hook {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|hook| hook.name() == name);
        found.ok_or_else(|| format!("the hooks are {}", Self::ALL.map(Self::name).join(", ")))
    }
}
