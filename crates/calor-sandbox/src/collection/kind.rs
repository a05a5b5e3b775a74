//! A kind of resource, described as data.

use serde_json::Value;

use super::field::{Field, Shape};
use crate::SERVICES;
use crate::cloud::{Context, OWNER};
use crate::json::Json;
use crate::service::Service;
use crate::wire::{Outcome, Refusal};

/// Start from [`RecordKind::of`], and list the result in the service's `kinds`: it then has create, show, list,
/// update and delete, with filters, paging, quotas and persistence. A hook that refuses undoes the whole request.
pub(crate) struct RecordKind {
    pub(crate) service: &'static Service,
    /// Its name in errors, as in `SecurityGroup`. Unique in the cloud, since it also names the table.
    pub(crate) title: &'static str,
    pub(crate) singular: &'static str,
    pub(crate) plural: &'static str,
    /// Its URL below the version, or empty if it has none. A segment such as `{pool_id}` binds that reference.
    pub(crate) path: &'static str,
    pub(crate) scope: Scope,
    pub(crate) fields: &'static [Field],
    /// Fields with text, or a list of texts, to index. The owner and references always are.
    pub(crate) indexes: &'static [&'static str],
    /// The quota that each record counts against.
    pub(crate) quota: Option<&'static str>,
    /// The fields that a list shows, if only `/detail` shows them all.
    pub(crate) summary: &'static [&'static str],
    pub(crate) newest_first: bool,
    /// Whether a deleted record still serves as a page's marker.
    pub(crate) leaves_marker: bool,
    /// The statuses that answer a create and a delete.
    pub(crate) statuses: (u16, u16),
    /// Completes a checked record before it is stored. Also gets the body as it was sent.
    pub(crate) create: fn(&mut Context, &mut Value, &Value) -> Outcome<()>,
    /// Completes a changed record before it is stored. Also gets the record as it was.
    pub(crate) update: fn(&mut Context, &mut Value, &Value) -> Outcome<()>,
    pub(crate) delete: fn(&mut Context, &Value) -> Outcome<Removal>,
    /// Adds what is derived to the public fields of a record. Also gets the whole record.
    pub(crate) view: fn(&Context, &mut Value, &Value),
    /// Says what one query parameter, with all its values, means for a list.
    pub(crate) filter: fn(&Context, &str, &[&str]) -> Outcome<Filter>,
    /// Takes the next step in a record's life, when the deadline that [`Context::schedule`] set is met.
    pub(crate) advance: fn(&mut Context, Value),
}

/// Who sees a kind's records, besides administrators.
#[derive(Clone, Copy)]
pub(crate) enum Scope {
    Project,
    /// The project, and everyone else for whom the function holds.
    Shared(fn(&Context, &Value) -> bool),
    User,
    /// Everyone. Only administrators change them.
    Cloud,
    /// No one.
    Internal,
}

pub(crate) enum Filter {
    /// Compare with the field of the same name.
    Field,
    /// Ignore it without a word.
    Dropped,
    Test(Test),
}

pub(super) type Test = Box<dyn Fn(&Context, &Value) -> bool>;

impl Filter {
    pub(crate) fn test(test: impl Fn(&Context, &Value) -> bool + 'static) -> Self {
        Self::Test(Box::new(test))
    }
}

#[derive(PartialEq)]
pub(crate) enum Removal {
    Now,
    /// The hook has scheduled it.
    Later,
}

impl RecordKind {
    pub(crate) const fn of(
        service: &'static Service,
        title: &'static str,
        singular: &'static str,
        plural: &'static str,
    ) -> Self {
        Self {
            service,
            title,
            singular,
            plural,
            path: plural,
            scope: Scope::Project,
            fields: &[],
            indexes: &[],
            quota: None,
            summary: &[],
            newest_first: false,
            leaves_marker: false,
            statuses: (201, 204),
            create: |_, _, _| Ok(()),
            update: |_, _, _| Ok(()),
            delete: |_, _| Ok(Removal::Now),
            view: |_, _, _| (),
            filter: |_, _, _| Ok(Filter::Field),
            advance: |_, _| (),
        }
    }

    /// A table for the sandbox's own bookkeeping.
    pub(crate) const fn internal(service: &'static Service, title: &'static str) -> Self {
        Self { scope: Scope::Internal, ..Self::of(service, title, "", "") }
    }

    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        SERVICES.iter().flat_map(|service| service.kinds).copied()
    }

    pub(crate) fn table(&self) -> &'static str {
        self.title
    }

    pub(crate) fn indexed(&self) -> impl Iterator<Item = &'static str> {
        let references =
            self.fields.iter().filter(|field| matches!(field.shape, Shape::Reference(..)));
        self.indexes.iter().copied().chain([OWNER]).chain(references.map(|field| field.name))
    }

    pub(crate) fn has_field(&self, name: &str) -> bool {
        self.fields.iter().any(|field| field.name == name)
    }

    /// A record as a client sees it.
    pub(crate) fn show(&self, context: &Context, record: &Value) -> Value {
        let mut view = record.select(|key| !key.starts_with('_'));
        (self.view)(context, &mut view, record);
        view
    }

    pub(crate) fn missing(&self, id: &str) -> Refusal {
        Refusal::new(404, format!("{} {id} was not found.", self.title))
            .class(format!("{}NotFound", self.title))
    }

    pub(crate) fn in_use(&self, id: &str, user_kind: &Self, user: &Value) -> Refusal {
        let message =
            format!("{} {id} is in use by {} {}.", self.title, user_kind.singular, user.id());
        Refusal::conflict(&format!("{}InUse", self.title), message)
    }
}
