//! Follows a type's name through the registry.
//!
//! The layers, from the first that is tried: the resource's own mappings, the user's registry,
//! then what calor itself provides. A mapping that leads nowhere gives way to the next.

use calor_model::{Diagnostic, Name, Schemas, Span};

use crate::built_in;
use crate::environment::{Mapping, Registry, Rules};
use crate::gather::is_template_name;

/// The old names that every Heat installation maps.
const STOCK_ALIASES: [(&str, &str); 7] = [
    ("OS::Quantum*", "OS::Neutron*"),
    ("OS::Metering::Alarm", "OS::Aodh::Alarm"),
    ("OS::Ceilometer::Alarm", "OS::Aodh::Alarm"),
    ("OS::Ceilometer::CombinationAlarm", "OS::Aodh::CombinationAlarm"),
    ("OS::Ceilometer::GnocchiResourcesAlarm", "OS::Aodh::GnocchiResourcesAlarm"),
    (
        "OS::Ceilometer::GnocchiAggregationByMetricsAlarm",
        "OS::Aodh::GnocchiAggregationByMetricsAlarm",
    ),
    (
        "OS::Ceilometer::GnocchiAggregationByResourcesAlarm",
        "OS::Aodh::GnocchiAggregationByResourcesAlarm",
    ),
];

/// The most mappings that one search follows.
const MOST_STEPS: usize = 100;

pub(super) struct Search<'a> {
    pub type_name: &'a str,
    /// The rules under the resource's exact name.
    pub own: Option<&'a Rules>,
    pub registry: &'a Registry,
    pub spent: &'a [Name],
    pub schemas: Schemas<'a>,
}

pub(super) enum Found {
    Type(Name),
    Template {
        key: Name,
        route: Route,
    },
    /// The name that the first mapping ended at.
    Nothing(Name),
}

/// What named a template.
#[derive(PartialEq)]
pub(super) enum Route {
    Direct,
    BuiltIn,
    Resource(Name),
    Registry(Name),
}

impl Search<'_> {
    /// What the type means, or would mean without the template that `ignored` leads to.
    pub(super) fn find(
        &self,
        ignored: Option<&Route>,
        span: &Span,
    ) -> Result<Found, Box<Diagnostic>> {
        let mut trail = Vec::new();
        self.follow(self.type_name, ignored, &mut trail).ok_or_else(|| {
            let repeat = trail.iter().skip(1).position(|name| **name == *self.type_name);
            let shown =
                trail.iter().take(repeat.map_or(4, |at| at + 2)).map(|name| format!("`{name}`"));
            let message = format!(
                "the registry maps this type without end: {}",
                shown.collect::<Vec<_>>().join(" → ")
            );
            let hint =
                "end the chain in `resource_registry` at a built-in type or a template".to_owned();
            Diagnostic::error(span, message).with_hint(hint).into()
        })
    }

    /// Gives nothing if the search takes too many steps.
    fn follow(&self, name: &str, ignored: Option<&Route>, trail: &mut Vec<Name>) -> Option<Found> {
        trail.push(name.into());
        if trail.len() > MOST_STEPS {
            return None;
        }
        let mut dead_end = None;
        for (target, route) in self.candidates(name) {
            let found = match route {
                Some(route) if is_template_name(&target) => Found::Template { key: target, route },
                Some(_) => self.follow(&target, None, trail)?,
                None if (self.schemas)(name).is_some() => Found::Type(target),
                None => continue,
            };
            match found {
                Found::Nothing(_) => dead_end = dead_end.or(Some(found)),
                Found::Template { route, .. } if ignored == Some(&route) => {}
                found => return Some(found),
            }
        }
        Some(dead_end.unwrap_or_else(|| Found::Nothing(name.into())))
    }

    /// What `name` may stand for, in order. The built-in type of that name has no route.
    fn candidates(&self, name: &str) -> Vec<(Name, Option<Route>)> {
        if is_template_name(name) {
            return vec![(name.into(), Some(Route::Direct))];
        }
        let own = self.own.and_then(|rules| rules.types.get(name));
        let own = own.map(|mapping| (mapping.target.clone(), Some(Route::Resource(name.into()))));
        let users = self.registry.mappings_for(name).into_iter().filter_map(
            |(pattern, Mapping { target, .. })| {
                let target =
                    mapped(pattern, target, name).filter(|_| !self.spent.contains(pattern))?;
                Some((target, Some(Route::Registry(pattern.clone()))))
            },
        );
        let stock =
            STOCK_ALIASES.iter().filter_map(|(pattern, target)| mapped(pattern, target, name));
        let stock = stock.map(|target| (target, Some(Route::Direct)));
        let built_in = built_in::TYPES.iter().filter(|(own, _)| *own == name);
        let built_in = built_in.map(|(_, key)| ((*key).into(), Some(Route::BuiltIn)));
        own.into_iter()
            .chain(users)
            .chain(stock)
            .chain(built_in)
            .chain([(name.into(), None)])
            .collect()
    }
}

/// What the mapping of `pattern` to `target` makes of `name`.
fn mapped(pattern: &str, target: &str, name: &str) -> Option<Name> {
    let Some(prefix) = pattern.strip_suffix('*') else {
        return (pattern == name).then(|| target.into());
    };
    let rest = name.strip_prefix(prefix).filter(|_| name != target && !is_template_name(target))?;
    Some(
        target
            .strip_suffix('*')
            .map_or_else(|| target.into(), |start| format!("{start}{rest}").into()),
    )
}
