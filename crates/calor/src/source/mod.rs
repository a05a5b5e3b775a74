//! From the options that name files and values to a stack's source, and from that to a program.

mod compile;
mod declared;
mod fetch;
mod readers;

use std::path::Path;

use anyhow::{Context, Result};
use calor_model::Diagnostic;
use calor_source::{Disk, Given, Reader, Source, Values};
use clap::Args;

use crate::refusal::Refusal;
pub(crate) use compile::{
    Compiler, compile_stored, for_validation, gather, is_blueprint, is_template,
};
pub(crate) use declared::declared_cloud;
use readers::{Anywhere, Offline, OrStored};

#[derive(Args, Clone)]
#[command(next_help_heading = "Source")]
pub(crate) struct SourceOptions {
    /// The template: a file or a URL
    #[arg(short, long, value_name = "FILE")]
    pub(crate) template: Option<String>,

    /// An environment; later ones win
    #[arg(short, long = "environment", value_name = "FILE")]
    environments: Vec<String>,

    /// A parameter's value
    #[arg(long = "parameter", value_name = "KEY=VALUE")]
    parameters: Vec<String>,

    /// A parameter whose value is a file's text
    #[arg(long = "parameter-file", value_name = "KEY=FILE")]
    parameter_files: Vec<String>,

    /// A YAML or JSON map of parameters' values
    #[arg(short, long, value_name = "FILE")]
    inputs: Vec<String>,

    /// A secret for a blueprint's `get_secret`
    #[arg(long = "secret", value_name = "KEY=VALUE")]
    secrets: Vec<String>,

    /// A YAML or JSON map of such secrets
    #[arg(long = "secrets", value_name = "FILE")]
    secret_files: Vec<String>,

    /// What a project file gives, which all the others beat.
    #[arg(skip)]
    listed: Inputs,
}

/// Whether URLs that files name are fetched. Those on the command line always are.
#[derive(Clone, Copy)]
pub(crate) enum Urls {
    Fetch,
    Skip,
}

/// What was given for parameters, read once however many templates use it.
#[derive(Clone, Default)]
pub(crate) struct Inputs {
    values: Values,
    secrets: Values,
    /// Warnings, and the files that could not be read.
    pub(crate) diagnostics: Vec<Diagnostic>,
}

pub(crate) type Read = Result<Source, Box<Diagnostic>>;

pub(crate) fn disk() -> Result<Disk> {
    let here = std::env::current_dir().context("could not find the current folder")?;
    Ok(Disk::new(&here, Some(std::sync::Arc::new(fetch::fetch))))
}

impl Inputs {
    /// Whether there is a value for this parameter, or for this secret of a blueprint.
    pub(crate) fn has(&self, is_secret: bool, name: &str) -> bool {
        (if is_secret { &self.secrets } else { &self.values }).contains_key(name)
    }
}

impl SourceOptions {
    /// The same, laid over the files of a stack's entry in a project file.
    pub(crate) fn under(&self, entry: &calor_project::Stack) -> Self {
        let listed = entry.environments.iter().map(|path| path.text.clone());
        Self {
            template: self.template.clone().or(entry.template.as_ref().map(|it| it.text.clone())),
            environments: listed.chain(self.environments.iter().cloned()).collect(),
            ..self.clone()
        }
    }

    /// Adds a project file's value for a parameter, or for a secret of a blueprint.
    pub(crate) fn list(&mut self, is_secret: bool, name: &str, given: Given) {
        let Inputs { values, secrets, .. } = &mut self.listed;
        (if is_secret { secrets } else { values }).insert(name.into(), given);
    }

    pub(crate) fn is_empty(&self) -> bool {
        let lists = [
            &self.environments,
            &self.parameters,
            &self.parameter_files,
            &self.inputs,
            &self.secrets,
            &self.secret_files,
        ];
        self.template.is_none() && lists.iter().all(|list| list.is_empty())
    }

    /// The values given for parameters, where there is no template to read.
    pub(crate) fn values(&self, disk: &Disk) -> Result<Values> {
        let Inputs { values, diagnostics, .. } = self.inputs(disk)?;
        match diagnostics.iter().any(Diagnostic::is_error) {
            true => Err(calor_engine::EngineError::Invalid(diagnostics).into()),
            false => Ok(values),
        }
    }

    pub(crate) fn inputs(&self, disk: &Disk) -> Result<Inputs> {
        let mut inputs = Inputs::default();
        for (files, kept) in
            [(&self.inputs, &mut inputs.values), (&self.secret_files, &mut inputs.secrets)]
        {
            for file in files {
                match disk.read_values(file) {
                    Ok((values, warnings)) => {
                        kept.extend(values);
                        inputs.diagnostics.extend(warnings);
                    }
                    // `cfy` takes pairs here. The value is not quoted back, as it may be secret.
                    Err(_)
                        if file.contains('=')
                            && !readers::is_url(file)
                            && !Path::new(file).exists() =>
                    {
                        let refusal = Refusal::new("`--inputs` and `--secrets` take a file");
                        let hint =
                            "give one value as `--parameter KEY=VALUE` or `--secret KEY=VALUE`";
                        return Err(refusal.hint(hint.to_owned()));
                    }
                    Err(error) => inputs.diagnostics.push(*error),
                }
            }
        }
        for pair in &self.secrets {
            let (name, value) = split(pair, "`--secret` takes KEY=VALUE")?;
            inputs.secrets.insert(name.into(), Given::typed(value));
        }
        for pair in &self.parameter_files {
            let (name, file) = split(pair, "`--parameter-file` takes KEY=FILE")?;
            match disk.read(file) {
                Ok(file) => {
                    drop(inputs.values.insert(name.into(), Given::typed(file.text().clone())))
                }
                Err(error) => inputs.diagnostics.push(*error),
            }
        }
        for pair in &self.parameters {
            let (name, value) = split(pair, "`--parameter` takes KEY=VALUE")?;
            inputs.values.insert(name.into(), Given::typed(value));
        }
        let Inputs { mut values, mut secrets, .. } = self.listed.clone();
        Given::lay_over(&mut values, inputs.values);
        Given::lay_over(&mut secrets, inputs.secrets);
        Ok(Inputs { values, secrets, ..inputs })
    }

    pub(crate) fn read(&self, disk: &Disk, template: &str, inputs: &Inputs, urls: Urls) -> Read {
        let (mut source, folder) = disk.open(template, &self.environments)?;
        source.parameters = inputs.values.clone();
        source.secrets = inputs.secrets.clone();
        match urls {
            Urls::Fetch => compile::gather(&mut source, &folder),
            Urls::Skip => compile::gather(&mut source, &Offline(&folder)),
        }
        Ok(source)
    }

    /// The cloud that the template names, if it is a blueprint that does. What cannot be read is
    /// reported when the source is.
    pub(crate) fn declared_cloud(&self, disk: &Disk) -> Result<Option<calor_openstack::Config>> {
        let is_blueprint =
            |it: &&String| disk.read(it).is_ok_and(|it| calor_cloudify::is_blueprint(&it));
        let Some(template) = self.template.as_ref().filter(is_blueprint) else { return Ok(None) };
        let read = self.read(disk, template, &self.inputs(disk)?, Urls::Fetch);
        read.map_or(Ok(None), |source| declared_cloud(&source))
    }

    /// Lays what was given over a stack's stored source, as Heat's update with `--existing` does.
    pub(crate) fn amend(&self, disk: &Disk, mut stored: Source, inputs: &Inputs) -> Read {
        stored.secrets.extend(inputs.secrets.clone());
        let (source, reader): (Source, Box<dyn Reader>) = match &self.template {
            Some(template) => {
                let (source, folder) = disk.open(template, &self.environments)?;
                (source, Box::new(folder))
            }
            None if self.environments.is_empty() => {
                Given::lay_over(&mut stored.parameters, inputs.values.clone());
                return Ok(stored);
            }
            None => (self.with_stored_template(disk, &stored)?, Box::new(Anywhere(disk))),
        };
        let mut source = keep_environments(source, &stored);
        source.parameters = inputs.values.clone();
        compile::gather(&mut source, &OrStored { reader: &*reader, stored: &stored });
        let declared = for_validation(&source).parameters;
        let given = source.environments.iter().rev().take(self.environments.len());
        let given: Vec<_> = given.filter_map(|key| source.file(key)?.document().ok()).collect();
        stored.parameters.retain(|name, _| {
            declared.contains_key(name)
                && given.iter().all(|file| file.root.value()["parameters"].get(name).is_none())
        });
        Given::lay_over(&mut stored.parameters, inputs.values.clone());
        source.parameters = std::mem::take(&mut stored.parameters);
        if compile::is_blueprint(&source) {
            // The inputs that were kept may name scripts.
            source.secrets = stored.secrets.clone();
            compile::gather(&mut source, &OrStored { reader: &*reader, stored: &stored });
        }
        Ok(source)
    }

    /// The stored template's folder is not known, so the environments go by their absolute paths.
    fn with_stored_template(&self, disk: &Disk, stored: &Source) -> Read {
        let mut source = Source::default();
        (source.origin, source.template) = (stored.origin, stored.template.clone());
        if let Some(template) = stored.file(&stored.template) {
            source.insert(&stored.template, template.clone());
        }
        for typed in &self.environments {
            let absolute = std::path::absolute(typed).ok().filter(|_| !readers::is_url(typed));
            let key = absolute.map_or(typed.clone(), |path| path.to_string_lossy().into_owned());
            source.insert(&key, disk.read(typed)?);
            source.environments.push(key);
        }
        Ok(source)
    }
}

/// Puts the stored environments, as they were, before those given now.
fn keep_environments(mut source: Source, stored: &Source) -> Source {
    let kept = stored.environments.iter().filter(|key| !source.environments.contains(key));
    let kept: Vec<String> = kept.cloned().collect();
    for (key, file) in kept.iter().filter_map(|key| Some((key, stored.file(key)?))) {
        source.insert(key, file.clone());
    }
    source.environments.splice(..0, kept);
    source
}

/// The text is not quoted back, as it may be a secret that lost its key.
pub(crate) fn split<'a>(pair: &'a str, usage: &str) -> Result<(&'a str, &'a str)> {
    let halves = pair.split_once('=').filter(|(name, _)| !name.is_empty());
    halves.ok_or_else(|| Refusal::usage(usage).into())
}
