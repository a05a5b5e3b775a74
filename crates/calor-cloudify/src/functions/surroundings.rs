//! The functions that read what a Cloudify manager would hold: secrets, labels and identity.

use calor_model::{EvalError, Value, python};

use super::references::{Miss, Named, select};
use super::{Call, EvaluationSite, Lowered, Lowering, apply, failing, literal, of_stack, unknown};
use crate::report;

impl Lowering<'_> {
    pub(super) fn get_secret(&mut self, call: Call, place: EvaluationSite) -> Lowered {
        const FORM: &str = "NAME`, or `[NAME, KEY, ...]";
        let (first, path) = match call.argument.as_list() {
            Some([first, path @ ..]) if !path.is_empty() => (first, path),
            _ => (call.argument, &[][..]),
        };
        let path = self.path(call, FORM, path, place)?;
        let name = self.name(call, FORM, first, place)?;
        let Some(Named { text: name, shown }) = name.filter(|_| self.inputs.is_some()) else {
            return Ok(unknown());
        };
        let given =
            self.files.source.secrets.get(name.as_str()).map(|given| match given.value.as_str() {
                Some(_) => given.value.clone(),
                None => python::dumps(&given.value).into(),
            });
        let made = self.reading.as_mut().and_then(|reading| reading.secret(&name));
        let Some(secret) = given.map(|text| literal(text.into_secret())).or(made) else {
            self.missing_secrets.push((shown.into(), call.span.clone()));
            return Ok(unknown());
        };
        if path.is_empty() {
            return Ok(secret);
        }
        let not_json = EvalError::new(format!("secret `{shown}` is not JSON, so it has no parts"));
        let parsed = apply(secret, move |text| match text.as_str() {
            Some(text) => python::loads(text).map(Value::into_secret).map_err(|_| not_json.clone()),
            None => Ok(text.clone()),
        });
        select(parsed?, &path, Miss::Error, &shown)
    }

    pub(super) fn get_sys(&mut self, call: Call, place: EvaluationSite) -> Lowered {
        const FORM: &str = "[deployment, id|name|blueprint|owner]`, or `[tenant, name]";
        let [entity, property, ..] = call.argument.items() else { return Err(call.misuse(FORM)) };
        let pair = [self.name(call, FORM, entity, place)?, self.name(call, FORM, property, place)?];
        Ok(match pair.each_ref().map(|name| name.as_ref().map(|name| name.text.as_str())) {
            [Some("deployment"), Some("id" | "name")] => of_stack(|stack| stack.name),
            [Some("deployment"), Some("blueprint")] => literal(self.blueprint_id()),
            [Some("deployment"), Some("owner")] | [Some("tenant"), Some("name")] => {
                of_stack(|stack| stack.project_id)
            }
            [None, _] | [Some("deployment" | "tenant"), None] => unknown(),
            _ => return Err(call.misuse(FORM)),
        })
    }

    /// The main file's name, less its extension.
    pub(crate) fn blueprint_id(&self) -> &str {
        let file = self.files.source.template.rsplit('/').next().unwrap_or_default();
        file.rsplit_once('.').map_or(file, |(stem, _)| stem)
    }

    pub(super) fn get_label(&mut self, call: Call, place: EvaluationSite) -> Lowered {
        const FORM: &str = "KEY`, or `[KEY, INDEX]";
        let (first, path) = match call.argument.as_list() {
            Some([first, index]) => (first, std::slice::from_ref(index)),
            _ => (call.argument, &[][..]),
        };
        let path = self.path(call, FORM, path, place)?;
        let Some(Named { text: key, shown }) = self.name(call, FORM, first, place)? else {
            return Ok(unknown());
        };
        let sections = &self.blueprint.sections;
        let lowered = match sections.get("labels", &key).and_then(|label| label.value.get("values"))
        {
            Some(values) => self.following(format!("label {key}"), None, |this| {
                this.try_lower(values, EvaluationSite::Outside)
            })?,
            None => failing(
                report::unknown(first.span(), "label", &shown, sections.names("labels")).into(),
            ),
        };
        Ok(select(lowered, &path, Miss::Error, &shown)
            .unwrap_or_else(|error| failing(error.at(call.span))))
    }

    pub(super) fn other_deployment(&mut self, call: Call) -> Lowered {
        if self.inputs.is_none() {
            return Ok(unknown());
        }
        let message =
            format!("`{}` reads another deployment, which needs a Cloudify manager", call.name);
        Err(EvalError::new(message).with_hint("pass the value in as an input".to_owned()))
    }
}
