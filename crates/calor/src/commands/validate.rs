use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::Result;
use calor_model::Diagnostic;
use calor_project::is_project_file;
use calor_resources::Resources;
use calor_source::Disk;
use clap::Args;
use serde_json::json;

use crate::lint::{Code, Finding};
use crate::options::{Format, Options};
use crate::project::{self, Validator};
use crate::refusal::Refusal;
use crate::render::{count, diagnostics, sarif};
use crate::source::{self, SourceOptions, Urls};
use crate::{Exit, STACK_BYTES, files, terminal};

/// The files in a folder that are looked at.
const EXTENSIONS: [&str; 5] = [".yaml", ".yml", ".json", ".template", ".hot"];

#[derive(Args)]
pub(crate) struct Validate {
    /// Templates, project files, and folders to search for both [default: the project file]
    #[arg(value_name = "PATH")]
    paths: Vec<String>,

    /// Also fetch the URLs that templates and environments name
    #[arg(long)]
    fetch: bool,

    /// Exit with 1 on warnings too
    #[arg(long)]
    strict: bool,

    /// Do not warn of this lint
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    allow: Vec<Code>,

    /// Pass over files that are not templates, and succeed if none is
    #[arg(long)]
    only_templates: bool,

    /// Print the share of the valid templates that calor can deploy, and the types that it lacks
    #[arg(long, conflicts_with_all = ["strict", "allow"])]
    coverage: bool,

    #[command(flatten)]
    source: SourceOptions,
}

impl Validate {
    pub(crate) fn run(self, options: &Options) -> Result<Exit> {
        let disk = source::disk()?;
        let has_none = self.paths.is_empty() && self.source.template.is_none();
        let project = has_none.then(|| the_project_file(options)).transpose()?;
        let templates = match &project {
            Some(path) => vec![path.clone()],
            None => self.templates(&disk)?,
        };
        let inputs = self.source.inputs(&disk)?;
        let catalog = Arc::new(Resources::offline());
        let urls = if self.fetch { Urls::Fetch } else { Urls::Skip };
        if self.coverage {
            if options.format == Format::Sarif {
                return Err(Refusal::usage("`--coverage` prints text or JSON").into());
            }
            let usages = in_parallel(&templates, |template| {
                let source = self.source.read(&disk, template, &inputs, urls).ok()?;
                super::coverage::types_used(&source::for_validation(&source), catalog.clone())
            })?;
            return super::coverage::report(&templates, usages, &catalog, options);
        }
        let results = in_parallel(&templates, |template| {
            let validator = Validator { disk: &disk, catalog: &catalog, allowed: &self.allow };
            if is_project_file(template) || project.as_deref() == Some(template) {
                return validator.check_project(
                    template,
                    options.on.as_deref(),
                    &self.source,
                    urls,
                );
            }
            match self.source.read(&disk, template, &inputs, urls) {
                Ok(source) => validator.check_template(template, &source),
                Err(error) => vec![Finding::from(*error)],
            }
        })?;
        // The process is about to end, and freeing every parsed file would only delay that.
        let disk = std::mem::ManuallyDrop::new(disk);
        let has_error = |found: &&Vec<Finding>| found.iter().any(|it| it.diagnostic.is_error());
        let invalid = results.iter().filter(has_error).count();

        let given = inputs.diagnostics.into_iter().map(Finding::from).collect();
        let given = (templates.first().map_or(".", String::as_str), given);
        let findings =
            distinct([given].into_iter().chain(templates.iter().map(String::as_str).zip(results)));
        let found: Vec<_> = findings.iter().map(|(_, it)| it.diagnostic.clone()).collect();
        let is_valid = !found.iter().any(Diagnostic::is_error);

        if options.format == Format::Sarif {
            terminal::print_json(&sarif::log(&disk, &findings)?)?;
        } else if options.wants_json() {
            let listed: Vec<_> = findings.iter().map(|(_, it)| diagnostics::json(it)).collect();
            let report = json!({"valid": is_valid, "diagnostics": listed, "templates": templates});
            terminal::print_json(&report)?;
        } else {
            diagnostics::print(&found);
            let verdict = match (&templates[..], is_valid) {
                ([], true) => "There is no template to check".to_owned(),
                ([only], true) => format!("`{only}` is valid"),
                ([only], false) => format!("`{only}` is not valid"),
                (all, true) => format!("All {} templates are valid", all.len()),
                (all, false) => {
                    format!("Mistakes in {invalid} of {}", count(all.len(), "template"))
                }
            };
            diagnostics::print_tally(&found, &verdict);
        }
        let passes = if self.strict { found.is_empty() } else { is_valid };
        Ok(if passes { Exit::Success } else { Exit::Failure })
    }

    fn templates(&self, disk: &Disk) -> Result<Vec<String>> {
        let mut templates = Vec::new();
        for path in self.source.template.iter().chain(&self.paths) {
            if !Path::new(path).is_dir() {
                if !self.only_templates || may_be_template(disk, path) {
                    templates.push(path.clone());
                }
                continue;
            }
            let before = templates.len();
            let candidates = files::search(Path::new(path), &EXTENSIONS)?;
            templates.extend(candidates.into_iter().filter(|it| may_be_template(disk, it)));
            if templates.len() == before && !self.only_templates {
                return Err(Refusal::new(format!("there is no template in `{path}`")).into());
            }
        }
        Ok(templates)
    }
}

/// A nested template's mistake is met again through each template that uses it.
fn distinct<'a>(results: impl Iterator<Item = (&'a str, Vec<Finding>)>) -> Vec<(&'a str, Finding)> {
    let mut seen = HashSet::new();
    let all = results.flat_map(|(template, found)| found.into_iter().map(move |it| (template, it)));
    let is_new = |(_, Finding { code, diagnostic }): &(&str, Finding)| {
        // A lint names its resource by an address, which depends on the way there.
        let what = code.map_or(&*diagnostic.message, |code| code.name()).to_owned();
        seen.insert((diagnostic.span.location(), diagnostic.span.range(), what))
    };
    all.filter(is_new).collect()
}

fn the_project_file(options: &Options) -> Result<String> {
    let path = project::find(options)?.ok_or_else(|| {
        let hint = "name templates or folders, or write a `calor.yaml`".to_owned();
        Refusal::usage("there is nothing to validate").hint(hint)
    })?;
    let here = std::env::current_dir()?;
    Ok(Path::new(&path).strip_prefix(here).map_or(path.clone(), |it| it.display().to_string()))
}

/// One that cannot be read counts, so that it is reported.
fn may_be_template(disk: &Disk, path: &str) -> bool {
    is_project_file(path) || disk.read(path).ok().is_none_or(|file| source::is_template(&file))
}

/// The results are in the order of the templates.
fn in_parallel<T: Send>(templates: &[String], check: impl Fn(&str) -> T + Sync) -> Result<Vec<T>> {
    let next = AtomicUsize::new(0);
    let work = || {
        let positions = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        positions.map_while(|at| Some((at, check(templates.get(at)?)))).collect::<Vec<_>>()
    };
    let threads = thread::available_parallelism().map_or(1, usize::from).min(templates.len());
    thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let others = (1..threads).map(spawn).collect::<Result<Vec<_>, _>>()?;
        let mut results = work();
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results.sort_by_key(|(position, _)| *position);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    })
}
