//! Evaluates one resource's definition and checks it against its type.

use std::sync::Arc;

use calor_model::schema::{Checked, TypeSchema};
use calor_model::{
    Diagnostic, DiagnosticKind, EvalError, Existing, Expr, Link, Linker, MASK, Module, Problem,
    Resource, Severity, Span, Target, Value, did_you_mean, limits,
};

use super::member_secrets;
use super::peers::Surroundings;
use super::tree::Tree;
use crate::amendments::amended;
use crate::secrets::scrubbed;
use crate::site::{Leaf, ModuleSite, NodeId, Site};
use calor_core::{DeletionPolicy, GroupType, Role, TypeKind};

#[expect(clippy::large_enum_variant, reason = "leaves are the common case, and none is kept")]
pub(super) enum Evaluated {
    Leaf(Leaf),
    Module(Box<Opening>),
    Unimplemented(Arc<TypeSchema>),
    /// There is nothing to go on with.
    Unknown,
}

/// A nested template or a group, ready to be expanded.
pub(super) struct Opening {
    pub module: ModuleSite,
    pub body: Body,
    pub linker: Arc<dyn Linker>,
    pub update_policy: Value,
    /// Where its placement is written.
    pub placed_at: Span,
}

pub(super) enum Body {
    Template(Arc<Module>),
    Group { kind: Arc<dyn GroupType>, given: Value },
}

pub(super) struct Evaluation<'a> {
    pub tree: &'a Tree,
    pub node: NodeId,
    pub resource: &'a Resource,
    pub diagnostics: Vec<Diagnostic>,
}

impl Tree {
    pub(super) fn evaluate(&self, node: NodeId) -> (Site, Evaluated, Vec<Diagnostic>) {
        let (name, resource) = self.resource(node);
        let instance = &self.instances[self.nodes[node].instance];
        let mut evaluation = Evaluation { tree: self, node, resource, diagnostics: Vec::new() };
        let policy = resource.deletion_policy.as_ref().map(|expr| evaluation.value(expr));
        let mut site = Site {
            node,
            parent: instance.record,
            name: name.clone(),
            address: self.address(node).clone(),
            span: resource.span.clone(),
            role: Role::Resource,
            type_name: resource.type_name.clone(),
            implementation: calor_model::Name::default(),
            place: instance.place(),
            requires: self.nodes[node]
                .requires
                .iter()
                .filter_map(|required| self.record_of(*required))
                .collect(),
            metadata: evaluation.map(resource.metadata.as_ref(), "metadata"),
            late_inputs: evaluation.map(resource.late_inputs.as_ref(), "aside"),
            deletion_policy: evaluation.deletion_policy(policy.as_ref()),
            unknown_policy: policy.filter(Value::is_unknown),
            hooks: Vec::new(),
            restrictions: calor_model::Restrictions::default(),
            presence: self.nodes[node].presence,
            upkeep: resource.upkeep.clone(),
            written: resource.properties.clone(),
        };
        site.requires.sort_unstable();

        let schemas = |name: &str| Some(Box::new(self.context.catalog.kind(name)?) as _);
        let link = instance.linker.link(name, &resource.type_name, &resource.type_span, &schemas);
        let takes_any = |name: &str| {
            self.context.catalog.kind(name).is_some_and(|kind| kind.schema().any_property)
        };
        let is_unread =
            matches!(&link, Ok(Link { target: Target::Type(name), .. }) if takes_any(name));
        let properties = match is_unread {
            true => evaluation.unread_properties(),
            false => evaluation.map(Some(&resource.properties), "properties"),
        };
        let properties = if properties.is_null() { Value::empty_map() } else { properties };
        let properties = match instance.group.as_ref().and_then(|group| group.amended.get(name)) {
            Some(changes) => amended(properties, changes),
            None => properties,
        };
        let is_linked = link.as_ref().is_ok_and(|link| match &link.target {
            Target::Type(name) => self.context.catalog.kind(name).is_some(),
            Target::Module(_) => true,
        });
        let evaluated = match link {
            // Whatever has a type of that name, the catalog or the stack's files, tells it anyway.
            _ if resource.is_type_secret && !(is_linked && instance.linker.is_bound_to_heat()) => {
                site.type_name = MASK.into();
                evaluation.refuse(secret_type(&resource.type_span, is_linked))
            }
            Ok(link) => evaluation.linked(&mut site, link, properties),
            Err(diagnostic) => evaluation.refuse(*diagnostic),
        };
        (site, evaluated, evaluation.diagnostics)
    }
}

impl Evaluation<'_> {
    fn linked(&mut self, site: &mut Site, link: Link, properties: Value) -> Evaluated {
        let resource = self.resource;
        (site.hooks, site.restrictions) = (link.hooks, link.restrictions);
        let update_policy = self.map(resource.update_policy.as_ref(), "update_policy");
        let inner = link.inner.clone();
        let opening = |site: &Site, checked: Checked, immutable, body, update_policy, placed| {
            let site = Site { role: Role::Module, ..site.clone() };
            let (placement, placed_at) = Option::unzip(placed);
            let module = ModuleSite {
                site,
                properties: checked.value,
                lookups: checked.lookups,
                immutable,
                placement,
                is_rerouted: false,
            };
            let (linker, placed_at) = (link.inner, placed_at.unwrap_or_default());
            Evaluated::Module(Box::new(Opening { module, body, linker, update_policy, placed_at }))
        };
        let kind = match link.target {
            Target::Module(module) => {
                let Some((module, properties)) = self.as_amended(site, module, properties) else {
                    return Evaluated::Unknown;
                };
                let checked = self.bind(&module, &properties);
                self.require_ordinary(site);
                if !self.may_nest(&module, &checked.value, site.presence) {
                    return Evaluated::Unknown;
                }
                return opening(
                    site,
                    checked,
                    module.immutable.clone(),
                    Body::Template(module),
                    update_policy,
                    None,
                );
            }
            Target::Type(name) => {
                site.implementation = name;
                self.tree.context.catalog_at(&site.place).kind(&site.implementation)
            }
        };
        let Some(kind) = kind else { return self.refuse(self.unknown_type(&site.implementation)) };
        let defaults = self.tree.instances[self.tree.nodes[self.node].instance]
            .linker
            .property_defaults(&site.implementation);
        let unset = defaults.entries().iter().filter(|(name, _)| properties[name].is_null());
        let unset = Value::map(unset.map(|(name, value)| (name.clone(), value.clone())));
        let properties = amended(properties, &unset);
        let update_policy = self.update_policy(kind.schema(), &update_policy);
        let existing = resource.existing.as_ref().map(|it| Existing {
            kind: it.kind.clone(),
            name: self.value(&it.name),
            or_create: it.or_create,
        });
        let is_sought = existing.as_ref().is_some_and(|existing| !existing.or_create);
        let external_id = self.external_id().or(is_sought.then(Value::unknown));
        let mut checked = match external_id {
            Some(_) => Checked { value: Value::empty_map(), ..Checked::default() },
            None => self.check(kind.schema(), &properties),
        };
        match kind {
            TypeKind::Unimplemented(schema) => Evaluated::Unimplemented(schema),
            TypeKind::Group(kind) => {
                let catalog = &*self.tree.context.catalog;
                checked.value = member_secrets::marked(catalog, &*inner, &*kind, &checked.value);
                self.note_secrets(&checked.value);
                self.require_ordinary(site);
                if !self.has_failed() {
                    self.place_scrubbed(kind.validate(&checked.value), &checked.value);
                }
                if self.has_failed() {
                    return Evaluated::Unknown;
                }
                if let Some(mut nested) = kind.nested(&checked.value) {
                    let written = site.written.locate(&[nested.placement_property.into()]);
                    let span = written.span().or(&site.span).clone();
                    let placed = nested.placement.take().map(|asked| (Box::new(asked), span));
                    let Some((module, checked)) = self.nest(site, nested) else {
                        return Evaluated::Unknown;
                    };
                    let immutable = module.immutable.clone();
                    return opening(
                        site,
                        checked,
                        immutable,
                        Body::Template(module),
                        update_policy,
                        placed,
                    );
                }
                opening(
                    site,
                    checked,
                    Vec::new(),
                    Body::Group { kind, given: properties },
                    update_policy,
                    None,
                )
            }
            TypeKind::Resource(kind) => {
                let surroundings = Surroundings { tree: self.tree, site };
                if external_id.is_none() && !self.has_failed() {
                    let mut problems = kind.validate(&checked.value);
                    problems.extend(kind.consult(&mut checked.value, &surroundings));
                    self.place_scrubbed(problems, &checked.value);
                }
                surroundings.introduce(&checked.value);
                if !kind.can_snapshot() {
                    self.refuse_snapshot(site);
                }
                let Checked { value, lookups, .. } = checked;
                Evaluated::Leaf(Leaf {
                    site: site.clone(),
                    kind,
                    properties: value,
                    lookups,
                    external_id,
                    existing,
                })
            }
        }
    }

    fn value(&mut self, expr: &Expr) -> Value {
        let mut errors = Vec::new();
        let value =
            expr.evaluate_all(&self.tree.scope(self.tree.nodes[self.node].instance), &mut errors);
        // It is compared and stored whole, however much of it is shared.
        let spent = self.tree.meter.spend(value.weight() / limits::BYTES_PER_STEP, 0);
        errors.extend(spent.err().map(|error| error.at(expr.span())));
        self.diagnostics.extend(errors.into_iter().map(|error| *error.diagnostic));
        value
    }

    /// Heat never works out the properties of a type that takes any, so a mistake in them stops
    /// nothing unless it is in how they name another resource.
    fn unread_properties(&mut self) -> Value {
        let (scope, written) =
            (self.tree.scope(self.tree.nodes[self.node].instance), &self.resource.properties);
        let (mut errors, mut mentions) = (Vec::new(), Vec::new());
        let value = written.evaluate_all(&scope, &mut errors);
        if errors.is_empty() && value.as_map().is_some() {
            // Plans and records name each property, and here the names may be secrets.
            return if value.is_secret() { Value::map([(MASK, value)]) } else { value };
        }
        written.references(&scope, &mut mentions);
        self.diagnostics.extend(errors.into_iter().map(
            |EvalError { diagnostic, refuses_stack }| {
                let is_mention =
                    mentions.iter().any(|mention| mention.span.range() == diagnostic.span.range());
                let severity =
                    if refuses_stack || is_mention { Severity::Error } else { Severity::Warning };
                Diagnostic { severity, ..*diagnostic }
            },
        ));
        Value::NULL
    }

    /// A map, unknown, or null for none.
    fn map(&mut self, expr: Option<&Expr>, section: &str) -> Value {
        let Some(expr) = expr else { return Value::NULL };
        let value = self.value(expr);
        if value.is_null() || value.is_unknown() || value.as_map().is_some() {
            return value;
        }
        let message = format!("`{section}` must be a map, but it is {}", value.kind());
        self.diagnostics.push(Diagnostic::error(expr.span(), message));
        Value::unknown()
    }

    fn check(&mut self, schema: &TypeSchema, properties: &Value) -> Checked {
        if let Some(unknown) = properties.derived_unknown().filter(|_| properties.is_unknown()) {
            let value =
                Value::map(schema.properties.keys().map(|name| (name.clone(), unknown.clone())));
            return Checked { value, ..Checked::default() };
        }
        let takes_description = properties.get("description").is_none()
            && schema
                .properties
                .get("description")
                .is_some_and(|property| property.update_allowed && property.default.is_null());
        let described = self
            .resource
            .description
            .as_ref()
            .filter(|_| takes_description)
            .map(|text| properties.with("description", text.clone()));
        let mut checked = schema.check(described.as_ref().unwrap_or(properties));
        self.withhold(properties, |given| schema.check(given).value);
        self.place(std::mem::take(&mut checked.problems));
        self.note_secrets(&checked.value);
        checked
    }

    fn update_policy(&mut self, schema: &TypeSchema, policy: &Value) -> Value {
        let Some(expr) = self.resource.update_policy.as_ref().filter(|_| policy.as_map().is_some())
        else {
            return Value::NULL;
        };
        let checked = schema.check_update_policy(policy);
        self.diagnostics
            .extend(checked.problems.into_iter().map(|problem| expr.explain(problem, expr.span())));
        checked.value
    }

    fn deletion_policy(&mut self, value: Option<&Value>) -> DeletionPolicy {
        let Some((expr, value)) = self.resource.deletion_policy.as_ref().zip(value) else {
            return DeletionPolicy::Delete;
        };
        match value.as_str() {
            Some("Retain") => return DeletionPolicy::Retain,
            Some("Snapshot") => return DeletionPolicy::Snapshot,
            Some("Delete") => {}
            // Its resource is reached after those that it reads, and the policy is known by then.
            _ if value.is_unknown() && self.tree.context.journal.is_none() => {}
            _ if value.is_null() && !self.reads_resource(expr) => {}
            _ => self.diagnostics.push(
                Diagnostic::error(
                    expr.span(),
                    format!("{} is not a deletion policy", value.brief()),
                )
                .with_hint("write `Delete`, `Retain` or `Snapshot`".to_owned()),
            ),
        }
        DeletionPolicy::Delete
    }

    fn reads_resource(&self, expr: &Expr) -> bool {
        let mut found = Vec::new();
        expr.references(&self.tree.scope(self.tree.nodes[self.node].instance), &mut found);
        !found.is_empty()
    }

    fn external_id(&mut self) -> Option<Value> {
        let expr = self.resource.external_id.as_ref()?;
        let value = self.value(expr);
        if value.as_str().is_none() && !value.is_unknown() && !value.is_null() {
            let message = format!("`external_id` must be a string, but it is {}", value.kind());
            self.diagnostics.push(Diagnostic::error(expr.span(), message));
        }
        self.tree.context.secrets.add_seen(&value);
        Some(value).filter(|value| !value.is_null())
    }

    pub(super) fn refuse_snapshot(&mut self, site: &Site) {
        if let (DeletionPolicy::Snapshot, Some(expr)) =
            (site.deletion_policy, &self.resource.deletion_policy)
        {
            let message = format!("`{}` cannot be snapshotted when it is deleted", site.type_name);
            self.diagnostics.push(
                Diagnostic::error(expr.span(), message)
                    .with_hint("write `Delete` or `Retain`".to_owned()),
            );
        }
    }

    fn unknown_type(&self, name: &str) -> Diagnostic {
        let linker = &self.tree.instances[self.tree.nodes[self.node].instance].linker;
        let known = self.tree.context.catalog.names().into_iter().chain(linker.mapped_names());
        let (kind, hint) = match did_you_mean(name, known) {
            Some(guess) => (DiagnosticKind::Other, guess),
            None => {
                let hint = "map it in an environment's `resource_registry`, or name a `.yaml` or `.template` file";
                (DiagnosticKind::UnknownType, hint.to_owned())
            }
        };
        let written = &self.resource.type_name;
        let message = match **written == *name {
            true => format!("there is no resource type `{name}`"),
            false => {
                format!("`{written}` is mapped to `{name}`, and there is no such resource type")
            }
        };
        Diagnostic::error(&self.resource.type_span, message).with_kind(kind).with_hint(hint)
    }

    pub(super) fn place(&mut self, problems: Vec<Problem>) {
        let Resource { properties, span, .. } = self.resource;
        self.diagnostics
            .extend(problems.into_iter().map(|problem| properties.explain(problem, span)));
    }

    /// A type may quote what it was given.
    fn place_scrubbed(&mut self, problems: Vec<Problem>, properties: &Value) {
        self.place(problems.into_iter().map(|problem| scrubbed(properties, problem)).collect());
    }

    /// A schema or a nested template can make a secret of what was written as plain text.
    pub(super) fn note_secrets(&self, properties: &Value) {
        self.resource.properties.hide_secrets(properties);
        self.tree.context.secrets.add_seen(properties);
    }

    /// See [`calor_model::Redactions::withhold`].
    pub(super) fn withhold(&self, given: &Value, taken: impl FnOnce(&Value) -> Value) {
        if let Some(redactions) = &self.tree.context.redactions {
            redactions.withhold(given, taken);
        }
    }

    fn refuse(&mut self, diagnostic: Diagnostic) -> Evaluated {
        self.diagnostics.push(diagnostic);
        Evaluated::Unknown
    }

    fn has_failed(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

fn secret_type(span: &Span, exists: bool) -> Diagnostic {
    let message = match exists {
        true => {
            "a type's name cannot come from a secret, since plans, events and the state show it"
        }
        false => "the type's name comes from a secret, and there is no such resource type",
    };
    Diagnostic::error(span, message)
        .with_hint("write the type apart from the secret, which a property can take".to_owned())
}
