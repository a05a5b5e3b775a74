use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::Result;
use calor_model::Diagnostic;
use calor_resources::Resources;
use calor_source::{Disk, Source};
use clap::Args;
use serde_json::json;

use crate::options::Options;
use crate::refusal::Refusal;
use crate::render::{count, diagnostics};
use crate::source::{self, SourceOptions, Urls};
use crate::{Exit, STACK_BYTES, terminal};

/// The files in a folder that are looked at.
const EXTENSIONS: [&str; 5] = ["yaml", "yml", "json", "template", "hot"];

#[derive(Args)]
pub(crate) struct Validate {
    /// Templates, and folders to search for templates
    #[arg(value_name = "PATH", required_unless_present = "template")]
    paths: Vec<String>,

    /// Also fetch the URLs that templates and environments name
    #[arg(long)]
    fetch: bool,

    /// Exit with 1 on warnings too
    #[arg(long)]
    strict: bool,

    /// Pass over files that are not templates, and succeed if none is
    #[arg(long)]
    only_templates: bool,

    /// Print the share of the valid templates that calor can deploy, and the types that it lacks
    #[arg(long, conflicts_with = "strict")]
    coverage: bool,

    #[command(flatten)]
    source: SourceOptions,
}

impl Validate {
    pub(crate) fn run(self, options: &Options) -> Result<Exit> {
        let disk = source::disk()?;
        let templates = self.templates(&disk)?;
        let inputs = self.source.inputs(&disk)?;
        let catalog = Arc::new(Resources::offline());
        let urls = if self.fetch { Urls::Fetch } else { Urls::Skip };
        if self.coverage {
            let usages = in_parallel(&templates, |template| {
                let source = self.source.read(&disk, template, &inputs, urls).ok()?;
                super::coverage::types_used(&source::for_validation(&source), catalog.clone())
            })?;
            return super::coverage::report(&templates, usages, &catalog, options);
        }
        let results = in_parallel(&templates, |template| {
            match self.source.read(&disk, template, &inputs, urls) {
                Ok(source) => check(&source, &catalog),
                Err(error) => vec![*error],
            }
        })?;
        // The process is about to end, and freeing every parsed file would only delay that.
        std::mem::forget(disk);
        let invalid = results.iter().filter(|found| found.iter().any(Diagnostic::is_error)).count();

        // A nested template's mistake is met again through each template that uses it.
        let mut seen = HashSet::new();
        let mut found: Vec<_> = inputs.diagnostics.into_iter().chain(results.concat()).collect();
        found.retain(|at| seen.insert((at.span.location(), at.span.range(), at.message.clone())));
        let is_valid = !found.iter().any(Diagnostic::is_error);

        if options.wants_json() {
            let listed: Vec<_> = found.iter().map(diagnostics::json).collect();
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
            search(disk, Path::new(path), &mut templates)?;
            if templates.len() == before && !self.only_templates {
                return Err(Refusal::new(format!("there is no template in `{path}`")).into());
            }
        }
        Ok(templates)
    }
}

/// What is wrong with a source that has been gathered.
pub(super) fn check(source: &Source, catalog: &Arc<Resources>) -> Vec<Diagnostic> {
    calor_engine::validate(&source::for_validation(source), catalog.clone())
}

/// One that cannot be read counts, so that it is reported.
fn may_be_template(disk: &Disk, path: &str) -> bool {
    disk.read(path).ok().is_none_or(|file| source::is_template(&file))
}

/// Hidden entries are passed over, and so are links to folders, which could lead in a circle.
fn search(disk: &Disk, folder: &Path, templates: &mut Vec<String>) -> Result<()> {
    let mut entries = fs_err::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(fs_err::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        let is_candidate =
            path.extension().is_some_and(|end| EXTENSIONS.iter().any(|known| end == *known));
        if entry.file_type()?.is_dir() {
            search(disk, &path, templates)?;
        } else if is_candidate && path.is_file() {
            let name = path.to_string_lossy().into_owned();
            if may_be_template(disk, &name) {
                templates.push(name);
            }
        }
    }
    Ok(())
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
