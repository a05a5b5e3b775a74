use std::path::{Path, PathBuf};

use anyhow::Result;
use calor_engine::{Change, OutputChange, Preface, SavedPlan, Store};
use clap::Args;
use serde::Serialize;

use super::goal::GoalOptions;
use crate::Exit;
use crate::cloud::StackLocation;
use crate::guests::GuestOptions;
use crate::options::Options;
use crate::render::plan::{Detail, JsonChange, JsonOutput};
use crate::render::{self, diagnostics};
use crate::saved_plan::PlanFile;
use crate::source::Compiler;
use crate::terminal::{self, PLAIN};
use crate::workspace::Workspace;

/// The options that say what the stack should become.
const GOAL: [&str; 8] = [
    "SourceOptions",
    "existing",
    "revision",
    "refresh",
    "offline",
    "replace",
    "imports",
    "allow_twin",
];

#[derive(Args)]
pub(crate) struct Plan {
    /// The stack
    #[arg(value_parser = super::new_stack_name)]
    name: String,

    /// Plan the deletion of the stack, as `down` would do it
    #[arg(long, alias = "destroy", conflicts_with_all = GOAL)]
    down: bool,

    /// Show a plan that `--out` saved
    #[arg(long, alias = "plan", value_name = "FILE", conflicts_with_all = GOAL)]
    #[arg(conflicts_with_all = ["down", "out", "SelectionOptions"])]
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
    fn new(
        location: &'a StackLocation,
        preface: &Preface,
        changes: &[Change],
        outputs: &[OutputChange],
        options: &Options,
    ) -> Self {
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
        let options = workspace.options;
        if let Some(path) = &self.show {
            return self.show_saved(workspace, path).await;
        }
        let location = match self.down {
            true => workspace.existing(&self.name).await?.0,
            false => self.goal.location(workspace, &self.name).await?,
        };
        let stack = workspace.store.stack(&location.key).await?;
        let (request, compiler) = match self.down {
            true => (self.goal.part.removal(workspace, stack.as_ref()).await?, Compiler::default()),
            false => self.goal.request(workspace, stack.as_ref()).await?,
        };
        let guests = self.guests.setup(&location, stack.as_ref())?;
        let (connected, plan) =
            workspace.plan(&location, request.clone(), compiler, &guests).await?;
        let location = connected.name(location).await;
        drop(connected);

        diagnostics::print(&plan.warnings);
        if let Err(error) = plan.check() {
            diagnostics::warn(crate::refusal::explain(&error.into()));
        }
        render::losses::offer_moves(&self.name, &plan.losses);
        warn_if_busy(workspace, &location).await?;
        if options.wants_json() {
            let (changes, outputs) = (&plan.changes, &plan.outputs);
            terminal::print_json(&PlanReport::new(
                &location,
                &plan.preface(),
                changes,
                outputs,
                options,
            ))?;
        } else if options.wants_markdown() {
            options.comment.add_plan(&location, &plan, self.full);
        } else {
            let detail = Detail { full: self.full, show_secrets: options.show_secrets };
            render::plan::plan(&location, &plan, detail).print()?;
        }
        if let Some(path) = &self.out {
            let sealer = workspace.store.sealer().await?;
            let saved = PlanFile { location, plan: SavedPlan::new(request, &plan) };
            saved.write(&sealer, path)?;
            let (command, name, path) = (saved.command(), &self.name, path.display());
            let cost =
                if self.down { format!(", which {}", saved.deletion()) } else { String::new() };
            terminal::say(
                PLAIN,
                format_args!("Apply it with `calor {command} {name} --plan {path}`{cost}"),
            );
        }
        Ok(self.exit(plan.has_changes() || self.down))
    }

    /// As it was shown when it was saved, without asking the cloud.
    async fn show_saved(&self, workspace: &Workspace<'_>, path: &Path) -> Result<Exit> {
        let options = workspace.options;
        let PlanFile { location, plan: saved } =
            PlanFile::read_for(workspace.store.keyring(), path, &self.name)?;
        let stack = workspace.store.stack(&location.key).await?;
        let (replanned, found);
        let (preface, changes, outputs) = match &saved.review {
            Some(review) => (&review.preface, &review.changes, &review.outputs),
            None => {
                diagnostics::warn(
                    "the file does not hold what was shown, so it is planned again".into(),
                );
                let request = saved.request(&location.key, stack.as_ref())?;
                let guests = self.guests.setup(&location, stack.as_ref())?;
                replanned =
                    workspace.plan(&location, request, Compiler::default(), &guests).await?.1;
                found = replanned.preface();
                (&found, &replanned.changes, &replanned.outputs)
            }
        };
        if saved.is_stale(stack.as_ref()) {
            diagnostics::warn(
                "the stack has changed since, so this plan can no longer be applied".into(),
            );
        }
        if options.wants_json() {
            terminal::print_json(&PlanReport::new(&location, preface, changes, outputs, options))?;
        } else if options.wants_markdown() {
            options.comment.add_review(&location, preface, changes, outputs, self.full);
        } else {
            let detail = Detail { full: self.full, show_secrets: options.show_secrets };
            let mut text = render::plan::heading("Plan for", &location);
            text.append(&render::drift::section(preface, detail));
            text.append(&render::plan::listing(changes, outputs, detail)).print()?;
        }
        Ok(self.exit(saved.is_deletion || !(changes.is_empty() && outputs.is_empty())))
    }

    fn exit(&self, has_changes: bool) -> Exit {
        if self.exit_code && has_changes { Exit::Different } else { Exit::Success }
    }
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
