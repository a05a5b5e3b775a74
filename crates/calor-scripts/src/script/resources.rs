//! The files beside a blueprint, which its scripts download.

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use calor_core::{Diff, Failure, Job, ResourceType};
use calor_model::schema::TypeSchema;
use calor_model::{Value, python};

use super::attempt::Attempt;
use super::context::Answer;
use crate::shell::{Shell, quote};

/// `Calor::Files`. They are a late input, one secret text of JSON, so no change to them is a
/// change.
pub(crate) struct Files(pub TypeSchema);

#[async_trait]
impl ResourceType for Files {
    fn schema(&self) -> &TypeSchema {
        &self.0
    }

    fn is_local(&self) -> bool {
        true
    }

    async fn create(&self, job: &Job) -> Result<String, Failure> {
        Ok(job.record().uuid.to_string())
    }

    async fn update(&self, _: &Job, _: &Diff) -> Result<(), Failure> {
        Ok(())
    }
}

impl Attempt<'_> {
    /// `get_resource` or `download_resource`, perhaps `_and_render`. Only what was bundled with the
    /// blueprint is served; nothing is read from this machine.
    pub(super) async fn resource(
        &self,
        shell: &Shell,
        folder: &str,
        verb: &str,
        arguments: &[Value],
    ) -> Answer {
        let (named, positional) = match arguments.split_last() {
            Some((last, rest)) if last.as_map().is_some() => (last.clone(), rest),
            _ => (Value::NULL, arguments),
        };
        let argument =
            |index: usize, name: &str| positional.get(index).unwrap_or(&named[name]).as_str();
        let path = argument(0, "resource_path").ok_or("name the file")?;
        let path =
            path.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/");
        let files = self.files();
        let file = files
            .get(&path)
            .ok_or_else(|| format!("there is no `{path}` in the blueprint's folder"))?;
        let mut bytes = match file["text"].as_str() {
            Some(text) => text.as_bytes().to_vec(),
            None => BASE64_STANDARD
                .decode(python::str(&file["base64"]).replace('\n', ""))
                .map_err(|it| it.to_string())?,
        };
        if verb.ends_with("_and_render") {
            let variables =
                named.get("template_variables").unwrap_or(&named).with("ctx", self.document());
            let text = calor_source::render_jinja(&String::from_utf8_lossy(&bytes), &variables);
            bytes =
                text.map_err(|error| format!("`{path}` cannot be rendered: {error}"))?.into_bytes();
        }
        match verb.trim_end_matches("_and_render") {
            "get_resource" => return Ok(String::from_utf8_lossy(&bytes).into_owned().into()),
            "download_resource" => {}
            _ => return Err(format!("there is no `{verb}`")),
        }
        let target = match argument(1, "target_path") {
            Some(target) => quote(target),
            None => format!(
                "$(mktemp -d \"$PWD/download.XXXXXX\")/{}",
                quote(path.rsplit('/').next().unwrap_or_default())
            ),
        };
        let command = format!(
            "cd {folder}/../work && path={target} && cat >\"$path\" && case $path in /*) echo \"$path\" ;; *) echo \"$PWD/$path\" ;; esac"
        );
        let printed = shell
            .call(&command, &bytes)
            .await
            .map_err(|attempt_error| attempt_error.message().to_owned())?;
        Ok(String::from_utf8_lossy(&printed).lines().next_back().into())
    }

    /// The blueprint's own modules, by where they go for a task to import them.
    pub(super) fn python_files(&self) -> Vec<(String, String)> {
        let files = self.files();
        let modules = files.entries().iter().filter(|(path, _)| path.ends_with(".py"));
        modules
            .filter_map(|(path, file)| {
                Some((format!("lib/{path}"), file["text"].as_str()?.to_owned()))
            })
            .collect()
    }

    fn files(&self) -> Value {
        let holder = self.given["folder"].as_str().and_then(|id| self.job.peer(id));
        holder
            .and_then(|it| python::loads(it.late_inputs["files"].as_str()?).ok())
            .unwrap_or_default()
    }
}
