//! Says what a type's name means at one place in the stack, and compiles nested templates.

mod facade;
mod inline;
mod search;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use calor_model::{
    Diagnostic, Inline, Link, Linker, Module, Name, Restrictions, Schemas, Span, Target, Value,
};
use calor_source::Origin;
use glob::Pattern;
use parking_lot::Mutex;

use self::facade::Interface;
use self::search::{Found, Route, Search};
use crate::environment::{Registry, Rules};
use crate::parameters::Declarations;
use crate::program::unread_error;
use crate::template::{self, ANY_TYPE, Role, Stack};
use crate::{Purpose, built_in, global};

/// The linker of one module instance.
pub(crate) struct Names {
    shared: Arc<Shared>,
    /// Holds the rules for this instance's resources.
    rules: Arc<Rules>,
    /// Those of them that are for a pattern of names.
    patterns: Vec<(Pattern, Arc<Rules>)>,
    /// The mappings that led here. They do not apply inside their own templates, so that a
    /// template can wrap the type that it stands in for.
    spent: Arc<[Name]>,
    /// The linker inside each resource that has no inner rules and spends no mapping.
    ordinary: OnceLock<Arc<Names>>,
}

struct Shared {
    stack: Stack,
    /// The same, over the templates that calor holds.
    built_in: Stack,
    registry: Registry,
    templates: Mutex<HashMap<Name, Result<Template, Box<Diagnostic>>>>,
    inlined: inline::Inlined,
}

type Template = (Arc<Module>, Arc<Declarations>);

impl Names {
    pub(crate) fn top(stack: Stack, registry: Registry) -> Self {
        let rules = registry.resources.clone();
        let built_in = Stack {
            source: built_in::SOURCE.clone(),
            // They are types to their users, so a missing property is an error in validation too.
            purpose: Purpose::Deploy,
            parameter_defaults: stack.parameter_defaults.clone(),
            named: Mutex::default(),
        };
        let (templates, inlined) = Default::default();
        Self::new(
            Arc::new(Shared { stack, built_in, registry, templates, inlined }),
            rules,
            [].into(),
        )
    }

    fn new(shared: Arc<Shared>, rules: Arc<Rules>, spent: Arc<[Name]>) -> Self {
        let patterns = (rules.inner.iter())
            .filter(|(name, _)| name.contains(['*', '?', '[']))
            .filter_map(|(name, rules)| Some((Pattern::new(name).ok()?, rules.clone())));
        Self { shared, patterns: patterns.collect(), rules, spent, ordinary: OnceLock::new() }
    }

    /// The rules that apply to `resource`, those under its exact name last.
    fn rules_for(&self, resource: &str) -> impl Iterator<Item = &Arc<Rules>> {
        let by_pattern = self.patterns.iter().filter(move |(pattern, _)| pattern.matches(resource));
        by_pattern.map(|(_, rules)| rules).chain(self.rules.inner.get(resource))
    }

    /// Nothing for a URL that validation was not asked to fetch.
    fn template(&self, key: &Name, span: &Span) -> Result<Option<Template>, Box<Diagnostic>> {
        let Shared { stack, built_in, templates, .. } = &*self.shared;
        let stack = if built_in::has_template(key) { built_in } else { stack };
        if let Some(unread) = stack.source.unread().get(&**key) {
            return if stack.purpose.excuses(unread) {
                Ok(None)
            } else {
                Err(unread_error(key, unread).into())
            };
        }
        let file = stack.source.file(key).ok_or_else(|| self.not_gathered(key, span))?;
        let mut templates = templates.lock();
        let compiled = templates.entry(key.clone()).or_insert_with(|| {
            template::compile(stack, key, file, Role::Nested)
                .map(|(module, declarations)| (module.into(), declarations))
        });
        compiled.clone().map(Some)
    }

    /// Whether a `type` key names the file. Heat's client turns only those names into files, so a
    /// computed name must not start to work when the registry happens to hold the same file.
    fn is_named(&self, key: &str) -> bool {
        let Stack { source, named, .. } = &self.shared.stack;
        source.origin == Origin::Request || named.lock().contains(key)
    }

    fn not_gathered(&self, key: &str, span: &Span) -> Box<Diagnostic> {
        let hint = match self.shared.stack.source.origin {
            Origin::Request => "add it to the request's `files`",
            Origin::CommandLine => {
                "a template is read only where a `type` key or the first levels of \
                 `resource_registry` name it: map a type's name to the file there, and use that name here"
            }
        };
        Diagnostic::error(span, format!("`{key}` cannot be used as a type here"))
            .with_hint(hint.to_owned())
            .into()
    }

    /// A template that takes the place of something else must be able to stand in for it.
    fn check_facade(
        &self,
        search: &Search,
        route: &Route,
        template: &Template,
        span: &Span,
    ) -> Result<(), Box<Diagnostic>> {
        let facade = match search.find(Some(route), span) {
            Ok(Found::Type(name)) => {
                (search.schemas)(&name).map(|schema| Interface::of_type((*schema).as_ref()))
            }
            // Heat has no such types, so a template may take their names as it likes.
            Ok(Found::Template { route: Route::BuiltIn, .. }) => None,
            Ok(Found::Template { key, .. }) => {
                self.template(&key, span)?.as_ref().map(Interface::of_template)
            }
            Ok(Found::Nothing(_)) | Err(_) => None,
        };
        let Some(mismatch) =
            facade.and_then(|facade| facade.mismatch(&Interface::of_template(template)))
        else {
            return Ok(());
        };
        let message =
            format!("`{}` cannot stand in for `{}`: {mismatch}", template.0.name, search.type_name);
        let hint =
            "make its parameters and outputs match, or give it a type name of its own".to_owned();
        Err(Diagnostic::error(span, message).with_hint(hint).into())
    }
}

impl Linker for Names {
    fn link(
        &self,
        resource: &str,
        type_name: &str,
        span: &Span,
        schemas: Schemas,
    ) -> Result<Link, Box<Diagnostic>> {
        let search = Search {
            type_name,
            own: self.rules.inner.get(resource).map(Arc::as_ref),
            registry: &self.shared.registry,
            spent: &self.spent,
            schemas,
        };
        let mut spent = self.spent.clone();
        let target = match search.find(None, span)? {
            Found::Type(name) | Found::Nothing(name) => Target::Type(name),
            Found::Template { key, route: Route::Direct } if !self.is_named(&key) => {
                return Err(self.not_gathered(&key, span));
            }
            Found::Template { key, route } => match self.template(&key, span)? {
                None => Target::Type(ANY_TYPE.into()),
                Some(template) => {
                    self.check_facade(&search, &route, &template, span)?;
                    if let Route::Registry(name) = route {
                        spent = spent.iter().cloned().chain([name]).collect();
                    }
                    Target::Module(template.0)
                }
            },
        };
        let (mut hooks, mut restrictions, mut inside) =
            (Vec::new(), Restrictions::default(), Rules::default());
        for rules in self.rules_for(resource) {
            hooks.extend(
                rules.hooks.iter().filter(|hook| !hooks.contains(*hook)).collect::<Vec<_>>(),
            );
            restrictions.update |= rules.restrictions.update;
            restrictions.replace |= rules.restrictions.replace;
            inside.inner.extend(rules.inner.clone());
        }
        let is_ordinary = inside.inner.is_empty() && spent.len() == self.spent.len();
        let make = || Arc::new(Self::new(self.shared.clone(), inside.into(), spent));
        let inner = if is_ordinary { self.ordinary.get_or_init(make).clone() } else { make() };
        Ok(Link { target, inner, hooks, restrictions })
    }

    fn inline(
        &self,
        template: &Inline,
        span: &Span,
    ) -> Result<Option<Arc<Module>>, Box<Diagnostic>> {
        self.shared.inlined.module(&self.shared.stack, template, span)
    }

    fn is_bound_to_heat(&self) -> bool {
        self.shared.stack.source.origin == Origin::Request
    }

    fn property_defaults(&self, type_name: &str) -> Value {
        let file = self.shared.stack.source.file(global::PROPERTY_DEFAULTS);
        let document = file.and_then(|file| file.document().ok());
        document.map(|document| document.root.value()[type_name].clone()).unwrap_or_default()
    }

    fn mapped_names(&self) -> Vec<String> {
        self.shared.registry.types.keys().map(ToString::to_string).collect()
    }
}
