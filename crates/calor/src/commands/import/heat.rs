//! `calor import --from-heat`.

use std::collections::HashSet;
use std::sync::{Arc, mpsc};

use anyhow::Result;
use calor_api::import::{Imported, Importer, Listed, Progress};
use calor_engine::EngineError;
use calor_model::{Diagnostic, Span, Value, did_you_mean};
use calor_openstack::{Service, Session};
use calor_resources::{Callback, Callbacks};
use calor_source::Values;
use clap::Args;
use serde_json::{Value as Json, json};

use crate::cloud::Choice;
use crate::refusal::Refusal;
use crate::source::{Compiler, SourceOptions};
use crate::terminal::{self, BOLD, GREEN, PLAIN, RED, Text};
use crate::workspace::Workspace;
use crate::{Exit, questions, render};

const RETIRING: [&str; 5] = [
    "Never delete an imported stack in Heat: that deletes its resources. To retire Heat:",
    "  1. Keep users from changing stacks there, and import again: what has changed is renewed.",
    "  2. Point the catalog's `orchestration` endpoints at `calor serve`.",
    "  3. Give each guest that polls Heat the URL in `openstack stack resource metadata`.",
    "  4. Stop Heat's services, and keep a copy of its database.",
];

#[derive(Args)]
#[command(next_help_heading = "Taking over from Heat")]
pub(super) struct HeatOptions {
    /// Take over the stack of Heat's that has this name or id, with its nested stacks
    #[arg(long, value_name = "STACK", num_args = 0..=1, group = "heat")]
    from_heat: Option<Option<String>>,

    /// Take over every stack of the project or, for an administrator, of the cloud
    #[arg(long, group = "heat")]
    all: bool,

    /// Only stacks of the project with this id
    #[arg(long, value_name = "ID", requires = "heat")]
    project: Option<String>,

    /// Heat's endpoint, such as https://heat.example.org:8004/v1 [default: the catalog's]
    #[arg(long, value_name = "URL", requires = "heat")]
    heat_url: Option<String>,

    /// The URL at which guests are to reach calor
    #[arg(long, value_name = "URL", requires = "heat", value_parser = crate::guests::guest_url)]
    advertise: Option<String>,

    /// Find out what can be taken over, and record nothing
    #[arg(long, requires = "heat")]
    dry_run: bool,
}

impl HeatOptions {
    pub(super) async fn run(
        &self,
        workspace: &Workspace<'_>,
        source: &SourceOptions,
    ) -> Result<Exit> {
        let wanted = self.from_heat.as_ref().and_then(Option::as_deref);
        if wanted.is_some() == self.all {
            return Err(Refusal::usage("give either `--from-heat STACK` or `--all`").into());
        }
        let given = source.values(&workspace.disk)?;
        let importer = self.importer(workspace).await?;
        let stacks = self.choose(importer.list(wanted).await?, wanted)?;

        let (mut reports, mut refused) = (Vec::new(), 0);
        let (seek, sought) = mpsc::channel();
        for stack in &stacks {
            let hidden = |name: &str| {
                let keys = self.keys(stack, name);
                let found = keys.iter().find_map(|key| given.get(key.as_str()));
                seek.send(keys).ok();
                found.map(|given| given.value.clone()).or_else(|| ask(stack, name))
            };
            let outcome = importer.import(stack, &hidden).await;
            refused += usize::from(outcome.is_err());
            reports.push(self.report(stack, outcome));
        }
        if refused > 0 {
            warn_of_unused(&given, &sought.try_iter().flatten().collect());
        }
        let moved = stacks.len() - refused;
        let label = if self.dry_run { "Ready to be taken over" } else { "Taken over" };
        terminal::say(BOLD, format_args!("{label}: {moved} of {}", stacks.len()));
        if moved > 0 && !self.dry_run {
            RETIRING.iter().for_each(|line| terminal::say(PLAIN, line));
        }
        if workspace.options.wants_json() {
            terminal::print_json(&json!({"stacks": reports}))?;
        }
        Ok(if refused == 0 { Exit::Success } else { Exit::Failure })
    }

    async fn importer(&self, workspace: &Workspace<'_>) -> Result<Importer> {
        let choice = Choice::named_or_usual(workspace.options)?;
        let (cloud, settings) = (choice.cloud_id(), choice.location("").await?.settings(None)?);
        let Choice::Cloud(mut config) = choice else {
            return Err(Refusal::usage("the sandbox has no Heat to import from").into());
        };
        if let Some(url) = &self.heat_url {
            config.services.entry(Service::Orchestration).or_default().endpoint = Some(url.clone());
        }
        Ok(Importer {
            session: Session::new(*config),
            store: Arc::new(workspace.store.clone()),
            compiler: Arc::new(Compiler::default()),
            callbacks: Callbacks {
                callback: self.advertise.clone().map(Callback::Endpoint),
                ..Default::default()
            },
            is_dry_run: self.dry_run,
            cloud,
            settings,
        })
    }

    fn choose(&self, mut stacks: Vec<Listed>, wanted: Option<&str>) -> Result<Vec<Listed>> {
        stacks.retain(|stack| self.project.as_ref().is_none_or(|id| *id == stack.project_id));
        match (wanted, stacks.len()) {
            (Some(name), 0) => Err(Refusal::new(format!("Heat has no stack `{name}`"))
                .hint("a nested stack comes with the stack around it: name that".to_owned())),
            (Some(name), count @ 2..) => {
                Err(Refusal::new(format!("{count} projects have a stack `{name}`"))
                    .hint("give its id, or add `--project ID`".to_owned()))
            }
            _ => Ok(stacks),
        }
    }

    /// The keys under which a hidden parameter can be given. A bare name counts only for a single
    /// stack: one password must not stand in for another.
    fn keys(&self, stack: &Listed, name: &str) -> Vec<String> {
        let keys = [format!("{}/{name}", stack.id), format!("{}/{name}", stack.name)];
        keys.into_iter().chain((!self.all).then(|| name.to_owned())).collect()
    }

    /// Tells how a stack's import ended, and gives the same as JSON.
    fn report(&self, stack: &Listed, outcome: Result<Imported, EngineError>) -> Json {
        let (state, diagnostics, guests) = match outcome {
            Ok(Imported { progress, warnings, guests }) => (self.state(progress), warnings, guests),
            Err(error) => ("refused", causes(error), Vec::new()),
        };
        let style = if diagnostics.iter().any(Diagnostic::is_error) { RED } else { GREEN };
        let mut text = Text::default();
        text.plain(format_args!("Stack `{}` ({}): ", stack.name, stack.id)).add(style, state).end();
        for guest in &guests {
            let (address, id, polls) = (&guest.address, &guest.server_id, &guest.polls);
            text.indent(2).plain(format_args!("`{address}` ({id}) still polls {polls}")).end();
        }
        text.report();
        render::diagnostics::print(&diagnostics);
        let guests = guests
            .iter()
            .map(|it| json!({"address": it.address, "server_id": it.server_id, "polls": it.polls}));
        json!({
            "name": stack.name,
            "id": stack.id,
            "project_id": stack.project_id,
            "state": state,
            "messages": diagnostics.iter().map(|it| render::hints::advised(it).in_one_line()).collect::<Vec<_>>(),
            "guests": guests.collect::<Vec<_>>(),
        })
    }

    fn state(&self, progress: Progress) -> &'static str {
        match progress {
            Progress::Imported | Progress::Renewed if self.dry_run => "ready",
            Progress::Imported => "imported",
            Progress::Renewed => "renewed",
            Progress::Unchanged => "unchanged",
            Progress::Kept => "kept",
            Progress::Nested => "nested",
        }
    }
}

fn causes(error: EngineError) -> Vec<Diagnostic> {
    let (message, hint) = match error {
        EngineError::Invalid(diagnostics) => return diagnostics,
        EngineError::Cloud(failure) | EngineError::Refused(failure) => {
            (failure.message, failure.hint)
        }
        other => (format!("{:#}", anyhow::Error::from(other)), None),
    };
    vec![Diagnostic::error(&Span::default(), message).with_hint(hint)]
}

fn ask(stack: &Listed, name: &str) -> Option<Value> {
    let question = format!("Hidden parameter `{name}` of stack `{}`:", stack.name);
    questions::ask_secret(&question).ok().map(Value::from)
}

fn warn_of_unused(given: &Values, sought: &HashSet<String>) {
    let unused = given.keys().filter(|key| !sought.contains(&***key)).map(|key| {
        Diagnostic::warning(&Span::default(), format!("the value of `{key}` was not used"))
            .with_hint(did_you_mean(key, sought))
    });
    render::diagnostics::print(&unused.collect::<Vec<_>>());
}
