//! From the files and values that a browser sends to a stack's source.

pub(crate) mod fields;
pub(crate) mod upload;

use std::collections::BTreeMap;

use calor_engine::{Look, StackRecord};
use calor_hot::Purpose;
use calor_hot::describe::{self, part};
use calor_model::Program;
use calor_source::{Given, Origin, Source};
use serde::Deserialize;

use self::fields::Form;
use self::upload::{Content, Upload};
use crate::context::PageContext;
use crate::{ApiError, DeployRequest, Result};

/// What the browser sends at each step. It has no `Debug`, as values may be secret.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Request {
    files: BTreeMap<String, Content>,
    template: String,
    pub environments: Vec<String>,
    pub name: String,
    values: BTreeMap<String, String>,
    pub full: bool,
    offline: bool,
    /// The fingerprint of the plan that was shown.
    pub plan: String,
}

/// A stack as it would be with nothing typed into the form.
pub(crate) struct Draft {
    pub request: Request,
    pub upload: Upload,
    /// The path of the template among the files. It is empty if the stack keeps its own.
    pub template: String,
    pub stack: Option<StackRecord>,
    source: Source,
}

impl Draft {
    pub(crate) async fn read(context: &PageContext) -> Result<Self> {
        let stack = context.stack_if_named().await?;
        // The parser's own message may quote a value.
        let mut request: Request = serde_json::from_slice(&context.body)
            .map_err(|_| ApiError::bad("this is not a request that the console's form sends"))?;
        let upload = Upload::new(std::mem::take(&mut request.files))?;
        let stored = match &stack {
            Some(stack) => Some(stored_source(context, stack).await?),
            None => None,
        };
        let (template, source) = match stored {
            Some(stored) if upload.is_empty() => (String::new(), stored),
            stored => {
                let template = upload.choose_template(&request.template)?;
                let mut source = upload.source(&template, &request.environments)?;
                stored.iter().for_each(|stored| keep_values(&mut source, stored));
                (template, source)
            }
        };
        Ok(Self { request, upload, template, stack, source })
    }

    pub(crate) fn form(&self) -> (Form, Program) {
        let program = calor_hot::compile(&self.source, Purpose::Validate);
        (Form::new(&calor_api::describe_parameters(&self.source, &program)), program)
    }

    /// A field that is left as it was gives no value, so a default stays a default.
    pub(crate) fn into_order(self) -> Result<(DeployRequest, Request)> {
        let (form, _) = self.form();
        let Self { request, stack, mut source, .. } = self;
        for field in form.groups.iter().flat_map(|group| &group.fields) {
            let typed = request.values.get(&field.name).filter(|typed| **typed != field.value);
            let Some(typed) = typed else { continue };
            if let Some(file) = overriding_file(&source, &field.name) {
                let name = &field.name;
                let message = format!("`{name}` is set by `{file}`, which beats this form");
                return Err(ApiError::bad(message + ": choose the stack's files anew"));
            }
            source.parameters.insert(field.name.as_str().into(), Given::typed(typed.as_str()));
        }
        let name = stack.as_ref().map_or(request.name.trim(), |stack| &stack.key.name).to_owned();
        let look = if request.offline { Look::Offline } else { Look::Afresh };
        Ok((DeployRequest { name, stack, source, look }, request))
    }
}

async fn stored_source(context: &PageContext, stack: &StackRecord) -> Result<Source> {
    let text = context.backend.engine().store.source(stack.id, stack.revision).await?;
    let source = Source::from_stored(&text.ok_or_else(|| ApiError::no_stack(&stack.key.name))?)?;
    match source.file(&source.template).is_some_and(calor_hot::is_template) {
        true => Ok(source),
        false => Err(ApiError::bad("this stack is from a blueprint: change it with `calor up`")),
    }
}

/// The values of the stack's old source, for the parameters that the new one has and does not set.
fn keep_values(source: &mut Source, stored: &Source) {
    let template = source.file(&source.template).and_then(|file| file.template().ok());
    let template = template.map(|document| document.root.value().clone()).unwrap_or_default();
    let (old, new) = (describe::environment(stored), describe::environment(source));
    for (name, value) in old["parameters"].entries() {
        if part(&template, "parameters").get(name).is_some()
            && new["parameters"].get(name).is_none()
        {
            source.parameters.insert(name.clone(), value.clone().into());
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
