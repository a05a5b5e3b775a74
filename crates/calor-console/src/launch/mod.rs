//! From the files and values that a browser sends to a stack's source.

pub(crate) mod fields;
mod inputs;
pub(crate) mod language;
pub(crate) mod upload;

use std::collections::{BTreeMap, BTreeSet};

use calor_engine::{Look, StackRecord};
use calor_hot::describe::{self, part};
use calor_model::Program;
use calor_source::{Given, Origin, Source};
use serde::Deserialize;

use self::fields::Form;
use self::language::{compile, gather, is_blueprint, source_at};
use self::upload::{Content, Environment, Folder, Upload};
use crate::context::PageContext;
use crate::{ApiError, Order, Result};

/// What the browser sends at each step. It has no `Debug`, as values may be secret.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Request {
    files: BTreeMap<String, Content>,
    template: String,
    /// Those that are ticked, and those that are not. The stack's own are used unless they are dropped.
    environments: BTreeSet<String>,
    dropped: BTreeSet<String>,
    name: String,
    /// Only those that the user has edited, so that the rest follow the stack and the environments.
    values: BTreeMap<String, String>,
    /// The parameters that are to be the empty string.
    emptied: BTreeSet<String>,
    pub full: bool,
    offline: bool,
    /// The fingerprint of the plan that was shown.
    pub plan: String,
    /// The stack's name, as it was typed to agree to a loss.
    pub confirm: String,
}

/// A stack as it would be with nothing typed into the form.
pub(crate) struct Draft {
    request: Request,
    pub upload: Upload,
    /// The path of the template among the files. It is empty if the stack keeps its own.
    pub template: String,
    pub environments: Vec<Environment>,
    pub stack: Option<StackRecord>,
    stored: Option<Source>,
    source: Source,
}

impl Draft {
    pub(crate) async fn read(context: &PageContext) -> Result<Self> {
        let (stack, backend) = (context.stack_if_named().await?, &context.backend);
        // The parser's own message may quote a value.
        let mut request: Request = serde_json::from_slice(&context.body)
            .map_err(|_| ApiError::bad("this is not a request that the console's form sends"))?;
        let takes_blueprints = backend.errands().is_some();
        let upload = Upload::new(std::mem::take(&mut request.files), takes_blueprints)?;
        let stored = match &stack {
            Some(stack) => Some(source_at(&backend.engine(), stack, stack.revision).await?),
            None => None,
        };
        if !takes_blueprints && stored.as_ref().is_some_and(is_blueprint) {
            return Err(ApiError::bad("this stack is from a blueprint: change it with `calor up`"));
        }
        let (template, environments, source) = match &stored {
            Some(stored) if upload.is_empty() => (String::new(), Vec::new(), stored.clone()),
            stored => {
                let template = upload.choose_template(&request.template, stored.as_ref())?;
                let folder =
                    Folder { upload: &upload, template: &template, stored: stored.as_ref() };
                let environments = folder.environments(&request.environments, &request.dropped);
                let mut source = folder.open(&environments)?;
                gather(&mut source, &folder);
                stored.iter().for_each(|stored| keep_values(&mut source, stored));
                (template, environments, source)
            }
        };
        Ok(Self { request, upload, template, environments, stack, stored, source })
    }

    pub(crate) fn form(&self) -> (Form, Program) {
        let (source, program) = (&self.source, compile(&self.source));
        let described = match is_blueprint(source) {
            true => inputs::describe(source, &program),
            false => calor_api::describe_parameters(source, &program),
        };
        (Form::new(&described), program)
    }

    /// The stack's own template, if another is chosen.
    pub(crate) fn displaced(&self) -> Option<&str> {
        let own = self.stored.as_ref().filter(|it| it.origin == Origin::CommandLine)?;
        (own.template != self.source.template).then_some(&own.template)
    }

    /// Fails if the files name one that is not among them. A blueprint's compiler says that itself.
    pub(crate) fn require_files(&self) -> Result<()> {
        let unread = self.source.unread().first().filter(|_| !is_blueprint(&self.source));
        let Some((key, unread)) = unread else { return Ok(()) };
        let place = unread.span.location().map(|at| format!("{at}: ")).unwrap_or_default();
        let hint = unread.error.hint();
        let hint = hint.as_deref().unwrap_or("choose it too, or a folder that holds every file");
        Err(ApiError::bad(format!("{place}cannot read `{key}`: {} ({hint})", unread.error)))
    }

    /// A field that is left as it was gives no value, so a default stays a default.
    pub(crate) fn into_order(self) -> Result<(Order, Request)> {
        self.require_files()?;
        let (form, _) = self.form();
        let Self { request, upload, template, stack, stored, mut source, .. } = self;
        for field in form.groups.iter().flat_map(|group| &group.fields) {
            let name = field.name.as_str();
            let typed = request.values.get(name).filter(|typed| **typed != field.value);
            let emptied = request.emptied.contains(name).then_some("");
            let Some(typed) = emptied.or(typed.map(String::as_str)) else { continue };
            if let Some(file) = overriding_file(&source, name) {
                let message = format!("`{name}` is set by `{file}`, which beats this form");
                return Err(ApiError::bad(message + ": choose the stack's files anew"));
            }
            match name.strip_prefix(inputs::SECRET).filter(|_| is_blueprint(&source)) {
                Some(secret) => source.secrets.insert(secret.into(), Given::typed(typed)),
                None => source.parameters.insert(name.into(), Given::typed(typed)),
            };
        }
        if is_blueprint(&source) && !upload.is_empty() {
            // Its inputs may name scripts, and counts.
            let stored = stored.as_ref();
            gather(&mut source, &Folder { upload: &upload, template: &template, stored });
        }
        if let Some(stored) = stored.filter(|_| is_blueprint(&source)) {
            calor_cloudify::keep_sizes(&mut source, &stored);
        }
        let order = Order {
            name: stack.as_ref().map_or(request.name.trim(), |stack| &stack.key.name).to_owned(),
            request: calor_engine::Request {
                look: if request.offline { Look::Offline } else { Look::Afresh },
                ..Default::default()
            },
            source: None,
            stack,
        };
        Ok((order.towards(source)?, request))
    }
}

/// Carries over the values that the stack was given, for the parameters that the new source has.
/// One gives way only to an environment that now says something else than before.
fn keep_values(source: &mut Source, stored: &Source) {
    let declared = if is_blueprint(source) {
        source.secrets.clone_from(&stored.secrets);
        calor_cloudify::declared_inputs(source).into()
    } else {
        let template = source.file(&source.template).and_then(|file| file.template().ok());
        template.map(|it| part(it.root.value(), "parameters").clone()).unwrap_or_default()
    };
    let mut bare = stored.clone();
    bare.parameters.clear();
    let [marked, before, now] = [stored, &bare, &*source].map(describe::environment);
    let [marked, before, now] = [&marked, &before, &now].map(|it| &it["parameters"]);
    for (name, given) in &stored.parameters {
        let is_overruled = overriding_file(stored, name).is_some()
            || now.get(name).is_some_and(|it| it.to_json() != before[&**name].to_json());
        if declared.get(name).is_some() && !is_overruled {
            // What an earlier template hid stays hidden.
            let value = marked.get(name).filter(|it| it.is_secret()).unwrap_or(&given.value);
            source.parameters.insert(name.clone(), Given { value: value.clone(), ..given.clone() });
        }
    }
}

/// In a source from Heat's API, an environment file beats a value given by itself.
fn overriding_file<'a>(source: &'a Source, name: &str) -> Option<&'a String> {
    let sets_it = |key: &&String| {
        let document = source.file(key).and_then(|file| file.document().ok());
        *key != Source::REQUEST_ENVIRONMENT
            && document.is_some_and(|it| it.root.value()["parameters"].get(name).is_some())
    };
    source.environments.iter().filter(|_| source.origin == Origin::Request).find(sets_it)
}
