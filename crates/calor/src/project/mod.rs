//! `calor.yaml` on the command line: finding it, and keeping each stack to its target.

mod listed;
mod secrets;
mod validation;

use std::path::{Path, PathBuf};

use anyhow::Result;
use calor_engine::{EngineError, Request, StackRecord, Store};
use calor_model::{Address, Diagnostic};
use calor_project::{FILE_NAME, Project};

pub(crate) use self::listed::{Foreseen, Listed, Reading};
pub(crate) use self::validation::Validator;
use crate::cloud::StackLocation;
use crate::options::Options;
use crate::refusal::Refusal;
use crate::saved_plan::PlanFile;
use crate::source;
use crate::workspace::Workspace;

/// The file that is named, or else the nearest in this folder or above.
pub(crate) fn find(options: &Options) -> Result<Option<String>> {
    let nearest = || nearest(&std::env::current_dir().ok().filter(|_| !options.for_test)?);
    let in_folder = |path: PathBuf| if path.is_dir() { path.join(FILE_NAME) } else { path };
    match options.project_file.clone().map(in_folder).or_else(nearest) {
        None if options.on.is_some() => Err(absent("`--on`")),
        path => Ok(path.map(|path| path.display().to_string())),
    }
}

pub(crate) fn load(options: &Options) -> Result<Option<Project>> {
    let Some(path) = find(options)? else { return Ok(None) };
    let (project, mistakes) = Project::read(&source::disk()?, &path, options.on.as_deref());
    require_none(mistakes)?;
    let target = project.target.as_ref().and_then(|name| project.targets.get_key_value(name));
    for (name, target) in target.iter().filter(|_| !options.sandbox) {
        let places = [
            ("cloud", &target.cloud, &options.os_cloud),
            ("region", &target.region, &options.os_region_name),
        ];
        for (what, own, given) in places {
            if let Some((own, given)) = own.as_ref().zip(given.as_ref()).filter(|(a, b)| a != b) {
                let message = format!("target `{name}` is in {what} `{own}`, not `{given}`");
                return Err(Refusal::usage(message).into());
            }
        }
    }
    Ok(Some(project))
}

/// `what` needs a project file, and there is none.
pub(crate) fn absent(what: &str) -> anyhow::Error {
    Refusal::usage(format!("{what} needs a `{FILE_NAME}`, in this folder or above"))
        .hint("name another with `--project-file FILE`".to_owned())
}

/// Refuses a listed stack that belongs to another target than the chosen one, or would.
pub(crate) fn require_target(
    options: &Options,
    location: &StackLocation,
    stack: Option<&StackRecord>,
) -> Result<()> {
    let name = &location.key.name;
    let Some(project) = options.project.as_ref().filter(|it| it.stacks.contains_key(name)) else {
        return Ok(());
    };
    let own = match stack.and_then(|stack| stack.directives.as_ref()) {
        Some(directives) => directives.target.as_ref(),
        None => project.target.as_ref().or_else(|| claimant(project, location)),
    };
    if own == project.target.as_ref() {
        return Ok(());
    }
    let spell = |target: Option<&String>| {
        target.map_or("no target".to_owned(), |target| format!("target `{target}`"))
    };
    let (belongs, chosen) = (spell(own), spell(project.target.as_ref()));
    let choose = own.map_or("leave out `--on`".to_owned(), |own| format!("add `--on {own}`"));
    let message =
        format!("stack `{name}` in {location} belongs to {belongs}, and {chosen} is chosen");
    Err(Refusal::new(message).hint(format!(
        "{choose}, or choose another cloud. `calor up {name} --retarget` gives it to the chosen target"
    )))
}

/// Holds any plan for a listed stack to the file, even one that was saved or that applies no entry.
pub(crate) fn guard(options: &Options, location: &StackLocation, request: &mut Request) {
    let entry = options.project.as_ref().and_then(|it| it.stacks.get(&location.key.name));
    let entry = entry.filter(|_| request.directives.is_none());
    request.also_protected = entry.map(|entry| entry.directives.clone().into());
}

/// Refuses a saved plan that was made under another target than the one that is chosen now.
pub(crate) fn require_planned_target(
    options: &Options,
    saved: &PlanFile,
    stack: Option<&StackRecord>,
) -> Result<()> {
    let directives = saved.plan.directives.as_ref().or(stack.and_then(|it| it.directives.as_ref()));
    match options.on.as_ref().zip(directives) {
        Some((chosen, planned)) if planned.target.as_ref() != Some(chosen) => {
            let name = &saved.location.key.name;
            Err(Refusal::new(format!("the plan for stack `{name}` is not for target `{chosen}`"))
                .into())
        }
        _ => Ok(()),
    }
}

/// Refuses to change the record of another target's stack, or of what the file protects.
pub(crate) async fn require_editable(
    workspace: &Workspace<'_>,
    location: &StackLocation,
    stack: &StackRecord,
    part: Option<&str>,
) -> Result<()> {
    let project = workspace.options.project.as_ref().filter(|_| !stack.damaged);
    let Some(entry) = project.and_then(|it| it.stacks.get(&location.key.name)) else {
        return Ok(());
    };
    require_target(workspace.options, location, Some(stack))?;
    let records = workspace.store.salvaged_resources(stack.id).await?;
    let inside = records
        .iter()
        .filter(|it| part.is_none_or(|part| Address::from(part).contains(&it.address)));
    Ok(calor_engine::require_unprotected(Some(&entry.directives), inside)?)
}

/// The target that names this very place, unless the project itself does.
fn claimant<'a>(project: &'a Project, location: &StackLocation) -> Option<&'a String> {
    let is_here = |cloud: &Option<String>, region: &Option<String>| {
        cloud.as_deref() == Some(location.cloud_name())
            && region.as_ref().is_none_or(|region| *region == location.key.region)
    };
    let mut targets = project.targets.iter().filter(|_| !is_here(&project.cloud, &project.region));
    targets.find(|(_, target)| is_here(&target.cloud, &target.region)).map(|(name, _)| name)
}

pub(crate) fn nearest(folder: &Path) -> Option<PathBuf> {
    folder.ancestors().map(|folder| folder.join(FILE_NAME)).find(|path| path.is_file())
}

fn require_none(mistakes: Vec<Diagnostic>) -> Result<()> {
    if mistakes.is_empty() { Ok(()) } else { Err(EngineError::Invalid(mistakes).into()) }
}
