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
        let path = plain(argument(0, "resource_path").ok_or("name the file")?);
        let files = self.files();
        let missing = || format!("there is no `{path}` in the blueprint's folder");
        let mut bytes = content(files.get(&path).ok_or_else(missing)?)?;
        let text = String::from_utf8_lossy(&bytes);
        // As in Cloudify, a file with no tag in it keeps even its last line's end.
        if verb.ends_with("_and_render") && ["{{", "{%", "{#"].iter().any(|it| text.contains(it)) {
            let variables =
                named.get("template_variables").unwrap_or(&named).with("ctx", self.document());
            let text = calor_source::render_jinja(&text, &variables);
            bytes =
                text.map_err(|error| format!("`{path}` cannot be rendered: {error}"))?.into_bytes();
        }
        match verb.trim_end_matches("_and_render") {
            "get_resource" if named.get("in_base64").is_some() => {
                return Ok(BASE64_STANDARD.encode(bytes).into());
            }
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

    /// `download_directory`: copies a part of the blueprint's folder, and gives where it landed.
    pub(super) async fn directory(
        &self,
        shell: &Shell,
        folder: &str,
        arguments: &[Value],
    ) -> Answer {
        let path = plain(arguments.first().and_then(Value::as_str).ok_or("name the folder")?);
        let (files, prefix) =
            (self.files(), if path.is_empty() { path.clone() } else { format!("{path}/") });
        let inside =
            files.entries().iter().filter_map(|(key, it)| Some((key.strip_prefix(&prefix)?, it)));
        let inside: Vec<_> = inside.collect();
        if inside.is_empty() {
            return Err(format!("there is no `{path}` in the blueprint's folder"));
        }
        let call = async |command: String, input: &[u8]| {
            let printed =
                shell.call(&command, input).await.map_err(|it| it.message().to_owned())?;
            Ok::<_, String>(
                String::from_utf8_lossy(&printed).lines().next_back().map(str::to_owned),
            )
        };
        let make = match arguments.get(1).and_then(Value::as_str).map(quote) {
            Some(target) => format!("mkdir -p {target} && cd {target} && pwd"),
            None => "mktemp -d \"$PWD/download.XXXXXX\"".to_owned(),
        };
        let target = call(format!("cd {folder}/../work && {make}"), &[]).await?.unwrap_or_default();
        for (name, file) in inside {
            let path = quote(&format!("{target}/{name}"));
            call(format!("mkdir -p \"$(dirname {path})\" && cat >{path}"), &content(file)?).await?;
        }
        Ok(target.into())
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
        let files = holder.as_ref().map_or(&self.given["files"], |it| &it.late_inputs["files"]);
        files.as_str().and_then(|it| python::loads(it).ok()).unwrap_or_default()
    }
}

fn plain(path: &str) -> String {
    path.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/")
}

fn content(file: &Value) -> Result<Vec<u8>, String> {
    match file["text"].as_str() {
        Some(text) => Ok(text.as_bytes().to_vec()),
        None => BASE64_STANDARD
            .decode(python::str(&file["base64"]).replace('\n', ""))
            .map_err(|error| error.to_string()),
    }
}
