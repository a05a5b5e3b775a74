use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use calor_engine::{Request, Review, SavedPlan, Store};
use clap::Args;
use serde::Serialize;

use super::all::{self, Previewed, Wanted};
use super::goal::{GoalOptions, OF_ONE_STACK};
use crate::Exit;
use crate::cloud::StackLocation;
use crate::guests::GuestOptions;
use crate::options::Options;
use crate::render::plan::{Detail, JsonChange, JsonOutput};
use crate::render::{self, diagnostics};
use crate::saved_plan::PlanFile;
use crate::source::Compiler;
use crate::terminal::{self, PLAIN, Text};
use crate::workspace::Workspace;

/// The options that say what the stack should become.
const GOAL: [&str; 9] = [
    "SourceOptions",
    "existing",
    "revision",
    "refresh",
    "offline",
    "replace",
    "imports",
    "allow_twin",
    "retarget",
];

#[derive(Args)]
pub(crate) struct Plan {
    /// The stack
    #[arg(value_parser = super::new_stack_name, required_unless_present = "all")]
    name: Option<String>,

    /// Every stack of the project file, in dependency order
    #[arg(long, conflicts_with_all = OF_ONE_STACK)]
    all: bool,

    /// Plan the deletion of the stack, as `down` would do it
    #[arg(long, alias = "destroy", conflicts_with_all = GOAL)]
    down: bool,

    /// Show a plan that `--out` saved
    #[arg(long, alias = "plan", value_name = "FILE", conflicts_with_all = GOAL)]
    #[arg(conflicts_with_all = ["down", "out", "rules", "SelectionOptions"])]
    show: Option<PathBuf>,

    /// Save the plan, encrypted, for `up --plan` or `down --plan`
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Exit with 3 if any resource or output would change
    #[arg(long)]
    exit_code: bool,

    /// Fold no group and shorten no value
    #[arg(long)]
    full: bool,

    #[command(flatten)]
    goal: GoalOptions,

    #[command(flatten)]
    guests: GuestOptions,
}

/// The JSON form of `plan` and `drift`.
#[derive(Serialize)]
pub(super) struct Report<'a> {
    #[serde(flatten)]
    pub(super) key: &'a calor_engine::StackKey,
    pub(super) changes: Vec<JsonChange>,
    #[serde(flatten)]
    pub(super) look: Option<render::drift::JsonLook>,
}

#[derive(Serialize)]
struct PlanReport<'a> {
    #[serde(flatten)]
    report: Report<'a>,
    output_changes: Vec<JsonOutput>,
    summary: String,
}

impl<'a> PlanReport<'a> {
    fn new(location: &'a StackLocation, review: &Review, options: &Options) -> Self {
        let Review { preface, changes, outputs, .. } = review;
        let look = Some(render::drift::json(preface, options));
        let listed = render::plan::json(changes, options);
        Self {
            report: Report { key: &location.key, changes: listed, look },
            output_changes: render::plan::json_outputs(outputs, options),
            summary: calor_engine::summary(changes, outputs),
        }
    }
}

impl Plan {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        match (&self.name, &self.show) {
            (Some(name), None) => Box::pin(self.plan_one(workspace, name)).await,
            (None, None) => Box::pin(self.plan_all(workspace)).await,
            (Some(name), Some(path)) => {
                let saved = PlanFile::read_for(workspace.store.keyring(), path, name)?;
                self.show_saved(workspace, vec![saved]).await
            }
            (None, Some(path)) => {
                let steps = all::read(workspace.store.keyring(), path)?;
                self.show_saved(workspace, steps.into_iter().map(|step| step.saved).collect()).await
            }
        }
    }

    async fn plan_one(&self, workspace: &Workspace<'_>, name: &str) -> Result<Exit> {
        let (location, stack, (request, compiler)) = if self.down {
            let (location, stack) = workspace.existing(name).await?;
            let request = self.goal.part.removal(workspace, Some(&stack)).await?;
            (location, Some(stack), (request, Compiler::default()))
        } else {
            let mut asked = self.goal.ask(workspace, name).await?;
            let stack = workspace.store.stack(&asked.location.key).await?;
            let request = asked.request(workspace, stack.as_ref(), &HashMap::new()).await?;
            (asked.location, stack, request)
        };
        let guests = self.guests.setup(&location, stack.as_ref())?;
        let (connected, plan) =
            workspace.plan(&location, request.clone(), compiler, &guests).await?;
        let location = connected.name(location).await;
        drop(connected);
        caution(workspace, &location, &plan).await?;
        let saved = PlanFile { location, plan: SavedPlan::new(request, &plan) };
        self.print(workspace.options, &[(&saved, Some(&plan))])?;
        plan.check_protection()?;
        if let Some(path) = &self.out {
            saved.write(&workspace.store.sealer().await?, path)?;
            let cost =
                if self.down { format!(", which {}", saved.deletion()) } else { String::new() };
            self.say_how_to_apply(name, path, &cost);
        }
        Ok(self.exit(saved.plan.has_changes()))
    }

    async fn plan_all(&self, workspace: &Workspace<'_>) -> Result<Exit> {
        let wanted = match self.down {
            true => Wanted::down(workspace).await?,
            false => Wanted::up(workspace, &self.goal).await?,
        };
        let previewed = wanted.plan(workspace, &self.guests, |request: Request| request).await?;
        for Previewed { step, plan } in &previewed {
            caution(workspace, &step.saved.location, plan).await?;
        }
        self.print(
            workspace.options,
            &Vec::from_iter(previewed.iter().map(|it| (&it.step.saved, Some(&it.plan)))),
        )?;
        previewed.iter().try_for_each(|previewed| previewed.plan.check_protection())?;
        let steps: Vec<_> = previewed.into_iter().map(|previewed| previewed.step).collect();
        if let Some(path) = &self.out {
            all::write(&steps, &workspace.store.sealer().await?, path)?;
            let cost = if self.down { ", which deletes the stacks with their data" } else { "" };
            self.say_how_to_apply("--all", path, cost);
        }
        Ok(self.exit(steps.iter().any(|step| step.saved.plan.has_changes())))
    }

    /// As they were shown when they were saved, without asking the cloud.
    async fn show_saved(
        &self,
        workspace: &Workspace<'_>,
        mut files: Vec<PlanFile>,
    ) -> Result<Exit> {
        for PlanFile { location, plan: saved } in &mut files {
            let stack = workspace.store.stack(&location.key).await?;
            if saved.review.is_none() {
                diagnostics::warn(
                    "the file does not hold what was shown, so it is planned again".into(),
                );
                let request = saved.request(&location.key, stack.as_ref())?;
                let guests = self.guests.setup(location, stack.as_ref())?;
                let planned =
                    workspace.plan(location, request.clone(), Compiler::default(), &guests);
                *saved = SavedPlan::new(request, &planned.await?.1);
            }
            if saved.is_stale(stack.as_ref()) {
                let which = if self.all {
                    format!("stack `{}`", location.key.name)
                } else {
                    "the stack".into()
                };
                diagnostics::warn(format!(
                    "{which} has changed since, so this plan can no longer be applied"
                ));
            }
        }
        self.print(workspace.options, &Vec::from_iter(files.iter().map(|file| (file, None))))?;
        Ok(self.exit(files.iter().any(|file| file.plan.has_changes())))
    }

    /// One that was just made has its warnings too.
    fn print(
        &self,
        options: &Options,
        files: &[(&PlanFile, Option<&calor_engine::Plan>)],
    ) -> Result<()> {
        let reviews =
            files.iter().filter_map(|(it, _)| Some((&it.location, it.plan.review.as_ref()?)));
        if options.wants_json() {
            let reports =
                reviews.map(|(location, review)| PlanReport::new(location, review, options));
            return print_reports(self.all, &Vec::from_iter(reports));
        }
        if options.wants_markdown() {
            for (PlanFile { location, plan: saved }, fresh) in files {
                match (fresh, &saved.review) {
                    (Some(plan), _) => options.comment.add_plan(location, plan, self.full),
                    (None, Some(Review { preface, changes, outputs, .. })) => {
                        options.comment.add_review(location, preface, changes, outputs, self.full)
                    }
                    (None, None) => {}
                }
            }
            return Ok(());
        }
        let detail = Detail { full: self.full, show_secrets: options.show_secrets };
        for (position, (location, review)) in reviews.enumerate() {
            let mut text = Text::default();
            if position > 0 {
                text.end();
            }
            text.append(&render::plan::review(location, review, detail)).print()?;
        }
        Ok(())
    }

    fn say_how_to_apply(&self, what: &str, path: &Path, cost: &str) {
        let (command, path) = (if self.down { "down" } else { "up" }, path.display());
        terminal::say(
            PLAIN,
            format_args!("Apply it with `calor {command} {what} --plan {path}`{cost}"),
        );
    }

    fn exit(&self, has_changes: bool) -> Exit {
        if self.exit_code && has_changes { Exit::Different } else { Exit::Success }
    }
}

/// With `--all` they stand in a list. Otherwise there is one.
pub(super) fn print_reports<T: Serialize>(is_of_all: bool, reports: &[T]) -> Result<()> {
    #[derive(Serialize)]
    struct All<'a, T> {
        stacks: &'a [T],
    }
    match reports {
        [only] if !is_of_all => terminal::print_json(only),
        stacks => terminal::print_json(&All { stacks }),
    }
}

/// Tells what would stand in the way of applying the plan.
async fn caution(
    workspace: &Workspace<'_>,
    location: &StackLocation,
    plan: &calor_engine::Plan,
) -> Result<()> {
    diagnostics::print(&plan.warnings);
    if let (Ok(()), Err(error)) = (plan.check_protection(), plan.check()) {
        diagnostics::warn(crate::refusal::explain(&error.into()));
    }
    render::losses::offer_moves(&location.key.name, &plan.losses);
    warn_if_busy(workspace, location).await
}

pub(super) async fn warn_if_busy(
    workspace: &Workspace<'_>,
    location: &StackLocation,
) -> Result<()> {
    if let Some(holder) = workspace.store.holder(&location.key).await? {
        let message = format!("{holder} is changing the stack, so this may be out of date");
        diagnostics::warn(message);
    }
    Ok(())
}
