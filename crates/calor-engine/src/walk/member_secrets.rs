//! A group's properties spell out its members', and must be as secret as those will be.

use calor_model::{Linker, Module, Span, Step, Target, Value};

use crate::secrets::former;
use calor_core::{Catalog, GroupType, TypeKind};

/// Marks what the members' types take as secrets. `linker` is the one inside the group. Mistakes
/// are left for the members to report.
pub(super) fn marked(
    catalog: &dyn Catalog,
    linker: &dyn Linker,
    kind: &dyn GroupType,
    properties: &Value,
) -> Value {
    let mut marked = properties.clone();
    for (index, (type_name, keys)) in kind.member_types(properties).into_iter().enumerate() {
        let path: Vec<Step> = keys.iter().map(|key| Step::from(*key)).collect();
        if let Some((type_name, given)) = type_name.as_str().zip(marked.at(&path))
            && let Some(taken) = as_taken(catalog, linker, &index.to_string(), type_name, given)
            && taken.holds_secret()
        {
            marked = marked.replacing(&path, former(given, &taken));
        }
    }
    marked
}

/// `given` as a member of this type would hold it.
fn as_taken(
    catalog: &dyn Catalog,
    linker: &dyn Linker,
    member: &str,
    type_name: &str,
    given: &Value,
) -> Option<Value> {
    given.as_map()?;
    let schemas = |name: &str| Some(Box::new(catalog.kind(name)?) as _);
    let link = linker.link(member, type_name, &Span::default(), &schemas).ok()?;
    let kind = match &link.target {
        Target::Module(module) => return bound(module, given),
        Target::Type(name) => catalog.kind(name)?,
    };
    let checked = kind.schema().check(given).value;
    let TypeKind::Group(group) = kind else { return Some(checked) };
    let Some(nested) = group.nested(&checked) else {
        return Some(marked(catalog, &*link.inner, &*group, &checked));
    };
    let module = linker.inline(&nested.template, &Span::default()).ok()??;
    Some(checked.with(nested.parameters_property, bound(&module, &nested.parameters)?))
}

fn bound(module: &Module, given: &Value) -> Option<Value> {
    Some(module.parameters.as_ref()?.bind(given).values.into())
}
